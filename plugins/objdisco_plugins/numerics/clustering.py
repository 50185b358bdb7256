"""K-means and nearest-centre search. The result does not depend on the number of threads."""

import numpy as np

from objdisco import Array, FitContext

_SHARD_ROWS = 8192
_SEEDING_ROWS_PER_CENTRE, _SEEDING_ROUNDS = 8, 24


def nearest(vectors: Array, centres: Array) -> Array:
    """(n,) int32 index of the nearest of (k, d) `centres` to each of (n, d) `vectors`."""
    from objdisco_plugins.numerics.nearest_kernel import CENTRES_PER_STEP, best_scores

    if vectors.shape[1:] != centres.shape[1:] or not len(centres):  # the kernel checks no index
        raise ValueError(f"vectors of shape {vectors.shape} have no nearest among centres of shape {centres.shape}")
    # |x - c|^2 is least where x.c - |c|^2 / 2 is greatest. Repeated centres fill the last step.
    origin = centres.mean(axis=0, dtype=np.float32)
    n_steps = -(-len(centres) // CENTRES_PER_STEP)
    shifted = np.resize(centres.astype(np.float32) - origin, (n_steps, CENTRES_PER_STEP, len(origin)))
    biases = -0.5 * np.einsum("skd,skd->sk", shifted, shifted)
    rows = np.require(vectors, np.float32, ["C", "W"])
    found = best_scores(rows, origin, np.ascontiguousarray(shifted.transpose(0, 2, 1)), biases)
    return np.asarray(found % len(centres))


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
