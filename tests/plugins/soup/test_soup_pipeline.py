"""The soup's components together, and with everyone else's."""

import json
from dataclasses import replace

import numpy as np
import pytest
from skimage.data import astronaut

from command_line import QUICK, objdisco
from objdisco import ObjdiscoError, Pipeline, preset
from objdisco.base.components import build, defaults_of
from objdisco.registry import Registry
from objdisco.testing import awkward_images
from objdisco_plugins.datasets.msrc import Msrc
from objdisco_plugins.evaluators.segmentation import SegmentationScores
from objdisco_plugins.evaluators.voc_ap import VocAveragePrecision
from objdisco_plugins.models.ctm import Ctm
from objdisco_plugins.models.lda import Lda
from objdisco_plugins.soup.responses import ResponseLocalizer
from tiny_vit import write_tiny_vit
from toy_scenes import scenes, scores, small_soup

REGISTRY = Registry()
OF_OBJECTS = "sam_soup", "appearance", "kinds"  # they need the real networks, or each other
SMALL = {"long_side": 64, "size": 64, "n_points": 80, "n_textons": 8, "n_gradient_words": 8, "n_atoms": 40}
SMALL |= {"n_topics": 3, "n_starts": 1, "n_patches": 96}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """Builds a small component, with a tiny network in place of any that would be downloaded."""
    settings = (
        SMALL
        | {"needs_saliency": False}
        | dict.fromkeys(("backbone", "figure_backbone"), str(write_tiny_vit(tmp_path_factory.mktemp("vit"))))
    )

    def component(kind, name):
        cls = REGISTRY.get(kind, name)
        return build(cls, {key: value for key, value in settings.items() if key in defaults_of(cls)})

    return component


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.parametrize("detector", [name for name in REGISTRY.names("detector") if name not in OF_OBJECTS])
@pytest.mark.parametrize(
    ("kind", "name"),
    [(kind, name) for kind in ("descriptor", "model") for name in REGISTRY.names(kind) if name not in OF_OBJECTS],
)
def test_every_detector_with_every_descriptor_and_model(detector, kind, name, small, cache):
    parts = {"detector": small("detector", detector), "descriptor": small("descriptor", "textons")}
    photos = [astronaut()[top : top + 256 : 4, :384:4] for top in range(0, 250, 50)]
    pipeline = small_soup(False, cache_dir=cache, **parts | {kind: small(kind, name)}).fit(photos[1:])
    (result,) = pipeline.predict(photos[:1])
    assert len(np.unique(result.analysis.document.words)) > 1
    assert result.prediction.label_map.shape == (64, 96)
    assert result.prediction.label_map.any()


def test_the_masks_of_objects_can_be_a_soup(small):
    photos = [astronaut()[top : top + 256 : 4, :384:4] for top in (0, 100)]
    detector = REGISTRY.get("detector", "sam_soup")()
    (result,) = (
        small_soup(False, detector=detector, descriptor=small("descriptor", "textons")).fit(photos).predict(photos[:1])
    )
    assert len(np.unique(result.analysis.document.words)) > 1
    assert result.prediction.label_map.any()


def test_the_masks_of_objects_refuse_a_backbone_that_their_prior_does_not_suit(small):
    with pytest.raises(ObjdiscoError, match="needs DINOv2 small"):
        small_soup(False, detector=small("detector", "sam_soup")).fit([astronaut()])


@pytest.mark.parametrize("model", [Lda, Ctm])
@pytest.mark.parametrize("labels", ["boxes", "masks"])
def test_supervised_training_segments_and_detects(model, labels, cache):
    data = scenes(labels=labels)
    pipeline = small_soup(model=model(), cache_dir=cache).fit(data)
    assert scores(SegmentationScores(), pipeline, data)["miou"] > 0.85
    assert scores(VocAveragePrecision(), pipeline, data)["map"] > 0.9


@pytest.mark.parametrize("detector", ["ncuts", "canny"])
def test_a_saved_model_gives_the_same_results_on_awkward_images(detector, small, tmp_path):
    pipeline = small_soup(detector=small("detector", detector), model=Ctm()).fit(scenes(8))
    pipeline.save(tmp_path / "model")
    images = [*awkward_images(), scenes().test[0].source]
    first, second = (each.predict(images) for each in (pipeline, Pipeline.load(tmp_path / "model", n_jobs=1)))
    assert len(first) == len(images)
    assert [result.prediction for result in first] == [result.prediction for result in second]


@pytest.mark.parametrize("pixels", awkward_images()[1:5], ids=lambda pixels: str(pixels.shape))
def test_one_awkward_image_is_enough_to_fit(pixels):
    (result,) = small_soup(False).fit([pixels]).predict([pixels])
    assert result.prediction.label_map.all()


def test_the_papers_experiment_runs_on_voc_2006_and_draws_its_figures(real_data, tmp_path):
    arguments = "experiment=soup_paper", f"data.root={real_data / 'voc2006_sample'}", "model=ctm", "out=run"
    objdisco(*arguments, *QUICK, "figures=true", cwd=tmp_path)
    assert "map_2006" in json.loads((tmp_path / "run/metrics.json").read_text())
    drawn = {path.stem for path in (tmp_path / "run/figures").iterdir()}
    assert drawn >= {"soup", "topic_distribution", "response_maps", "top_detections", "detection_pr"}
    assert "topic_correlations" in drawn


@pytest.mark.parametrize("model", [Lda, Ctm])
def test_accuracy_on_a_third_of_msrc(model, real_data, cache):
    data = Msrc(root=real_data / "msrc2", test="val").load()
    data = replace(data, train=data.train[::3])
    parts = {"model": model(context=0.5), "localizer": ResponseLocalizer(confidence="mean")}
    pipeline = preset("soup", supervised=True, n_jobs=1, cache_dir=cache, **parts).fit(data)
    found = scores(SegmentationScores(), pipeline, data)
    assert found["pixel_accuracy"] > 0.65
    assert found["class_accuracy"] > 0.48
