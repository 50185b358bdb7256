"""What the page holds of an image: a thumbnail, outlines to draw over it, and crops."""

import base64
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from objdisco import Array, PredictedImage, RunFolder, load_image, resize_labels, resize_smooth
from objdisco_plugins.observers.report.paths import path_of_mask, path_of_object

_THUMBNAIL_SIDE, _CROP_SIDE = 400, 200
_LOW_SCORING_SHOWN = 8
_MOST_OUTLINES = 60  # in a crowd, the others are too small to show more than a box
_MIN_COVER = 0.03


@dataclass(frozen=True)
class Shape:
    """An object or, with no box, a background topic, whose score is the share of the image that it covers.

    `box` (x, y, width, height) and the SVG `path` are in pixels of the original.
    """

    topic: int
    score: float
    box: list[float] | None
    path: str


@dataclass(frozen=True)
class Thumbnail:
    """`width` and `height` are the original's. `crops` maps a topic to a picture of its best object in the image."""

    name: str
    score: float
    width: int
    height: int
    uri: str
    shapes: list[Shape]
    crops: dict[int, str]


def thumbnail(
    run: RunFolder, image: PredictedImage, min_score: float, background: Collection[int], crop: Collection[int]
) -> Thumbnail:
    """`background` are the topics to outline from the label map, and `crop` those that want a crop."""
    pixels = load_image(run.source(image.file_name), 1024 if crop else _THUMBNAIL_SIDE).pixels
    small = _within(pixels, _THUMBNAIL_SIDE)
    best = {detection.topic: detection for detection in reversed(image.detections)}
    n_shown = sum(found.score >= min_score for found in image.detections) + _LOW_SCORING_SHOWN
    shapes = []
    for rank, found in enumerate(image.detections):
        if rank < n_shown or found is best[found.topic]:
            x0, y0, x1, y1 = found.box
            path = path_of_object(found, _THUMBNAIL_SIDE) if rank < _MOST_OUTLINES else ""
            shapes.append(Shape(found.topic, found.score, [x0, y0, round(x1 - x0, 2), round(y1 - y0, 2)], path))
    if background:
        labels = resize_labels(_read(run.label_map(image.file_name), cv2.IMREAD_UNCHANGED), small.shape[:2])
        for topic, cover in enumerate(np.bincount(labels.ravel())[1:] / labels.size):
            if topic in background and cover >= _MIN_COVER:
                path = path_of_mask(labels == topic + 1, image.width / small.shape[1], tolerance=1)
                shapes.append(Shape(topic, round(float(cover), 3), None, path))
    crops = {topic: _jpeg_uri(_within(image.crop(pixels, best[topic]), _CROP_SIDE)) for topic in crop}
    return Thumbnail(image.file_name, image.score, image.width, image.height, _jpeg_uri(small), shapes, crops)


def figure_uri(path: Path, shows_images: bool) -> str:
    if shows_images:
        return _jpeg_uri(_read(path, cv2.IMREAD_COLOR)[..., ::-1], quality=85)
    return "data:image/png;base64," + base64.b64encode(path.read_bytes()).decode()


def _read(path: Path, mode: int) -> Array:
    return np.asarray(cv2.imdecode(np.fromfile(path, np.uint8), mode))


def _within(pixels: Array, side: int) -> Array:
    height, width = pixels.shape[:2]
    scale = side / max(height, width)
    return resize_smooth(pixels, (max(1, round(height * scale)), max(1, round(width * scale)))) if scale < 1 else pixels


def _jpeg_uri(pixels: Array, quality: int = 72) -> str:
    _, data = cv2.imencode(".jpg", cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])
    return "data:image/jpeg;base64," + base64.b64encode(data.tobytes()).decode()
