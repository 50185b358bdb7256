"""K-means and nearest-centre search. The result does not depend on the number of threads."""

import numpy as np

from objdisco import Array, FitContext

_SHARD_ROWS = 8192
_MAX_BYTE_AXES = 16_384  # sums of more could overflow 32 bits
_SEEDING_ROWS_PER_CENTRE, _SEEDING_ROUNDS = 8, 24


def nearest(vectors: Array, centres: Array) -> Array:
    """(n,) int32 index of the nearest of (k, d) `centres` to each of (n, d) `vectors`.

    With uint8 centres, vectors that hold bytes are compared in whole numbers, which is two to four times as fast.
    """
    from objdisco_plugins.numerics.lanes import PACKED_TYPES
    from objdisco_plugins.numerics.nearest_kernel import CENTRES_PER_STEP, best_scores

    if vectors.shape[1:] != centres.shape[1:] or not len(centres):  # the kernel checks no index
        raise ValueError(f"vectors of shape {vectors.shape} have no nearest among centres of shape {centres.shape}")
    # |x - c|^2 is least where x.c - |c|^2 / 2 is greatest. Repeated centres fill the last step.
    steps = np.resize(centres, (-(-len(centres) // CENTRES_PER_STEP), CENTRES_PER_STEP, centres.shape[1]))
    if centres.dtype == np.uint8 and (whole := as_bytes(vectors)) is not None:
        biases = np.einsum("skd,skd->sk", steps, steps, dtype=np.int32) // -2
        # Taking 128 from every centre makes it a signed byte, and changes all of a vector's scores alike.
        steps = (steps ^ 128).view(np.int8).astype(PACKED_TYPES[1], copy=False).view(np.int32)
        rows = np.require(whole, PACKED_TYPES[0], ["C", "W"]).view(np.int32)
        origin, lowest = np.zeros(rows.shape[1], np.int32), np.array([-(2**31)], np.int32)
    else:
        origin, lowest = centres.mean(axis=0, dtype=np.float32), np.array([-np.inf], np.float32)
        steps = steps.astype(np.float32) - origin
        biases = -0.5 * np.einsum("skd,skd->sk", steps, steps)
        rows = np.require(vectors, np.float32, ["C", "W"])
    found = best_scores(rows, origin, np.ascontiguousarray(steps.transpose(0, 2, 1)), biases, lowest)
    return np.asarray(found % len(centres))


def as_bytes(vectors: Array) -> Array | None:
    """The (n, d) vectors as uint8, if that loses nothing and `nearest` can pack them."""
    if vectors.shape[1] % 4 or vectors.shape[1] > _MAX_BYTE_AXES:
        return None
    with np.errstate(invalid="ignore"):
        whole = vectors.astype(np.uint8, copy=False)
    return whole if whole is vectors or np.array_equal(whole, vectors) else None


def kmeans(vectors: Array, k: int, context: FitContext, n_steps: int = 10, in_bytes: bool = False) -> Array:
    """(at most k, d) float32 centres by Lloyd's steps. There are fewer if the distinct vectors are fewer.

    `in_bytes` is for vectors that hold bytes. It rounds the centres to uint8, for which `nearest` is faster.
    """
    from scipy.sparse import csc_array

    vectors = np.ascontiguousarray(vectors, dtype=np.float32)
    centres = _spread_seeds(vectors, k, context.rng)
    shards = np.array_split(vectors.astype(np.uint8) if in_bytes else vectors, -(-len(vectors) // _SHARD_ROWS))
    ones, offsets = np.ones(len(vectors), np.float32), np.arange(len(vectors) + 1)
    assigned = np.full(len(vectors), -1)

    def rounded() -> Array:
        return np.rint(centres).astype(np.uint8) if in_bytes else centres

    for _ in range(n_steps):
        before, assigned = (
            assigned,
            np.concatenate(context.map(lambda shard: nearest(shard, rounded()), shards)),
        )
        if np.array_equal(before, assigned):
            break
        sizes = np.bincount(assigned, minlength=len(centres))
        sums = csc_array((ones, assigned, offsets), shape=(len(centres), len(vectors))) @ vectors
        np.divide(sums, sizes[:, None], out=centres, where=sizes[:, None] > 0, casting="unsafe")
    return rounded()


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
