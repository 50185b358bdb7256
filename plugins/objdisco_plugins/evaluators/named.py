"""Discovery, scored after the naming that a user would do."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from objdisco import DEFAULT_MIN_SCORE, Curve, Dataset, Evaluator, PositiveInt, Predictor, Result
from objdisco_plugins.evaluators.box_scores import (
    MISS,
    BoxScores,
    ImageBoxes,
    coco_match,
    limit_notes,
    mean_average_precision,
    scores_by_class,
)
from objdisco_plugins.evaluators.truth_boxes import is_complete, lacking_boxes

MAX_KINDS = 30


def name_kinds(images: Sequence[ImageBoxes], max_kinds: int = MAX_KINDS) -> dict[str, str]:
    """The class of each kind that a user would keep, judged by its objects that are exported by default.

    A user looks at one kind at a time, so kinds do not compete for a true box.
    """
    sizes: Counter[str] = Counter()
    n_misses: Counter[str] = Counter()
    matched: dict[str, Counter[str]] = defaultdict(Counter)
    for image in images:
        shown = image.keeping(image.scores >= DEFAULT_MIN_SCORE)
        sizes.update(shown.kinds)
        for kind in set(shown.kinds):
            matches = coco_match(shown.boxes[shown.kinds == kind], image.truth)
            n_misses[kind] += int((matches == MISS).sum())
            matched[kind].update(image.truth.names[matches[matches >= 0]])
    return {
        kind: _commonest_first(matched[kind])[0]
        for kind in _commonest_first(sizes)[:max_kinds]
        if matched[kind] and 3 * matched[kind].total() >= matched[kind].total() + n_misses[kind]
    }


def _commonest_first(counts: Counter[str]) -> list[str]:
    """Ties go by name, and not by the order of the images."""
    return sorted(counts, key=lambda name: (-counts[name], name))


def _renamed(image: ImageBoxes, names: Mapping[str, str]) -> ImageBoxes:
    kept = image.keeping(np.array([kind in names for kind in image.kinds], bool))
    return replace(kept, kinds=np.array([names[kind] for kind in kept.kinds], object))


@dataclass
class Named(Evaluator):
    """Discovered kinds, scored as if a user had named the useful ones: `named/ap50`, `named/f1` and `named/map50`.

    Of the `max_kinds` largest kinds, one is kept if a third of its objects match a true box, and it takes their
    commonest class as its name. The other kinds' objects are dropped. Only `named/map50` looks at the names.
    """

    name = "named"
    headline = ("named/ap50", "named/f1", "named/map50")
    lower_is_better = ()

    max_kinds: PositiveInt = MAX_KINDS

    def start(self, dataset: Dataset, predictor: Predictor) -> str | None:
        self._topic_names = predictor.topic_set.names
        self._images: list[ImageBoxes] = []
        self._scores = BoxScores.of([])
        return "kinds that were found without labels" if predictor.supervised else lacking_boxes(dataset)

    def update(self, result: Result) -> None:
        if is_complete(result.truth):
            self._images.append(ImageBoxes.of(result, self._topic_names))

    def finish(self) -> Mapping[str, float]:
        names = name_kinds(self._images, self.max_kinds)
        images = [_renamed(image, names) for image in self._images]
        self._scores = BoxScores.of(images)
        if not self._scores.n_true:
            return {}
        by_class = scores_by_class(images, sorted({name for image in images for name in image.truth.names}))
        metrics = {
            "ap50": self._scores.average_precision,
            "map50": mean_average_precision(by_class.values()),
            **self._scores.exported(),
            "best_f1": self._scores.best_f1,
            "kinds": len(names),
        }
        return {f"named/{key}": value for key, value in metrics.items()}

    def curves(self) -> Iterable[Curve]:
        if self._scores.n_true:
            precision, recall = self._scores.precision_recall()
            label = f"named kinds (AP {self._scores.average_precision:.3f})"
            yield Curve.of("named_pr", label, ("recall", "precision"), recall, precision)

    def notes(self) -> Iterable[str]:
        return limit_notes(self.name, self._scores.n_over_limit)
