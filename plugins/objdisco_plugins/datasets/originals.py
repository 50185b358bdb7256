"""Finding the image that a copy was made from."""

import functools
from contextlib import suppress
from pathlib import Path

import numpy as np

from objdisco import (
    Array,
    UnreadableImageError,
    load_image,
    resize_smooth,
)
from objdisco_plugins.datasets.frames import ImageFile
from objdisco_plugins.datasets.image_index import Names
from objdisco_plugins.datasets.record import Record

_SIDE = 32  # of a thumbnail
_RESAVED = 3.0  # grey levels by which the thumbnails of a picture and of its copy may differ
_RIVAL = 1.5  # times the best distance


class Originals:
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
        """The image that is as near as a copy would be, unless another is nearly as near."""
        names, thumbnails, sketches = self._pictures
        # Averaging only shrinks a difference, so the sketches rule out most images at a small cost.
        near = np.flatnonzero(np.square(sketches - _sketch(picture)).mean(axis=1) <= (_RIVAL * _RESAVED + 1) ** 2)
        if not len(near):
            return None
        distances = np.array([_distance(picture, thumbnails[index]) for index in near])
        best = distances.min()
        has_rival = ((distances > best) & (distances < _RIVAL * best)).any()
        return names[int(near[distances.argmin()])] if best <= _RESAVED and not has_rival else None

    @functools.cached_property
    def _pictures(self) -> tuple[list[str], list[Array], Array]:
        found = {name: picture for name, source in self._sources.items() if (picture := _thumbnail(source)) is not None}
        return list(found), list(found.values()), np.reshape(list(map(_sketch, found.values())), (-1, 4 * 4 * 3))


def _sketch(picture: Array) -> Array:
    return resize_smooth(picture, (4, 4)).ravel().astype(np.float32)


def _thumbnail(source: ImageFile) -> Array | None:
    with suppress(UnreadableImageError):
        return resize_smooth(load_image(source, 8 * _SIDE).pixels, (_SIDE, _SIDE))
    return None


def _distance(picture: Array, other: Array) -> float:
    """The root mean square difference or, if one small thing has moved, a share of the largest."""
    squares = np.square(other - picture.astype(np.float32)).mean(axis=2)
    return float(np.sqrt(max(squares.mean(), squares.max() / 16)))


def _is_alike(picture: Array, original: Array) -> bool:
    """A tool may have changed the copy's size, contrast or colour, but it must not be mirrored or cropped."""
    first, second = (values.mean(axis=2).ravel() - values.mean() for values in (picture, original))
    return bool(
        _distance(picture, original) <= _RESAVED
        or first @ second > 0.95 * np.linalg.norm(first) * np.linalg.norm(second)
    )
