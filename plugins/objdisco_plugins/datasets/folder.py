"""A folder of images, with sub-folders as labels and an optional `boxes.csv`."""

from dataclasses import dataclass
from pathlib import Path

from objdisco import Dataset, DatasetReader, Fraction, ObjdiscoError, PositiveFloat, Sample, Truth
from objdisco_plugins.datasets.box_reader import located
from objdisco_plugins.datasets.boxes_csv import read_boxes
from objdisco_plugins.datasets.class_names import look_alikes
from objdisco_plugins.datasets.image_index import ImageIndex, is_layout_folder
from objdisco_plugins.datasets.recognising import advice, format_of
from objdisco_plugins.datasets.splitting import split_by_content


@dataclass(kw_only=True)
class Folder(DatasetReader):
    """Every image and video in and below `root`, or one file. It fits and predicts all, unless `test_fraction` is set.

    `annotations` names a table to read in place of `boxes.csv`. With `partial`, an image may hold more than its boxes.
    """

    name = "folder"

    root: Path
    test_fraction: Fraction = 0.0
    folder_labels: bool = True
    annotations: Path | None = None
    partial: bool = False
    every_seconds: PositiveFloat = 1.0

    def read(self) -> Dataset:
        images = ImageIndex(self.root, self.every_seconds)
        tables = self._tables()
        boxes = {name: objects for table in tables for name, objects in read_boxes(table, images).items()}
        unused = advice(self.root) if self.root.is_dir() and not tables else None
        labels = {name: name.partition("/")[0] for name in images.names if self.folder_labels and "/" in name}
        if (unused or tables) and all(map(is_layout_folder, labels.values())):
            labels = {}
        samples = tuple(
            # A row without a box says in so many words that its image is empty.
            Sample(
                name, source, Truth(labels.get(name), boxes.get(name), partial=self.partial and bool(boxes.get(name)))
            )
            for name, source in images.sources.items()
        )

        folders = sorted(set(labels.values()))
        classes = sorted({item.name for objects in boxes.values() for item in objects} or folders)
        notes = [*look_alikes(classes), *images.notes, *filter(None, [unused])]
        if folders:
            shown = ", ".join(folders[:5]) + (", ..." if len(folders) > 5 else "")
            notes.append(f"Sub-folder names are image labels ({shown}). data.folder_labels=false turns this off.")
        train, test = samples, samples
        if self.test_fraction:
            train, test = split_by_content(samples, self.test_fraction, self.split_seed)
        return Dataset(train, test, tuple(classes), notes=tuple(notes))

    def _tables(self) -> list[Path]:
        """Roboflow writes a table in each split's folder."""
        if self.annotations:
            table = located(self.annotations, self.root)
            if table.is_dir() or format_of(table) not in (None, "folder"):
                hint = advice(self.root, "folder", table) or "data=folder takes a CSV table of boxes."
                raise ObjdiscoError(f"data.annotations needs its format. {hint}")
            return [table]
        patterns = ("[Bb][Oo][Xx][Ee][Ss].[Cc][Ss][Vv]", "_annotations.csv", "[!.]*/_annotations.csv")
        found = (sorted(self.root.absolute().glob(pattern)) for pattern in patterns)
        return [
            table for table in next(filter(None, found), []) if table.name != "_annotations.csv" or format_of(table)
        ]


@dataclass(kw_only=True)
class CaltechFaces(Folder):
    """The faces and backgrounds of Liu, Chen and Chen: a folder with half of each class held out."""

    name = "caltech_faces"
    default_pipeline = "layout"

    test_fraction: Fraction = 0.5
