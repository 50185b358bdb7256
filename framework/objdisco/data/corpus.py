"""Images as documents of visual words."""

from __future__ import annotations

import mmap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, TYPE_CHECKING, NoReturn

import numpy as np

from objdisco.base.aliases import Array
from objdisco.base.errors import ObjdiscoError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from objdisco.engine.analysis import Analysis
    from objdisco.engine.stream import ImageStream


@dataclass(frozen=True, eq=False)
class Document:
    """One image: each region's word (n,) int32, position (n, 2) and size (n,), as `Regions` gives them.

    In a pipeline without a quantizer, reading `words` is an error.
    """

    words: Array
    positions: Array
    sizes: Array
    source: Analysis | None = None

    @classmethod
    def from_words(cls, words: Array, positions: Array | None = None) -> Document:
        """A document with no image behind it, for text or synthetic corpora."""
        positions = np.full((len(words), 2), 0.5) if positions is None else positions
        sizes = np.full(len(words), 0.1, np.float32)
        return cls(np.asarray(words, np.int32), np.asarray(positions, np.float32), sizes)

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def has_words(self) -> bool:
        """False in a pipeline without a quantizer."""
        return True

    @property
    def analysis(self) -> Analysis:
        """The image behind the words, with its regions and descriptors."""
        if self.source is None:
            raise ObjdiscoError("This model needs descriptors, but the document holds only words.")
        return self.source


@dataclass(frozen=True, eq=False)
class Corpus:
    """All training documents as flat arrays: image i has the regions from `offsets[i]` to `offsets[i + 1]`.

    `labels` holds each region's topic (-1: none) when the fit is supervised, and is None otherwise.
    `codebook` is (n_words, d). `images` streams the same images, in the same order, with their descriptors.
    In a pipeline without a quantizer, reading `words`, `n_words`, `codebook` or `counts` is an error.
    """

    words: Array
    positions: Array
    sizes: Array
    offsets: Array
    n_words: int
    labels: Array | None = None
    codebook: Array | None = None
    images: ImageStream | None = None

    @classmethod
    def from_documents(
        cls,
        documents: Iterable[Document],
        n_words: int,
        labels: Sequence[Array] | None = None,
        folder: Path | None = None,
    ) -> Corpus:
        """`documents` is read once. The arrays are mapped from temporary files in `folder`, or the system's, so
        only the parts that a model reads take memory.
        """
        with (
            TemporaryFile(dir=folder) as words,
            TemporaryFile(dir=folder) as positions,
            TemporaryFile(dir=folder) as sizes,
        ):
            lengths = [0]
            for document in documents:
                words.write(np.asarray(document.words, np.int32).tobytes())
                positions.write(np.asarray(document.positions, np.float32).tobytes())
                sizes.write(np.asarray(document.sizes, np.float32).tobytes())
                lengths.append(len(document))
            return cls(
                _mapped(words, np.int32),
                _mapped(positions, np.float32).reshape(-1, 2),
                _mapped(sizes, np.float32),
                np.cumsum(lengths),
                n_words,
                None if labels is None else np.concatenate(labels).astype(np.int32),
            )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Document:
        span = slice(self.offsets[index], self.offsets[index + 1])
        source = None if self.images is None else self.images[index]
        return Document(self.words[span], self.positions[span], self.sizes[span], source)

    def __iter__(self) -> Iterator[Document]:
        return (self[index] for index in range(len(self)))

    def counts(self, weights: Array | None = None) -> csr_array:
        """(images, n_words) float32 CSR counts. `weights` gives each region's count."""
        from scipy.sparse import csr_array

        data = np.ones(len(self.words), np.float32) if weights is None else weights.astype(np.float32)
        index_type = np.int32 if len(data) < 2**31 else np.int64
        parts = data, self.words.astype(index_type), self.offsets.astype(index_type)
        counts = csr_array(parts, shape=(len(self), self.n_words))
        counts.sum_duplicates()
        return counts


def _no_words(_: object) -> NoReturn:
    raise ObjdiscoError("A component asked for words, but the pipeline has no quantizer. Add quantizer=NAME.")


class WordlessDocument(Document):
    """An image's regions in a pipeline without a quantizer."""

    words = property(_no_words)

    def __init__(self, analysis: Analysis) -> None:
        vars(self).update(source=analysis)

    def __repr__(self) -> str:
        return f"WordlessDocument({len(self)} regions)"

    def __len__(self) -> int:
        return len(self.analysis.regions)

    @property
    def has_words(self) -> bool:
        return False

    positions = property(lambda self: self.analysis.regions.centres)
    sizes = property(lambda self: self.analysis.regions.sizes)


class WordlessCorpus(Corpus):
    """The training images of a pipeline without a quantizer. A flat array is gathered only if the model reads it."""

    words = n_words = codebook = property(_no_words)
    images: ImageStream

    def __init__(self, images: ImageStream, supervised: bool) -> None:
        vars(self).update(images=images, **{} if supervised else {"labels": None})

    def __repr__(self) -> str:
        return f"WordlessCorpus({len(self)} images)"

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> Document:
        return self.images[index].document

    positions = cached_property(lambda self: np.concatenate(self._each("regions.centres")))
    sizes = cached_property(lambda self: np.concatenate(self._each("regions.sizes")))
    offsets = cached_property(lambda self: np.cumsum([0, *map(len, self._each("regions.sizes"))]))
    labels = cached_property(lambda self: np.concatenate(self._each("labels"), dtype=np.int32))

    def _each(self, attribute: str) -> list[Array]:
        return list(self.images.map(attrgetter(attribute)))


def _mapped(file: IO[bytes], dtype: type) -> Array:
    """The mapping keeps the file's content after it is closed. An empty file cannot be mapped."""
    file.flush()
    return np.frombuffer(mmap.mmap(file.fileno(), 0), dtype) if file.tell() else np.zeros(0, dtype)
