"""The prior: how likely a candidate is an object, before the collection or the user has had a say.

Its weights and the guide's ship with the package. `tests/benchmarks/objects_prior.py` fits them.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from objdisco import Array

SHIPPED = Path(__file__).with_name("prior.safetensors")


def read_prior(path: Path | None = None) -> dict[str, Array]:
    return {name: values.astype(np.float32) for name, values in load_file(path or SHIPPED).items()}


def standard_cues(weights: Mapping[str, Array], cues: Array) -> Array:
    """(n, c) cues with about zero mean and unit spread."""
    return np.asarray(((cues - weights["cues.mean"]) / weights["cues.spread"]).clip(-5, 5))


def prior_logits(weights: Mapping[str, Array], cues: Array) -> Array:
    """(n,) the mean log odds of several small networks, from standard cues."""
    values = cues
    for layer in "first", "middle":
        values = (values @ weights[f"prior.{layer}.weight"] + weights[f"prior.{layer}.bias"]).clip(min=0)
    return np.asarray((values @ weights["prior.last.weight"] + weights["prior.last.bias"]).mean(axis=0)[:, 0])


def discovery_calibration() -> Array:
    """What turns discovery's scores into probabilities. It was fitted on collections that the prior had not seen."""
    return read_prior()["calibration"]
