"""Scores a file of predictions, from any tool, against a data set's labels."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, cast

import numpy as np
import yaml

from objdisco.base.aliases import Array
from objdisco.base.errors import ObjdiscoError, UnreadableImageError
from objdisco.base.events import Events
from objdisco.base.files import mark, write_whole
from objdisco.base.fingerprint import digest
from objdisco.config.settings import Config, Settings, chosen, listed, path_keys
from objdisco.data.dataset import Dataset, Sample
from objdisco.data.figures import plots_of
from objdisco.data.masks import Rle, decode_mask, encode_mask, mask_area, mask_box
from objdisco.data.prediction import Detection, Prediction, Result, Skipped
from objdisco.data.topics import TopicSet
from objdisco.images.decoding import read_header
from objdisco.registry import Registry
from objdisco.runs.evaluation import Evaluation, NotAvailableError
from objdisco.runs.run import HookEvents, Run
from objdisco.storage.foreign_predictions import Annotation, ForeignPredictions, ImageRecord, id_text
from objdisco.storage.run_folder import RunFolder, check_free, new_folder

_KEPT_KEYS = ("data", "evaluator", "evaluators", "seed", "n_jobs")


class _NoStages:
    """Stands where a run has its pipeline, or an image's analysis. An evaluator that reads either is left out."""

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        raise NotAvailableError("a pipeline's stages")


@dataclass(frozen=True)
class _OtherTool(_NoStages):
    topic_set: TopicSet
    supervised: bool


class _WithoutLabelMap(Prediction):
    @property
    def label_map(self) -> Array:
        raise NotAvailableError("a label map of each image")


class _WithoutMask(Detection):
    @property
    def mask(self) -> Array:
        raise NotAvailableError("a mask of each object")


def evaluate_file(path: Path, config: Config, registry: Registry, supervised: bool | None = None) -> Run:
    """`supervised` says whether the file's categories are the data's classes. By default, their names tell."""
    settings = Settings.of(config)
    if settings.out:
        check_free(settings.out, "evaluation", (settings.out / "metrics.json").exists())
    evaluators = listed(config, "evaluator", settings.evaluators, registry)
    evaluators = [item for item in evaluators if item.by_default or settings.evaluators is not None]
    observers = listed(config, "observer", settings.observers, registry)
    hooks = registry.hooks([observer for observer in observers if observer.observes_evaluations])
    predictions = ForeignPredictions.read(path)
    dataset = chosen(config, "data", registry).load()
    pairing = _Pairing(path, predictions, dataset, supervised)
    evaluation = Evaluation(evaluators, pairing.dataset, pairing.predictor)
    if not evaluation.evaluators:
        needs = "; ".join(f"{name} needs {what}" for name, what in list(evaluation.lacking.items())[:4])
        raise ObjdiscoError(f"No evaluator applies to these images and their labels ({needs}). Check data=.")

    kept = {key: config[key] for key in _KEPT_KEYS}
    kept |= {"predictions": str(path.absolute()), "supervised": pairing.predictor.supervised}
    folder = RunFolder(settings.out or new_folder(settings.runs_dir, "evaluation"))
    mark(folder.path, "evaluation")
    write_whole(folder.path / "config.yaml", yaml.safe_dump(kept, sort_keys=False, allow_unicode=True))
    run = Run(kept, settings, folder, {plugin.package: plugin.version for plugin in registry.plugins})
    run.dataset, run.path_keys = pairing.dataset, path_keys(registry)
    try:
        hooks.objdisco_run_start(run=run)
        _score(pairing, evaluation, run, HookEvents(hooks, run))
    except BaseException as error:
        hooks.objdisco_run_error(run=run, error=error)
        raise
    hooks.objdisco_run_end(run=run)
    return run


def _score(pairing: _Pairing, evaluation: Evaluation, run: Run, events: Events) -> None:
    for message in (*pairing.dataset.notes, *pairing.notes):
        events.note(message)
    with events.stage("evaluate"):
        digests = []
        for result in pairing.results(run.skipped):
            evaluation.update(result)
            digests.append(digest(result.file_name, result.truth.digest()))
            run.n_predicted += 1
            events.progress(run.n_predicted, len(pairing.dataset.test))
        scores = evaluation.finish()
        run.metrics, run.headline, run.data_digest = scores.metrics, scores.headline, digest(sorted(digests))
        for name, value in scores.metrics.items():
            events.metric(name, value)
    for name, what in evaluation.lacking.items() if run.settings.evaluators is not None else ():
        events.note(f"The evaluator '{name}' is left out: it needs {what}.")
    for message in scores.notes:
        events.note(message)
    for figure in plots_of(scores.curves) if run.settings.figures else ():
        figure.save(run.folder.figure(figure.name))
        run.figures[figure.name] = figure.shows_images
    run.folder.write_json("curves.json", [dataclasses.asdict(curve) for curve in scores.curves])
    run.folder.write_json("skipped.json", [dataclasses.asdict(item) for item in run.skipped])
    run.folder.write_json("metrics.json", scores.metrics)


class _Pairing:
    """Which of the file's images and categories are which of the data set's. `notes` say what does not pair up."""

    def __init__(self, path: Path, predictions: ForeignPredictions, dataset: Dataset, supervised: bool | None) -> None:
        self._path, self._predictions = path, predictions
        self.notes: list[str] = []
        self._ids = predictions.matched(dataset)
        self.dataset = dataclasses.replace(dataset, test=self._samples_to_score(dataset.test))
        names, are_classes = self._category_names(supervised)
        topics = tuple(dict.fromkeys([*names.values(), *(dataset.classes if are_classes else ())]))
        self._topic_of = {key: topics.index(name) for key, name in names.items()}
        self.predictor = _OtherTool(TopicSet(topics, (True,) * len(topics)), are_classes)

    def _samples_to_score(self, samples: Sequence[Sample]) -> tuple[Sample, ...]:
        images, annotations = self._predictions.images, self._predictions.annotations
        if strangers := [images[key].file_name or key for key in sorted(images.keys() - self._ids.values())]:
            if not self._ids:
                example = f", such as '{samples[0].file_name}'" if samples else ""
                raise ObjdiscoError(
                    f"None of the images in '{self._path}', such as '{strangers[0]}', is among the data's test "
                    f"images{example}. Check data.root and data.test."
                )
            self.notes.append(
                f"{len(strangers)} of the file's images, such as '{strangers[0]}', are not test images of the data, "
                "and are not scored."
            )
        if n_absent := len(samples) - len(self._ids):
            self.notes.append(f"The file says nothing of {n_absent} test images, so their objects count as missed.")
        taught = {
            name
            for name, key in self._ids.items()
            if images[key].checked or any(item.source == "user" for item in annotations.get(key, ()))
        }
        if taught:
            if len(taught) == len(samples):
                raise ObjdiscoError(f"Every image in '{self._path}' holds a user's own labels, so none can be scored.")
            self.notes.append(f"{len(taught)} images hold a user's own labels, not predictions, and are not scored.")
        return tuple(sample for sample in samples if sample.file_name not in taught)

    def _category_names(self, supervised: bool | None) -> tuple[dict[str, str], bool]:
        """The name of each category id, and whether those are the data's classes."""
        used = {id_text(item.category_id) for found in self._predictions.annotations.values() for item in found}
        names, classes = self._predictions.categories, self.dataset.classes
        if names is not None:
            if undefined := sorted(used - names.keys()):
                raise ObjdiscoError(f"'{self._path}' uses the category_id {undefined[0]}, but has no such category.")
            are_classes = not set(classes).isdisjoint(names.values()) if supervised is None else supervised
        else:
            known = {id_text(key): name for key, name in self.dataset.coco_categories.items()}
            is_class_agnostic = len(used) == 1 and len(classes) > 1
            are_classes = bool(known) and not is_class_agnostic if supervised is None else supervised
            if are_classes and (undefined := sorted(used - known.keys())):
                raise ObjdiscoError(
                    f"'{self._path}' uses the category_id {undefined[0]}, which is not in the labels' COCO file. "
                    "Number the categories alike, or add supervised=false to score them as kinds without names."
                )
            names = known if are_classes else {key: f"category_{key}" for key in sorted(used)}
        if supervised is None and not are_classes:
            self.notes.append("The file's categories do not name the data's classes, so they are scored as kinds.")
        return names, are_classes

    def results(self, skipped: list[Skipped]) -> Iterator[Result]:
        for sample in self.dataset.test:
            try:
                yield Result(sample.file_name, self._prediction(sample), sample.truth, cast(Any, _NoStages()))
            except UnreadableImageError as error:
                skipped.append(Skipped(sample.file_name, str(error)))
            except ValueError as error:
                raise ObjdiscoError(f"In '{self._path}', for {sample.file_name}: {error}.") from None

    def _prediction(self, sample: Sample) -> Prediction:
        if isinstance(sample.source, np.ndarray):
            height, width = sample.source.shape[:2]
        else:
            header = read_header(sample.source)
            height, width = header.height, header.width
        key = self._ids.get(sample.file_name)
        record = ImageRecord("") if key is None else self._predictions.images[key]
        stated = round(record.height or height), round(record.width or width)
        if stated != (height, width) and stated == (width, height):
            raise ValueError(f"the size is given as {height} x {width}, but the upright image is {width} x {height}")
        found = sorted(self._predictions.annotations.get(key or "", ()), key=lambda item: -item.score)
        detections = tuple(self._detection(item, stated, (height, width)) for item in found)
        score, topic = (detections[0].score, detections[0].topic) if detections else (0.0, -1)
        topic = topic if record.topic is None else self._topic_of.get(id_text(record.topic), topic)
        return _WithoutLabelMap(width, height, score if record.score is None else record.score, topic, detections, b"")

    def _detection(self, annotation: Annotation, stated: tuple[int, int], shape: tuple[int, int]) -> Detection:
        """The tool may have worked on a resized copy, whose (height, width) the file states."""
        rle = annotation.rle(stated)
        if annotation.bbox:
            box = np.array([annotation.bbox[:2], np.add(annotation.bbox[:2], annotation.bbox[2:])]).ravel()
        elif rle:
            box = mask_box(rle)
        else:
            raise ValueError("an object has neither a bbox nor a mask")
        x0, y0, x1, y1 = (box * np.tile(np.divide(shape, stated)[::-1], 2)).tolist()
        head = self._topic_of[id_text(annotation.category_id)], annotation.score, (x0, y0, x1, y1)
        if rle is None:
            return _WithoutMask(*head, round((x1 - x0) * (y1 - y0)), cast(Rle, {}))
        rle = rle if stated == shape else encode_mask(decode_mask(rle), shape)
        return Detection(*head, mask_area(rle), rle)
