"""YOLO data sets, as Ultralytics, Darknet and the labelling tools lay them out."""

import functools
import os
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from objdisco import Dataset, ObjdiscoError, Sample, Truth, existing_folder, find_files, note_of
from objdisco_plugins.datasets.class_names import class_name, look_alikes
from objdisco_plugins.datasets.image_index import ImageIndex, normalised, stem_of
from objdisco_plugins.datasets.split_reader import Split, SplitReader, listed_images
from objdisco_plugins.datasets.text import at_line, malformed, numbered_lines
from objdisco_plugins.datasets.yolo_labels import Description, read_description, read_labels


@dataclass(kw_only=True)
class Yolo(SplitReader):
    """YOLO. `description` is its YAML file, by default the one in `root`. Without one, classes.txt has the names."""

    name = "yolo"

    description: Path | None = None
    missing_labels: Literal["empty", "unknown"] = "empty"

    def read(self) -> Dataset:
        root = existing_folder(self.root)
        images = ImageIndex(root)
        path = self._description_file(root)
        described = read_description(path) if path else Description(_listed_names(root), "", {}, False)
        labels, notes = _label_files(images)
        if not labels:
            raise ObjdiscoError(f"data.root: no image in '{self.root}' has a YOLO label file. Try data=folder.")

        @functools.cache
        def sample(name: str) -> Sample:
            if name not in labels:
                return Sample(name, root / name, Truth(objects=() if self.missing_labels == "empty" else None))
            objects = read_labels(labels[name], root / name, described.names, described.has_keypoints)
            return Sample(name, root / name, Truth(objects=objects))

        def split(entries: list[tuple[int, str]]) -> Iterator[Sample]:
            assert path is not None
            for line, entry in entries:
                with at_line(path, line):
                    names = _images_at(entry, described.base, path.parent, images)
                yield from map(sample, names)

        splits: dict[str, Split] = {name: functools.partial(split, given) for name, given in described.splits.items()}
        train, test = self.choose(splits, lambda: map(sample, images.names), notes)
        unlabelled = {item.file_name: None for item in train + test if item.file_name not in labels}
        notes += note_of(unlabelled, f"Images with no label file, taken as {self.missing_labels} (data.missing_labels)")
        found = sorted({item.name for used in train + test for item in used.truth.objects or ()})
        classes = dict.fromkeys([name for _, name in sorted(described.names.items())] or found)
        return Dataset(train, test, tuple(classes), notes=(*notes, *look_alikes(classes)))

    def _description_file(self, root: Path) -> Path | None:
        if self.description:
            return self.description.absolute() if self.description.is_file() else root / self.description
        found = sorted(path for path in root.glob("[!.]*") if path.suffix.lower() in (".yaml", ".yml"))
        if root / "data.yaml" in found:
            return root / "data.yaml"
        if len(found) > 1:
            raise ObjdiscoError(
                f"'{root}' holds {found[0].name} and {found[1].name}. Choose with data.description=FILE."
            )
        return found[0] if found else None


def _listed_names(root: Path) -> dict[int, str]:
    """A class on each line of `classes.txt`, or of Darknet's `obj.names`."""
    for pattern in ("classes.txt", "[!.]*.names", "*/classes.txt", "labels/*/classes.txt"):
        for path in sorted(root.glob(pattern)):
            names = {}
            for index, (number, name) in enumerate(numbered_lines(path)):
                with at_line(path, index + 1):
                    if number != index + 1:
                        raise ValueError("a blank line leaves the numbers of the later classes in doubt")
                    names[index] = class_name(name)
            if not names:
                raise malformed(path, 1, "it lists no classes")
            return names
    return {}


def _label_files(images: ImageIndex) -> tuple[dict[str, Path], list[str]]:
    """An image's labels lie beside it, or where the last `images` in its path reads `labels`."""
    labels: dict[str, Path] = {}
    orphans = []
    for name in find_files(images.root, {".txt"}):
        before, folder, after = f"/{stem_of(name)}".rpartition("/labels/")
        with at_line(images.root / name, 1):
            stems = [stem_of(name), *(f"{before}/{twin}/{after}"[1:] for twin in ("images", "Images") if folder)]
            image = next(filter(None, map(images.with_stem, stems)), None)
            if image in labels:
                raise ValueError(f"{labels[image]} labels the same image")
        if image:
            labels[image] = images.root / name
        elif folder and posixpath.basename(name) != "classes.txt":
            orphans.append(name)
    return labels, note_of(orphans, "Label files with no image of the same name")


def _images_at(entry: str, base: str, description_folder: Path, images: ImageIndex) -> list[str]:
    """The images in a folder or list file. Such paths are often another machine's, so ever shorter ends are tried."""
    parts = normalised(posixpath.join(normalised(base), normalised(entry))).split("/")
    places = [description_folder / "/".join(parts)]
    places += [images.root.joinpath(*parts[start:]) for start in range(len(parts))]
    for place in (Path(os.path.normpath(place)) for place in places):
        if place.is_file():
            return list(listed_images(place, lambda line: images.named(line) or images.moved(line)))
        if place.is_dir() and place.is_relative_to(root := os.path.normpath(images.root)):
            prefix = "".join(f"{part}/" for part in place.relative_to(root).parts)
            return [name for name in images.names if normalised(name).startswith(prefix)]
    raise ValueError(f"'{entry}' is not in '{images.root}', which must hold the images")
