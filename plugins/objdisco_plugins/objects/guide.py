"""The guide: a small network that says, for each patch, whether it is the middle of an object, and that object's box.

It decides where SAM is prompted first, and its agreement with a mask is evidence that the mask is one whole object.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from objdisco import Array
from objdisco_plugins.objects.view import View, likeness_of

DILATIONS = (1, 2)
_TOKEN_WEIGHT, _SHAPE_WEIGHT = 1.5, 2.0  # the tokens count for little, or the guide would know only familiar things


class Votes(NamedTuple):
    """Each patch's `heat` (n,) from 0 to 1, and the box (n, 4) that it votes for, in shares of the view."""

    heat: Array
    boxes: Array


def guide_inputs(view: View) -> Array:
    """(rows, columns, c): a patch's features, how rare they are, its place, and how far its ties reach."""
    rows, columns = view.grid
    y, x = np.indices(view.grid, np.float32).reshape(2, -1)
    shape_likeness = likeness_of(view.shape_directions @ view.shape_directions.T)
    cues = [
        np.log(view.likeness.sum(axis=1)) - 3,
        np.log(shape_likeness.sum(axis=1)) - 2,
        3 * view.cosines.mean(axis=1),
        np.log(view.attention.ravel().astype(np.float32) + 0.02),
        np.log(view.binding.mean(axis=0) - 0.98),
        *(np.log(distance + 0.5) - 2 for distance in (x, y, columns - 1 - x, rows - 1 - y)),
    ]
    for ties in (
        view.binding,
        view.binding**2,
        view.likeness,
        shape_likeness,
        view.binding * view.likeness * shape_likeness,
    ):
        cues += _reaches(ties.reshape(-1, rows, columns), x, y)
    inputs = _TOKEN_WEIGHT * view.directions, _SHAPE_WEIGHT * view.shapes, np.transpose(cues)
    return np.hstack(inputs, dtype=np.float32).reshape(rows, columns, -1)


def guide_votes(weights: Mapping[str, Array], inputs: Array) -> Votes:
    rows, columns = inputs.shape[:2]
    hidden = _gelu(inputs.reshape(rows * columns, -1) @ weights["guide.first.weight"].T + weights["guide.first.bias"])
    for index, step in enumerate(DILATIONS):
        padded = np.pad(hidden.reshape(rows, columns, -1), [(step, step), (step, step), (0, 0)])
        around = [padded[y * step :, x * step :][:rows, :columns] for y in range(3) for x in range(3)]
        kernel = weights[f"guide.middle.{index}.weight"].transpose(2, 3, 1, 0).reshape(-1, hidden.shape[1])
        hidden += _gelu(np.dstack(around).reshape(len(hidden), -1) @ kernel + weights[f"guide.middle.{index}.bias"])
    outputs = hidden @ weights["guide.last.weight"].T + weights["guide.last.bias"]
    reach, centres = np.exp(outputs[:, 1:].clip(-4, 4)), np.indices((rows, columns)).reshape(2, -1)[::-1].T + 0.5
    boxes = np.hstack([centres - reach[:, :2], centres + reach[:, 2:]]) / ((columns, rows) * 2)
    return Votes(sigmoid(outputs[:, 0]), boxes.clip(0, 1).astype(np.float32))


def sigmoid(logits: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2))


def _gelu(values: Array) -> Array:
    return np.asarray(values * sigmoid(1.702 * values))


def _reaches(ties: Array, x: Array, y: Array) -> Iterator[Array]:
    """Two means of the distance to the patches that each patch is tied to, in each of the four directions."""
    for place, profile in (x, ties.sum(axis=1)), (y, ties.sum(axis=2)):
        profile = profile / (profile.sum(axis=1, keepdims=True) + 1e-20)
        offsets = np.arange(profile.shape[1], dtype=np.float32) - place[:, None]
        for distance in offsets.clip(min=0), (-offsets).clip(min=0):
            yield np.log((profile * distance).sum(axis=1) + 0.1)
            yield np.log((profile * np.sqrt(distance)).sum(axis=1) + 0.1)


def vote_targets(boxes: Array, grid: tuple[int, int]) -> tuple[Array, Array, Array]:
    """What each patch should say of these true boxes: its (n, 4) distances to its object's sides, in patches; how
    central it is in that object, from 0 to 1; and its weight, which keeps large objects from counting most.
    """
    centres = np.indices(grid).reshape(2, -1)[::-1].T[:, None] + 0.5
    boxes = (boxes if len(boxes) else np.array([[-9.0, -9, -8, -8]])) * (grid[::-1] * 2)
    sides, rows = boxes[:, 2:] - boxes[:, :2], np.arange(len(centres))
    radii = (((centres - boxes[:, :2] - sides / 2) / (sides / 2 + 0.35)) ** 2).sum(axis=2)
    heats = np.exp(-1.5 * radii) * (radii < 1.2)
    owners = (heats / sides.prod(axis=1).clip(min=1e-3) ** 0.15).argmax(axis=1)
    heat = heats[rows, owners] / heats.max(axis=0)[owners].clip(min=1e-3)
    distances = np.dstack([centres - boxes[:, :2], boxes[:, 2:] - centres])[rows, owners].clip(min=0.05)
    weights = heat / np.bincount(owners, heat)[owners].clip(min=1e-3) ** 0.6
    return distances.astype(np.float32), heat.astype(np.float32), weights.astype(np.float32)
