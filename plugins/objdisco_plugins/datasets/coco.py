"""COCO's folders, and those that labelling tools write."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

from objdisco import Dataset, ObjdiscoError, Sample, existing_folder, note_of
from objdisco_plugins.datasets.class_names import look_alikes
from objdisco_plugins.datasets.coco_file import CocoFile, ObjectsMask
from objdisco_plugins.datasets.image_index import ImageIndex
from objdisco_plugins.datasets.split_reader import Split, SplitReader


@dataclass(kw_only=True)
class Coco(SplitReader):
    """COCO. Each instances file in or under `root` is a split, unless `annotations` names the one to read."""

    name = "coco"

    annotations: Path | None = None

    def read(self) -> Dataset:
        root = existing_folder(self.root)
        images = ImageIndex(root)
        files = self._files(root)
        notes: list[str] = []
        classes: dict[str, None] = {}

        @functools.cache
        def split(name: str) -> list[Sample]:
            file = CocoFile(files[name])
            classes.update(dict.fromkeys(file.categories.values()))
            return _samples(file, name, images, notes)

        def everything() -> list[Sample]:
            labelled = {sample.file_name: sample for name in files for sample in split(name)}
            unlabelled = (name for name in images.names if name not in labelled)
            notes.extend(note_of(unlabelled, "Images with no record, which are not scored"))
            return [labelled.get(name) or Sample(name, root / name) for name in images.names]

        splits: dict[str, Split] = {name: functools.partial(split, name) for name in files}
        train, test = self.choose(splits, everything, notes)
        return Dataset(train, test, tuple(classes), notes=(*dict.fromkeys(notes), *look_alikes(classes)))

    def _files(self, root: Path) -> dict[str, Path]:
        if self.annotations:
            found = [self.annotations.absolute() if self.annotations.is_file() else root / self.annotations]
        else:
            patterns = ("[Aa]nnotations/instances*.json", "*/_annotations.coco.json", "[Aa]nnotations/[!.]*.json")
            searches = (sorted(root.glob(pattern)) for pattern in (*patterns, "[!.]*.json", "[!.]*/labels.json"))
            found = next(filter(None, searches), [])
        if not found:
            raise ObjdiscoError(f"data.root: '{self.root}' has no COCO file. Name it with data.annotations=FILE.")
        by_folder = ("_annotations.coco", "labels")
        return {
            path.parent.name if path.stem in by_folder else path.stem.removeprefix("instances_"): path for path in found
        }


def _samples(file: CocoFile, split: str, images: ImageIndex, notes: list[str]) -> list[Sample]:
    folders = (split, f"images/{split}", f"{split}/images", f"{split}/data", ".", "images", "data")
    samples, shapes, missing = {}, {}, []
    for image_id, (image, record) in file.images.items():
        with file.at(record):
            places = (images.named(f"{folder}/{image.file_name.strip()}") for folder in folders)
            name = next(filter(None, places), None) or images.moved(image.file_name)
            if name in samples:
                raise ValueError(f"another record is of the same image, {name}")
        if name is None:
            missing.append(image.file_name)
            continue
        truth, frame = file.truth(image_id, images.root / name)
        samples[name] = Sample(name, images.root / name, truth)
        if frame:
            shapes[name] = (frame.height, frame.width) if frame.orientation == 1 else (frame.width, frame.height)
    if not samples:
        example = f", such as '{missing[0]}'," if missing else ""
        raise ObjdiscoError(f"None of the images in {file.path}{example} is in or below '{images.root}'.")
    notes += note_of(missing, f"Images in {file.path.name} that are not on disk, and are left out")

    if any(item.mask for sample in samples.values() for item in sample.truth.objects or ()):
        for name, shape in shapes.items():
            truth = samples[name].truth
            if truth.objects is not None and all(item.mask for item in truth.objects):
                mask = ObjectsMask(shape, truth.objects)
                samples[name] = replace(samples[name], truth=replace(truth, mask=mask))
    return list(samples.values())
