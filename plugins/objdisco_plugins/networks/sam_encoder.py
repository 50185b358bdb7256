"""The graph of SAM 2's image encoder, a Hiera transformer, for square images of one size."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from objdisco import Array
from objdisco_plugins.networks.graph import Graph
from objdisco_plugins.networks.inputs import resized_positions
from objdisco_plugins.networks.sam_weights import Layers

_N_EXACT_STAGES = 2  # in 8 bits, these narrow stages would cause half of the error and save a tenth of the time


def describe_encoder(graph: Graph, layers: Layers, config: Mapping[str, Any], size: int) -> dict[str, str]:
    """From `pixels` (1, 3, size, size) to three maps, each with a row for each of the (size / 16)^2 cells.

    `coarse` is (cells, 256). `middle` (cells, 4, 64) holds each cell's quarters, and `fine` (cells, 4, 4, 32)
    their quarters.
    """
    backbone, side = layers / "vision_encoder.backbone", size // 4
    kernel = backbone["patch_embed.projection.weight"], backbone["patch_embed.projection.bias"]
    state = graph.transpose(
        graph.op("Conv", graph.input("pixels", 4), *kernel, strides=[4, 4], pads=[3] * 4), 0, 2, 3, 1
    )
    in_window = backbone["pos_embed_window"][0].transpose(1, 2, 0)
    positions = resized_positions(backbone["pos_embed"][0].transpose(1, 2, 0), (side, side))
    state = graph.add(state, positions + np.tile(in_window, (side // len(in_window), side // len(in_window), 1)))

    levels, index = [], 0
    for stage, n_blocks in enumerate(config["blocks_per_stage"]):
        for place in range(n_blocks):
            shrinks = stage > 0 and place == 0
            is_global = index in config["global_attention_blocks"]
            window = side if is_global else config["window_size_per_stage"][stage - shrinks]
            n_heads = config["num_attention_heads_per_stage"][stage]
            state = _block(
                graph, backbone / f"blocks.{index}", state, side, window, n_heads, shrinks, stage < _N_EXACT_STAGES
            )
            side, index = side // (1 + shrinks), index + 1
        levels.append(state)
    return _neck(graph, layers, levels, size // 16)


def _block(
    graph: Graph, layers: Layers, state: str, side: int, window: int, n_heads: int, shrinks: bool, exact: bool
) -> str:
    """`state` is (1, side, side, width). A block that `shrinks` halves the side."""
    linear = functools.partial(graph.linear, exact=exact)
    normal = graph.norm(state, layers.affine("layer_norm1"))
    if shrinks:
        state = _pooled(graph, linear(normal, layers.affine("proj")), side)
    weight, bias = layers.affine("attn.qkv")
    # SAM pads before this layer. Padding with its bias afterwards is the same, and spares the padding's products.
    parts = graph.split(linear(normal, (weight, bias)), 3)
    biases, step = np.split(bias, 3), 1 + shrinks
    queries = _windows(
        graph, _pooled(graph, parts[0], side) if shrinks else parts[0], side // step, window // step, biases[0]
    )
    keys, values = (_windows(graph, parts[part], side, window, biases[part]) for part in (1, 2))
    mixed = _whole(graph, graph.attention(queries, keys, values, n_heads), side // step, window // step)
    state = graph.add(linear(mixed, layers.affine("attn.proj")), state)
    hidden = linear(graph.norm(state, layers.affine("layer_norm2")), layers.affine("mlp.proj_in"))
    return graph.add(linear(graph.gelu(hidden), layers.affine("mlp.proj_out")), state)


def _pooled(graph: Graph, value: str, side: int) -> str:
    """The maximum over each 2 x 2 cells."""
    rows = graph.op("Max", *graph.split(graph.reshape(value, side // 2, -1), 2))
    cells = graph.op("Max", *graph.split(graph.reshape(rows, side * side // 4, -1), 2))
    return graph.reshape(cells, 1, side // 2, side // 2, -1)


def _windows(graph: Graph, value: str, side: int, window: int, filling: Array) -> str:
    """(windows, window^2, width) from (1, side, side, width)."""
    count = -(-side // window)
    if extra := count * window - side:
        value = graph.op("Concat", value, np.tile(filling, (1, side, extra, 1)), axis=2)
        value = graph.op("Concat", value, np.tile(filling, (1, extra, side + extra, 1)), axis=1)
    value = graph.transpose(graph.reshape(value, count, window, count, -1), 0, 2, 1, 3)
    return graph.reshape(value, count * count, window * window, -1)


def _whole(graph: Graph, windows: str, side: int, window: int) -> str:
    """The inverse of `_windows`."""
    count = -(-side // window)
    value = graph.transpose(graph.reshape(windows, count, count, window, -1), 0, 2, 1, 3)
    value = graph.reshape(value, 1, count * window, count * window, -1)
    return graph.slice(graph.slice(value, 1, 0, side), 2, 0, side) if count * window > side else value


def _neck(graph: Graph, layers: Layers, levels: list[str], side: int) -> dict[str, str]:
    def lateral(level: int) -> tuple[Array, Array]:
        return layers.affine(f"vision_encoder.neck.convs.{3 - level}")

    def for_decoder(level: int) -> str:
        (inner, inner_bias), (outer, outer_bias) = lateral(level), layers.affine(f"mask_decoder.conv_s{level}")
        return graph.linear(levels[level], (outer @ inner, outer @ inner_bias + outer_bias), exact=True)

    top = graph.reshape(graph.linear(levels[3], lateral(3), exact=True), side // 2, 1, side // 2, 1, -1)
    coarse = graph.reshape(graph.linear(levels[2], lateral(2), exact=True), side // 2, 2, side // 2, 2, -1)
    unprompted = layers["no_memory_embedding"][0] + layers["prompt_encoder.no_mask_embed.weight"]
    middle = graph.transpose(graph.reshape(for_decoder(1), side, 2, side, -1), 0, 2, 1, 3)
    fine = graph.transpose(graph.reshape(for_decoder(0), side, 2, 2, side, 2, -1), 0, 3, 1, 4, 2, 5)
    return {
        "coarse": graph.reshape(graph.add(graph.add(coarse, top), unprompted), side * side, -1),
        "middle": graph.reshape(middle, side * side, 4, -1),
        "fine": graph.reshape(fine, side * side, 4, 4, -1),
    }
