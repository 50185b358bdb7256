"""What topic models and localizers return."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from objdisco.base.aliases import Array
from objdisco.data.masks import Rle


@dataclass(frozen=True)
class TopicSet:
    """What the topics mean. Topic k is category k + 1 in a run's files.

    After the named topics come `n_pseudo` clusters of supervised background. They are in no category.
    """

    names: tuple[str, ...]
    is_thing: tuple[bool, ...]
    n_pseudo: int = 0

    @classmethod
    def numbered(cls, is_thing: Sequence[bool] | Array, names: Mapping[int, str] | None = None) -> TopicSet:
        """Discovered topics, named after their category ids: `topic_1` and up, unless `names` has their index."""
        called = tuple((names or {}).get(k, f"topic_{k + 1}") for k in range(len(is_thing)))
        return cls(called, tuple(map(bool, is_thing)))

    def __len__(self) -> int:
        return len(self.names) + self.n_pseudo

    @property
    def things(self) -> list[int]:
        """The indices of the topics that are objects."""
        return [k for k, is_thing in enumerate(self.is_thing) if is_thing]


@dataclass(frozen=True, eq=False)
class Topics:
    """One image's topics: `regions` is (n, K), each row a distribution.

    `image` (K,) defaults to the regions' mean. `score`, from 0 to 1, says how likely the image holds an object,
    and defaults to the object topics' share of `image`.
    """

    regions: Array
    image: Array | None = None
    score: float | None = None


@dataclass(frozen=True, eq=False)
class Instance:
    """One object. `mask` is (h, w) bool at any size, or an RLE at the original's size. `box` (x0, y0, x1, y1, as
    shares of the image's width and height) defaults to the mask's own. `score` is from 0 to 1. If the object is
    one of the image's regions, `region` is its index.
    """

    topic: int
    score: float
    mask: Array | Rle
    box: tuple[float, float, float, float] | None = None
    region: int | None = None


@dataclass(frozen=True, eq=False)
class Localization:
    """`label_map` is an (h, w) image of topic indices at any size, with -1 for none.

    `score` replaces the model's image score. `topic` replaces the image's topic, which is by default that of
    the best instance or, without one, the likeliest. `doubt` says how much a label for this image would teach: a
    supervised run lists the unlabelled images with the most.
    """

    label_map: Array
    instances: Sequence[Instance] = ()
    score: float | None = None
    topic: int | None = None
    doubt: float | None = None
