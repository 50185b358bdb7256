"""Results in the forms that other Python libraries take."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from objdisco.base.aliases import Array
from objdisco.base.errors import ObjdiscoError
from objdisco.data.masks import decode_mask

if TYPE_CHECKING:
    from pandas import DataFrame
    from supervision import Detections

    from objdisco.data.prediction import Result

_OVERLAP_SIDE = 512
_COLUMNS = {"file_name": str, "topic": int, "name": str, "score": float}
_COLUMNS |= {"x0": float, "y0": float, "x1": float, "y1": float, "area": int, "source": str}


def objects_table(results: Iterable[Result], min_score: float = 0.0) -> DataFrame:
    """A pandas table with a row for each object.

    Its columns are `file_name`, `topic` (from 0), `name`, `score`, `x0`, `y0`, `x1`, `y1`, `area` and `source`.
    """
    import pandas as pd

    rows = [
        (result.file_name, item.topic, result.names[item.topic], item.score, *item.box, item.area, item.source)
        for result in results
        for item in result.prediction.detections
        if item.score >= min_score
    ]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def topics_table(results: Iterable[Result]) -> DataFrame:
    """Each image's topic proportions: a row for each `file_name`, and a column for each topic's name."""
    import pandas as pd

    file_names, rows, names = [], [], None
    for result in results:
        file_names.append(result.file_name)
        rows.append(result.topic_proportions)
        names = result.names
    return pd.DataFrame(rows, pd.Index(file_names, name="file_name"), names)


def supervision_detections(result: Result, min_score: float, masks: bool) -> Detections:
    try:
        from supervision import Detections
    except ImportError:
        raise ObjdiscoError("This needs the package supervision: pip install supervision") from None

    kept = [item for item in result.prediction.detections if item.score >= min_score]
    return Detections(
        xyxy=np.array([item.box for item in kept], np.float32).reshape(-1, 4),
        mask=np.stack([item.mask for item in kept]) if masks and kept else None,
        confidence=np.array([item.score for item in kept], np.float32),
        class_id=np.array([item.topic for item in kept], int),
        data={"class_name": np.array([result.names[item.topic] for item in kept], str)},
    )


def object_vectors(result: Result) -> Array:
    regions, descriptors = result.analysis.regions, result.analysis.descriptors
    vectors = np.zeros((len(result.prediction.detections), descriptors.shape[1]), np.float32)
    for row, item in enumerate(result.prediction.detections if len(regions) else ()):
        if item.region is not None:
            vectors[row] = descriptors[item.region]
            continue
        mask, areas = decode_mask(item.rle, result.analysis.image.shape_at(_OVERLAP_SIDE)), regions.sizes**2
        shared = regions.pool(mask) * areas
        weights = (shared / np.maximum(areas + mask.mean() - shared, 1e-12)) ** 2
        vectors[row] = weights @ descriptors / max(weights.sum(), 1e-30)
    return vectors
