"""The tables of docs/deep.md: `python tests/benchmarks/deep_accuracy.py DATA WORK [SECTION ...]`.

DATA holds `voc2007`, `msrc2` and `field`. WORK keeps the cache, so a second call is quick. See `SECTIONS`.
"""

import copy
import shutil
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest import mock

import deep_collections
import numpy as np
from sklearn.metrics import roc_auc_score

from objdisco import DEFAULT_MIN_SCORE, Dataset, Prediction, box_iou, preset
from objdisco_plugins.common.kmeans import KMeans
from objdisco_plugins.datasets.coco import Coco
from objdisco_plugins.datasets.folder import Folder
from objdisco_plugins.datasets.msrc import Msrc
from objdisco_plugins.datasets.voc import Voc
from objdisco_plugins.deep import edge_snapping, instances, proposals
from objdisco_plugins.deep.descriptor import Vit
from objdisco_plugins.deep.spectral import Spectral
from objdisco_plugins.deep.vit_cuts import VitCuts
from objdisco_plugins.evaluators.agreement import Agreement
from objdisco_plugins.evaluators.class_agnostic import ClassAgnostic
from objdisco_plugins.evaluators.corloc import CorLoc
from objdisco_plugins.evaluators.segmentation import SegmentationScores
from objdisco_plugins.evaluators.taught import Taught
from objdisco_plugins.evaluators.voc_ap import VocAveragePrecision
from objdisco_plugins.models.lda import Lda

DATA, WORK = map(Path, sys.argv[1:3])
TEN_CLASSES = ("bicycle", "bus", "car", "cat", "cow", "dog", "horse", "motorbike", "person", "sheep")
KINDS = (
    "cat dog car bicycle bird",
    "aeroplane bus cow flower chair sign",
    "boat horse motorbike cat sheep book train",
    "bird car cow dog aeroplane bicycle flower person",
    "bicycle bus car cat cow dog horse motorbike sheep",
    "aeroplane bird boat book car cat chair cow sign train",
)


def voc(train, test, **options):
    return Voc(root=DATA / "voc2007", train=train, test=test, **options).load()


def msrc(train, test):
    return Msrc(root=DATA / "msrc2", train=train, test=test).load()


def run(dataset, name="deep", **parts):
    pipeline = preset(name, cache_dir=WORK, n_jobs=1, **parts).fit(dataset)
    return dataset, pipeline, pipeline.predict(dataset.test)


def localized_again(dataset, pipeline, results):
    """The cache cannot know that a constant has been patched, so this goes round it."""

    def again(result):
        analysis, shape = copy.copy(result.analysis), (result.prediction.height, result.prediction.width)
        analysis.image = copy.deepcopy(analysis.image)  # the original would keep its features in memory
        found = pipeline.localizer.localize(analysis)
        return replace(result, prediction=Prediction.of(found, analysis.topics, pipeline.topic_set, shape))

    return dataset, pipeline, map(again, results)


def show(title, outcome, *evaluators, **extra):
    dataset, pipeline, results = outcome
    for evaluator in evaluators:
        evaluator.start(dataset, pipeline)
    for result in results:
        for evaluator in evaluators:
            evaluator.update(result)
    metrics = {key: value for evaluator in evaluators for key, value in evaluator.finish().items()}
    cells = [f"{key} {value:.3f}" for key, value in (metrics | extra).items() if "/" not in key.removeprefix("taught/")]
    print(title, f"{len(pipeline.topic_set.things)} object topics", *cells, sep=" | ", flush=True)


def emptied(name):
    shutil.rmtree(WORK / name, ignore_errors=True)
    return WORK / name


def corloc():
    show("corloc", run(voc("corloc", "corloc")), CorLoc(), ClassAgnostic())


def tokencut():
    show("TokenCut", run(voc("corloc", "corloc"), "tokencut"), CorLoc(), ClassAgnostic())


def float32():
    show("corloc in float32", run(voc("corloc", "corloc"), precision="float32"), CorLoc(), ClassAgnostic())


def draws():
    """Fits on random draws from all the images, each scored on the `corloc` list."""
    dataset, everything = voc("corloc", "corloc"), voc("train+val+corloc", "corloc").train
    for seed, size in enumerate([500] * 4 + [100] * 4):
        drawn = tuple(everything[index] for index in np.random.default_rng(seed).permutation(len(everything))[:size])
        show(f"fitted on a draw of {size}", run(replace(dataset, train=drawn)), CorLoc(), ClassAgnostic())


def parts():
    dataset = voc("corloc", "corloc")
    show("attention as the teacher", run(dataset, detector=VitCuts(figure_backbone=None)), CorLoc(), ClassAgnostic())
    show("one round", run(dataset, detector=VitCuts(n_rounds=1)), CorLoc(), ClassAgnostic())
    whole = run(dataset)
    for cues in ("salient", "whole"), ("of_a_kind",), ("stable",), ("apart", "bound"), ("single",):
        # Scores lose their calibration, which must not drop boxes from the ranking.
        weights = whole[1].localizer.ranking_
        with mock.patch.dict(weights, dict.fromkeys(cues, 0)), mock.patch.object(instances, "_MIN_SCORE", 0):
            show(f"without {cues}", localized_again(*whole), CorLoc(), ClassAgnostic())
    with mock.patch.object(proposals, "_MAX_SPLITS", 0):
        show("without splitting", localized_again(*whole), CorLoc(), ClassAgnostic())


def people():
    photos = tuple(deep_collections.by_kind(voc("corloc", "corloc").test)["person"])
    for drop_scenery in False, True:
        outcome = run(Dataset(photos, photos, ("person",)), detector=VitCuts(drop_scenery=drop_scenery))
        show(f"{len(photos)} photos of people, {drop_scenery=}", outcome, CorLoc(), ClassAgnostic())


def camera_trap():
    dataset = Folder(root=DATA / "field/camera_trap").load()
    for drop_scenery in False, True:
        outcome = run(dataset, detector=VitCuts(drop_scenery=drop_scenery))
        scores, is_occupied = np.array([(item.prediction.score, item.truth.has_object) for item in outcome[2]]).T
        flagged = (scores[is_occupied == 0] >= DEFAULT_MIN_SCORE).mean()
        show(f"camera trap, {drop_scenery=}", outcome, auc=roc_auc_score(is_occupied, scores), empty_flagged=flagged)


def strangers():
    """A model of three kinds, on MSRC's test photos of those and of others."""
    known = "cow", "car", "aeroplane"
    train, test = (deep_collections.by_kind(msrc(name, name).test) for name in ("train", "test"))
    pipeline = preset("deep", cache_dir=WORK, n_jobs=1).fit([item.source for kind in known for item in train[kind]])
    named = [topic for topic in pipeline.topic_set.things if pipeline.topic_set.names[topic] != "other"]
    for kind in (*known, "sheep", "dog", "cat", "bird", "bicycle", "boat"):
        n_named = sum(
            any(found.topic in named and found.score >= DEFAULT_MIN_SCORE for found in result.prediction.detections)
            for result in pipeline.predict(test[kind])
        )
        print(f"{kind}: {n_named} of {len(test[kind])} photos export an object under one of {len(named)} known kinds")


def one_kind():
    everything = msrc("all", "all").test
    for row, kind in {7: "car", 4: "aeroplane", 5: "cow", 8: "bicycle", 6: "face", 12: "bird", 15: "cat"}.items():
        photos = tuple(sample for sample in everything if sample.source.name.startswith(f"{row}_"))
        outcome = run(Dataset(photos, photos))
        names = Counter(outcome[1].topic_set.names[result.prediction.topic] for result in outcome[2])
        show(f"{len(photos)} photos of {kind}: {dict(names)}", outcome)


def ten_images():
    for name, n_patches in ("chess", 1200), ("blood", 336), ("aquarium", 336), ("satellite", 336):
        dataset = Coco(root=DATA / "field" / name).load()
        outcome = run(replace(dataset, train=dataset.train[:10]), supervised=True, descriptor=Vit(n_patches=n_patches))
        show(f"{name}, ten images, {n_patches} patches", outcome, Taught())


def msrc_unsupervised():
    dataset = msrc("all", "all")
    for seed in range(3):
        show(f"MSRC, seed {seed}", run(dataset, model=Spectral(n_topics=21), seed=seed), SegmentationScores())
    show("MSRC, LDA", run(dataset, model=Lda(n_topics=21), quantizer=KMeans(256, 10_000)), SegmentationScores())


def msrc_supervised():
    outcome = run(msrc("train", "test"), supervised=True)
    show("MSRC, supervised", outcome, SegmentationScores())
    with mock.patch.object(edge_snapping, "_COLOUR_SPREAD", 1e6):
        show("without snapping to edges", localized_again(*outcome), SegmentationScores())


def voc_supervised():
    outcome = run(voc("train", "val", classes=TEN_CLASSES), supervised=True)
    show("VOC, supervised", outcome, VocAveragePrecision(), ClassAgnostic())
    with mock.patch.object(outcome[1].localizer, "box_network_", []):
        show("without votes", localized_again(*outcome), VocAveragePrecision())


def grouped():
    groups = deep_collections.by_kind([*voc("val+corloc", "val+corloc").test, *msrc("test", "test").test])
    for kinds in KINDS:
        dataset = Folder(root=deep_collections.write_grouped(groups, kinds.split(), emptied("grouped"))).load()
        show(f"{len(dataset.test)} photos of {kinds}", run(dataset), Agreement())


def mostly_empty():
    for fixed_cameras in True, False:
        folder = deep_collections.write_mostly_empty(msrc("test", "test").test, emptied("empty"), fixed_cameras)
        for drop_scenery in True, False:
            outcome = run(Folder(root=folder).load(), detector=VitCuts(drop_scenery=drop_scenery))
            rare = [result for result in outcome[2] if result.truth.label == deep_collections.RARE]
            title = f"{len(outcome[2])} frames, {len(rare)} rare, {fixed_cameras=}, {drop_scenery=}"
            show(title, outcome, ClassAgnostic(), rare_recall=np.mean([is_found(result) for result in rare]))


def is_found(result):
    kept = [detection.score >= DEFAULT_MIN_SCORE for detection in result.prediction.detections]
    return (box_iou(result.prediction.boxes[kept], result.truth.boxes) >= 0.5).any()


SECTIONS = (
    corloc,
    float32,
    tokencut,
    draws,
    parts,
    people,
    camera_trap,
    mostly_empty,
    grouped,
    one_kind,
    strangers,
    msrc_unsupervised,
    msrc_supervised,
    voc_supervised,
    ten_images,
)

if __name__ == "__main__":
    by_name = {section.__name__: section for section in SECTIONS}
    for section in sys.argv[3:] or by_name:
        by_name[section]()
