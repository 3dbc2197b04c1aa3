"""The vectors that span most of some functions, in order: orthogonal matching pursuit.

This is Cholesky's method on the kernel matrix. Each pivot is the vector whose new direction takes
most from the squared RKHS norm of what is still unexplained, its gain.
"""

from collections.abc import Iterator

import numpy as np

from widemargin._gram.gram import Gram
from widemargin._types import Floats, Indices

# Pivots are chosen a few at a time from a pool of the best, so that updates are matrix products.
_POOL, _BLOCK = 256, 48
# A vector is spanned once this share of its k(x, x) is left. Smaller pivots need huge coefficients.
_SPANNED = 1e-9


def pursuit(
    gram: Gram, vectors: Indices, lines: Floats, budget: int
) -> Iterator[tuple[float, int]]:
    """Yield the gain and the number of each next vector, for a function per line of coefficients.

    Where the factor would outgrow `budget` bytes, the least promising vectors are given up.
    """
    from scipy.linalg import solve_triangular

    residuals, left = gram.expand(vectors, vectors, lines).copy(), gram.diagonal()[vectors]
    floor, factor, rank = _SPANNED * left, np.empty((0, len(vectors))), 0
    while (gains := _gains(residuals, left, floor)).any():
        if rank + _BLOCK > len(factor):
            room = _BLOCK + 3 * rank // 2
            kept = np.sort(np.argsort(-gains)[: max(room, budget // (8 * room))])
            vectors, left, floor, gains = vectors[kept], left[kept], floor[kept], gains[kept]
            residuals, known, factor = residuals[:, kept], factor, np.empty((room, len(kept)))
            np.take(known[:rank], kept, axis=1, out=factor[:rank], mode="clip")
        pool = np.argsort(-gains, kind="stable")[:_POOL]
        known = factor[:rank, pool]
        block = gram.block(vectors[pool], vectors[pool]) - known.T @ known
        places, found, triangle = _choose(block, residuals[:, pool], left[pool], floor[pool])
        new = pool[places]
        yield from zip(found, vectors[new].tolist(), strict=True)
        values = gram.block(vectors[new], vectors) - known[:, places].T @ factor[:rank]
        values = solve_triangular(triangle, values, lower=True, check_finite=False)
        shares = solve_triangular(triangle, residuals[:, new].T, lower=True, check_finite=False)
        residuals, left = residuals - shares.T @ values, left - np.vecdot(values.T, values.T)
        factor[rank : rank + len(new)], left[new], rank = values, 0, rank + len(new)


def _gains(residuals: Floats, left: Floats, floor: Floats) -> Floats:
    return np.asarray((residuals**2).sum(axis=0) / np.where(left > floor, left, np.inf))


def _choose(
    block: Floats, residuals: Floats, left: Floats, floor: Floats
) -> tuple[list[int], list[float], Floats]:
    """Pivot within a pool, whose matrix is `block`. Return the places, gains and their factor."""
    places: list[int] = []
    found, columns = [], np.empty((_BLOCK, len(block)))
    while (rank := len(places)) < _BLOCK and (gains := _gains(residuals, left, floor)).any():
        best = int(gains.argmax())
        root = np.sqrt(left[best])
        columns[rank] = (block[best] - columns[:rank, best] @ columns[:rank]) / root
        columns[rank, best] = root
        residuals = residuals - np.outer(residuals[:, best] / root, columns[rank])
        left = left - columns[rank] ** 2
        left[best] = 0
        places.append(best)
        found.append(float(gains[best]))
    return places, found, np.tril(columns[: len(places), places].T)
