"""What the formats that a trainer or a labelling tool reads have in common."""

from dataclasses import dataclass

from objdisco import Exporter, RunFolder, Selection


@dataclass(kw_only=True)
class DatasetExporter(Exporter):
    """An image with no object teaches a trainer that all of it is background. So it is written only if the user has
    checked it, or with `empty_images=true`.
    """

    empty_images: bool = False

    def select(self, run: RunFolder) -> Selection:
        return Selection(run, self.min_score, self.keep, "all" if self.empty_images else "checked")

    @property
    def description(self) -> str:
        return f"Model-labelled by objdisco, at a score of {self.min_score:g} or more, but for the user's own labels"
