"""A pipeline that needs no compiled code, and a model that fails on request."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import objdisco


def record(event):
    if log := os.environ.get("QUICK_PLUGIN_LOG"):
        with open(log, "a") as file:
            print(event, file=file)


class Tiles(objdisco.Detector):
    name = "quick_tiles"

    def detect(self, image):
        record("detect")
        return objdisco.Segments.from_label_images([np.arange(16).reshape(4, 4)])


class Redness(objdisco.Descriptor):
    name = "redness"

    def describe(self, image, regions):
        return regions.pool(image.rgb((32, 32)) @ np.array([[1.0], [-0.5], [-0.5]]))


class Steps(objdisco.Quantizer):
    name = "steps"

    def fit(self, images, context):
        record("fit")
        self.edges_ = np.quantile(images.sample_descriptors(1000, context.rng), np.arange(1, 10) / 10)

    def quantize(self, descriptors):
        return np.searchsorted(self.edges_, descriptors[:, 0])

    def codebook(self):
        return np.arange(10.0)[:, None]


@dataclass
class Threshold(objdisco.TopicModel):
    """Words from `level` up are the object. The fit waits until the file `wait_for` exists."""

    name = "threshold"
    level: int = 8
    wait_for: str = ""

    def fit(self, corpus, context):
        record("model")
        while self.wait_for and not Path(self.wait_for).exists():
            time.sleep(0.05)
        if self.level < 0:
            raise RuntimeError("the level is negative")
        context.log("log_likelihood", -2.0, 0)
        context.log("log_likelihood", -1.0, 1)

    def infer(self, document):
        return objdisco.Topics(np.eye(2)[(document.words < self.level).astype(int)])

    def object_topics(self, corpus):
        return np.array([True, False])


@objdisco.hookimpl
def objdisco_detectors():
    return [Tiles]


@objdisco.hookimpl
def objdisco_descriptors():
    return [Redness]


@objdisco.hookimpl
def objdisco_quantizers():
    return [Steps]


@objdisco.hookimpl
def objdisco_models():
    return [Threshold]
