"""Visual words by k-means."""

from dataclasses import dataclass

import numpy as np

from objdisco import Array, FitContext, ImageStream, ObjdiscoError, PositiveInt, Quantizer, fitted
from objdisco_plugins.numerics.clustering import as_bytes, kmeans, nearest

_MIN_SPREAD_TO_ROUND = 16  # for bytes that vary this much, as SIFT's do, rounding a centre changes next to nothing


@dataclass
class KMeans(Quantizer):
    """K-means on a sample of at most `max_samples` descriptors."""

    name = "kmeans"
    uses_labels = False

    n_words: PositiveInt = 500
    max_samples: PositiveInt = 50_000
    n_steps: PositiveInt = 10

    centres_: Array = fitted()

    def fit(self, images: ImageStream, context: FitContext) -> None:
        sample = images.sample_descriptors(self.max_samples, context.rng)
        if not len(sample):
            raise ObjdiscoError("The detector found no regions in the training images. Are they blank?")
        in_bytes = as_bytes(sample) is not None and sample[:1000].std(axis=0).mean() > _MIN_SPREAD_TO_ROUND
        self.centres_ = kmeans(sample, self.n_words, context, self.n_steps, in_bytes)
        if len(self.centres_) < self.n_words:
            context.note(
                f"The codebook has {len(self.centres_)} words, not {self.n_words}: "
                "there are no more distinct descriptors."
            )

    def quantize(self, descriptors: Array) -> Array:
        return nearest(descriptors, self.centres_)

    def codebook(self) -> Array:
        return self.centres_.astype(np.float32, copy=False)
