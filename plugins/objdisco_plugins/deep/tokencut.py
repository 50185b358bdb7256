"""The TokenCut baseline (Wang et al. 2022), which looks at one image at a time."""

from dataclasses import dataclass

import numpy as np

from objdisco import Analysis, Fraction, Instance, Localization, Localizer
from objdisco_plugins.deep.features import UsesBackbone
from objdisco_plugins.deep.patch_parts import KEY_THRESHOLD, cut_object


@dataclass
class TokenCut(UsesBackbone, Localizer):
    """One object per image, from one normalized cut of the patches whose keys have a cosine above `threshold`.

    The object takes the image's likeliest object topic. TokenCut has no confidence, so every score is 1.
    `pipeline=tokencut` has the paper's backbone and resolution.
    """

    name = "tokencut"
    uses_labels = False

    threshold: Fraction = KEY_THRESHOLD

    def localize(self, analysis: Analysis) -> Localization:
        things, shares = analysis.topic_set.things, analysis.topics.image
        if not things or shares is None:
            return Localization(np.full((1, 1), -1))
        topic = things[shares[things].argmax()]
        features = self.patch_features(analysis.image)
        mask = cut_object(features.keys, self.threshold)
        if self.n_patches is None:  # the last row and column of patches reach past the image
            height, width = analysis.image.pixels.shape[:2]
            side = features.patch_size
            mask = mask.repeat(side, axis=0).repeat(side, axis=1)[:height, :width]
        return Localization(np.where(mask, topic, -1), [Instance(topic, 1.0, mask)], 1.0)
