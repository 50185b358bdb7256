"""Copies of the images, sorted by what they hold."""

import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from objdisco import Exporter, Fraction, PredictedImage, RunFolder, Selection
from objdisco_plugins.exporters.copies import Copies
from objdisco_plugins.exporters.file_names import UniqueNames

_DOUBTFUL, _OTHER, _EMPTY, _NOTHING_FOUND = "doubtful", "other_kinds", "empty", "nothing_found"


@dataclass(kw_only=True)
class FoldersExporter(Exporter):
    """Copies of the images, in a folder for each kind that they hold, with the doubtful ones apart.

    An image is doubtful if its best object scores less than `min_score`, but at least `doubtful_score`.
    """

    name = "folders"
    by_default = False

    doubtful_score: Fraction = 0.2

    def export(self, run: RunFolder, destination: Path) -> None:
        selection, copies = self.select(run), Copies(run, destination)
        any_kind, doubts = Selection(run, self.min_score), Selection(run, self.doubtful_score, self.keep)
        names = UniqueNames((_DOUBTFUL, _OTHER, _EMPTY, _NOTHING_FOUND, "export.json"))
        of_class = list(map(names.keeping, selection.classes))

        def folders_of(image: PredictedImage) -> list[str]:
            if chosen := selection.narrowed(image).detections:
                return [of_class[index] for index in sorted({selection.class_of[found.topic] for found in chosen})]
            if doubts.narrowed(image).detections:
                return [_DOUBTFUL]
            if any_kind.narrowed(image).detections:
                return [_OTHER]
            return [_EMPTY if image.checked else _NOTHING_FOUND]

        sizes: Counter[str] = Counter()
        for image in run.images():
            folders = folders_of(image)
            sizes.update(folders)
            first, *others = (f"{folder}/{copies.name(image)}" for folder in folders)
            copies.save(image, first)
            for place in others:
                shutil.copyfile(destination / first, copies.add(image, place))
        copies.finish(f"Images in each folder: {', '.join(f'{name} {size}' for name, size in sorted(sizes.items()))}.")
