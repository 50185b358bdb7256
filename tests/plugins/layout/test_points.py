import cv2
import numpy as np
import pytest

from objdisco import ImageContext
from objdisco_plugins.layout.points import Canny, DenseGrid, DifferenceOfGaussians


def disc_image(radius, seed=0):
    return ImageContext.open(cv2.circle(np.zeros((270, 400), np.uint8), (280, 120), radius, 255, -1), seed=seed)


@pytest.mark.parametrize("sampling", ["uniform", "strength"])
def test_canny_points_lie_on_the_edge_and_follow_the_seed(sampling):
    detector = Canny(n_points=50, sampling=sampling)
    discs = detector.detect(disc_image(80))
    assert len(discs) == 50
    assert abs(np.linalg.norm(discs.centres * (400, 270) - (280.5, 120.5), axis=1) - 80).max() < 3
    assert 7 <= discs.radii.min() < discs.radii.max() <= 24
    assert np.array_equal(discs.points, detector.detect(disc_image(80)).points)
    assert not np.array_equal(discs.points, detector.detect(disc_image(80, seed=1)).points)


def test_dog_finds_a_blob_at_its_scale():
    small, large = (DifferenceOfGaussians(n_points=1).detect(disc_image(radius)) for radius in (10, 20))
    np.testing.assert_allclose(small.centres[0] * (400, 270), (280.5, 120.5), atol=1.5)
    assert large.radii[0] / small.radii[0] == pytest.approx(2, rel=0.1)


def test_the_dense_grid_covers_the_image():
    discs = DenseGrid().detect(disc_image(10))
    assert discs.paint(np.ones(len(discs))).min() == pytest.approx(1)


def test_a_half_in_shadow_gets_points_only_with_local_contrast():
    squares = np.kron(np.random.default_rng(0).integers(0, 256, (27, 40)), np.ones((5, 5)))
    squares[:, 100:] *= 0.15
    image = ImageContext.open(np.dstack([squares.astype(np.uint8)] * 3))
    plain, local = ((Canny(local_contrast=flag).detect(image).centres[:, 0] > 0.52).mean() for flag in (False, True))
    assert plain < 0.02
    assert local > 0.2
