"""Contract checks for plugin authors. Call `check_component(MyModel())` in a test."""

import math
import numbers
import pickle
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from objdisco.base.aliases import Array
from objdisco.base.components import Component, unfitted_copy
from objdisco.config.presets import preset
from objdisco.data.contracts import checked_descriptors, fault
from objdisco.data.dataset import BACKGROUND, ClassMask, Dataset, Sample, TrueObject, Truth
from objdisco.data.prediction import Prediction
from objdisco.data.regions import Discs, Segments
from objdisco.engine.pipeline import Pipeline, load_pipeline
from objdisco.images.context import ImageContext
from objdisco.images.decoding import load_image
from objdisco.registry import Registry
from objdisco.runs.exporting import write_export
from objdisco.stages import STAGE_KINDS
from objdisco.storage.prediction_writer import write_predictions
from objdisco.storage.run_folder import RunFolder

TOY_CLASSES = ("ball", "crate")


def check_component(component: Component, pipeline: str = "layout", supervised: bool = False, **parts: Any) -> None:
    """Raise `ObjdiscoError` if a component of any kind breaks its contract.

    It runs among the other stages of the preset `pipeline`, which `parts` may replace, on a few generated scenes.
    """
    registry = Registry()
    registry.add(component.kind, type(component), type(component).__module__)
    component = unfitted_copy(component)
    if component.kind == "data":
        _check_reader(component)
    elif component.kind == "observer":
        registry.hooks([component])
    else:
        if component.kind in STAGE_KINDS:
            parts[component.kind] = component
        for part in parts.values():
            registry.add(part.kind, type(part), type(part).__module__)
        fitted = preset(pipeline, supervised=supervised or "labeller" in parts, n_jobs=1, **parts).fit(toy_dataset())
        with tempfile.TemporaryDirectory() as folder:
            if component.kind == "evaluator":
                _check_evaluator(component, fitted)
            elif component.kind == "exporter":
                _check_exporter(component, fitted, Path(folder))
            else:
                _check_stage(component, fitted, registry, Path(folder))


@dataclass(frozen=True, eq=False)
class ArrayMask(ClassMask):
    """A class mask in memory: (h, w) indices into `names`."""

    labels: Array
    names: tuple[str, ...] = TOY_CLASSES

    def read(self) -> tuple[Array, tuple[str, ...]]:
        return self.labels, self.names


def toy_dataset(n_train: int = 12, n_test: int = 6) -> Dataset:
    """Small scenes with every kind of label: a red ball, a striped crate or nothing, on grass under a sky."""
    samples = tuple(toy_scene(index, index % 3) for index in range(n_train + n_test))
    return Dataset(samples[:n_train], samples[n_train:], TOY_CLASSES)


def awkward_images() -> list[Array]:
    """Blank, tiny and very thin images."""
    rng = np.random.default_rng(0)
    noise = [rng.integers(0, 256, (*shape, 3), np.uint8) for shape in [(1, 1), (2, 3), (1, 700), (900, 2)]]
    return [np.zeros((40, 60, 3), np.uint8), np.full((50, 50, 3), 255, np.uint8), *noise]


def toy_scene(index: int, kind: int) -> Sample:
    """The scene that `index` seeds, with a ball (`kind` 0), a crate (1) or nothing (2)."""
    rng = np.random.default_rng(index)
    y, x = np.indices((64, 96))
    pixels = np.where((y < rng.integers(15, 40))[..., None], (120, 170, 240), (60, 140, 50))
    radius, cx, cy = int(rng.integers(10, 16)), int(rng.integers(18, 78)), int(rng.integers(18, 46))
    ball, crate = np.hypot(x + 0.5 - cx, y + 0.5 - cy), np.maximum(abs(x + 0.5 - cx), abs(y + 0.5 - cy))
    inside = (crate if kind else ball) < (radius if kind < 2 else 0)
    pixels[inside] = np.where((x // 2 % 2)[inside, None], (230, 210, 40), (170, 140, 20)) if kind else (220, 30, 30)
    pixels = (pixels + rng.normal(0, 4, pixels.shape)).clip(0, 255).astype(np.uint8)
    objects = tuple(
        TrueObject(name, (cx - radius, cy - radius, cx + radius, cy + radius)) for name in TOY_CLASSES[kind:][:1]
    )
    label = objects[0].name if objects else "background"
    return Sample(f"{label}/{index}.png", pixels, Truth(label, objects, ArrayMask(np.where(inside, kind, BACKGROUND))))


def _check_stage(stage: Component, fitted: Pipeline, registry: Registry, folder: Path) -> None:
    dataset = toy_dataset()
    images: list[Any] = [*dataset.test, *awkward_images()]

    def predictions(pipeline: Pipeline) -> list[Prediction]:
        return [result.prediction for result in pipeline.predict(images)]

    expected = predictions(fitted)  # shapes and ranges are checked as the stages run
    _check_without_regions(fitted)
    again = replace(fitted).fit(replace(dataset, train=dataset.train[::-1]))
    if predictions(again) != expected:
        raise fault(stage, "gave other results in a second fit. Draw random numbers from context.rng or image.rng")
    fitted.save(folder / "model")
    try:
        loaded = predictions(load_pipeline(folder / "model", registry, n_jobs=1))
    except AttributeError as error:
        raise fault(stage, f"lost state when saved ({error}). End the names of fitted attributes with _") from error
    if loaded != expected:
        raise fault(stage, "gave other results after saving and loading. End the names of fitted attributes with _")
    try:
        pickle.loads(cloudpickle.dumps(fitted.stages[stage.kind]))
    except Exception as error:
        raise fault(stage, f"cannot be sent to a worker process: {error}") from error


def _check_without_regions(fitted: Pipeline) -> None:
    image = ImageContext.open(toy_dataset().test[0].source)
    no_discs = Discs((64, 96), np.zeros((0, 2), np.float32), np.zeros(0, np.float32))
    for regions in no_discs, Segments.from_partitions(np.zeros((64, 96), np.int32), []):
        checked_descriptors(fitted.descriptor, fitted.descriptor.describe(image, regions), 0)


def _check_evaluator(component: Any, fitted: Pipeline) -> None:
    dataset = toy_dataset()
    unlabelled = replace(dataset, test=tuple(replace(sample, truth=Truth()) for sample in dataset.test))
    blank = [Sample(f"odd/{index}.png", pixels) for index, pixels in enumerate(awkward_images())]

    def metrics(data: Dataset, samples: list[Sample]) -> dict[str, float] | str:
        evaluator = unfitted_copy(component)
        if (lacking := evaluator.start(data, fitted)) is not None:
            return str(lacking)
        for result in fitted.predict(samples) if samples else ():
            evaluator.update(result)
        values = dict(evaluator.finish())
        if not all(isinstance(key, str) and isinstance(value, numbers.Real) for key, value in values.items()):
            raise fault(component, "must finish with a flat mapping from names to numbers")
        list(evaluator.curves())
        return {key: value for key, value in values.items() if math.isfinite(value)}

    first = metrics(dataset, [*dataset.test, *blank])
    if isinstance(first, str):
        raise fault(component, f"cannot be checked in this pipeline: it needs {first}")
    if first != metrics(dataset, [*dataset.test, *blank]):
        raise fault(component, "gave other metrics for the same results")
    metrics(dataset, [])  # every labelled image may turn out to be unreadable
    metrics(unlabelled, list(unlabelled.test))


def _check_exporter(exporter: Any, fitted: Pipeline, folder: Path) -> None:
    from PIL import Image

    samples = [*toy_dataset().test, Sample("odd/blank.png", awkward_images()[0])]
    for sample in samples:
        (folder / "images" / sample.file_name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(load_image(sample.source).pixels).save(folder / "images" / sample.file_name)
    run = RunFolder(folder / "run", folder / "images")
    fitted.save(run.model)
    list(write_predictions(fitted.predict(samples), fitted.topic_set, run))

    def exported(name: str, min_score: float) -> dict[Path, bytes]:
        write_export(replace(exporter, min_score=min_score), run, folder / name)
        return {
            path.relative_to(folder / name): path.read_bytes()
            for path in (folder / name).rglob("*.*")
            if path.is_file()
        }

    if exported("first", 0.0) != exported("second", 0.0):
        raise fault(exporter, "wrote other files for the same run")
    exported("nothing", 1.0)


def _check_reader(reader: Any) -> None:
    dataset = reader.load()

    def listing(data: Dataset) -> list[list[tuple[str, str]]]:
        return [[(sample.file_name, sample.truth.digest()) for sample in split] for split in (data.train, data.test)]

    if listing(dataset) != listing(unfitted_copy(reader).load()):
        raise fault(reader, "gave other images or labels when it was read again")
    for split in dataset.train, dataset.test:
        if not split or len({sample.file_name for sample in split}) < len(split):
            raise fault(reader, "must give at least one image in each split, with distinct file names")
        load_image(split[0].source)
        for sample in split:
            if any(item.box[0] >= item.box[2] or item.box[1] >= item.box[3] for item in sample.truth.objects or ()):
                raise fault(reader, f"gave {sample.file_name} a box that is not x0, y0, x1, y1")
