"""A pipeline without a quantizer that can be taught. It knows a class only if its fit saw a label of that class."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

import objdisco
from objdisco import Role

COLOURS = {"red": 0, "green": 1}
STEPS = []
"""What the stages have done in this process."""


@dataclass
class OnNetwork(objdisco.Component):
    backbone: Annotated[str, Role.SHARED, Role.WEIGHTS] = "small"
    device: Annotated[Literal["auto", "cpu", "cuda"], Role.RUNTIME] = "auto"
    weights_dir: Annotated[Path | None, Role.RUNTIME] = None

    def identity(self):
        STEPS.append("identity")
        return ""

    def uses_gpu(self):
        return self.device == "cuda"

    def forecast(self, workload):
        return f"Downloading {self.backbone}.\n{workload}"


@dataclass
class Blobs(OnNetwork, objdisco.Detector):
    """The pure red pixels, the pure green ones and the rest."""

    name = "blobs"
    uses_labels = False

    def fit(self, images, context):
        STEPS.append(f"fit detector on {len(images)}")

    def detect(self, image):
        STEPS.append("detect")
        pixels = image.pixels
        return objdisco.Segments.from_label_images([np.where(pixels.min(axis=2) == 0, pixels.argmax(axis=2), 3)])


@dataclass
class Colour(OnNetwork, objdisco.Descriptor):
    name = "colour"

    def describe(self, image, regions):
        return regions.pool(image.pixels / 255)


class ByColour(objdisco.Labeller):
    name = "by_colour"

    def label(self, analysis):
        return np.full(len(analysis.regions), -1)

    def topic_set(self):
        return objdisco.TopicSet(tuple(COLOURS), (True, True), 1)


class Learner(objdisco.TopicModel):
    name = "learner"
    can_be_supervised = True

    def needs(self):
        return ()

    def fit(self, corpus, context):
        labelled = corpus.images.labelled()
        STEPS.append(f"fit model on {len(corpus)}, {len(labelled)} labelled")
        taught = {item.name for analysis in labelled for item in analysis.truth.objects or ()}
        self.known_ = [channel for name, channel in COLOURS.items() if name in taught or not context.supervised]

    def infer(self, document):
        colours = document.analysis.descriptors
        is_known = (colours.min(axis=1) == 0) & np.isin(colours.argmax(axis=1), self.known_)
        return objdisco.Topics(np.eye(3)[np.where(is_known, colours.argmax(axis=1), 2)])

    def object_topics(self, corpus):
        return np.array([True, True, False])


class ManyKinds(Learner):
    """Twelve topics, for examples that name them, of which the first takes every region."""

    name = "many_kinds"

    def fit(self, corpus, context):
        self.n_topics_ = len(context.topic_set or range(12))

    def infer(self, document):
        return objdisco.Topics(np.eye(self.n_topics_)[np.zeros(len(document), int)])

    def object_topics(self, corpus):
        return np.ones(self.n_topics_, bool)


@dataclass
class Whole(objdisco.Localizer):
    """Each region of an object topic is an object. The smaller the objects are, the more doubt."""

    name = "whole"
    score: objdisco.Fraction = 0.9

    def localize(self, analysis):
        regions, topics = analysis.regions, analysis.topics.regions.argmax(axis=1)
        found = [objdisco.Instance(k, self.score, regions.mask(i), region=i) for i, k in enumerate(topics) if k < 2]
        return objdisco.Localization(np.full((1, 1), -1), found, doubt=float(regions.sizes.max()))


class Stripes(objdisco.Localizer):
    """An upright stripe for every object topic."""

    name = "stripes"

    def localize(self, analysis):
        things = np.array([analysis.topic_set.things])
        return objdisco.Localization(things, [objdisco.Instance(topic, 0.9, things == topic) for topic in things[0]])


@objdisco.hookimpl
def objdisco_detectors():
    return [Blobs]


@objdisco.hookimpl
def objdisco_descriptors():
    return [Colour]


@objdisco.hookimpl
def objdisco_labellers():
    return [ByColour]


@objdisco.hookimpl
def objdisco_models():
    return [Learner, ManyKinds]


@objdisco.hookimpl
def objdisco_localizers():
    return [Whole, Stripes]


PLUGIN = f"plugins=['{Path(__file__).as_posix()}']"
TEACHABLE = (PLUGIN, "pipeline=layout", "detector=blobs", "descriptor=colour", "quantizer=null")
TEACHABLE += ("labeller=by_colour", "model=learner", "localizer=whole")


def teachable(supervised=False, **arguments):
    parts = {"detector": Blobs(), "descriptor": Colour(), "model": Learner(), "localizer": Whole(), "n_jobs": 1}
    return objdisco.Pipeline(**parts | arguments, labeller=ByColour() if supervised else None)
