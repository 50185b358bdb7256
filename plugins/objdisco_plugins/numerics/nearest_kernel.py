"""The search for nearest centres, as a matrix product whose scores never leave the processor's registers."""

import numpy as np

from objdisco import Array, kernel
from objdisco_plugins.numerics.lanes import WIDTH, if_greater, load, multiply_add, splat, store

CENTRES_PER_STEP = 4
_BLOCK = 2 * WIDTH


@kernel
def best_scores(vectors: Array, origin: Array, centres: Array, biases: Array, lowest: Array) -> Array:
    """(n,) int32: for each vector x, the first k with the greatest (x - origin) . centres[k] + biases[k].

    `centres` is (steps, d, CENTRES_PER_STEP). Each lane holds a vector, and eight sums are under way at once.
    The arrays are all float32, or all int32 as `multiply_add` packs them. `lowest` (1,) is below every score.
    """
    n_vectors, n_axes = vectors.shape
    found, indices = np.empty(n_vectors, np.int32), np.empty(_BLOCK, np.float32)
    block = np.zeros((n_axes, _BLOCK), vectors.dtype)
    for start in range(0, n_vectors, _BLOCK):
        rows = vectors[start : start + _BLOCK]
        for row in range(len(rows)):
            for axis in range(n_axes):
                block[axis, row] = rows[row, axis] - origin[axis]
        best_a = best_b = splat(lowest[0])
        index_a = index_b = splat(0.0)
        for step in range(len(centres)):
            a0 = b0 = splat(biases[step, 0])
            a1 = b1 = splat(biases[step, 1])
            a2 = b2 = splat(biases[step, 2])
            a3 = b3 = splat(biases[step, 3])
            for axis in range(n_axes):
                a, b = load(block, axis * _BLOCK), load(block, axis * _BLOCK + WIDTH)
                weight = splat(centres[step, axis, 0])
                a0, b0 = multiply_add(a0, a, weight), multiply_add(b0, b, weight)
                weight = splat(centres[step, axis, 1])
                a1, b1 = multiply_add(a1, a, weight), multiply_add(b1, b, weight)
                weight = splat(centres[step, axis, 2])
                a2, b2 = multiply_add(a2, a, weight), multiply_add(b2, b, weight)
                weight = splat(centres[step, axis, 3])
                a3, b3 = multiply_add(a3, a, weight), multiply_add(b3, b, weight)
            for offset, (a, b) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
                index = splat(step * CENTRES_PER_STEP + offset)
                index_a, best_a = if_greater(a, best_a, index, index_a), if_greater(a, best_a, a, best_a)
                index_b, best_b = if_greater(b, best_b, index, index_b), if_greater(b, best_b, b, best_b)
        store(indices, 0, index_a)
        store(indices, WIDTH, index_b)
        for row in range(len(rows)):
            found[start + row] = indices[row]
    return found
