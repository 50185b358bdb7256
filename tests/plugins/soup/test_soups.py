import numpy as np
import pytest
from skimage.measure import label

from objdisco import ImageContext, ObjdiscoError
from objdisco.testing import awkward_images
from objdisco_plugins.datasets.msrc import Msrc
from objdisco_plugins.evaluators.best_overlap import best_overlaps
from objdisco_plugins.soup.colour import lab_image
from objdisco_plugins.soup.soups import FelzenszwalbSoup, GridSoup, NormalizedCutSoup
from objdisco_plugins.soup.superpixels import superpixels
from toy_scenes import CLASSES, scene


def test_superpixels_are_connected_exact_in_number_and_follow_edges():
    sample = scene(0, "masks")
    labels = superpixels(lab_image(ImageContext.open(sample.source), 96), 40)
    assert label(labels + 1, connectivity=1).max() == labels.max() + 1 == 40
    inside = sample.truth.class_map(CLASSES) == 0
    assert not set(labels[inside]) & set(labels[~inside])


@pytest.mark.parametrize("detector", [NormalizedCutSoup(), FelzenszwalbSoup(long_side=40), GridSoup()])
@pytest.mark.parametrize("pixels", awkward_images(), ids=lambda pixels: str(pixels.shape))
def test_each_segmentation_covers_an_awkward_image_once(detector, pixels):
    soup = detector.detect(ImageContext.open(pixels))
    assert (soup.sizes > 0).all()
    for group in np.unique(soup.groups):
        assert (soup.membership[soup.groups == group].sum(axis=0) == 1).all()


def test_the_default_soup_has_the_papers_33_segmentations():
    soup = NormalizedCutSoup().detect(ImageContext.open(scene(1).source))
    assert np.bincount(soup.groups) == pytest.approx([3, 6, 9, 12, 15, 18, 21, 24, 27, 30, 50] * 3, abs=1)


@pytest.mark.parametrize("detector", [NormalizedCutSoup(long_side=96), FelzenszwalbSoup(long_side=96)])
def test_some_segment_is_the_object(detector):
    sample = scene(2, "masks")
    soup = detector.detect(ImageContext.open(sample.source))
    assert best_overlaps(soup, sample.truth.class_map(CLASSES), 0.01) > 0.85


def test_grid_regions_are_boxes():
    soup = GridSoup(long_side=96, divisions=(2, 3), n_shifts=2).detect(ImageContext.open(scene(0).source))
    assert np.bincount(soup.groups).tolist() == [4, 9, 9, 16]
    for mask in map(soup.mask, range(len(soup))):
        assert (mask == np.outer(mask.any(axis=1), mask.any(axis=0))).all()


def test_a_cue_without_a_scale_is_refused():
    with pytest.raises(ObjdiscoError, match=r"detector\.cues"):
        NormalizedCutSoup(scales=(200,)).detect(ImageContext.open(scene(0).source))


def test_mean_best_overlap_on_msrc(real_data):
    data, overlaps = Msrc(root=real_data / "msrc2", test="val").load(), []
    for sample in data.test[:25]:
        soup = NormalizedCutSoup().detect(ImageContext.open(sample.source))
        overlaps.extend(best_overlaps(soup, sample.truth.class_map(data.classes), 0.01))
        assert len(soup) <= 700
    assert np.mean(overlaps) >= 0.8
