"""Fig. 4 of Liu, Chen and Chen: words coloured by topic, and the image masked by them."""

from collections.abc import Sequence

import cv2
import numpy as np

from objdisco import Analysis, Array, Figure, Result, resize_smooth, subplots, topic_colours

_MAX_DRAWN = 200
_LONG_SIDE = 256
_CELL, _GAP = (165, 220), 6


def words_figure(examples: Sequence[Result], word_topics: Sequence[Array] | None = None, name: str = "words") -> Figure:
    """`word_topics` gives each example's topic per word; by default the likeliest (eq. 14)."""
    # One sheet for all the panels: Matplotlib takes longer over a pair of axes than over a picture.
    height, width = _CELL
    sheet = np.full((3 * height, len(examples) * width, 3), 255, np.uint8)
    canvas, ((axes,),) = subplots(1, 1, (sheet.shape[1] / 100, sheet.shape[0] / 100 + 0.3), solve_layout=False)
    for column, example in enumerate(examples):
        topics = example.analysis.topics.regions.argmax(axis=1) if word_topics is None else word_topics[column]
        for row, picture in enumerate(_panels(example.analysis, topics)):
            _paste(picture, sheet[row * height : (row + 1) * height, column * width : (column + 1) * width])
        axes.text((column + 0.5) * width, -6, f"score {example.prediction.score:.2f}", ha="center")
    axes.imshow(sheet, interpolation="nearest")
    axes.set_axis_off()
    return Figure(name, canvas)


def _paste(picture: Array, cell: Array) -> None:
    scale = ((np.array(_CELL) - _GAP) / picture.shape[:2]).min()
    height, width = (max(1, round(side * scale)) for side in picture.shape[:2])
    top, left = (_CELL[0] - height) // 2, (_CELL[1] - width) // 2
    cell[top : top + height, left : left + width] = resize_smooth(picture, (height, width))


def _panels(analysis: Analysis, topics: Array) -> tuple[Array, Array, Array]:
    height, width = shape = analysis.image.shape_at(_LONG_SIDE)
    pixels = analysis.image.rgb(shape)
    document = analysis.document
    points = np.minimum(document.positions * (width, height), (width - 1, height - 1)).astype(int)
    radii = document.sizes * np.sqrt(height * width / np.pi)

    drawn = cv2.cvtColor(analysis.image.grey(shape), cv2.COLOR_GRAY2RGB)
    colours = topic_colours(len(analysis.topic_set))
    for index in range(0, len(points), 1 + len(points) // _MAX_DRAWN):
        colour = colours[topics[index]].tolist()
        cv2.circle(drawn, points[index].tolist(), max(1, round(radii[index] / 2)), colour, 1, cv2.LINE_AA)

    # As in the paper: +1 at each object word and -1 at the others, under a Gaussian.
    votes = np.zeros(shape, np.float32)
    np.add.at(votes, (points[:, 1], points[:, 0]), np.where(np.isin(topics, analysis.topic_set.things), 1, -1))
    sigma = _LONG_SIDE / 25
    mask = (cv2.GaussianBlur(votes, (0, 0), sigma) * np.pi * sigma**2).clip(0, 1)
    return pixels, drawn, (pixels * mask[..., None]).astype(np.uint8)
