"""What a run's predictions say about what the user should do next."""

from dataclasses import dataclass, field

from objdisco.data.dataset import Sample
from objdisco.data.prediction import Result
from objdisco.data.selection import DEFAULT_MIN_SCORE
from objdisco.data.taught import is_labelled
from objdisco.images.bursts import burst_groups

LABEL_NEXT = "label_next.json"
_N_LISTED, _N_CONSIDERED = 20, 200


@dataclass
class Advice:
    """It keeps a number or two of each result."""

    _doubts: list[tuple[float, str, str]] = field(default_factory=list)
    _n_guessed: int = 0
    _n_without_object: int = 0
    _n_with_weak_object: int = 0

    def update(self, result: Result) -> None:
        prediction = result.prediction
        if prediction.doubt is not None and not is_labelled(result.truth):
            self._doubts.append((-prediction.doubt, result.analysis.image.ref.digest, result.file_name))
        if not result.taught and result.truth.has_object is not False:
            self._n_guessed += 1
            if not any(detection.score >= DEFAULT_MIN_SCORE for detection in prediction.detections):
                self._n_without_object += 1
                self._n_with_weak_object += bool(prediction.detections)

    def on_missing_objects(self, supervised: bool) -> str | None:
        """A note, if most images that may hold an object got none that an export would keep."""
        if 2 * self._n_without_object <= self._n_guessed:
            return None
        steps = [
            "label more images" if supervised else "label a few images and add supervised=true",
            "try another pipeline",
        ]
        if self._n_with_weak_object:
            steps.insert(
                0, f"export with a lower min_score ({self._n_with_weak_object} of them hold weaker candidates)"
            )
        return (
            f"{self._n_without_object} of {self._n_guessed} images got no object with a score of {DEFAULT_MIN_SCORE} "
            f"or more. If they are not empty, {', '.join(steps[:-1])}, or {steps[-1]}."
        )

    def worth_labelling(self, samples: tuple[Sample, ...]) -> dict[str, float]:
        """The doubt of the unlabelled images with the most, highest first, and of only one in each burst."""
        candidates = sorted(self._doubts)[:_N_CONSIDERED]
        sources = {sample.file_name: sample.source for sample in samples}
        groups = burst_groups([sources[name] for *_, name in candidates]) if candidates else ()
        first: dict[int, tuple[str, float]] = {}
        for group, (negated, _, name) in zip(groups, candidates, strict=True):
            first.setdefault(group, (name, -negated))
        return dict(list(first.values())[:_N_LISTED])
