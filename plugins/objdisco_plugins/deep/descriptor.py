"""ViT features pooled over regions."""

from dataclasses import dataclass

import numpy as np

from objdisco import Array, Descriptor, ImageContext, Regions
from objdisco_plugins.deep.features import UsesBackbone, unit_rows


@dataclass
class Vit(UsesBackbone, Descriptor):
    """The mean direction of a self-supervised ViT's patch tokens in each region."""

    name = "vit"
    uses_labels = False

    def describe(self, image: ImageContext, regions: Regions) -> Array:
        return unit_rows(regions.pool(unit_rows(self.patch_features(image).tokens))).astype(np.float16)
