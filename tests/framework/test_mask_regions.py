import numpy as np
import pytest

from objdisco import Masks, decode_mask
from objdisco.data import codec

FRAME = 40, 80


@pytest.fixture
def masks():
    """The left half of the top left quarter, and all of the bottom right one."""
    crops = [np.array([[50, -50], [50, -50]], np.int8), np.full((1, 1), 50, np.int8)]
    windows = np.array([[0, 0, 0.5, 0.5], [0.5, 0.5, 1, 1]])
    return Masks.from_crops(FRAME, np.array([[0, 0, 0.25, 0.5], [0.5, 0.5, 1, 1]]), windows, crops, prior=np.ones(2))


def test_a_mask_is_stretched_over_its_window(masks):
    expected = np.zeros(FRAME, bool)
    expected[:20, :20] = True
    assert (decode_mask(masks.rle(0)) == expected).all()
    assert masks.sizes**2 == pytest.approx([1 / 8, 1 / 4])
    assert masks.centres.tolist() == [[0.125, 0.25], [0.75, 0.75]]


def test_values_pool_into_masks_and_paint_back(masks):
    values = np.arange(16.0).reshape(4, 4)
    assert masks.pool(values) == pytest.approx([2, 12.5])
    assert masks.histogram(np.array([[0, -1], [1, 1]]), 2).tolist() == [[1, 0], [0, 1]]
    assert masks.paint(np.array([3.0, 5.0]), (2, 4)).tolist() == [[3, 0, 0, 0], [0, 0, 5, 5]]


def test_coverage_can_span_a_part_of_the_image(masks):
    assert masks.coverage((1, 2), within=(0, 0, 0.5, 1)).toarray().tolist() == [[0.5, 0], [0, 0]]


def test_masks_survive_the_cache(masks):
    again = codec.loads(codec.dumps(masks))
    assert [again.rle(0), again.rle(1)] == [masks.rle(0), masks.rle(1)]
    assert again.details["prior"].tolist() == [1, 1]
