"""Pictures of the objects."""

from dataclasses import dataclass
from pathlib import Path

from objdisco import Exporter, RunFolder, Selection
from objdisco_plugins.exporters.copies import Copies, pixels_of, save_pixels
from objdisco_plugins.exporters.file_names import UniqueNames


@dataclass(kw_only=True)
class CropsExporter(Exporter):
    """A picture of each object, in a folder for each kind.

    They are at full size. A file's name begins with the score, to sort by.
    """

    name = "crops"

    def select(self, run: RunFolder) -> Selection:
        return Selection(run, self.min_score, self.keep, "none")

    def export(self, run: RunFolder, destination: Path) -> None:
        selection, stems, copies = self.select(run), UniqueNames(), Copies(run, destination)
        folders = list(map(UniqueNames().of, selection.classes))
        for folder in folders:
            (destination / folder).mkdir(exist_ok=True)
        for image in map(selection.narrowed, run.images()):
            stem = stems.stem(image)
            if not image.detections:
                continue
            pixels = pixels_of(run, image)
            for number, detection in enumerate(image.detections, start=1):
                place = f"{folders[selection.class_of[detection.topic]]}/{detection.score:.3f}_{stem}_{number}.jpg"
                save_pixels(image.crop(pixels, detection), copies.add(image, place))
        copies.finish()
