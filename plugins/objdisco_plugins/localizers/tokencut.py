"""The TokenCut baseline (Wang et al. 2022), which looks at one image at a time."""

from dataclasses import dataclass

import numpy as np

from objdisco import Analysis, Array, Fraction, Instance, Localization, Localizer
from objdisco_plugins.detectors.ncut import spectral_embedding
from objdisco_plugins.detectors.patch_parts import connected_labels
from objdisco_plugins.vit.features import UsesBackbone, unit_rows

_WEAK_EDGE = 1e-5


@dataclass
class TokenCut(UsesBackbone, Localizer):
    """One object per image, from one normalized cut of the patches whose keys have a cosine above `threshold`.

    The object takes the image's likeliest object topic. TokenCut has no confidence, so every score is 1.
    `pipeline=tokencut` has the paper's backbone and resolution.
    """

    name = "tokencut"

    threshold: Fraction = 0.2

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


def cut_object(keys: Array, threshold: float) -> Array:
    """(h, w) bool from (h, w, d) keys: the connected part that holds the second eigenvector's largest entry."""
    grid = keys.shape[0], keys.shape[1]
    vectors = unit_rows(keys).reshape(-1, keys.shape[2])
    affinity = np.where(vectors @ vectors.T > threshold, np.float32(1), np.float32(_WEAK_EDGE))
    eigenvector = spectral_embedding(affinity, 2)[:, -1]
    seed = np.abs(eigenvector).argmax()
    parts = connected_labels(eigenvector > eigenvector.mean(), grid)
    return np.asarray(parts == parts[seed]).reshape(grid)
