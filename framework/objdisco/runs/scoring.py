"""Chooses what a run's accuracy is measured on, so that no figure comes from images whose labels the fit saw."""

from dataclasses import asdict, replace

from objdisco.base.components import unfitted_copy
from objdisco.base.errors import ObjdiscoError
from objdisco.base.events import Events
from objdisco.data.dataset import Dataset
from objdisco.data.figures import Curve
from objdisco.data.prediction import Result
from objdisco.data.taught import is_labelled
from objdisco.engine.pipeline import Pipeline
from objdisco.runs.cross_validation import folds_of, held_out_results
from objdisco.runs.evaluation import Evaluation
from objdisco.runs.run import MeasuredOn, Run
from objdisco.stages import Evaluator


class Scoring:
    """Scores the labelled test images that the model was not taught from. If there are none, it cross-validates."""

    def __init__(self, evaluators: list[Evaluator], dataset: Dataset, pipeline: Pipeline, events: Events) -> None:
        self._chosen, self._dataset, self._pipeline, self._events = evaluators, dataset, pipeline, events
        self._evaluation = Evaluation(evaluators, dataset, pipeline)
        self._training_names = {sample.file_name for sample in dataset.train}
        self._n_scored = self._n_seen = self._n_taught = 0

    @property
    def evaluators(self) -> list[Evaluator]:
        """Those that apply."""
        return self._evaluation.evaluators

    def update(self, result: Result) -> None:
        if result.taught:
            self._n_taught += 1
            return
        self._evaluation.update(result)
        if is_labelled(result.truth):
            self._n_scored += 1
            self._n_seen += result.file_name in self._training_names

    def finish(self, run: Run) -> list[Curve]:
        """Put the metrics on the run and in its folder."""
        if self._n_scored:
            was_seen = self._n_seen == self._n_scored and not run.settings.fitted
            run.measured_on = MeasuredOn("discovery" if was_seen else "test", self._n_scored)
            if self._n_taught:
                self._events.note(f"{self._n_taught} images are not scored, since the model was taught from them.")
        elif self._pipeline.supervised and not run.settings.fitted and self._chosen:
            run.measured_on = self._cross_validate(run.settings.folds)
        elif self._n_taught and self._chosen:
            self._events.note("The model was taught from every labelled image here, so accuracy is not evaluated.")
        elif run.settings.evaluators is None:
            self._events.note("The images have no labels, so accuracy is not evaluated.")

        scores = self._evaluation.finish()
        for name, lacking in self._evaluation.lacking.items() if run.settings.evaluators is not None else ():
            self._events.note(f"The evaluator '{name}' is left out: it needs {lacking}.")
        for message in scores.notes:
            self._events.note(message)
        run.metrics, run.headline, run.lower_is_better = scores.metrics, scores.headline, scores.lower_is_better
        for name, value in run.metrics.items():
            self._events.metric(name, value)
        run.folder.write_json("metrics.json", run.metrics)
        if basis := run.measured_on:
            run.folder.write_json("evaluation.json", {**asdict(basis), "description": basis.description})
        return scores.curves

    def _cross_validate(self, n_folds: int) -> MeasuredOn | None:
        self._evaluation = Evaluation([], self._dataset, self._pipeline)
        skipped = {item.file_name for item in self._pipeline.skipped}
        labelled = [item for item in self._dataset.train if is_labelled(item.truth) and item.file_name not in skipped]
        folds = folds_of(labelled, n_folds) if n_folds > 1 else []
        if len(folds) < 2:
            reason = "the labelled images are too few or too alike to divide" if n_folds > 1 else f"folds={n_folds}"
            self._events.note(f"Accuracy is not evaluated: there is no test split, and {reason}.")
            return None
        held_out = replace(self._dataset, test=tuple(labelled))
        evaluation = Evaluation(map(unfitted_copy, self._chosen), held_out, self._pipeline)
        if not evaluation.evaluators:
            self._evaluation = evaluation
            self._events.note("Accuracy is not evaluated: there is no test split, and no evaluator suits the labels.")
            return None
        self._events.note(
            f"There is no test split, so accuracy is cross-validated in {len(folds)} more fits. folds=0 skips it."
        )
        n_images = 0
        with self._events.stage("cross-validation"):
            try:
                for result in held_out_results(self._pipeline, self._dataset, folds):
                    if not result.taught:
                        evaluation.update(result)
                        n_images += 1
            except ObjdiscoError as error:  # the run's own model and predictions are still good
                self._events.note(f"Accuracy is not evaluated: a fit without some of the labels failed. {error}")
                return None
        self._evaluation = evaluation
        return MeasuredOn("cross-validation", n_images, len(folds))
