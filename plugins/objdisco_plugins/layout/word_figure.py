"""Fig. 4 of Liu, Chen and Chen: words coloured by topic, and the image masked by them."""

from collections.abc import Sequence

import cv2
import numpy as np

from objdisco import Analysis, Array, Figure, Result, subplots, topic_colours

_MAX_DRAWN = 200
_LONG_SIDE = 256


def words_figure(examples: Sequence[Result], word_topics: Sequence[Array] | None = None, name: str = "words") -> Figure:
    """`word_topics` gives each example's topic per word; by default the likeliest (eq. 14)."""
    canvas, axes = subplots(3, len(examples), (2.2, 1.65), solve_layout=False)
    canvas.subplots_adjust(hspace=0.03)
    for column, example in enumerate(examples):
        topics = example.analysis.topics.regions.argmax(axis=1) if word_topics is None else word_topics[column]
        for panel, picture in zip(axes[:, column], _panels(example.analysis, topics), strict=True):
            panel.imshow(picture)
            panel.set_axis_off()
        axes[0, column].set_title(f"score {example.prediction.score:.2f}", fontsize="medium")
    return Figure(name, canvas)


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
