"""The graphs of SAM 2's mask decoder, rearranged so that many prompts cost little.

SAM projects every cell of the image for every prompt, five times over. A prompt has only a few tokens, so the same
attention is far cheaper with those projections folded into the tokens. What precedes the prompt is shared.
"""

import numpy as np

from objdisco import Array
from objdisco_plugins.networks.graph import Affine, Graph
from objdisco_plugins.networks.sam_weights import Layers

_N_HEADS, _WIDTH, _INNER = 8, 256, 128
_EPSILON = 1e-5
_IOU_TOKEN, _FIRST_MASK_TOKEN, N_MASKS = 1, 2, 4


def describe_prompting(graph: Graph, layers: Layers, positions: Array) -> dict[str, str]:
    """From `coarse` (cells, 256) and prompts' `tokens` (p, t, 256), given the cells' `positions` (cells, 256).

    `cells` (p, cells, 256) is the image as each prompt sees it. For each of the four masks, `filters` (p, 4, 32) turn
    upscaled cells into logits, `quality` (p, 4) is the predicted IoU, and `summaries` (p, 4, 256) are its tokens.
    """
    decoder = layers / "mask_decoder"
    cells = graph.input("coarse", 2)
    tokens = start = graph.input("tokens", 3)

    def add_and_norm(value: str, change: str, norm: Affine) -> str:
        return graph.norm(graph.add(value, change), norm, _EPSILON)

    for index in range(2):
        block = decoder / f"transformer.layers.{index}"
        placed = graph.add(tokens, start) if index else tokens
        mixed = _among_tokens(graph, block / "self_attn", placed, tokens)
        tokens = graph.norm(graph.add(tokens, mixed) if index else mixed, block.affine("layer_norm1"), _EPSILON)
        placed_cells = graph.add(cells, positions)
        read = _read(
            graph, block / "cross_attn_token_to_image", graph.add(tokens, start), placed_cells, cells, not index
        )
        tokens = add_and_norm(tokens, read, block.affine("layer_norm2"))
        tokens = add_and_norm(tokens, _mlp(graph, block / "mlp", tokens, ()), block.affine("layer_norm3"))
        written = _write(graph, block / "cross_attn_image_to_token", placed_cells, graph.add(tokens, start), tokens)
        cells = add_and_norm(written, cells, block.affine("layer_norm4"))
    last = decoder / "transformer.final_attn_token_to_image"
    read = _read(graph, last, graph.add(tokens, start), graph.add(cells, positions), cells, shared=False)
    tokens = add_and_norm(tokens, read, decoder.affine("transformer.layer_norm_final_attn"))

    def head(name: str, token: int) -> str:
        return _mlp(graph, decoder / name, graph.slice(tokens, 1, token, token + 1), ("layers.0",))

    filters = [head(f"output_hypernetworks_mlps.{mask}", _FIRST_MASK_TOKEN + mask) for mask in range(N_MASKS)]
    return {
        "cells": cells,
        "filters": graph.op("Concat", *filters, axis=1),
        "quality": graph.reshape(graph.op("Sigmoid", head("iou_prediction_head", _IOU_TOKEN)), -1, N_MASKS),
        "summaries": graph.slice(tokens, 1, _FIRST_MASK_TOKEN, _FIRST_MASK_TOKEN + N_MASKS),
    }


def describe_upscaling(graph: Graph, layers: Layers, one_sample: bool) -> dict[str, str]:
    """From any n of a prompt's `cells` (..., 256), with their `middle` and `fine` features, to `detail`.

    `detail` is (n, 16, 32): a vector for each of a cell's pixels. With `one_sample` it is (p, cells, 32), for just one
    pixel at each cell's centre, and `middle` (cells, 64) and `fine` (cells, 32) are that pixel's.
    """
    decoder = layers / "mask_decoder"

    def transposed_convolution(name: str, quarter: int) -> Affine:
        weight, bias = decoder.affine(name)
        by_quarter = weight.transpose(2, 3, 1, 0).reshape(4, len(bias), -1)
        return (by_quarter[quarter], bias) if one_sample else (np.concatenate(by_quarter), np.tile(bias, 4))

    cells, middle, fine = map(graph.input, ("cells", "middle", "fine"), (3, 2, 2) if one_sample else (2, 3, 4))
    halves = graph.linear(cells, transposed_convolution("upscale_conv1", 0))
    halves = graph.add(halves if one_sample else graph.reshape(halves, 0, 4, -1), middle)
    halves = graph.gelu(graph.norm(halves, decoder.affine("upscale_layer_norm")))
    pixels = graph.linear(halves, transposed_convolution("upscale_conv2", 3))
    detail = graph.gelu(graph.add(pixels if one_sample else graph.reshape(pixels, 0, 4, 4, -1), fine))
    return {"detail": detail if one_sample else graph.reshape(detail, 0, 16, -1)}


def _mlp(graph: Graph, layers: Layers, value: str, hidden: tuple[str, ...]) -> str:
    for name in "proj_in", *hidden:
        value = graph.op("Relu", graph.linear(value, layers.affine(name)))
    return graph.linear(value, layers.affine("proj_out"))


def _among_tokens(graph: Graph, layers: Layers, placed: str, tokens: str) -> str:
    queries, keys = (graph.linear(placed, layers.affine(name)) for name in ("q_proj", "k_proj"))
    values = graph.linear(tokens, layers.affine("v_proj"))
    return graph.linear(graph.attention(queries, keys, values, _N_HEADS), layers.affine("o_proj"))


def _heads(graph: Graph, layers: Layers, name: str, tokens: str) -> str:
    """(heads, p * t, 16) projections of (p, t, 256) tokens."""
    projected = graph.reshape(graph.linear(tokens, layers.affine(name)), -1, _N_HEADS, _INNER // _N_HEADS)
    return graph.transpose(projected, 1, 0, 2)


def _by_prompt(graph: Graph, by_head: str, tokens: str, width: int) -> str:
    """(p, t * heads, width) from (heads, p * t, width)."""
    shape = graph.op("Concat", graph.op("Shape", tokens, end=1), np.array([-1, width]), axis=0)
    return graph.op("Reshape", graph.transpose(by_head, 1, 0, 2), shape)


def _read(graph: Graph, layers: Layers, tokens: str, placed_cells: str, cells: str, shared: bool) -> str:
    """The tokens attend to the cells, which may still be `shared` between the prompts."""
    if shared:
        queries = graph.reshape(graph.linear(tokens, layers.affine("q_proj")), 1, -1, _INNER)
        keys = graph.reshape(graph.linear(placed_cells, layers.affine("k_proj")), 1, -1, _INNER)
        values = graph.reshape(graph.linear(cells, layers.affine("v_proj")), 1, -1, _INNER)
        mixed, bias = graph.attention(queries, keys, values, _N_HEADS), np.zeros(_INNER)
    else:
        # The keys' bias adds the same to all of a query's logits, so it drops out.
        to_keys = layers["k_proj.weight"].reshape(_N_HEADS, -1, _WIDTH) * (_INNER // _N_HEADS) ** -0.5
        probes = _by_prompt(graph, graph.matmul(_heads(graph, layers, "q_proj", tokens), to_keys), tokens, _WIDTH)
        weights = graph.op("Softmax", graph.matmul(probes, graph.transpose(placed_cells, 0, 2, 1)))
        means = graph.transpose(graph.reshape(graph.matmul(weights, cells), -1, _N_HEADS, _WIDTH), 1, 0, 2)
        to_values, bias = layers.affine("v_proj")
        mixed = graph.transpose(graph.matmul(means, to_values.reshape(_N_HEADS, -1, _WIDTH).mT), 1, 0, 2)
    weight, own_bias = layers.affine("o_proj")
    read = graph.linear(graph.reshape(mixed, -1, _INNER), (weight, own_bias + weight @ bias))
    return graph.op("Reshape", read, graph.op("Shape", tokens))


def _write(graph: Graph, layers: Layers, placed_cells: str, placed_tokens: str, tokens: str) -> str:
    """The cells attend to the tokens."""
    keys, scale = _heads(graph, layers, "k_proj", placed_tokens), (_INNER // _N_HEADS) ** -0.5
    weight, bias = layers.affine("q_proj")
    probes = _by_prompt(graph, graph.matmul(keys, scale * weight.reshape(_N_HEADS, -1, _WIDTH)), tokens, _WIDTH)
    offsets = _by_prompt(graph, graph.matmul(keys, scale * bias.reshape(_N_HEADS, -1, 1)), tokens, 1)
    logits = graph.add(graph.op("FusedMatMul", probes, placed_cells, transB=1, domain="com.microsoft"), offsets)
    # A softmax over the tokens, which are too few for the operator: it is quick only along long rows.
    logits = graph.op("Reshape", logits, graph.op("Concat", graph.op("Shape", tokens, end=2), np.array([-1]), axis=0))
    odds = graph.op("Exp", graph.op("Sub", logits, graph.op("ReduceMax", logits, np.array([1]))))
    weights = graph.op("Div", odds, graph.op("ReduceSum", odds, np.array([1])))
    weights = graph.op("Reshape", weights, graph.op("Concat", graph.op("Shape", probes, end=2), np.array([-1]), axis=0))
    # Each head's weights sum to 1, so each can carry its share of the output's bias.
    weight, bias = layers.affine("o_proj")
    outputs = graph.matmul(_heads(graph, layers, "v_proj", tokens), weight.T.reshape(_N_HEADS, -1, _WIDTH))
    outputs = _by_prompt(graph, graph.add(outputs, bias / _N_HEADS), tokens, _WIDTH)
    return graph.op("FusedMatMul", weights, outputs, transA=1, domain="com.microsoft")
