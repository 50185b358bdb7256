"""K-means and nearest-centre search, on BLAS. The result does not depend on the number of threads."""

import numpy as np

from objdisco import Array, FitContext

_BLOCK_ELEMENTS = 2**18  # one block of scores stays in the processor's cache
_SHARD_ROWS = 8192
_SEEDING_ROWS_PER_CENTRE, _SEEDING_ROUNDS = 8, 24


def nearest(vectors: Array, centres: Array) -> Array:
    """(n,) int32 index of the nearest of (k, d) `centres` to each of (n, d) `vectors`."""
    # |x - c|^2 is least where x.c - |c|^2 / 2 is greatest; a column of ones folds that into one product.
    origin = centres.mean(axis=0, dtype=np.float32)
    shifted = centres.astype(np.float32) - origin
    weights = np.vstack([shifted.T, -0.5 * np.einsum("kd,kd->k", shifted, shifted)])
    rows = max(1, min(len(vectors), max(256, _BLOCK_ELEMENTS // len(centres))))
    block, scores = np.ones((rows, len(weights)), np.float32), np.empty((rows, len(centres)), np.float32)
    found = np.empty(len(vectors), np.int32)
    for start in range(0, len(vectors), rows):
        n = min(rows, len(vectors) - start)
        np.subtract(vectors[start : start + n], origin, out=block[:n, :-1])
        found[start : start + n] = np.matmul(block[:n], weights, out=scores[:n]).argmax(axis=1)
    return found


def kmeans(vectors: Array, k: int, context: FitContext, n_steps: int = 10) -> Array:
    """(at most k, d) float32 centres by Lloyd's steps. There are fewer if the distinct vectors are fewer."""
    from scipy.sparse import csc_array

    vectors = np.ascontiguousarray(vectors, dtype=np.float32)
    centres = _spread_seeds(vectors, k, context.rng)
    shards = np.array_split(vectors, -(-len(vectors) // _SHARD_ROWS))
    ones, offsets = np.ones(len(vectors), np.float32), np.arange(len(vectors) + 1)
    assigned = np.full(len(vectors), -1)
    for _ in range(n_steps):
        before, assigned = (
            assigned,
            np.concatenate(context.map(lambda shard: nearest(shard, centres), shards)),
        )
        if np.array_equal(before, assigned):
            break
        sizes = np.bincount(assigned, minlength=len(centres))
        sums = csc_array((ones, assigned, offsets), shape=(len(centres), len(vectors))) @ vectors
        np.divide(sums, sizes[:, None], out=centres, where=sizes[:, None] > 0, casting="unsafe")
    return centres


def _spread_seeds(vectors: Array, k: int, rng: np.random.Generator) -> Array:
    """K-means++ on a sample of distinct vectors, drawing several seeds a round."""
    order = rng.permutation(len(vectors))
    _, first = np.unique(np.einsum("nd,d->n", vectors, rng.random(vectors.shape[1]))[order], return_index=True)
    pool = vectors[order[np.sort(first)[: max(2000, _SEEDING_ROWS_PER_CENTRE * k)]]]
    if len(pool) <= k:
        return pool
    chosen, distances = np.zeros(1, np.intp), np.full(len(pool), np.inf)
    latest = chosen
    while len(chosen) < k:
        offsets = pool - pool[latest][nearest(pool, pool[latest])]
        distances = np.minimum(distances, np.einsum("nd,nd->n", offsets, offsets) + 1e-30)
        distances[chosen] = 0
        size = min(-(-k // _SEEDING_ROUNDS), k - len(chosen))
        latest = rng.choice(len(pool), size, replace=False, p=distances / distances.sum())
        chosen = np.append(chosen, latest)
    return np.asarray(pool[chosen])
