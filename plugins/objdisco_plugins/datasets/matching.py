"""Giving each label record its image, also when the labels were drawn on copies that lie elsewhere."""

import functools
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from objdisco import (
    IMAGE_SUFFIXES,
    Array,
    ObjdiscoError,
    Sample,
    Truth,
    UnreadableImageError,
    VideoFrame,
    decode_mask,
    encode_mask,
    find_images,
    load_image,
    note_of,
    resize_smooth,
    source_of,
)
from objdisco_plugins.datasets.frames import Frame, ImageFile
from objdisco_plugins.datasets.image_index import ImageIndex, Names, normalised, split_of, stem_of
from objdisco_plugins.datasets.json_file import JsonFile
from objdisco_plugins.datasets.text import at_line

_MAP = "export.json"
_SIDE = 32  # of a thumbnail
_RESAVED = 3.0  # grey levels; the root mean square by which thumbnails of a picture and its copy may differ


@dataclass(frozen=True)
class Record:
    """One image's labels. `image` is its path as the file gives it, and `places` are paths to try before that.

    A label file that only shares its image's stem gives its own path. `at` reports a fault at the record's line.
    """

    image: str
    read: Callable[[ImageFile], Truth]
    at: Callable[[], AbstractContextManager[None]]
    places: tuple[str, ...] = ()
    by_stem: bool = False
    split: str | None = None
    coco_id: int | str | None = None

    def exactly_in(self, names: Names) -> str | None:
        paths = (*self.places, self.image)
        found = (names.with_stem(stem_of(path)) if self.by_stem else names.named(path) for path in paths)
        return next(filter(None, found), None)

    def within(self, names: Names) -> str | None:
        return self.exactly_in(names) or names.moved(self.image)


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
    exported = _export_map(export or home, required=export is not None)
    sources = {name: source for name, source in images.sources.items() if source not in copies.inside}
    paths = (path for record in records for path in (record.image, *record.places[:1]))
    for wanted in (*exported.values(), *(f"{stem_of(normalised(path))}.jpg" for path in paths)):
        # The export may have sampled its videos at other times.
        if isinstance(frame := source_of(images.root, wanted), VideoFrame) and frame.path.is_file():
            sources.setdefault(wanted, frame)
    originals = _Originals(sources, exported)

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
    images: dict[str, str] | int = 0  # the first release wrote their number


def _export_map(place: Path, required: bool) -> dict[str, str]:
    """Each copy's path in an export of ours, and the name of its source."""
    path = place if place.is_file() else place / _MAP
    if not path.is_file():
        if required:
            raise ObjdiscoError(f"data.export: '{place}' holds no {_MAP}.")
        return {}
    with suppress(*() if required else (ObjdiscoError,)):  # other tools' files go by this name too
        if isinstance(found := JsonFile(path).decode(_Export, "an export's record").images, dict):
            return found
    return {}


class _Originals:
    """Finds the image that a copy was made from: by the export's map, by its name, or by its picture."""

    def __init__(self, sources: dict[str, ImageFile], exported: dict[str, str]) -> None:
        self._sources, self._names = sources, Names(sources)
        self._exported, self._exported_names = exported, Names(exported)

    def find(self, record: Record, copy: Path | None) -> str | None:
        picture = _thumbnail(copy) if copy else None
        try:
            if exported := record.within(self._exported_names):
                name = self._names.named(self._exported[exported]) or self._names.moved(self._exported[exported])
            else:
                name = record.within(self._names)
        except ValueError as doubt:
            if picture is None or not (name := self._by_picture(picture)):
                raise ValueError(f"{doubt}, or name the export that was corrected with data.export=FOLDER") from None
            return name
        if picture is None:
            return name
        if name and ((original := _thumbnail(self._sources[name])) is None or _is_alike(picture, original)):
            # A bare name may belong to a namesake in another folder, which a fixed camera makes alike.
            return (
                name
                if exported or original is None or _distance(picture, original) <= _RESAVED
                else self._by_picture(picture) or name
            )
        return self._by_picture(picture)

    def _by_picture(self, picture: Array) -> str | None:
        names, thumbnails = self._thumbnails
        if not names:
            return None
        distances = np.concatenate(
            [_distance(picture, some) for some in np.array_split(thumbnails, len(names) // 999 + 1)]
        )
        best = int(distances.argmin())
        rivals = (distances < 1.5 * distances[best]) & (distances != distances[best])
        return names[best] if distances[best] <= _RESAVED and not rivals.any() else None

    @functools.cached_property
    def _thumbnails(self) -> tuple[list[str], Array]:
        found = {name: picture for name, source in self._sources.items() if (picture := _thumbnail(source)) is not None}
        return list(found), np.array(list(found.values()))


def _thumbnail(source: ImageFile) -> Array | None:
    with suppress(UnreadableImageError):
        return resize_smooth(load_image(source, 8 * _SIDE).pixels, (_SIDE, _SIDE))
    return None


def _distance(picture: Array, others: Array) -> Array:
    return np.asarray(np.sqrt(np.square(others - picture.astype(np.float32)).mean(axis=(-3, -2, -1))))


def _is_alike(picture: Array, original: Array) -> bool:
    """A tool may have changed the copy's size, contrast or colour, but it must not be mirrored or cropped."""
    first, second = (values.mean(axis=2).ravel() - values.mean() for values in (picture, original))
    return bool(
        _distance(picture, original) <= _RESAVED
        or first @ second > 0.95 * np.linalg.norm(first) * np.linalg.norm(second)
    )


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
