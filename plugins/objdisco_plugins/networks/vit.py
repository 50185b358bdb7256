"""The graph of a DINO or DINOv2 vision transformer."""

import functools
from typing import Literal

import numpy as np

from objdisco import Array
from objdisco_plugins.networks.checkpoint import Checkpoint
from objdisco_plugins.networks.graph import Graph, Precision
from objdisco_plugins.networks.inputs import normalised_pixels, resized_positions
from objdisco_plugins.networks.runtime import Session
from objdisco_plugins.networks.vit_weights import Weights, read_weights

Depth = Literal["keys", "tokens", "links"]
"""How much a pass gives: the last block's keys; also the output tokens and attention; also the patches' links."""

_N_LINK_BLOCKS = 2


class Vit:
    """Gives, for an (h, w) grid of n patches, as much of the following as `depth` asks for.

    `keys` (h, w, d) are the last block's, and `tokens` (h, w, d) the output. `attention` (h, w) is the class token's,
    and `links` (n, n) is each patch's attention to the others in the last two blocks. Both have a mean of 1.
    """

    def __init__(self, checkpoint: Checkpoint, depth: Depth, precision: Precision, device: str = "cpu") -> None:
        weights = read_weights(checkpoint)
        graph = Graph(precision)
        self._session = Session(graph, _describe(graph, weights, depth), device)
        self.patch_size = int(weights.patches[0].shape[-1])
        # As each model was released: those with registers are antialiased.
        resize = functools.partial(resized_positions, weights.positions, antialias=len(weights.prefix) > 1)
        self._positions = functools.lru_cache(maxsize=16)(resize)

    def __call__(self, pixels: Array) -> dict[str, Array]:
        """float32 results for (H, W, 3) RGB, which is padded at the bottom and right to whole patches."""
        side = self.patch_size
        image = np.pad(normalised_pixels(pixels), [(0, -length % side) for length in pixels.shape[:2]] + [(0, 0)])
        grid = image.shape[0] // side, image.shape[1] // side
        patches = image.reshape(grid[0], side, grid[1], -1).swapaxes(1, 2).reshape(1, grid[0] * grid[1], -1)
        found = self._session(patches=patches, positions=self._positions(grid).reshape(1, patches.shape[1], -1))
        for name in found.keys() & {"keys", "tokens"}:
            found[name] = found[name].reshape(*grid, -1)
        if "attention" in found:
            found["attention"] = (found["attention"] / found["attention"].mean()).reshape(grid)
        if "links" in found:
            found["links"] /= found["links"].mean()
        return found


@functools.lru_cache(maxsize=2)
def load_vit(checkpoint: Checkpoint, depth: Depth, precision: Precision, device: str = "cpu") -> Vit:
    return Vit(checkpoint, depth, precision, device)


def _describe(graph: Graph, weights: Weights, depth: Depth) -> dict[str, str]:
    """Adds the network to `graph`, and returns its outputs."""
    first, width = weights.prefix.shape
    kernel, bias = weights.patches
    embedding = kernel.transpose(0, 2, 3, 1).reshape(width, -1), bias
    patches = graph.add(graph.linear(graph.input("patches", 3), embedding, exact=True), graph.input("positions", 3))
    state = graph.op("Concat", weights.prefix[None], patches, axis=1)

    def attention_weights(queries: str, keys: str) -> str:
        """(queries, keys), summed over the heads."""
        queries = graph.op("Mul", queries, np.array((width // weights.n_heads) ** -0.5))
        queries, keys = (
            graph.reshape(value, -1, weights.n_heads, width // weights.n_heads) for value in (queries, keys)
        )
        logits = graph.matmul(graph.transpose(queries, 1, 0, 2), graph.transpose(keys, 1, 2, 0))
        return graph.op("ReduceSum", graph.op("Softmax", logits), np.array([0]), keepdims=0)

    links = []
    for blocks_left, block in zip(reversed(range(len(weights.blocks))), weights.blocks, strict=True):
        queries, keys, values = graph.split(graph.linear(graph.norm(state, block.attention_norm), block.qkv), 3)
        if depth == "keys" and not blocks_left:
            return {"keys": graph.slice(keys, 1, first)}
        if depth == "links" and blocks_left < _N_LINK_BLOCKS:
            links.append(attention_weights(graph.slice(queries, 1, first), graph.slice(keys, 1, first)))
        mixed = graph.attention(queries, keys, values, weights.n_heads)
        state = graph.add(graph.linear(mixed, block.projection), state)
        hidden = graph.gelu(graph.linear(graph.norm(state, block.mlp_norm), block.expansion))
        state = graph.add(graph.linear(hidden, block.contraction), state)
    outputs = {
        "keys": graph.slice(keys, 1, first),
        "tokens": graph.slice(graph.norm(state, weights.norm), 1, first),
        "attention": graph.slice(attention_weights(graph.slice(queries, 1, 0, 1), keys), 1, first),
    }
    return outputs | ({"links": graph.op("Sum", *links)} if links else {})
