"""A picture of what was found in an image."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from objdisco.base.aliases import Array
from objdisco.data.figures import topic_colours
from objdisco.data.masks import decode_mask

if TYPE_CHECKING:
    from objdisco.data.prediction import Prediction

_OPACITY = 0.4


def draw(pixels: Array, prediction: Prediction, names: Sequence[str], min_score: float) -> Image.Image:
    """`pixels`, at any size, under the mask, box, name and score of each object that reaches `min_score`."""
    height, width = pixels.shape[:2]
    colours = topic_colours(len(names))
    shown = [detection for detection in reversed(prediction.detections) if detection.score >= min_score]
    tinted = pixels.copy()
    for detection in shown:
        mask = decode_mask(detection.rle, (height, width))
        tinted[mask] = pixels[mask] * (1 - _OPACITY) + colours[detection.topic] * _OPACITY
    picture = Image.fromarray(tinted)
    canvas, font = ImageDraw.Draw(picture), ImageFont.load_default(13)
    for detection in shown:
        box = np.multiply(detection.box, (width / prediction.width, height / prediction.height) * 2).tolist()
        canvas.rectangle(box, outline=tuple(colours[detection.topic].tolist()), width=2)
        label = f"{names[detection.topic]} {detection.score:.2f}"
        canvas.text((box[0] + 4, box[1] + 2), label, "white", font, stroke_width=2, stroke_fill="black")
    return picture
