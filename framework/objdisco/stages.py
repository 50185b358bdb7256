"""The kinds of component, in the order that data flows through them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np

from objdisco.base.aliases import Array, Fraction, NonNegativeInt
from objdisco.base.components import Component
from objdisco.data.compactness import compact_topics
from objdisco.data.contracts import checked_region_topics
from objdisco.data.masks import Rle, encode_box
from objdisco.data.selection import DEFAULT_MIN_SCORE, Selection

if TYPE_CHECKING:
    from objdisco.data.corpus import Corpus, Document
    from objdisco.data.dataset import Dataset
    from objdisco.data.figures import Curve
    from objdisco.data.prediction import Result
    from objdisco.data.regions import Regions
    from objdisco.data.topics import Localization, Topics, TopicSet
    from objdisco.engine.analysis import Analysis
    from objdisco.engine.fit_context import FitContext
    from objdisco.engine.stream import ImageStream
    from objdisco.images.context import ImageContext
    from objdisco.storage.run_folder import RunFolder

STAGE_KINDS = ("detector", "descriptor", "labeller", "quantizer", "model", "localizer")
"""The pipeline's stages, in order."""


@dataclass(kw_only=True)
class DatasetReader(Component, ABC):
    """Lists images and their labels."""

    kind: ClassVar[str] = "data"
    default_pipeline: ClassVar[str | None] = None
    """The preset for this data when `pipeline` is not set, if the usual default does not suit it."""

    classes: tuple[str, ...] | None = None
    background: str = "background"
    split_seed: NonNegativeInt = 0

    @abstractmethod
    def read(self) -> Dataset:
        """The data set with all its classes. Callers use `load`."""

    def load(self) -> Dataset:
        """The data set, with `classes` and `background` applied."""
        return self.read().keeping(self.classes, self.background)


@dataclass(frozen=True)
class Workload:
    """The work ahead: `n_images` on `n_workers` processes, with a fit if `fitting`. Some may be in the cache."""

    n_images: int
    n_workers: int
    fitting: bool


@dataclass
class PipelineStage(Component, ABC):
    """What detectors, descriptors, labellers, quantizers, models and localizers have in common."""

    gives: ClassVar[tuple[str, ...]] = ()
    """Names for what this stage offers to later ones beyond its kind's usual result, such as "saliency"."""

    def needs(self) -> Collection[str]:
        """What an earlier stage must list in `gives`. If none does, the pipeline is refused before any work."""
        return ()

    def uses_gpu(self) -> bool:
        """If any stage says yes, one process does all the per-image work, so that the GPU holds one copy."""
        return False

    def forecast(self, workload: Workload) -> str | None:
        """A note to show before any work: what will be downloaded, and about how long it will take."""
        return None


@dataclass
class Stage(PipelineStage):
    """A step of the pipeline that works on one image at a time."""

    uses_labels: ClassVar[bool] = True
    """False if `fit` never reads a label. One cached fit then serves whatever the labels are."""

    def fit(self, images: ImageStream, context: FitContext) -> None:
        """Optional: learn from the training images, whose earlier stages are already fitted."""


@dataclass
class Detector(Stage):
    """Divides an image into regions: points, segments or candidate objects."""

    kind: ClassVar[str] = "detector"

    @abstractmethod
    def detect(self, image: ImageContext) -> Regions:
        """The image's regions. There may be none."""


@dataclass
class Descriptor(Stage):
    """Gives each region a vector."""

    kind: ClassVar[str] = "descriptor"

    @abstractmethod
    def describe(self, image: ImageContext, regions: Regions) -> Array:
        """(n, d) vectors. They are cached in the type returned, so uint8 or float16 saves disk."""


@dataclass
class Labeller(Stage):
    """Gives each training region a topic. It runs only when the fit is supervised."""

    kind: ClassVar[str] = "labeller"

    @abstractmethod
    def label(self, analysis: Analysis) -> Array:
        """(n,) topic indices from `analysis.truth`, with -1 for regions to leave out."""

    @abstractmethod
    def topic_set(self) -> TopicSet:
        """The classes, then any pseudo-background topics."""


@dataclass
class Quantizer(Stage):
    """Turns descriptors into words. A pipeline whose stages need no words has none."""

    kind: ClassVar[str] = "quantizer"
    gives: ClassVar[tuple[str, ...]] = ("words",)

    @abstractmethod
    def quantize(self, descriptors: Array) -> Array:
        """(n,) words for one image's (n, d) float32 descriptors."""

    @abstractmethod
    def codebook(self) -> Array:
        """(n_words, d) vectors, one for each word."""


@dataclass
class TopicModel(PipelineStage):
    """Finds the topics of a collection, and says how each region belongs to them."""

    kind: ClassVar[str] = "model"
    can_be_supervised: ClassVar[bool] = False
    """True if `fit` can learn the classes as its topics."""

    def needs(self) -> Collection[str]:
        """Words, by default. A model that reads only `corpus.images` and `document.analysis` returns nothing."""
        return ("words",)

    @abstractmethod
    def fit(self, corpus: Corpus, context: FitContext) -> None:
        """Learn the topics. When supervised, they are `context.topic_set`, observed in `corpus.labels`."""

    @abstractmethod
    def infer(self, document: Document) -> Topics:
        """The topics of one image, which may have no regions."""

    def object_topics(self, corpus: Corpus) -> Array:
        """(K,) bool: which discovered topics are things. By default, the half that are most compact."""
        return compact_topics(
            (document, checked_region_topics(self, self.infer(document), len(document)))
            for document in _spread_over(corpus)
        )

    def topic_names(self) -> Mapping[int, str]:
        """Names for some discovered topics by index, such as "other". The rest are called `topic_1` and up."""
        return {}

    def word_distributions(self) -> Array | None:
        """(K, n_words) P(word | topic), if the model has them. Held-out perplexity is scored from these."""
        return None


def _spread_over(corpus: Corpus, limit: int = 500) -> Iterator[Document]:
    indices = np.linspace(0, len(corpus), min(limit, len(corpus)), endpoint=False)
    return (corpus[int(index)] for index in indices)


@dataclass
class Localizer(Stage):
    """Turns the regions' topics into objects with masks, boxes and scores."""

    kind: ClassVar[str] = "localizer"

    @abstractmethod
    def localize(self, analysis: Analysis) -> Localization:
        """A label map and scored objects, from `analysis.topics` and whatever else it needs."""

    def outline(self, analysis: Analysis, boxes: Array) -> Sequence[Rle]:
        """A mask at the original's size for each of the user's (n, 4) boxes, in pixels. By default, the filled box."""
        return [encode_box(box, (analysis.image.height, analysis.image.width)) for box in boxes.tolist()]


class Predictor(Protocol):
    """What made the predictions that an evaluator scores: a `Pipeline` or, for `objdisco evaluate`, another tool."""

    @property
    def topic_set(self) -> TopicSet:
        """The topics that detections index."""

    @property
    def supervised(self) -> bool:
        """Whether the topics are the data's classes. If not, an evaluator must match the two."""


@dataclass
class Evaluator(Component, ABC):
    """Scores results as they stream past. Topics meet class names here and nowhere else."""

    kind: ClassVar[str] = "evaluator"
    by_default: ClassVar[bool] = True
    """False for one that runs only when `evaluators` names it."""
    headline: ClassVar[tuple[str, ...]] = ()
    """The metrics to show in the closing summary."""
    lower_is_better: ClassVar[tuple[str, ...] | None] = None
    """The metrics that a sweep ranks lowest first; `miss` also covers `miss/cow`. If this is not set, they are
    those whose names hold the word error, perplexity, loss or false."""
    scores_partial: ClassVar[bool] = False
    """True for one that can use partial labels. Any other is shown such an image's objects as unknown."""

    @abstractmethod
    def start(self, dataset: Dataset, predictor: Predictor, /) -> str | None:
        """Get ready and return None, or return what is lacking, as in "true boxes".

        In a run, `predictor` is the fitted `Pipeline`. An evaluator that studies its stages, or reads
        `result.analysis`, is left out by `objdisco evaluate`.
        """

    @abstractmethod
    def update(self, result: Result) -> None:
        """Take one predicted image. Keep numbers, not the result: collections are large."""

    @abstractmethod
    def finish(self) -> Mapping[str, float]:
        """The metrics. Those that are not finite are dropped."""

    def curves(self) -> Iterable[Curve]:
        """After `finish`: curves to draw, and to overlay across a sweep."""
        return ()

    def notes(self) -> Iterable[str]:
        """After `finish`: what the user must know to read the metrics."""
        return ()


@dataclass(kw_only=True)
class Exporter(Component, ABC):
    """Writes a run's objects in some format. `keep` names the topics to write; by default all."""

    kind: ClassVar[str] = "exporter"
    by_default: ClassVar[bool] = True
    """False for one that `objdisco export` writes only when `exporters` names it."""

    min_score: Fraction = DEFAULT_MIN_SCORE
    keep: tuple[str, ...] | None = None

    def select(self, run: RunFolder) -> Selection:
        """The run's objects, with `min_score` and `keep` applied, and topics of one name merged."""
        return Selection(run, self.min_score, self.keep)

    @abstractmethod
    def export(self, run: RunFolder, destination: Path) -> None:
        """Write the run's objects into the new folder `destination`."""


@dataclass
class Observer(Component):
    """Implements life-cycle hooks as methods. Each run gets an instance of its own."""

    kind: ClassVar[str] = "observer"
    observes_evaluations: ClassVar[bool] = False
    """True for one that also observes `objdisco evaluate`, whose run has metrics, but no pipeline or predictions."""
