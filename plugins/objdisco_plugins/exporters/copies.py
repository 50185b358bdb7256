"""Copies of a run's images that every program shows alike: upright, 8-bit sRGB, and without metadata."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from PIL import Image

from objdisco import Array, ObjdiscoError, PredictedImage, RunFolder, Source, load_image, read_header
from objdisco_plugins.exporters.file_names import flat_stems, split_name
from objdisco_plugins.exporters.metadata import bare_jpeg, bare_png

_FORMATS = {
    **dict.fromkeys((".jpg", ".jpeg"), "JPEG"),
    **dict.fromkeys((".tif", ".tiff"), "TIFF"),
    ".png": "PNG",
    ".bmp": "BMP",
    ".webp": "WEBP",
}
_OPTIONS: dict[str, dict[str, object]] = {
    "JPEG": {"quality": 95},
    "PNG": {"compress_level": 1},
    "WEBP": {"lossless": True, "method": 0, "quality": 0},
}
_LOSSY = (".jpg", ".jpeg", ".jpe", ".jfif", ".avif", ".heic", ".heif")
_WITHOUT_METADATA = {"JPEG": bare_jpeg, "PNG": bare_png}


class Copies:
    """Writes the pictures of one export, and keeps the record of where each came from.

    A copy keeps its suffix if that is among `suffixes`, and otherwise becomes a JPEG or a PNG.
    """

    def __init__(self, run: RunFolder, destination: Path, suffixes: Collection[str] = tuple(_FORMATS)) -> None:
        self._run, self._destination, self._suffixes = run, destination, suffixes
        self._sources: dict[str, str] = {}
        self._seconds: dict[str, float] = {}
        destination.mkdir(parents=True, exist_ok=True)

    @cached_property
    def _stems(self) -> dict[str, str]:
        """Of all the run's images, so that a copy has one name in every export, and never that of another image."""
        return flat_stems(image.file_name for image in self._run.original_images())

    def stem(self, image: PredictedImage) -> str:
        return self._stems[image.file_name]

    def suffix(self, image: PredictedImage) -> str:
        own = split_name(image.file_name)[2]
        if own.lower() in self._suffixes:
            return own
        return ".jpg" if own.lower() in _LOSSY else ".png"

    def name(self, image: PredictedImage) -> str:
        return self.stem(image) + self.suffix(image)

    def save(self, image: PredictedImage, place: str) -> None:
        """Copy the picture to `place` in the export. Where it can be, it is not compressed again."""
        path, source = self.add(image, place), unchanged_source(self._run, image)
        with _reading(self._run, image):
            if bare := _bare_file(source, _FORMATS[path.suffix.lower()]):
                path.write_bytes(bare)
            else:
                save_pixels(load_image(source, max_side=None).pixels, path)

    def add(self, image: PredictedImage, place: str) -> Path:
        """Record that the file at `place` in the export shows this image. Returns its path."""
        self._sources[place] = image.file_name
        if image.seconds is not None:
            self._seconds[place] = image.seconds
        path = self._destination / place
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def finish(self, *notes: str) -> None:
        write_record(self._destination, notes, images=self._sources, seconds=self._seconds)


def write_record(destination: Path, notes: Collection[str], **fields: object) -> None:
    """The exporter's part of `export.json`."""
    (destination / "export.json").write_text(json.dumps({"notes": list(notes), **fields}), encoding="ascii")


def located_source(run: RunFolder, image: PredictedImage) -> Source:
    with _reading(run, image):
        return run.source(image.file_name)


def unchanged_source(run: RunFolder, image: PredictedImage) -> Source:
    with _reading(run, image):
        change = run.picture_change(image)
    refuse_change(run, image, change)
    return run.source(image.file_name)


def refuse_change(run: RunFolder, image: PredictedImage, change: str | None) -> None:
    if change:
        raise ObjdiscoError(
            f"Cannot export the image '{image.file_name}' of '{run.path}': {change}, so its objects may no longer "
            "fit. Put the old picture back, make a new run, or add skip_changed=true to leave such pictures out."
        )


def pixels_of(run: RunFolder, image: PredictedImage) -> Array:
    """At full size."""
    source = unchanged_source(run, image)
    with _reading(run, image):
        return load_image(source, max_side=None).pixels


def save_pixels(pixels: Array, path: Path) -> None:
    kind = _FORMATS[path.suffix.lower()]
    Image.fromarray(pixels).save(path, kind, **_OPTIONS.get(kind, {}))


def _bare_file(source: Source, kind: str) -> bytes | None:
    if isinstance(source, Path) and kind in _WITHOUT_METADATA:
        header = read_header(source)
        if header.as_stored and header.format == kind:
            return _WITHOUT_METADATA[kind](source.read_bytes())
    return None


@contextmanager
def _reading(run: RunFolder, image: PredictedImage) -> Iterator[None]:
    try:
        yield
    except ObjdiscoError as error:
        raise ObjdiscoError(
            f"Cannot export the image '{image.file_name}' of '{run.path}': {str(error).rstrip('.')}. "
            "If the images have moved, add data.root=FOLDER. To leave out those that are gone, add skip_changed=true."
        ) from None
