"""The small network that turns a patch's inputs into the distances to its box's sides."""

import itertools
from collections.abc import Sequence

import numpy as np

from objdisco import Array

_HIDDEN = (128, 128)
_BATCH, _MIN_STEPS, _MAX_STEPS, _MAX_EPOCHS = 256, 200, 2000, 60
_LEARNING_RATE, _WARM_UP, _WEIGHT_DECAY = 5e-3, 0.3, 0.1
_MOMENTUM, _SQUARES_MOMENTUM = 0.9, 0.999
_LOG_DISTANCE_RANGE = (-5, 8)


def fit_box_network(inputs: Array, distances: Array, weights: Array, rng: np.random.Generator) -> list[Array]:
    """The layers, each (inputs + 1, outputs) with its biases last. AdamW maximises the weighted mean IoU."""
    widths = inputs.shape[1], *_HIDDEN, 4
    layers = [rng.normal(0, (3 * n) ** -0.5, (n + 1, m)).astype(np.float32) for n, m in itertools.pairwise(widths)]
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    inputs, distances = inputs.astype(np.float32), distances.astype(np.float32)
    n_steps = int(np.clip(_MAX_EPOCHS * len(inputs) // _BATCH, _MIN_STEPS, _MAX_STEPS))
    for step, rows in enumerate(rng.choice(len(inputs), (n_steps, _BATCH), p=weights / weights.sum()), start=1):
        phase = np.interp(step / n_steps, (0, _WARM_UP, 1), (0.1, 0.5, 1))
        rate = _LEARNING_RATE * float(np.sin(np.pi * phase)) ** 2
        unbiased_rate = rate * (1 - _SQUARES_MOMENTUM**step) ** 0.5 / (1 - _MOMENTUM**step)
        gradients = iou_gradients(layers, inputs[rows], distances[rows])
        for layer, gradient, mean, square in zip(layers, gradients, means, squares, strict=True):
            mean += (1 - _MOMENTUM) * (gradient - mean)
            square += (1 - _SQUARES_MOMENTUM) * (gradient * gradient - square)
            layer *= 1 - rate * _WEIGHT_DECAY
            layer += unbiased_rate * mean / (np.sqrt(square) + 1e-9)
    return layers


def predict_distances(layers: Sequence[Array], inputs: Array) -> Array:
    """(n, 4) distances to the left, top, right and bottom, in patches."""
    return _forward(layers, inputs)[0]


def iou_gradients(layers: Sequence[Array], inputs: Array, true: Array) -> list[Array]:
    """For each layer, the gradient of the mean IoU between the predicted boxes and those of the `true` distances."""
    found, layer_inputs, slopes = _forward(layers, inputs)
    (area, area_slope), (shared, shared_slope) = _area(found), _area(np.minimum(found, true))
    total = area + _area(true)[0]
    by_distance = (total * shared_slope * (found < true) - shared * area_slope) / (total - shared) ** 2
    upstream = by_distance * found / len(found)
    gradients: list[Array] = []
    for depth in reversed(range(len(layers))):
        gradients.insert(0, np.vstack([layer_inputs[depth].T @ upstream, upstream.sum(axis=0)]))
        if depth:
            upstream = upstream @ layers[depth][:-1].T * slopes[depth - 1]
    return gradients


def _forward(layers: Sequence[Array], inputs: Array) -> tuple[Array, list[Array], list[Array]]:
    """The distances, each layer's inputs, and the slope of each hidden layer's GELU."""
    layer_inputs, slopes = [inputs], []
    for layer in layers[:-1]:
        x = layer_inputs[-1] @ layer[:-1] + layer[-1]
        gate = 0.5 + 0.5 * np.tanh(x * (0.797885 + 0.035677 * x * x))  # the normal distribution's CDF, nearly
        layer_inputs.append(x * gate)
        slopes.append(gate + 2 * x * gate * (1 - gate) * (0.797885 + 3 * 0.035677 * x * x))
    logarithms = layer_inputs[-1] @ layers[-1][:-1] + layers[-1][-1]
    return np.exp(logarithms.clip(*_LOG_DISTANCE_RANGE)), layer_inputs, slopes


def _area(distances: Array) -> tuple[Array, Array]:
    """(n, 1) areas, and their (n, 4) derivatives."""
    sides = distances[:, :2] + distances[:, 2:]
    return sides.prod(axis=1, keepdims=True), sides[:, [1, 0, 1, 0]]
