import numpy as np
import pytest
from pycocotools import mask as coco_mask

from objdisco import decode_mask, resize_labels


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999, 1])
def test_what_pycocotools_encodes_is_decoded_at_any_size(share):
    rng = np.random.default_rng(0)
    for _ in range(20):
        size, shape = (tuple(rng.integers(1, 200, 2).tolist()) for _ in range(2))
        mask = rng.random(size) < share
        rle = {"size": list(size), "counts": coco_mask.encode(np.asfortranarray(mask))["counts"].decode()}
        np.testing.assert_array_equal(decode_mask(rle), mask)
        np.testing.assert_array_equal(decode_mask(rle, shape), resize_labels(mask, shape))


@pytest.mark.parametrize("counts", ["", "5", "o", "O7"])
def test_damaged_counts_are_refused(counts):
    with pytest.raises(ValueError, match="the mask's counts"):
        decode_mask({"size": [2, 3], "counts": counts})
