"""Label maps scored against true class masks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from objdisco import BACKGROUND, Array, Dataset, Evaluator, Figure, Predictor, Result, resize_labels, subplots
from objdisco_plugins.evaluators.topic_matching import match_topics

_BACKGROUND_NAME = "background"


@dataclass
class SegmentationScores(Evaluator):
    """Pixel accuracy, and class accuracy and IoU averaged over the classes that occur. Void is left out.

    Pixels known to be of no class form the class `background`; when supervised, label 0 predicts it.
    """

    name = "segmentation"
    headline = ("pixel_accuracy", "class_accuracy", "miou")
    lower_is_better = ()

    def start(self, dataset: Dataset, predictor: Predictor) -> str | None:
        self._classes, self._supervised = dataset.classes, predictor.supervised
        self._label_names = (_BACKGROUND_NAME, *predictor.topic_set.names)
        # Rows are background, void, then the classes; columns are the values of a label map.
        self._counts = np.zeros((len(self._classes) + 2, len(self._label_names)), np.int64)
        self._confusion: tuple[list[str], Array] | None = None
        return None if any(sample.truth.mask for sample in dataset.test) else "true class masks"

    def update(self, result: Result) -> None:
        truth = result.truth.class_map(self._classes)
        if truth is not None:
            labels = resize_labels(result.prediction.label_map, (truth.shape[0], truth.shape[1]))
            cells = (truth.astype(np.int32) - BACKGROUND) * self._counts.shape[1] + labels
            self._counts += np.bincount(cells.ravel(), minlength=self._counts.size).reshape(self._counts.shape)

    def finish(self) -> Mapping[str, float]:
        counts = np.delete(self._counts, 1, axis=0)
        present = np.flatnonzero(counts.sum(axis=1))
        if not len(present):
            return {}
        counts, names = counts[present], [(_BACKGROUND_NAME, *self._classes)[index] for index in present]

        def gain(index: int, label: int) -> float:
            # Label 0 is no topic, so it can stand for the background but not for a class.
            return float(counts[index, label]) if label or not present[index] else 0.0

        labels = np.array(match_topics(names, self._label_names, self._supervised, gain))
        confusion = counts[:, labels] * ((labels > 0) | (labels == 0) & (present == 0))
        right, totals = confusion.diagonal(), counts.sum(axis=1)
        accuracy, iou = right / totals, right / (totals + confusion.sum(axis=0) - right)
        self._confusion = names, confusion / totals[:, None]
        metrics = {"pixel_accuracy": right.sum() / totals.sum(), "class_accuracy": accuracy.mean()}
        metrics |= {"miou": iou.mean()} | {f"iou/{name}": value for name, value in zip(names, iou, strict=True)}
        metrics |= {f"accuracy/{name}": value for name, value in zip(names, accuracy, strict=True)}
        return {key: float(value) for key, value in metrics.items()}

    def figures(self, examples: Sequence[Result]) -> Iterable[Figure]:
        if self._confusion is None:
            return
        names, shares = self._confusion
        side = min(3 + 0.2 * len(names), 16)
        canvas, ((axes,),) = subplots(1, 1, (side + 1, side))
        canvas.colorbar(axes.imshow(shares, vmin=0, vmax=1, cmap="Blues"), label="share of the class's pixels")
        axes.set_xticks(range(len(names)), names, rotation=90, size=8, parse_math=False)
        axes.set_yticks(range(len(names)), names, size=8, parse_math=False)
        axes.set(xlabel="predicted", ylabel="true")
        yield Figure("pixel_confusion", canvas, shows_images=False)
