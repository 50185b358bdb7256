"""Small labelled scenes: a red disc or a striped square, on grass under a sky."""

from dataclasses import dataclass

import numpy as np

from objdisco import BACKGROUND, ClassMask, Dataset, Sample, TrueObject, Truth, preset
from objdisco_plugins.common.overlap import OverlapLabeller
from objdisco_plugins.soup.lexicon import Lexicon
from objdisco_plugins.soup.soups import NormalizedCutSoup
from objdisco_plugins.soup.textons import TextonsPlus

CLASSES = ("ball", "crate")


@dataclass(frozen=True, eq=False)
class ArrayMask(ClassMask):
    labels: np.ndarray
    names: tuple = CLASSES

    def read(self):
        return self.labels, self.names


def scene(seed, labels="boxes"):
    rng = np.random.default_rng(seed)
    y, x = np.indices((64, 96))
    pixels = np.where((y < rng.integers(15, 40))[..., None], (120, 170, 240), (60, 140, 50))
    kind, radius, cx, cy = seed % 2, rng.integers(10, 16), rng.integers(18, 78), rng.integers(18, 46)
    dx, dy = x + 0.5 - cx, y + 0.5 - cy
    inside = np.maximum(abs(dx), abs(dy)) < radius if kind else np.hypot(dx, dy) < radius
    pixels[inside] = np.where((x // 2 % 2)[inside, None], (230, 210, 40), (170, 140, 20)) if kind else (220, 30, 30)
    pixels = (pixels + rng.normal(0, 4, pixels.shape)).clip(0, 255).astype(np.uint8)
    box = tuple(float(value) for value in (cx - radius, cy - radius, cx + radius, cy + radius))
    truth = Truth(
        objects=(TrueObject(CLASSES[kind], box),) if "boxes" in labels else None,
        mask=ArrayMask(np.where(inside, kind, BACKGROUND)) if "masks" in labels else None,
    )
    return Sample(f"{seed}.png", pixels, truth)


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
