"""How well the detector's regions could outline the true ones, whatever the later stages make of them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from objdisco import VOID, Array, Dataset, Evaluator, Fraction, Pipeline, Predictor, Regions, Result, resize_labels


def best_overlaps(regions: Regions, class_map: Array, min_share: float) -> Array:
    """For each connected true region of at least `min_share` of the image, the best IoU of any of `regions`.

    Void pixels count in neither the intersection nor the union.
    """
    from skimage.measure import label

    class_map = resize_labels(class_map, regions.shape)
    parts = label(np.where(class_map >= 0, class_map + 1, 0), connectivity=2)
    shares = np.bincount(parts.ravel()) / parts.size
    large = np.flatnonzero(shares[1:] >= min_share) + 1
    columns = np.ones(len(shares), np.intp)  # 0 is void, 1 is whatever is not scored
    columns[large] = 2 + np.arange(len(large))
    counted = np.where(class_map == VOID, 0, columns[parts])
    areas = regions.histogram(counted, 2 + len(large)) * regions.sizes[:, None] ** 2
    unions = areas[:, 1:].sum(axis=1, keepdims=True) + shares[large] - areas[:, 2:]
    return np.asarray((areas[:, 2:] / np.maximum(unions, areas[:, 2:] + 1e-12)).max(axis=0, initial=0))


@dataclass
class BestOverlap(Evaluator):
    """The mean best overlap of the detector's regions with the true ones, and the regions per image."""

    name = "best_overlap"

    min_share: Fraction = 0.01

    def start(self, dataset: Dataset, predictor: Predictor) -> str | None:
        self._classes = dataset.classes
        self._overlaps: list[float] = []
        self._n_regions: list[int] = []
        if not isinstance(predictor, Pipeline):
            return "a pipeline's regions"
        return None if any(sample.truth.mask for sample in dataset.test) else "true class masks"

    def update(self, result: Result) -> None:
        class_map = result.truth.class_map(self._classes)
        if class_map is not None:
            self._overlaps += best_overlaps(result.analysis.regions, class_map, self.min_share).tolist()
            self._n_regions.append(len(result.analysis.regions))

    def finish(self) -> Mapping[str, float]:
        if not self._overlaps:
            return {}
        return {
            "mean_best_overlap": float(np.mean(self._overlaps)),
            "regions_per_image": float(np.mean(self._n_regions)),
        }
