"""YOLO data sets, as Ultralytics, Darknet and the labelling tools lay them out."""

import functools
import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from objdisco import ObjdiscoError, Sample, Truth, find_files, note_of
from objdisco_plugins.datasets.box_reader import BoxReader, Findings, Samples, located
from objdisco_plugins.datasets.frames import ImageFile
from objdisco_plugins.datasets.image_index import ImageIndex, normalised, split_of, stem_of
from objdisco_plugins.datasets.matching import with_renamed
from objdisco_plugins.datasets.record import Record
from objdisco_plugins.datasets.shapes import truth_of
from objdisco_plugins.datasets.split_reader import Split, listed_images
from objdisco_plugins.datasets.text import at_line
from objdisco_plugins.datasets.yolo_classes import ClassLists, Description, read_description
from objdisco_plugins.datasets.yolo_labels import Endings, read_labels


@dataclass(kw_only=True)
class Yolo(BoxReader):
    """YOLO. `description` is its YAML file, by default the one in `root`. Without one, classes.txt has the names.

    An image with no label file is `empty` or `unknown`. `auto` is `empty`, unless labelling seems unfinished.
    """

    name = "yolo"
    title = "YOLO"
    suffix = ".txt"

    description: Path | None = None
    missing_labels: Literal["auto", "empty", "unknown"] = "auto"

    def records(self, labels: Path, findings: Findings) -> list[Record]:
        home = labels.parent if labels.is_file() else labels
        # The class names of a folder called `labels` lie beside it.
        above = home.parent if home.name.lower() == "labels" else home
        path = labels if labels.is_file() else self._description_file(home) or self._description_file(above)
        files = {name: home / name for name in find_files(home, {".txt"}) if _may_hold_labels(name, home / name)}
        read = _reader(above, read_description(path) if path else None, files.values(), findings)
        return [
            Record(name, functools.partial(read, file), functools.partial(at_line, file, 1), _twins(name), by_stem=True)
            for name, file in files.items()
        ]

    def in_place(self, root: Path, findings: Findings) -> tuple[Samples, Samples]:
        images, notes = ImageIndex(root, self.every_seconds), findings.notes
        labels = _label_files(images, notes)
        if not labels:
            raise self.no_labels()
        path = self._description_file(root)
        described = read_description(path) if path else None
        read = _reader(root, described, labels.values(), findings)
        missing = self.missing_labels
        if missing == "auto":
            is_unfinished = described is None and len(labels) < len(images.names) / 2
            missing = "unknown" if is_unfinished or self.partial else "empty"

        @functools.cache
        def sample(name: str) -> Sample:
            source = images.sources[name]
            if name in labels:
                return Sample(name, source, read(labels[name], source))
            return Sample(name, source, Truth(objects=() if missing == "empty" and isinstance(source, Path) else None))

        def listed(entries: list[tuple[int, str]]) -> Iterator[Sample]:
            assert path is not None
            assert described is not None
            for line, entry in entries:
                with at_line(path, line):
                    if (names := _images_at(entry, described.base, path.parent, images)) is None:
                        raise ValueError(f"'{entry}' is not in '{images.root}', which must hold the images")
                yield from map(sample, names)

        def in_folder(split: str) -> Iterator[Sample]:
            return (sample(name) for name in images.names if split_of(name) == split)

        def in_list(file: Path) -> Iterator[Sample]:
            return map(sample, _images_listed(file, images))

        splits: dict[str, Split] = {}
        for name, entries in described.splits.items() if described else ():
            # Roboflow lists all three splits, also those that it did not write.
            if not (described and described.by_roboflow) or split_of(f"{name}/") in map(split_of, images.names):
                splits[name] = functools.partial(listed, entries)
        if not splits:
            splits = {name: functools.partial(in_folder, name) for name in set(map(split_of, images.names)) if name}
        if len(splits) < 2 and len(lists := _split_lists(images)) > 1:
            splits = {name: functools.partial(in_list, file) for name, file in lists.items()}
        train, test = self.choose(splits, lambda: map(sample, images.names), notes)
        unlabelled = {item.file_name: None for item in train + test if item.file_name not in labels}
        notes += note_of(unlabelled, f"Images with no label file, taken as {missing} (data.missing_labels)")
        notes += images.notes
        return train, test

    def _description_file(self, root: Path) -> Path | None:
        if self.description:
            return located(self.description, root, "data.description")
        found = sorted(path for path in root.glob("[!.]*") if path.suffix.lower() in (".yaml", ".yml"))
        if root / "data.yaml" in found:
            return root / "data.yaml"
        if len(found) > 1:
            raise ObjdiscoError(
                f"'{root}' holds {found[0].name} and {found[1].name}. Choose with data.description=FILE."
            )
        return found[0] if found else None


def _reader(
    root: Path, described: Description | None, files: Collection[Path], findings: Findings
) -> Callable[[Path, ImageFile], Truth]:
    """The function that reads one of `files`."""
    lists = ClassLists(root)
    endings = functools.cache(lambda: Endings.of(files))
    if described and described.has_names:
        findings.classes |= dict.fromkeys(name for _, name in sorted(described.names.items()))

    def read(path: Path, image: ImageFile) -> Truth:
        names = (
            described.names
            if described and described.has_names
            else lists.of(path) or (described.names if described else {})
        )
        findings.classes |= dict.fromkeys(name for _, name in sorted(names.items()))
        objects = read_labels(path, image, names, bool(described and described.has_keypoints), endings)
        return truth_of(((item, None) for item in objects), findings.left_out, path.name)

    return read


def _twins(name: str) -> tuple[str, ...]:
    """An image lies beside its labels, or where the last `labels` in their path reads `images` or is left out."""
    parts = name.split("/")
    last = max((index for index, part in enumerate(parts[:-1]) if part.lower() == "labels"), default=None)
    if last is None:
        return (name,)
    folders: tuple[list[str], ...] = (["images"], ["Images"], ["JPEGImages"], [])
    return name, *("/".join([*parts[:last], *folder, *parts[last + 1 :]]) for folder in folders)


def _may_hold_labels(name: str, path: Path) -> bool:
    """Lists of classes and of images, and notes, are text files too."""
    with path.open("rb") as file:
        start = file.read(4096).lstrip(b"\xef\xbb\xbf \t\r\n")
    if posixpath.basename(name).lower() == "classes.txt":  # unless an image is called so
        return bool(re.match(rb"\d+( [\d.]+){4}", start))
    return not start or len(_twins(name)) > 1 or bool(re.match(rb"[\d.]+[ \t,;]+[-\d.]", start))


def _label_files(images: ImageIndex, notes: list[str]) -> dict[str, Path]:
    labels: dict[str, Path] = {}
    orphans = {}
    for name in find_files(images.root, {".txt"}):
        with at_line(images.root / name, 1):
            image = next(filter(None, (images.with_stem(stem_of(twin)) for twin in _twins(name))), None)
            if image in labels:
                raise ValueError(f"{labels[image]} labels the same image")
        if image:
            labels[image] = images.root / name
        elif len(_twins(name)) > 1 and posixpath.basename(name) != "classes.txt":
            orphans[name] = images.root / name
    return with_renamed(labels, orphans, images, notes)


def _split_lists(images: ImageIndex) -> dict[str, Path]:
    """Darknet keeps all images in one folder, and lists the splits in files such as `train.txt`."""
    files = sorted(images.root.glob("*.txt"))
    return {
        split: file for file in files if (split := split_of(f"{file.stem}/")) and not _may_hold_labels(file.name, file)
    }


def _images_listed(file: Path, images: ImageIndex) -> list[str]:
    return list(listed_images(file, lambda line: images.named(line) or images.moved(line)))


def _images_at(entry: str, base: str, description_folder: Path, images: ImageIndex) -> list[str] | None:
    """The images in a folder or list file. Such paths are often another machine's, so ever shorter ends are tried."""
    parts = normalised(posixpath.join(normalised(base), normalised(entry))).split("/")
    places = [description_folder / "/".join(parts)]
    places += [images.root.joinpath(*parts[start:]) for start in range(len(parts))]
    for place in (Path(os.path.normpath(place)) for place in places):
        if place.is_file():
            return _images_listed(place, images)
        if place.is_dir() and place.is_relative_to(root := os.path.normpath(images.root)):
            prefix = "".join(f"{part}/" for part in place.relative_to(root).parts)
            return [name for name in images.names if normalised(name).startswith(prefix)]
    return None
