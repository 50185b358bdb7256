import numpy as np
import pytest

from objdisco_plugins.numerics.calibration import calibrated, fit_calibration


def test_timid_scores_become_the_chance_of_being_right():
    rng = np.random.default_rng(0)
    chances = rng.random(5000)
    scores = chances / (chances + 5 * (1 - chances))
    assert calibrated(scores, fit_calibration(scores, rng.random(5000) < chances)) == pytest.approx(chances, abs=0.04)


def test_objects_that_are_right_a_little_under_half_of_the_time_are_still_exported():
    rng = np.random.default_rng(0)
    is_object = np.arange(2000) < 1000
    scores = np.where(is_object, rng.uniform(0.7, 0.9, 2000), rng.uniform(0.02, 0.1, 2000))
    is_exported = calibrated(scores, fit_calibration(scores, is_object & (rng.random(2000) < 0.42))) >= 0.5
    assert is_exported[is_object].mean() > 0.6
    assert not is_exported[~is_object].any()
