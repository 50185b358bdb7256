"""Detection scored as in the PASCAL VOC challenges."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from objdisco import Array, Curve, Dataset, Evaluator, Figure, Predictor, Result
from objdisco_plugins.evaluators.average_precision import Rule, average_precision, match, precision_recall
from objdisco_plugins.evaluators.top_detections import N_SHOWN, Sighting, top_detections_figure
from objdisco_plugins.evaluators.topic_matching import match_topics
from objdisco_plugins.evaluators.truth_boxes import MIN_IOU, TruthBoxes, lacking_boxes


@dataclass
class VocAveragePrecision(Evaluator):
    """Average precision of each class's boxes at an IoU of 0.5, and its mean over the classes that occur.

    `rule` decides `map` and each `ap/CLASS`. The mean is also given under all three rules.
    """

    name = "voc_ap"
    headline = ("map",)
    lower_is_better = ()

    rule: Rule = "2007"

    def start(self, dataset: Dataset, predictor: Predictor) -> str | None:
        self._classes = dataset.classes
        self._sources = {sample.file_name: sample.source for sample in dataset.test}
        self._topic_names, self._supervised = predictor.topic_set.names, predictor.supervised
        self._n_positives = np.zeros(len(self._classes), np.int64)
        self._scores: list[Array] = []
        self._topics: list[Array] = []
        self._outcomes: list[Array] = []  # (detections, classes): a topic's class is known only at the end
        self._best: dict[int, list[Sighting]] = defaultdict(list)
        self._ranked: dict[str, tuple[int, Array, int]] = {}
        objects = (item for sample in dataset.test for item in sample.truth.objects or ())
        return lacking_boxes(dataset) if any(item.name in self._classes for item in objects) else "true boxes"

    def update(self, result: Result) -> None:
        objects, detections = result.truth.objects, result.prediction.detections
        if objects is None or result.truth.partial:
            return
        boxes, truth = result.prediction.boxes, TruthBoxes.of(result.truth)
        topics = np.array([detection.topic for detection in detections], np.int32)
        outcomes = np.zeros((len(detections), len(self._classes)), np.int8)
        for name in set(truth.names) & set(self._classes):
            column, own = self._classes.index(name), truth.of_class(name)
            self._n_positives[column] += own.counts.sum()
            for topic in np.unique(topics[own.overlaps(boxes).max(axis=1) >= MIN_IOU]):
                outcomes[topics == topic, column] = match(boxes[topics == topic], own)
        self._scores.append(np.array([detection.score for detection in detections]))
        self._topics.append(topics)
        self._outcomes.append(outcomes)
        source = self._sources[result.file_name]
        for detection, outcome in zip(detections, outcomes, strict=True):
            best = self._best[detection.topic]
            if len(best) < N_SHOWN or detection.score > best[-1].score:
                best.append(Sighting(detection.score, detection.box, outcome, objects, source))
                best[:] = heapq.nlargest(N_SHOWN, best, key=lambda sighting: sighting.score)

    def finish(self) -> Mapping[str, float]:
        present = np.flatnonzero(self._n_positives)
        if not len(present):
            return {}
        order = np.argsort(-np.concatenate(self._scores), kind="stable")
        topics, outcomes = np.concatenate(self._topics)[order], np.concatenate(self._outcomes)[order]
        by_topic = [outcomes[topics == topic][:, present] for topic in range(len(self._topic_names))]
        names, n_positives = [self._classes[index] for index in present], self._n_positives[present].tolist()

        def gain(index: int, topic: int) -> float:
            return average_precision(by_topic[topic][:, index], n_positives[index], self.rule)

        for index, topic in enumerate(match_topics(names, self._topic_names, self._supervised, gain)):
            ranked = by_topic[topic][:, index] if topic >= 0 else np.zeros(0, np.int8)
            self._ranked[names[index]] = topic, ranked, n_positives[index]
        scores = {
            rule: [average_precision(ranked, count, rule) for _, ranked, count in self._ranked.values()]
            for rule in get_args(Rule)
        }
        metrics = {"map": float(np.mean(scores[self.rule]))}
        metrics |= {f"map_{rule}": float(np.mean(values)) for rule, values in scores.items()}
        return metrics | {f"ap/{name}": value for name, value in zip(names, scores[self.rule], strict=True)}

    def curves(self) -> Iterable[Curve]:
        for name, (_, ranked, count) in self._ranked.items():
            precision, recall = precision_recall(ranked, count, self.rule)
            label = f"{name} (AP {average_precision(ranked, count, self.rule):.3f})"
            yield Curve.of("detection_pr", label, ("recall", "precision"), recall, precision)

    def figures(self, examples: Sequence[Result]) -> Iterable[Figure]:
        rows = {name: self._best[topic] for name, (topic, _, _) in self._ranked.items() if self._best[topic]}
        if rows:
            yield top_detections_figure(rows, self._classes)
