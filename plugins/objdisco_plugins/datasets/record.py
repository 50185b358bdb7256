"""One image's labels, before it is known which image that is."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from objdisco import (
    Truth,
)
from objdisco_plugins.datasets.frames import ImageFile
from objdisco_plugins.datasets.image_index import Names, stem_of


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
