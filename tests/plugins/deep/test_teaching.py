from dataclasses import replace

import numpy as np
import pytest

from objdisco import Truth, box_iou, preset
from objdisco.testing import toy_dataset
from objdisco_plugins.deep import box_teaching, box_votes
from objdisco_plugins.deep.descriptor import Vit
from objdisco_plugins.deep.vit_cuts import VitCuts
from tiny_vit import write_tiny_vit

TOYS = toy_dataset(15, 9)


@pytest.fixture
def fit(tmp_path):
    backbone = str(write_tiny_vit(tmp_path))
    parts = {"detector": VitCuts(backbone, 96, figure_backbone=None), "descriptor": Vit(backbone, 96)}
    return lambda train: preset("deep", supervised=True, n_jobs=1, **parts).fit(replace(TOYS, train=tuple(train)))


def test_the_right_boxes_are_exported_even_if_the_votes_score_them_far_too_low(fit, monkeypatch):
    monkeypatch.setattr(box_votes, "_EVEN_MERIT", 5)
    pipeline = fit(TOYS.train)
    n_right = n_exported = 0
    for result in pipeline.predict(TOYS.test):
        exported = result.prediction.boxes[[found.score >= 0.5 for found in result.prediction.detections]]
        n_right += (box_iou(result.truth.boxes, exported) >= 0.5).any(axis=1).sum()
        n_exported += len(exported)
    assert n_right >= 0.8 * max(n_exported, sum(len(sample.truth.objects) for sample in TOYS.test))


def test_only_complete_images_are_judged_and_by_a_classifier_that_did_not_see_them(fit, monkeypatch):
    complete = [sample for sample in TOYS.train if sample.truth.objects][:3]
    others = [sample for sample in TOYS.train if sample not in complete]
    partial = [replace(sample, truth=Truth(objects=sample.truth.objects, partial=True)) for sample in others[:6]]
    unlabelled = [replace(sample, truth=Truth()) for sample in others[6:]]
    seen, judged, sample_labelled, judge = [], [], box_teaching.sample_labelled, box_teaching._judge

    def watched_sample(images):
        seen[:] = [analysis.image.pixels.tobytes() for analysis in images]
        return sample_labelled(images)

    def watched_judge(*arguments):
        judged.append(arguments[-1].image.pixels.tobytes())
        assert judged[-1] not in seen
        return judge(*arguments)

    monkeypatch.setattr(box_teaching, "sample_labelled", watched_sample)
    monkeypatch.setattr(box_teaching, "_judge", watched_judge)
    assert np.isfinite(fit([*complete, *partial, *unlabelled]).localizer.calibration_).all()
    assert sorted(judged) == sorted(sample.source.tobytes() for sample in complete)
    assert fit([*partial, *unlabelled]).localizer.calibration_ is None
