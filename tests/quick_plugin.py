"""Stages that need no compiled code. Given a `control` folder, they log each step there, and a test can pause one."""

import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import objdisco


@dataclass
class Logged:
    control: str = ""

    def step(self, name):
        """It pauses once the log has as many of this step as the file `pause_at_NAME` says, until `paused` is gone."""
        if not self.control:
            return
        folder = Path(self.control)
        with (folder / f"{name}.log").open("a") as log:
            log.write(f"{os.getpid()}\n")
        try:
            if len((folder / f"{name}.log").read_text().split()) < int((folder / f"pause_at_{name}").read_text()):
                return
            (folder / f"pause_at_{name}").unlink()
        except FileNotFoundError:
            return
        objdisco.write_whole(folder / "paused", str(os.getpid()))
        while (folder / "paused").exists():
            time.sleep(0.02)


@dataclass
class Spots(Logged, objdisco.Detector):
    name = "spots"
    count: int = 50

    def detect(self, image):
        self.step("detect")
        return objdisco.Segments.from_label_images([image.rng("spots").integers(self.count, size=(6, 8))])


@dataclass
class Tiles(Logged, objdisco.Detector):
    name = "quick_tiles"

    def detect(self, image):
        self.step("detect")
        return objdisco.Segments.from_label_images([np.arange(16).reshape(4, 4)])


@dataclass
class Redness(Logged, objdisco.Descriptor):
    name = "redness"

    def describe(self, image, regions):
        self.step("describe")
        return regions.pool(image.rgb((32, 32)) @ np.array([[1.0], [-0.5], [-0.5]]))


@dataclass
class Steps(Logged, objdisco.Quantizer):
    name = "steps"

    def fit(self, images, context):
        self.step("fit_quantizer")
        self.edges_ = np.quantile(images.sample_descriptors(1000, context.rng), np.arange(1, 10) / 10)

    def quantize(self, descriptors):
        self.step("quantize")
        return np.searchsorted(self.edges_, descriptors[:, 0])

    def codebook(self):
        return np.arange(10.0)[:, None]


@dataclass
class Threshold(Logged, objdisco.TopicModel):
    """Words from `level` up are the object. The fit waits until the file `wait_for` exists."""

    name = "threshold"
    level: int = 8
    wait_for: str = ""

    def fit(self, corpus, context):
        self.step("fit_model")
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


@dataclass
class Rarity(Logged, objdisco.TopicModel):
    name = "rarity"
    power: float = 1.0

    def fit(self, corpus, context):
        self.step("fit_model")
        counts = corpus.counts().sum(axis=0)
        self.common_ = (counts / counts.max()) ** self.power
        self.average_ = counts.mean()  # set last and sorted first, as the cache gives it back

    def infer(self, document):
        self.step("infer")
        return objdisco.Topics(np.column_stack([1 - self.common_, self.common_])[document.words])

    def object_topics(self, corpus):
        return np.array([True, False])


@dataclass
class Peaks(Logged, objdisco.Localizer):
    name = "peaks"

    def localize(self, analysis):
        self.step("localize")
        heat = analysis.regions.paint(analysis.topics.regions[:, 0])
        mask = heat >= 0.8 * heat.max()
        return objdisco.Localization(np.where(mask, 0, 1), [objdisco.Instance(0, float(heat.max()), mask)])


@dataclass
class Ending(Logged, objdisco.Observer):
    """Its steps come just before the model's folder takes its place, and just before the predictions do."""

    name = "ending"

    @objdisco.hookimpl
    def objdisco_run_start(self):
        def before_renaming(event, arguments):
            if event == "os.rename" and Path(arguments[1]).name == "model":
                self.step("save")

        if Path(self.control, "pause_at_save").exists():
            sys.addaudithook(before_renaming)

    @objdisco.hookimpl
    def objdisco_results(self):
        self.step("finish")


@objdisco.hookimpl
def objdisco_detectors():
    return [Spots, Tiles]


@objdisco.hookimpl
def objdisco_descriptors():
    return [Redness]


@objdisco.hookimpl
def objdisco_quantizers():
    return [Steps]


@objdisco.hookimpl
def objdisco_models():
    return [Rarity, Threshold]


@objdisco.hookimpl
def objdisco_localizers():
    return [Peaks]


@objdisco.hookimpl
def objdisco_observers():
    return [Ending]
