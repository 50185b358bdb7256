"""The pipeline: fit the stages in order, then predict. It names no algorithm."""

from __future__ import annotations

import functools
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any

from PIL.Image import Image

from objdisco.base.aliases import Array
from objdisco.base.components import Component, unfitted_copy
from objdisco.base.errors import ObjdiscoError, UnreadableImageError
from objdisco.base.events import Events
from objdisco.base.fingerprint import digest
from objdisco.data.dataset import Dataset, Sample, Source
from objdisco.data.prediction import Prediction, Result, Skipped
from objdisco.data.topics import TopicSet
from objdisco.engine.analysis import OUTPUTS, Analysis, Chain
from objdisco.engine.cache import Cache
from objdisco.engine.cluster import Cluster
from objdisco.engine.fitting import append_stage, fit_stage, needs_fit
from objdisco.engine.parallel import Workers, available_cores, single_threaded
from objdisco.engine.stream import ImageStream, compute
from objdisco.images.context import ImageContext, ImageRef
from objdisco.images.listing import as_samples
from objdisco.registry import Registry
from objdisco.stages import Descriptor, Detector, Labeller, Localizer, Quantizer, TopicModel
from objdisco.storage.models import SavedModel, read_model, write_model

Images = Path | str | Image | Iterable[Path | str | Array | Image | Sample]
"""A folder or one file, or any number of files, arrays, Pillow images or samples."""


@dataclass(eq=False)
class Pipeline:
    """Components in, a fitted object finder out. It is supervised if it has a labeller.

    `fit` replaces the components with fitted copies. `n_jobs` defaults to all cores. Without `cache_dir`,
    results are kept in a temporary folder for as long as the pipeline lives.
    """

    detector: Detector
    descriptor: Descriptor
    quantizer: Quantizer
    model: TopicModel
    localizer: Localizer
    _: KW_ONLY
    labeller: Labeller | None = None
    seed: int = 0
    n_jobs: int | None = None
    cache_dir: Path | str | None = None
    dask_address: str | None = None
    events: Events = field(default_factory=Events, repr=False)
    skipped: list[Skipped] = field(default_factory=list, init=False, repr=False)
    """The images that the last `fit` or `predict` could not use."""
    training_digest: str = field(default="", init=False, repr=False)
    _chain: Chain | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        for kind, stage in self.stages.items():
            if not isinstance(stage, Component) or stage.kind != kind:
                raise ObjdiscoError(f"{kind} must be an instance of a {kind}'s class, not {stage!r}.")

    @property
    def supervised(self) -> bool:
        return self.labeller is not None

    @property
    def stages(self) -> dict[str, Component]:
        """The components by kind, in order."""
        return {kind: getattr(self, kind) for kind in OUTPUTS if getattr(self, kind) is not None}

    @property
    def topic_set(self) -> TopicSet:
        topic_set = self._fitted_chain().topic_set
        assert topic_set is not None
        return topic_set

    def fit(self, images: Images | Dataset) -> Pipeline:
        """Fit on images, or on a data set's training split. Without a labeller, no stage sees a label."""
        dataset = images if isinstance(images, Dataset) else Dataset(as_samples(images), ())
        self._check_supervision(dataset)
        waiting = [unfitted_copy(stage) for stage in self.stages.values()]
        chain = Chain(self._cache, self.seed)
        while not needs_fit(waiting[0]):
            append_stage(chain, waiting.pop(0))

        with single_threaded():
            with self.events.stage("read"):
                stream = self._training_stream(chain, dataset.train)
            self.training_digest = digest([ref.digest for ref, _ in stream.items])
            labels = [truth.digest() for _, truth in stream.items if truth is not None]
            training_key = digest(self.training_digest, labels)
            for stage in waiting:
                if needs_fit(stage):
                    with self.events.stage(stage.kind):
                        fit_stage(stage, stream, training_key, dataset if self.supervised else None)
                append_stage(chain, stage)
        vars(self).update(chain.stages)
        self._chain = chain
        return self

    def predict(self, images: Images) -> list[Result]:
        """A result for each usable image, in order. The others are listed in `skipped`."""
        return list(self.predict_each(images))

    def predict_each(self, images: Images) -> Iterator[Result]:
        """As `predict`, but results come one at a time and none is kept."""
        chain = self._fitted_chain()
        for sample, (ref, prediction) in self._usable(functools.partial(_predict, chain), as_samples(images)):
            yield Result(sample.file_name, prediction, sample.truth, chain.analysis(ref))

    def save(self, folder: Path | str) -> None:
        """Write the fitted pipeline into a new or empty folder."""
        write_model(SavedModel(self.stages, self.seed, self.topic_set), Path(folder))

    @staticmethod
    def load(folder: Path | str, *, plugins: Sequence[Path | str] = (), **settings: Any) -> Pipeline:
        """Open a saved pipeline. `plugins` are local `.py` files; `settings` are `n_jobs` and `cache_dir`."""
        return load_pipeline(Path(folder), Registry(plugins), **settings)

    def mark_fitted(self, topic_set: TopicSet) -> None:
        """Declare that the components hold their fitted state, and what the topics are called."""
        self._chain = Chain(self._cache, self.seed, topic_set=topic_set)
        for stage in self.stages.values():
            append_stage(self._chain, stage)

    @functools.cached_property
    def _cache(self) -> Cache:
        cache = Cache(Path(self.cache_dir or tempfile.mkdtemp(prefix="objdisco-")))
        if not self.cache_dir:
            assert cache.root is not None
            # Results keep the cache alive, since they read from it.
            weakref.finalize(cache, _remove_if_owner, cache.root.parent, os.getpid())
        cache.create()
        return cache

    def _workers(self, samples: Sequence[Sample]) -> Workers:
        n_jobs = available_cores() if self.n_jobs in (None, -1) else max(1, self.n_jobs or 1)
        if not self.dask_address:
            return Workers(n_jobs)
        files = (sample.source for sample in samples if isinstance(sample.source, Path) and sample.source.exists())
        paths = [path for path in (next(files, None), self._cache.root) if path]
        return Workers(n_jobs, Cluster(self.dask_address, list(self.stages.values()), paths))

    def _fitted_chain(self) -> Chain:
        if self._chain is None:
            raise ObjdiscoError("The pipeline is not fitted. Call fit, or load a saved one.")
        return self._chain

    def _check_supervision(self, dataset: Dataset) -> None:
        if self.supervised and not self.model.can_be_supervised:
            raise ObjdiscoError(f"The model '{self.model.name}' cannot be trained with supervised=true.")
        if self.supervised and not dataset.classes:
            raise ObjdiscoError("supervised=true needs labelled images, and this data has no classes.")

    def _training_stream(self, chain: Chain, samples: Sequence[Sample]) -> ImageStream:
        usable = self._usable(functools.partial(_prepare, chain), samples)
        # A truth remembers its digest, so each fit takes a copy: a mask's file may have been edited.
        items = [(ref, replace(sample.truth) if self.supervised else None) for sample, ref in usable]
        items.sort(key=lambda item: (item[0].digest, repr(item[1] and item[1].objects)))
        return ImageStream(chain, items, self._workers(samples), self.events)

    def _usable(self, work: Any, samples: Sequence[Sample]) -> Iterator[tuple[Sample, Any]]:
        """Each sample with what `work` made of it. A string in its place is the reason to skip the image."""
        self.skipped = []
        outcomes = self._workers(samples).map(work, [sample.source for sample in samples])
        for done, (sample, outcome) in enumerate(zip(samples, outcomes, strict=True), start=1):
            self.events.progress(done, len(samples))
            if isinstance(outcome, str):
                self.skipped.append(Skipped(sample.file_name, outcome))
            else:
                yield sample, outcome
        if len(self.skipped) == len(samples):
            reasons = "".join(f"\n  {item.file_name}: {item.reason}" for item in self.skipped[:5])
            raise ObjdiscoError(f"There is no usable image among the {len(samples)} given.{reasons}")


def load_pipeline(folder: Path, registry: Registry, **settings: Any) -> Pipeline:
    """The saved pipeline in `folder`, with its components taken from `registry`."""
    model = read_model(folder, registry)
    arguments: dict[str, Any] = {**model.stages, **settings}
    pipeline = Pipeline(**arguments, seed=model.seed)
    pipeline.mark_fitted(model.topics)
    return pipeline


def _open(chain: Chain, source: Source) -> Analysis | str:
    try:
        return Analysis(chain, ImageContext.open(source, chain.cache, chain.seed))
    except UnreadableImageError as error:
        return str(error)


def _prepare(chain: Chain, source: Source) -> ImageRef | str:
    """Identify an image and, while it is decoded, run the stages that need no fit."""
    analysis = _open(chain, source)
    if isinstance(analysis, str):
        return analysis
    if chain.keys:
        compute(next(reversed(chain.keys)), analysis)
    return analysis.image.ref


def _predict(chain: Chain, source: Source) -> tuple[ImageRef, Prediction] | str:
    analysis = _open(chain, source)
    return analysis if isinstance(analysis, str) else (analysis.image.ref, analysis.prediction)


def _remove_if_owner(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked child inherits the finalizer
        shutil.rmtree(folder, ignore_errors=True)
