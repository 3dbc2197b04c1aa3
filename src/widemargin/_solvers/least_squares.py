"""Weighted least squares, by orthogonal factorisation and never by the normal equations."""

from dataclasses import dataclass

import numpy as np

from widemargin._types import EPSILON, Floats

# A column that varies by no more than this many roundings of its own size is a constant.
_CONSTANT_ROUNDINGS = 4


@dataclass(frozen=True)
class LeastSquaresFit:
    coefficients: Floats
    intercept: float
    rank: int  # of the columns, once they are centred for an intercept
    penalised: Floats | None = None  # penalty @ coefficients, free of that product's cancellation


def least_squares(
    design: Floats, y: Floats, weights: Floats, penalty: Floats | None, *, fit_intercept: bool
) -> LeastSquaresFit:
    """Minimise ``sum(weights * (y - design @ c - b)**2) + norm(penalty @ c)**2`` over c and b.

    The weights are positive, and a penalty has full rank.
    """
    centre, level = np.zeros(design.shape[1]), 0.0
    if fit_intercept:
        centre, level = _mean(design, weights), float(_mean(y, weights))
    if design.shape[1] == 0:
        return LeastSquaresFit(centre, level, 0)
    centred = design - centre
    centred[:, _sizes(centred) <= _CONSTANT_ROUNDINGS * EPSILON[np.float64] * np.abs(centre)] = 0
    roots = np.sqrt(weights)
    matrix, target = centred * roots[:, None], (y - level) * roots
    if penalty is None:
        (coefficients, rank), penalised = _unpenalised(matrix, target), None
    else:
        (coefficients, penalised), rank = _penalised(matrix, target, penalty), len(penalty)
    return LeastSquaresFit(coefficients, float(level - centre @ coefficients), rank, penalised)


def _mean(values: Floats, weights: Floats) -> Floats:
    """Return the weighted mean along the first axis. A second pass removes the first's rounding."""
    shares = weights / weights.sum()
    rough = shares @ values
    return np.asarray(rough + shares @ (values - rough))


def _sizes(matrix: Floats) -> Floats:
    return np.asarray(np.abs(matrix).max(axis=0))


def _unpenalised(matrix: Floats, target: Floats) -> tuple[Floats, int]:
    """Solve with columns of unit length, so that their units have no say in the rank."""
    sizes = _sizes(matrix)
    sizes[sizes == 0] = 1
    lengths = sizes * np.maximum(np.linalg.norm(matrix / sizes, axis=0), 1)
    solution, _, rank, _ = np.linalg.lstsq(matrix / lengths, target)
    return solution / lengths, int(rank)


def _penalised(matrix: Floats, target: Floats, penalty: Floats) -> tuple[Floats, Floats]:
    """Solve with the penalty as extra rows. Sorting and pivoting make any scale of row safe."""
    from scipy.linalg import qr, solve_triangular

    matrix, target = np.vstack([matrix, penalty]), np.r_[target, np.zeros(len(penalty))]
    rows = np.argsort(-_sizes(matrix.T), kind="stable")
    axes, triangle, columns = qr(matrix[rows], mode="economic", pivoting=True)
    rotated = target[rows] @ axes
    solution = np.empty(len(columns))
    solution[columns] = solve_triangular(triangle, rotated)
    return solution, axes[np.argsort(rows)[-len(penalty) :]] @ rotated
