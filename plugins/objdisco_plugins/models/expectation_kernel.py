"""The fused E and M steps for many images, with the topics in vector lanes."""

import numpy as np

from objdisco import Array, kernel
from objdisco_plugins.numerics.lanes import WIDTH, load, splat, store, total

_TILE = 64  # words whose weights stay in the fastest cache between the two loops


@kernel
def shard_pass(
    offsets: Array,
    words: Array,
    counts: Array,
    image_weights: Array,
    word_weights: Array,
    image_sums: Array,
    word_sums: Array,
    norms: Array,
    vectors_per_row: tuple[int, ...],
) -> None:
    """Set each entry's `norms`. The sums gain what, times the weights, is the expected counts.

    Rows are `padded`. Only the length of `vectors_per_row` matters: numba compiles it in, and unrolls the loops.
    """
    stride, shares = len(vectors_per_row) * WIDTH, np.empty(_TILE, np.float32)
    for image in range(len(offsets) - 1):
        row = image * stride
        for start in range(offsets[image], offsets[image + 1], _TILE):
            span = slice(start, min(start + _TILE, offsets[image + 1]))
            tile_words, tile_counts, tile_norms = words[span], counts[span], norms[span]
            for i in range(len(tile_words)):
                joint = load(image_weights, row) * load(word_weights, tile_words[i] * stride)
                for k in range(WIDTH, stride, WIDTH):
                    joint += load(image_weights, row + k) * load(word_weights, tile_words[i] * stride + k)
                tile_norms[i] = total(joint)
            for i in range(len(tile_words)):
                tile_norms[i] += np.float32(1e-30)
                shares[i] = tile_counts[i] / tile_norms[i]
            for k in range(0, stride, WIDTH):
                sums, weights = load(image_sums, row + k), load(image_weights, row + k)
                for i in range(len(tile_words)):
                    place, share = tile_words[i] * stride + k, splat(shares[i])
                    sums += share * load(word_weights, place)
                    store(word_sums, place, load(word_sums, place) + share * weights)
                store(image_sums, row + k, sums)
