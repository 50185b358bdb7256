"""Giving each label record its image, also when the labels were drawn on copies that lie elsewhere."""

import functools
import json
import re
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from objdisco import (
    IMAGE_SUFFIXES,
    ObjdiscoError,
    Sample,
    Truth,
    VideoFrame,
    decode_mask,
    encode_mask,
    find_images,
    note_of,
    source_of,
)
from objdisco_plugins.datasets.frames import Frame, ImageFile
from objdisco_plugins.datasets.image_index import ImageIndex, Names, split_of
from objdisco_plugins.datasets.originals import Originals
from objdisco_plugins.datasets.record import Record
from objdisco_plugins.datasets.text import at_line

_MAP = "export.json"
_FRAME_TIME = re.compile(r"_(\d{5,})[._-](\d{3})s(?!.*/)")


def match_in_place(records: Sequence[Record], images: ImageIndex, what: str, notes: list[str]) -> list[Sample]:
    """The samples of labels that lie with their images. `what` names the labels."""
    exact = []
    for record in records:
        with record.at():
            exact.append(record.exactly_in(images))
    claimed = set(exact)

    samples: dict[str, Sample] = {}
    missing = []
    for record, name in zip(records, exact, strict=True):
        with record.at():
            name = name or images.moved(
                record.image, functools.partial(_is_free, claimed, split_of(f"{record.split}/"))
            )
            _check_new(name, samples)
        if name is None:
            missing.append(record.image)
        else:
            samples[name] = Sample(name, images.sources[name], record.read(images.sources[name]), record.coco_id)
    _report(missing, bool(samples), what, images, notes)
    return list(samples.values())


def match_apart(
    records: Sequence[Record], images: ImageIndex, labels: Path, export: Path | None, notes: list[str]
) -> list[Sample]:
    """A sample for every image, labelled or not. `labels` is the file or folder that `records` come from."""
    home = labels if labels.is_dir() else labels.parent
    if home.name.lower() in ("annotations", "labels") and not (labels.is_dir() and find_images(home)):
        home = home.parent
    copies = _copies(home, labels, images)
    ours = _export_at(export or home, required=export is not None)
    exported = ours.images if isinstance(ours.images, dict) else {}
    if ours.n_checked < len(exported):
        notes.append(
            "These labels began as a model's guesses, and all of them now count as yours. "
            "Remove the images that you have not corrected, or they teach its mistakes and flatter its accuracy."
        )
    sources = {name: source for name, source in images.sources.items() if source not in copies.inside}
    sources = _frames_named([*exported.values(), *(record.image for record in records)], images) | sources
    originals = Originals(sources, exported)

    samples: dict[str, Sample] = {}
    missing: list[str] = []
    replaced = set()
    for record in records:
        with record.at():
            copy = copies.of(record)
            name = originals.find(record, copy) or copies.inside.get(copy)
            _check_new(name, samples)
        if name is None:
            missing.append(record.image)
            continue
        source = sources.get(name) or images.sources[name]
        truth = record.read(source) if copy in (None, source) else _carried(record.read, copy or source, source)
        samples[name] = Sample(name, source, truth, record.coco_id)
        replaced.add(copies.inside.get(copy))
    _report(missing, bool(samples), str(labels), images, notes)
    rest = {name: Sample(name, source) for name, source in images.sources.items() if name not in replaced}
    return sorted((rest | samples).values(), key=lambda sample: sample.file_name)


def _frames_named(paths: Iterable[str], images: ImageIndex) -> dict[str, ImageFile]:
    """The video frames that these paths stand for. An export may have sampled at other times than this run."""
    first_frames = [
        name for name, source in images.sources.items() if isinstance(source, VideoFrame) and not source.seconds
    ]

    @functools.cache
    def frames_at(time: str) -> Names:
        return Names(_FRAME_TIME.sub(f"_{time}s", name) for name in first_frames)

    found = {}
    for path in paths:
        with suppress(ValueError):  # two videos of one name; the record's own turn reports it
            if (time := _FRAME_TIME.search(path)) and (name := frames_at(f"{time[1]}.{time[2]}").moved(path)):
                found[name] = source_of(images.root, name)
    return found


def with_renamed(labels: dict[str, Path], orphans: dict[str, Path], images: Names, notes: list[str]) -> dict[str, Path]:
    """Each image's label file: those of `labels`, and the `orphans` whose names an upload has changed."""
    found, unmatched = dict(labels), []
    for name, path in orphans.items():
        with at_line(path, 1):
            if image := images.moved(name, functools.partial(_is_free, found, split_of(name))):
                found[image] = path
            else:
                unmatched.append(name)
    notes += note_of(unmatched, "Label files with no image of the same name")
    return found


def _is_free(claimed: Container[str | None], split: str | None, name: str) -> bool:
    """An image that is not on disk must not take the namesake of another record, or of another split."""
    return name not in claimed and (split is None or split_of(name) in (None, split))


def _check_new(name: str | None, samples: dict[str, Sample]) -> None:
    if name in samples:
        raise ValueError(f"another record is of the same image, {name}")


def _report(missing: list[str], any_found: bool, what: str, images: ImageIndex, notes: list[str]) -> None:
    if not any_found:
        example = f", such as '{missing[0]}'," if missing else ""
        raise ObjdiscoError(f"None of the images in {what}{example} is in or below '{images.root}'.")
    notes += note_of(missing, f"Images in {Path(what).name} that are not on disk, and are left out")


class _Copies:
    """The pictures that came with the labels. `inside` names those that are also among the data set's images."""

    def __init__(self, home: Path, names: Iterable[str], images: ImageIndex) -> None:
        self._home, self._names = home, Names(names)
        root, real_home = images.root.resolve(), home.resolve()
        prefix = real_home.relative_to(root) if real_home.is_relative_to(root) else None
        own = ((prefix / name).as_posix() for name in self._names.names) if prefix else ()
        self.inside: dict[ImageFile | None, str] = {
            images.sources[name]: name for name in own if name in images.sources
        }
        if prefix:
            self._home = images.root / prefix

    def of(self, record: Record) -> Path | None:
        return self._home / name if (name := record.within(self._names)) else None


def _copies(home: Path, labels: Path, images: ImageIndex) -> _Copies:
    """A label file may lie in a folder of downloads, so only the places where tools put pictures are searched."""
    root = images.root.resolve()
    names: list[str] = []
    if home == labels and not root.is_relative_to(home.resolve()):
        names = find_images(home)
    elif root != home.resolve():
        names = [path.name for path in home.glob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES]
        for folder in (home / "images", home / "JPEGImages"):
            if folder.is_dir() and not root.is_relative_to(folder.resolve()):
                names += [f"{folder.name}/{name}" for name in find_images(folder)]
    return _Copies(home, names, images)


class _Export(msgspec.Struct):
    """`images` has each copy's path in an export of ours, and the name of its source."""

    images: dict[str, str] | int = 0  # the first release wrote their number
    n_checked: int = 0


def _export_at(place: Path, required: bool) -> _Export:
    path = place if place.is_file() else place / _MAP
    if not path.is_file():
        if required:
            raise ObjdiscoError(f"data.export: '{place}' holds no {_MAP}.")
        return _Export()
    try:  # msgspec's own parser refuses the escapes of a file name that is not UTF-8
        return msgspec.convert(json.loads(path.read_bytes()), _Export)
    except ValueError as error:
        if required:
            raise ObjdiscoError(f"data.export: '{path}' is not an export's record: {error}.") from None
        return _Export()  # other tools' files go by this name too


def _carried(read: Callable[[ImageFile], Truth], copy: ImageFile, source: ImageFile) -> Truth:
    """The labels of a copy, brought to the size of its source."""
    drawn_on, frame = Frame.of(copy), Frame.of(source)
    if drawn_on is None or frame is None:
        return read(source)
    truth = read(copy)
    if drawn_on == frame or not truth.objects:
        return truth
    scale = (frame.width / drawn_on.width, frame.height / drawn_on.height) * 2
    objects = (
        replace(
            item,
            box=tuple(np.multiply(item.box, scale).tolist()),
            mask=item.mask and encode_mask(decode_mask(item.mask), frame.upright_shape),
        )
        for item in truth.objects
    )
    return replace(truth, objects=tuple(objects))
