"""Detection of the classes that a supervised fit was shown."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from objdisco import Dataset, Evaluator, Predictor, Result
from objdisco_plugins.evaluators.box_scores import (
    BoxScores,
    ImageBoxes,
    limit_notes,
    mean_average_precision,
    scores_by_class,
)
from objdisco_plugins.evaluators.truth_boxes import is_complete, lacking_boxes


@dataclass
class Taught(Evaluator):
    """`taught/map50` and `taught/f1`, over the classes that the training images hold. A box needs the right class.

    `taught/f1` pools the classes, and `taught/mean_f1` averages them. `taught/ap50` takes all the objects, whatever
    their class, so that it compares with `named/ap50`.
    """

    name = "taught"
    headline = ("taught/map50", "taught/f1")
    lower_is_better = ()

    def start(self, dataset: Dataset, predictor: Predictor) -> str | None:
        self._topic_names = predictor.topic_set.names
        held = {item.name for sample in dataset.train for item in sample.truth.objects or ()}
        self._classes = [name for name in dict.fromkeys(self._topic_names) if name in held or not held]
        self._images: list[ImageBoxes] = []
        self._n_over_limit = 0
        return lacking_boxes(dataset) if predictor.supervised else "classes that were taught with supervised=true"

    def update(self, result: Result) -> None:
        if is_complete(result.truth):
            self._images.append(ImageBoxes.of(result, self._topic_names))

    def finish(self) -> Mapping[str, float]:
        by_class = scores_by_class(self._images, self._classes)
        pooled, any_class = BoxScores.pooled(by_class.values()), BoxScores.of(self._images)
        self._n_over_limit = any_class.n_over_limit
        if not pooled.n_true:
            return {}
        present = {name: scores for name, scores in by_class.items() if scores.n_true}
        metrics = {
            "map50": mean_average_precision(present.values()),
            **pooled.exported(),
            "best_f1": pooled.best_f1,
            "mean_f1": float(np.mean([scores.exported()["f1"] for scores in present.values()])),
            "ap50": any_class.average_precision,
        }
        for name, scores in present.items():
            metrics |= {f"class_ap50/{name}": scores.average_precision, f"class_f1/{name}": scores.exported()["f1"]}
        return {f"taught/{key}": value for key, value in metrics.items()}

    def notes(self) -> Iterable[str]:
        return limit_notes(self.name, self._n_over_limit)
