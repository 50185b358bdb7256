"""A SAM 2 checkpoint, in transformers' naming."""

from dataclasses import dataclass

from objdisco import Array
from objdisco_plugins.networks.graph import Affine


@dataclass(frozen=True, eq=False)
class Layers:
    """The tensors whose names start with `prefix`."""

    tensors: dict[str, Array]
    prefix: str = ""

    def __truediv__(self, name: str) -> "Layers":
        return Layers(self.tensors, f"{self.prefix}{name}.")

    def __getitem__(self, name: str) -> Array:
        return self.tensors[self.prefix + name]

    def affine(self, name: str) -> Affine:
        """A norm, a linear layer, or a 1 x 1 convolution as a linear layer."""
        return self[f"{name}.weight"].squeeze(), self[f"{name}.bias"]
