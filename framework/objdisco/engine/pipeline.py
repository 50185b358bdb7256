"""The pipeline: fit the stages in order, then predict. It names no algorithm."""

from __future__ import annotations

import functools
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from PIL.Image import Image

from objdisco.base.aliases import Array
from objdisco.base.components import state_of, unfitted_copy
from objdisco.base.errors import ObjdiscoError, UnreadableImageError, unknown
from objdisco.base.events import Events
from objdisco.data.dataset import Dataset, Sample, Source, VideoFrame
from objdisco.data.prediction import Prediction, Result, Skipped
from objdisco.data.taught import UserLabels, is_labelled
from objdisco.data.topics import TopicSet
from objdisco.engine.analysis import Analysis, Chain
from objdisco.engine.cache import Cache
from objdisco.engine.cluster import Cluster
from objdisco.engine.fitting import append_stage, fit_stage, needs_fit, training_digest
from objdisco.engine.parallel import Workers, available_cores, single_threaded
from objdisco.engine.settings import RUNTIME_KEYS, is_setting, with_settings
from objdisco.engine.stream import ImageStream, compute
from objdisco.images.context import ImageContext, ImageRef
from objdisco.images.listing import as_samples, file_of
from objdisco.registry import Registry
from objdisco.stages import (
    STAGE_KINDS,
    Descriptor,
    Detector,
    Labeller,
    Localizer,
    PipelineStage,
    Quantizer,
    TopicModel,
    Workload,
)
from objdisco.storage.models import SavedModel, Taught, read_model, write_model

R = TypeVar("R")
_REQUIRED: Any = None  # a default that is refused, since these fields follow the optional quantizer

Images = Path | str | Image | Iterable[Path | str | Array | Image | VideoFrame | Sample]
"""A folder or one file, or any number of files, arrays, Pillow images, video frames or samples."""


@dataclass(eq=False)
class Pipeline:
    """Components in, a fitted object finder out. It is supervised if it has a labeller. The quantizer is optional.

    `fit` replaces the components with fitted copies. `predict` and `save` use the components as they are when they
    are called. `n_jobs` defaults to all cores. Without `cache_dir`, results are kept in a temporary folder for as
    long as the pipeline lives.
    """

    detector: Detector
    descriptor: Descriptor
    quantizer: Quantizer | None = None
    model: TopicModel = _REQUIRED
    localizer: Localizer = _REQUIRED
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
    _fitted: SavedModel | None = field(default=None, init=False, repr=False)
    _announced: set[str] = field(default_factory=set, init=False, repr=False)

    def __post_init__(self) -> None:
        for kind in STAGE_KINDS:
            stage = getattr(self, kind)
            is_absent = stage is None and kind in ("labeller", "quantizer")
            if not is_absent and not (isinstance(stage, PipelineStage) and stage.kind == kind):
                raise ObjdiscoError(f"{kind} must be an instance of a {kind}'s class, not {stage!r}.")
        check_needs(self.stages)

    @property
    def supervised(self) -> bool:
        """Whether a fit learns the labelled classes."""
        return self.labeller is not None

    @property
    def stages(self) -> dict[str, PipelineStage]:
        """The components by kind, in order."""
        return {kind: getattr(self, kind) for kind in STAGE_KINDS if getattr(self, kind) is not None}

    @property
    def topic_set(self) -> TopicSet:
        """The fitted pipeline's topics."""
        return self._last_fit().topics

    def fit(self, images: Images | Dataset) -> Pipeline:
        """Fit on images, or on a data set's training split. Without a labeller, no stage sees a label.

        A supervised fit also gets those images of the test split that have no labels.
        """
        dataset = images if isinstance(images, Dataset) else Dataset(as_samples(images), ())
        self.__post_init__()
        self._check_supervision(dataset)
        samples = self.training_samples(dataset)
        self.announce(samples, fitting=True)
        stages = {kind: unfitted_copy(stage) for kind, stage in self.stages.items()}
        waiting = list(stages.values())
        chain = Chain(self._cache, self.seed)
        while not needs_fit(waiting[0]):
            append_stage(chain, waiting.pop(0))

        with single_threaded():
            with self.events.stage("read"):
                stream = self._training_stream(chain, samples)
            for stage in waiting:
                if needs_fit(stage):
                    with self.events.stage(stage.kind):
                        fit_stage(stage, stream, dataset if self.supervised else None)
                append_stage(chain, stage)
        assert chain.topic_set is not None
        self.training_digest = training_digest(stream)
        self._adopt(SavedModel(stages, self.seed, chain.topic_set, _taught(stream, chain.topic_set)))
        return self

    def predict(self, images: Images) -> list[Result]:
        """A result for each usable image, in order. The others are listed in `skipped`.

        An image that a supervised fit was taught from gets the user's own objects.
        """
        return list(self.predict_each(images))

    def predict_each(self, images: Images) -> Iterator[Result]:
        """As `predict`, but results come one at a time and none is kept."""
        model, samples = self._current_model(), as_samples(images)
        self.announce(samples, fitting=False)
        chain = Chain(self._cache, model.seed, model.topics)
        for stage in model.stages.values():
            append_stage(chain, stage)
        for sample, (ref, prediction) in self._usable(functools.partial(_predict, chain), samples):
            if taught := model.taught.get(ref.digest):
                labels = next((item for item in taught if item.truth_digest == sample.truth.digest()), taught[0])
                with single_threaded():
                    outlines = chain.analysis(ref).outlines(labels.boxes_without_mask)
                prediction = labels.applied_to(prediction, outlines, model.topics)
            yield Result(sample.file_name, prediction, sample.truth, chain.analysis(ref), bool(taught), sample.seconds)

    def save(self, folder: Path | str) -> None:
        """Write the fitted pipeline into a new or empty folder."""
        write_model(self._current_model(), Path(folder))

    @staticmethod
    def load(
        folder: Path | str, *, plugins: Sequence[Path | str] = (), as_fitted: bool = False, **settings: Any
    ) -> Pipeline:
        """Open a saved pipeline. `plugins` are local `.py` files. `as_fitted` leaves out what a review taught it.

        `settings` are `n_jobs`, `cache_dir`, `device`, `precision`, `weights_dir`, or one stage's, as in
        `**{"descriptor.backbone": folder}`.
        """
        return load_pipeline(Path(folder), Registry(plugins), as_fitted, **settings)

    def training_samples(self, dataset: Dataset) -> tuple[Sample, ...]:
        """The images that `fit` reads."""
        names = {sample.file_name for sample in dataset.train}
        others = (sample for sample in dataset.test if sample.file_name not in names and not is_labelled(sample.truth))
        return (*dataset.train, *(others if self.supervised else ()))

    def announce(self, samples: Iterable[Sample], fitting: bool) -> None:
        """Pass the stages' forecasts to `events` as notes, unless they have covered these images before."""
        if new := {sample.file_name for sample in samples} - self._announced:
            self._announced |= new
            workload = Workload(len(new), self._local_workers().n_processes(len(new)), fitting)
            forecasts = (stage.forecast(workload) or "" for stage in self.stages.values())
            for line in dict.fromkeys(line for forecast in forecasts for line in forecast.splitlines()):
                self.events.note(line)

    def _adopt(self, model: SavedModel) -> None:
        vars(self).update(model.stages)
        self._fitted = model

    def _last_fit(self) -> SavedModel:
        if self._fitted is None:
            raise ObjdiscoError("The pipeline is not fitted. Call fit, or load a saved one.")
        return self._fitted

    def _current_model(self) -> SavedModel:
        """The last fit, with whatever the user has changed or assigned since."""
        fitted = self._last_fit()
        self.__post_init__()
        for kind, stage in self.stages.items():
            unfitted_copy(stage)  # which checks its parameters
            if stage is not fitted.stages.get(kind) and needs_fit(stage) and not state_of(stage):
                raise ObjdiscoError(
                    f"The {kind} '{stage.name}' was assigned after the fit, and is not fitted. Call fit."
                )
        return replace(fitted, stages=self.stages, seed=self.seed)

    @functools.cached_property
    def _cache(self) -> Cache:
        cache = Cache(Path(self.cache_dir or tempfile.mkdtemp(prefix="objdisco-")))
        if not self.cache_dir:
            assert cache.root is not None
            # Results keep the cache alive, since they read from it.
            weakref.finalize(cache, _remove_if_owner, cache.root.parent, os.getpid())
        cache.create()
        return cache

    def _local_workers(self) -> Workers:
        n_jobs = available_cores() if self.n_jobs in (None, -1) else max(1, self.n_jobs or 1)
        return Workers(n_jobs, one_process=any(stage.uses_gpu() for stage in self.stages.values()))

    def _workers(self, samples: Sequence[Sample]) -> Workers:
        if not self.dask_address:
            return self._local_workers()
        files = (file for sample in samples if (file := file_of(sample.source)) and file.exists())
        paths = [path for path in (next(files, None), self._cache.root) if path]
        return replace(self._local_workers(), cluster=Cluster(self.dask_address, list(self.stages.values()), paths))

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

    def _usable(
        self, work: Callable[[Source], R | UnreadableImageError], samples: Sequence[Sample]
    ) -> Iterator[tuple[Sample, R]]:
        """Each readable sample with what `work` made of it."""
        self.skipped = []
        outcomes = self._workers(samples).map(work, [sample.source for sample in samples])
        for done, (sample, outcome) in enumerate(zip(samples, outcomes, strict=True), start=1):
            self.events.progress(done, len(samples))
            if isinstance(outcome, UnreadableImageError):
                self.skipped.append(Skipped(sample.file_name, str(outcome)))
            else:
                yield sample, outcome
        if len(self.skipped) == len(samples):
            reasons = "".join(f"\n  {item.file_name}: {item.reason}" for item in self.skipped[:5])
            raise ObjdiscoError(f"There is no usable image among the {len(samples)} given.{reasons}")


def check_needs(stages: Mapping[str, PipelineStage], registry: Registry | None = None) -> None:
    """Refuse a stage that needs what no earlier one gives. With a `registry`, the error says what would give it."""
    given: set[str] = set()
    for kind in filter(stages.__contains__, STAGE_KINDS):
        for need in sorted(set(stages[kind].needs()) - given):
            givers = [
                f"{earlier}={name}"
                for earlier in STAGE_KINDS[: STAGE_KINDS.index(kind)]
                for name in (registry.names(earlier) if registry else ())
                if registry and need in registry.get(earlier, name).gives
            ]
            advice = f" Add {' or '.join(givers)}." if givers else " Add a quantizer." * (need in Quantizer.gives)
            raise ObjdiscoError(f"The {kind} '{stages[kind].name}' needs {need}, which no earlier stage gives.{advice}")
        given.update(stages[kind].gives)


def load_pipeline(folder: Path, registry: Registry, as_fitted: bool = False, **settings: Any) -> Pipeline:
    """The saved pipeline in `folder`, with its components taken from `registry`."""
    arguments = {key: value for key, value in settings.items() if not is_setting(key)}
    for key in arguments.keys() - (valid := {"n_jobs", "cache_dir", "dask_address", "events"}):
        raise unknown("setting", key, [*valid, *RUNTIME_KEYS])
    model = read_model(folder, registry, as_fitted)
    stages = with_settings(model.stages, {key: value for key, value in settings.items() if is_setting(key)})
    arguments.update(stages)
    pipeline = Pipeline(**arguments, seed=model.seed)
    pipeline._adopt(replace(model, stages=stages))
    return pipeline


def _taught(images: ImageStream, topic_set: TopicSet) -> Taught:
    taught: Taught = {}
    for ref, truth in images.labelled().items:
        assert truth is not None
        taught.setdefault(ref.digest, []).append(UserLabels.of(truth, topic_set, (ref.height, ref.width)))
    return taught


def _open(chain: Chain, source: Source) -> Analysis | UnreadableImageError:
    """The error is returned, since raising it in a worker would end the work on all the other images."""
    try:
        return Analysis(chain, ImageContext.open(source, chain.cache, chain.seed))
    except UnreadableImageError as error:
        return error


def _prepare(chain: Chain, source: Source) -> ImageRef | UnreadableImageError:
    """Identify an image and, while it is decoded, run the stages that need no fit."""
    analysis = _open(chain, source)
    if isinstance(analysis, UnreadableImageError):
        return analysis
    if chain.keys:
        compute(next(reversed(chain.keys)), analysis)
    return analysis.image.ref


def _predict(chain: Chain, source: Source) -> tuple[ImageRef, Prediction] | UnreadableImageError:
    analysis = _open(chain, source)
    return analysis if isinstance(analysis, UnreadableImageError) else (analysis.image.ref, analysis.prediction)


def _remove_if_owner(folder: Path, owner: int) -> None:
    if os.getpid() == owner:  # a forked child inherits the finalizer
        shutil.rmtree(folder, ignore_errors=True)
