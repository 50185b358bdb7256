"""The scenes of `objdisco.testing`, each with an object and with only some kinds of label."""

from objdisco import Dataset, Sample, Truth, preset
from objdisco.testing import TOY_CLASSES, ArrayMask, toy_scene
from objdisco_plugins.common.overlap import OverlapLabeller
from objdisco_plugins.soup.lexicon import Lexicon
from objdisco_plugins.soup.soups import NormalizedCutSoup
from objdisco_plugins.soup.textons import TextonsPlus

__all__ = ["CLASSES", "ArrayMask", "scene", "scenes", "scores", "small_soup"]
CLASSES = TOY_CLASSES


def scene(seed, labels="boxes"):
    drawn = toy_scene(seed, seed % 2)
    objects, mask = drawn.truth.objects, drawn.truth.mask
    truth = Truth(objects=objects if "boxes" in labels else None, mask=mask if "masks" in labels else None)
    return Sample(f"{seed}.png", drawn.source, truth)


def scenes(n_train=16, n_test=6, labels="boxes"):
    train = tuple(scene(seed, labels) for seed in range(n_train))
    return Dataset(train, tuple(scene(1000 + seed, "boxes masks") for seed in range(n_test)), CLASSES)


def small_soup(supervised=True, **parts):
    """The soup preset, shrunk to suit the scenes."""
    small = {
        "detector": NormalizedCutSoup(long_side=96, counts=(3, 5, 8, 14), n_atoms=60),
        "descriptor": TextonsPlus(n_textons=16, n_gradient_words=8, long_side=96),
        "labeller": OverlapLabeller(n_background=3) if supervised else None,
        "quantizer": Lexicon(n_words=24, n_axes=24, n_landmarks=60),
    }
    return preset("soup", supervised=supervised, n_jobs=1, **small | parts)


def scores(evaluator, pipeline, dataset):
    assert evaluator.start(dataset, pipeline) is None
    for result in pipeline.predict(dataset.test):
        evaluator.update(result)
    return evaluator.finish()
