"""Pictures of the objects."""

from dataclasses import dataclass
from pathlib import Path

from objdisco import Exporter, RunFolder
from objdisco_plugins.exporters.copies import UniqueNames, pixels_of, save_pixels


@dataclass(kw_only=True)
class CropsExporter(Exporter):
    """A folder for each topic, of its objects at full size. A file's name begins with the score, to sort by."""

    name = "crops"

    def export(self, run: RunFolder, destination: Path) -> None:
        selection, stems = self.select(run), UniqueNames()
        folders = [destination / name for name in map(UniqueNames().of, selection.classes)]
        for folder in folders:
            folder.mkdir(parents=True, exist_ok=True)
        for image in selection:
            stem = stems.stem(image)
            if not image.detections:
                continue
            pixels = pixels_of(run, image)
            for number, detection in enumerate(image.detections, start=1):
                path = folders[selection.class_of[detection.topic]] / f"{detection.score:.3f}_{stem}_{number}.jpg"
                save_pixels(image.crop(pixels, detection), path)
