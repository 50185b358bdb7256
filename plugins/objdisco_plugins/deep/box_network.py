"""The small network that turns a patch's inputs into the distances to its box's sides. It imports torch."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from objdisco import Array

_HIDDEN = (128, 128)
_BATCH, _MAX_STEPS, _MAX_EPOCHS = 256, 2000, 60
_LEARNING_RATE, _WEIGHT_DECAY = 5e-3, 0.1


def fit_box_network(inputs: Array, distances: Array, weights: Array, rng: np.random.Generator) -> list[Array]:
    """The layers, each (inputs + 1, outputs) with its biases last. They maximise the weighted mean IoU."""
    widths = inputs.shape[1], *_HIDDEN, 4
    starts = [rng.normal(0, (3 * n) ** -0.5, (n + 1, m)).astype(np.float32) for n, m in itertools.pairwise(widths)]
    layers = [torch.tensor(start, requires_grad=True) for start in starts]
    n_steps = int(np.clip(_MAX_EPOCHS * len(inputs) // _BATCH, 200, _MAX_STEPS))
    optimizer = torch.optim.AdamW(layers, weight_decay=_WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, total_steps=n_steps)
    with torch.enable_grad():
        for rows in rng.choice(len(inputs), (n_steps, _BATCH), p=weights / weights.sum()):
            found, true = _forward(layers, inputs[rows]), torch.tensor(distances[rows], dtype=torch.float32)
            shared = _area(torch.minimum(found, true))
            optimizer.zero_grad()
            torch.autograd.backward(-(shared / (_area(found) + _area(true) - shared)).mean())
            optimizer.step()
            schedule.step()
    return [layer.detach().numpy() for layer in layers]


def predict_distances(layers: Sequence[Array], inputs: Array) -> Array:
    """(n, 4) distances to the left, top, right and bottom, in patches."""
    with torch.enable_grad():
        return np.asarray(_forward([torch.tensor(layer) for layer in layers], inputs).numpy())


def _forward(layers: Sequence[Tensor], inputs: Array) -> Tensor:
    values = torch.tensor(inputs, dtype=torch.float32)
    for layer in layers[:-1]:
        values = torch.nn.functional.gelu(values @ layer[:-1] + layer[-1])
    return (values @ layers[-1][:-1] + layers[-1][-1]).clamp(-5, 8).exp()


def _area(distances: Tensor) -> Tensor:
    return (distances[:, :2] + distances[:, 2:]).prod(dim=1)
