import cv2
import numpy as np
from skimage import data

from objdisco import Discs, ImageContext
from objdisco_plugins.layout.sift import Sift


def test_it_agrees_with_opencv():
    rng = np.random.default_rng(0)
    grey = data.camera()
    points, radii = rng.uniform(60, 450, (300, 2)), rng.uniform(10, 40, 300)
    keypoints = []
    for (x, y), radius in zip(points - 0.5, radii, strict=True):
        level = np.log2(radius / 3 / 3.2)  # OpenCV picks the blur by the octave field, not by the size
        octave = max(0, int(np.floor(level - 1 / 6)))
        keypoints.append(cv2.KeyPoint(x, y, radius / 3, 0, 0, octave | round((level - octave) * 3) << 8))
    theirs = cv2.SIFT.create().compute(grey, keypoints)[1]
    ours = Sift(blur=1 / 3).describe(ImageContext.open(grey), Discs(grey.shape, points, radii)).astype(float)
    cosines = (ours * theirs).sum(axis=1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
    assert np.median(cosines) > 0.98
    assert np.quantile(cosines, 0.05) > 0.9


def test_a_flat_patch_gives_zeros():
    discs = Discs((50, 50), np.array([[25.0, 25.0], [0.0, 0.0]]), np.array([10.0, 100.0]))
    assert not Sift().describe(ImageContext.open(np.full((50, 50), 77, np.uint8)), discs).any()
