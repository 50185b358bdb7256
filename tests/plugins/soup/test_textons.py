import numpy as np
import pytest
from scipy import ndimage

from objdisco import ImageContext, Segments
from objdisco_plugins.soup.filter_banks import mr8_responses, winn_responses
from objdisco_plugins.soup.gradient_patches import orientation_cells
from objdisco_plugins.soup.surroundings import coordinate_powers, geometry, surroundings
from objdisco_plugins.soup.textons import Textons
from toy_scenes import scenes, small_soup


def smooth_noise(side):
    noise = np.random.default_rng(0).normal(50, 60, (side, side, 3))
    return ndimage.gaussian_filter(noise, (1.5, 1.5, 0)).astype(np.float32)


def test_winns_bank_agrees_with_scipy():
    lab = smooth_noise(128)
    light = lab[..., 0].astype(float)
    expected = [ndimage.gaussian_filter(lab[..., channel], sigma) for sigma in (1, 2, 4) for channel in range(3)]
    expected += [ndimage.gaussian_laplace(light, sigma, truncate=6) for sigma in (1, 2, 4, 8)]
    expected += [ndimage.gaussian_filter(light, sigma, order) for sigma in (2, 4) for order in ((0, 1), (1, 0))]
    for ours, theirs in zip(winn_responses(lab).transpose(2, 0, 1), expected, strict=True):
        assert np.corrcoef(ours[16:-16, 16:-16].ravel(), theirs[32:-32:2, 32:-32:2].ravel())[0, 1] > 0.98


def test_mr8_ignores_rotation_and_contrast():
    lab = smooth_noise(65)
    responses = mr8_responses(lab)
    assert responses.shape == (33, 33, 8)
    assert np.rot90(responses) == pytest.approx(mr8_responses(np.rot90(lab) / 2 + 10), abs=2e-3)


@pytest.mark.parametrize(("slope", "direction"), [((0, 1), 0), ((1, 1), 1), ((1, 0), 2), ((0, -1), 4), ((-1, 0), 6)])
def test_a_ramp_fills_one_orientation(slope, direction):
    cell = orientation_cells(np.tensordot(slope, np.indices((20, 20)), 1).astype(np.float32))[2, 2]
    assert cell[direction] / cell.sum() > 0.999


def test_geometry_and_surroundings_of_a_box():
    labels = np.full((80, 80), -1)
    labels[40:60, 20:60] = 0
    box = Segments.from_label_images([labels])
    moments = box.pool(coordinate_powers((80, 80)))
    expected = [0, 0.625, 0.125, 0.5 / 12**0.5, 0.25 / 12**0.5, np.log(2), 0.125**0.5, 0, 0]
    assert geometry(moments, box.sizes)[0] == pytest.approx(expected, abs=0.02)
    lab = np.full((80, 80, 3), 50, np.float32)
    lab[:40], lab[60:] = 90, 10
    beside, above, below, upper, lower = surroundings(moments, lab, orientation_cells(lab[..., 0]))[0, ::11]
    assert (beside, above, below, upper, lower) == pytest.approx((50, 90, 10, 50, 50))


@pytest.mark.parametrize(("bank", "root"), [("winn", False), ("mr8", True)])
def test_histograms_sum_to_one_and_tell_textures_apart(bank, root):
    descriptor = Textons(bank=bank, root=root, n_textons=12, long_side=96)
    descriptor = small_soup(False, descriptor=descriptor).fit(scenes(4)).descriptor
    pixels = np.full((64, 96, 3), (200, 175, 30), np.uint8)
    pixels[:, 48::4] = pixels[:, 49::4] = (120, 100, 10)
    quarters = Segments.from_label_images([np.indices((64, 96))[0] // 32 + np.indices((64, 96))[1] // 48 * 2])
    histograms = descriptor.describe(ImageContext.open(pixels), quarters).astype(float) ** (1 + root)
    assert histograms.sum(axis=1) == pytest.approx(1, abs=0.01)
    assert np.abs(histograms[0] - histograms[1]).sum() < 0.1 < 0.6 < np.abs(histograms[0] - histograms[2]).sum()
