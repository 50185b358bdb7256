"""A folder of images, with sub-folders as labels and an optional `boxes.csv`."""

from dataclasses import dataclass
from pathlib import Path

from objdisco import Dataset, DatasetReader, Fraction, PositiveFloat, Sample, Truth
from objdisco_plugins.datasets.boxes_csv import read_boxes
from objdisco_plugins.datasets.class_names import look_alikes
from objdisco_plugins.datasets.image_index import ImageIndex
from objdisco_plugins.datasets.splitting import split_by_content


@dataclass(kw_only=True)
class Folder(DatasetReader):
    """Every image in and below `root`. It fits on all and predicts all, unless `test_fraction` is set."""

    name = "folder"

    root: Path
    test_fraction: Fraction = 0.0
    folder_labels: bool = True
    every_seconds: PositiveFloat = 1.0

    def read(self) -> Dataset:
        images = ImageIndex(self.root, self.every_seconds)
        names = images.names
        table = next(self.root.absolute().glob("[Bb][Oo][Xx][Ee][Ss].[Cc][Ss][Vv]"), None)
        boxes = read_boxes(table, images) if table else {}
        labels = {name: name.partition("/")[0] for name in names if self.folder_labels and "/" in name}
        samples = tuple(Sample(name, images.sources[name], Truth(labels.get(name), boxes.get(name))) for name in names)

        folders = sorted(set(labels.values()))
        classes = sorted({item.name for objects in boxes.values() for item in objects} or folders)
        notes = [*look_alikes(classes), *images.notes]
        if folders:
            shown = ", ".join(folders[:5]) + (", ..." if len(folders) > 5 else "")
            notes.append(f"Sub-folder names are image labels ({shown}). data.folder_labels=false turns this off.")
        train, test = samples, samples
        if self.test_fraction:
            train, test = split_by_content(samples, self.test_fraction, self.split_seed)
        return Dataset(train, test, tuple(classes), notes=tuple(notes))


@dataclass(kw_only=True)
class CaltechFaces(Folder):
    """The faces and backgrounds of Liu, Chen and Chen: a folder with half of each class held out."""

    name = "caltech_faces"
    default_pipeline = "layout"

    test_fraction: Fraction = 0.5
