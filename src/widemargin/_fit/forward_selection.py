"""Which of some candidate landmarks help most, judged by weighted kernel ridge regression.

With k_i the candidates' centred kernel values at row i and K their own matrix, the fit solves
G c = b for G = K / 2 + sum cost_i k_i k_i' and b = sum cost_i k_i t_i. Cholesky's method on G, with
the pivot that lowers the objective most, is forward selection (Keerthi, Chapelle and DeCoste).
"""

from collections.abc import Callable

import numpy as np

from widemargin._data import Rows
from widemargin._gram.gram import slices
from widemargin._runtime import threads
from widemargin._types import Floats, Indices
from widemargin.kernels import Kernel

# Rows whose kernel values are in hand at a time, and the rows of G that one thread adds to.
_BLOCK_ROWS, _PANEL = 2048, 256
# Below this share of its first size, what is left of a pivot is mostly rounding.
_SPANNED = 1e-11


def most_useful(
    kernel: Kernel,
    candidates: Rows,
    rows: Rows,
    targets: Floats,
    costs: Floats,
    count: int,
    ended: Callable[[], object] = bool,
) -> Indices:
    """Return up to `count` candidates, or those found before `ended()` is true.

    `targets` has a column for each function to be fitted.
    """
    normal, right = _normal_equations(kernel, candidates, rows, targets, costs, ended)
    left = normal.diagonal().copy()
    floor, factor = _SPANNED * np.abs(left), np.empty((count, len(left)))
    chosen: list[int] = []
    while (rank := len(chosen)) < count and (usable := left > floor).any() and not ended():
        gains = np.einsum("ij,ij->i", right, right) / np.where(usable, left, np.inf)
        if not gains[best := int(gains.argmax())] > 0:
            break
        root = np.sqrt(left[best])
        column = np.concatenate([normal[best, :best], normal[best:, best]])
        factor[rank] = (column - factor[:rank, best] @ factor[:rank]) / root
        right -= np.outer(factor[rank], right[best] / root)
        left -= factor[rank] ** 2
        left[best] = 0
        chosen.append(best)
    return np.array(chosen, np.intp)


def _normal_equations(
    kernel: Kernel,
    candidates: Rows,
    rows: Rows,
    targets: Floats,
    costs: Floats,
    ended: Callable[[], object],
) -> tuple[Floats, Floats]:
    """Return G, of which only the lower triangle is right, and b."""
    own, everyone = kernel._gram(candidates), np.arange(len(candidates))
    gram, roots = own.against(rows), np.sqrt(costs)
    normal, right = own.block(everyone, everyone) / 2, np.zeros((len(everyone), targets.shape[1]))
    targets = (targets - np.average(targets, axis=0, weights=costs)) * roots[:, None]
    shares = costs / costs.sum()
    means = kernel._gram(rows).against(candidates).apply(everyone, np.arange(len(rows)), shares)
    for part in slices(len(rows), _BLOCK_ROWS):
        if ended():
            break
        values = gram.block(everyone, np.arange(*part.indices(len(rows))))
        values -= means[:, None]
        values *= roots[part]
        right += values @ targets[part]

        def add(panel: slice, values: Floats = values) -> None:
            normal[panel, : panel.stop] += values[panel] @ values[: panel.stop].T

        threads.map_jobs(add, slices(len(everyone), _PANEL)[::-1])
    return normal, right
