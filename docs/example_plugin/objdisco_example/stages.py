"""One of each stage of the pipeline."""

from dataclasses import dataclass

import numpy as np

import objdisco
from objdisco import Array


@dataclass
class Tiles(objdisco.Detector):
    """A grid of `n` by `n` tiles."""

    name = "tiles"

    n: objdisco.PositiveInt = 16

    def detect(self, image: objdisco.ImageContext) -> objdisco.Regions:
        return objdisco.Segments.from_label_images([np.arange(self.n**2).reshape(self.n, self.n)])


class MeanColour(objdisco.Descriptor):
    """Each region's mean red, green and blue, from 0 to 1."""

    name = "mean_colour"

    def describe(self, image: objdisco.ImageContext, regions: objdisco.Regions) -> Array:
        return regions.pool(image.rgb(image.shape_at(128)) / 255)


class CentreInBox(objdisco.Labeller):
    """A region takes the class of a true box that holds its centre. The rest are one background topic."""

    name = "centre_in_box"

    def fit(self, images: objdisco.ImageStream, context: objdisco.FitContext) -> None:
        self.classes_ = context.classes

    def label(self, analysis: objdisco.Analysis) -> Array:
        if analysis.truth.objects is None:
            return np.full(len(analysis.regions), -1)
        points = analysis.regions.centres * (analysis.image.width, analysis.image.height)
        labels = np.full(len(points), len(self.classes_))
        for item in analysis.truth.objects:
            labels[((points >= item.box[:2]) & (points < item.box[2:])).all(axis=1)] = self.classes_.index(item.name)
        return labels

    def topic_set(self) -> objdisco.TopicSet:
        return objdisco.TopicSet(self.classes_, (True,) * len(self.classes_), n_pseudo=1)


@dataclass
class ColourCube(objdisco.Quantizer):
    """Cuts each of a descriptor's first three values, from 0 to 1, into `levels` steps."""

    name = "colour_cube"

    levels: objdisco.PositiveInt = 4

    def quantize(self, descriptors: Array) -> Array:
        steps = (descriptors[:, :3] * self.levels).astype(int)
        return np.ravel_multi_index(tuple(steps.T), (self.levels,) * 3, mode="clip")

    def codebook(self) -> Array:
        return (np.indices((self.levels,) * 3).reshape(3, -1).T + 0.5) / self.levels


@dataclass
class WordGroups(objdisco.TopicModel):
    """Each word belongs to one topic: its commonest label or, without labels, the nearest frequent word's."""

    name = "word_groups"
    can_be_supervised = True

    n_topics: objdisco.PositiveInt = 3

    def fit(self, corpus: objdisco.Corpus, context: objdisco.FitContext) -> None:
        if context.supervised:
            known = corpus.labels >= 0
            affinity = np.zeros((corpus.n_words, len(context.topic_set)))
            affinity[:, -1] = 0.5  # a word that was never seen is background
            np.add.at(affinity, (corpus.words[known], corpus.labels[known]), 1)
        else:
            frequent = np.argsort(-np.bincount(corpus.words, minlength=corpus.n_words), kind="stable")
            affinity = -np.linalg.norm(corpus.codebook[:, None] - corpus.codebook[frequent[: self.n_topics]], axis=2)
        self.word_topics_ = np.eye(affinity.shape[1])[affinity.argmax(axis=1)]

    def infer(self, document: objdisco.Document) -> objdisco.Topics:
        return objdisco.Topics(self.word_topics_[document.words])

    def object_topics(self, corpus: objdisco.Corpus) -> Array:
        return np.arange(self.word_topics_.shape[1]) > 0  # the commonest colour is the background


class Outline(objdisco.Localizer):
    """One object per topic: all the pixels where that topic is the likeliest."""

    name = "outline"

    def localize(self, analysis: objdisco.Analysis) -> objdisco.Localization:
        responses = analysis.regions.paint(analysis.topics.regions)
        label_map = responses.argmax(axis=2)
        instances = [
            objdisco.Instance(topic, float(responses[mask, topic].mean()), mask)
            for topic in analysis.topic_set.things
            if (mask := label_map == topic).any()
        ]
        return objdisco.Localization(label_map, instances)
