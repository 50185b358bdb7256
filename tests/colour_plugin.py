"""A plugin whose results are known in advance: pure red, green and blue patches are topics 1, 2 and 3."""

from dataclasses import dataclass

import numpy as np

from objdisco import Dataset, DatasetReader, Instance, Localization, Localizer, Sample, TopicModel, Topics, hookimpl


@dataclass(kw_only=True)
class Drawn(DatasetReader):
    """Two images that are not files."""

    name = "drawn"

    def read(self):
        images = np.full((2, 60, 80, 3), 128, np.uint8)
        images[0, 20:50, 30:60] = images[1, 10:30, 5:25] = 200, 0, 0
        samples = tuple(Sample(f"{index}.png", pixels) for index, pixels in enumerate(images))
        return Dataset(samples, samples)


@dataclass
class FourTopics(TopicModel):
    name = "four_topics"

    def fit(self, corpus, context):
        pass

    def infer(self, document):
        return Topics(np.full((len(document), 4), 0.25), image=np.array([0.1, 0.1, 0.1, 0.7]))

    def object_topics(self, corpus):
        return np.array([True, True, True, False])


@dataclass
class Patches(Localizer):
    """A patch's score is the brightness of its channel. Yellow is both red and green."""

    name = "patches"

    def localize(self, analysis):
        pixels = analysis.image.pixels.astype(int)
        label_map, instances = np.full(pixels.shape[:2], 3), []
        for topic in range(3):
            mask = (pixels[..., topic] >= 50) & (pixels.min(axis=2) == 0)
            if mask.any():
                label_map[mask] = topic
                instances.append(Instance(topic, pixels[..., topic][mask].max() / 250, mask))
        return Localization(label_map, instances)


@hookimpl
def objdisco_datasets():
    return [Drawn]


@hookimpl
def objdisco_models():
    return [FourTopics]


@hookimpl
def objdisco_localizers():
    return [Patches]
