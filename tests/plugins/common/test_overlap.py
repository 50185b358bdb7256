from types import SimpleNamespace

import numpy as np
import pytest

from objdisco import BACKGROUND, VOID, ObjdiscoError, Segments, TrueObject, Truth
from objdisco_plugins.common.overlap import OverlapLabeller
from toy_scenes import CLASSES, ArrayMask, scenes, small_soup


def labels_of(truth):
    """Five stripes, each 20 pixels wide, of a picture twice their size. The last two look alike."""
    labeller = OverlapLabeller(good_overlap=0.95, background_overlap=0.3)
    labeller.classes_, labeller.background_centres_ = CLASSES, np.array([[0.0], [1.0]])
    analysis = SimpleNamespace(
        truth=truth,
        image=SimpleNamespace(width=200, height=20),
        regions=Segments.from_label_images([np.tile(np.arange(100) // 20, (10, 1))]),
        descriptors=np.array([[0.0], [0.0], [0.0], [1.0], [1.0]]),
    )
    return labeller.label(analysis).tolist()


def stripe(name, left, right):
    return TrueObject(name, (left, 0, right, 20))


def test_shares_of_boxes_decide_good_bad_and_background():
    # The stripes lie 95%, 90%, 25%, 30% and 0% inside.
    objects = stripe("crate", 2, 76), stripe("ball", 110, 132)
    assert labels_of(Truth(objects=objects)) == [1, -1, 2, -1, 3]


def test_the_smaller_of_two_boxes_wins():
    assert labels_of(Truth(objects=(stripe("ball", 40, 80), stripe("crate", 0, 120)))) == [1, 0, 1, 3, 3]


def test_masks_leave_void_out():
    row = np.repeat([0, VOID, 1, VOID, 0, 1, BACKGROUND], [12, 8, 5, 15, 10, 30, 20])
    assert labels_of(Truth(mask=ArrayMask(np.tile(row, (10, 1))))) == [0, -1, -1, 1, 3]


@pytest.mark.parametrize(
    ("truth", "expected"),
    [(Truth(), [-1] * 5), (Truth(objects=()), [2, 2, 2, 3, 3]), (Truth(label="crate"), [1] * 5)],
)
def test_unknown_empty_and_image_labels(truth, expected):
    assert labels_of(truth) == expected


def test_in_an_image_with_partial_labels_only_a_rejected_box_is_background():
    known = {"objects": (stripe("crate", 0, 40),), "partial": True}
    assert labels_of(Truth(**known)) == [1, -1, -1, -1, -1]
    assert labels_of(Truth(**known, rejected=((120, 0, 160, 20),))) == [1, -1, -1, 3, -1]
    assert labels_of(Truth(rejected=((120, 0, 160, 20),))) == [-1, -1, -1, 3, -1]


def test_crossed_thresholds_are_refused():
    with pytest.raises(ObjdiscoError, match="background_overlap"):
        small_soup(labeller=OverlapLabeller(good_overlap=0.2)).fit(scenes(2))
