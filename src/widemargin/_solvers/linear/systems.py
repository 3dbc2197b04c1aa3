"""Newton's system (ridge + slope * X' C X) d = b over the rows that are curved, four ways."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from widemargin._data.design import Design
from widemargin._solvers.linear.problem import LinearProblem
from widemargin._types import Floats, Indices

# The largest matrix to factor: 32 MB, and a tenth of a second.
DIRECT_SIZE = 2048
# Conjugate gradients stop at this share of the first residual; Newton's next step does the rest.
_CG_REDUCTION = 0.03
_CG_STEPS = 400
# What Newton with conjugate gradients typically costs, in passes over the data.
CG_PASSES = 600
# A pivot below this share of its diagonal entry has hardly a right digit.
_SOUND_PIVOT = 1e-14
# Operations that a QR factorisation may take in place of such pivots: some milliseconds.
_QR_WORK = 1e7
# Trials after which a line search that is still far off looks for the step's order of magnitude.
_PLAIN_ATTEMPTS = 8


class NewtonSystem:
    """Keeps X' C X between steps, since few rows enter or leave the curved set."""

    def __init__(self, problem: LinearProblem) -> None:
        self._problem = problem
        self._members = np.zeros(len(problem.design), bool)
        self._gram: Floats | None = None
        self._updates = 0

    def solve(self, curved: Indices, slope: float, right: Floats) -> Floats:
        problem, width = self._problem, self._problem.design.width
        if len(curved) == 0:
            return right / problem.ridge
        few_rows = 2 * len(curved) < width and len(curved) <= DIRECT_SIZE
        if width <= DIRECT_SIZE and not (few_rows and width > 128):
            matrix = slope * self._gram_of(curved)
            matrix.flat[:: width + 1] += problem.ridge
            if len(curved) * width**2 > _QR_WORK:
                return solve_definite(matrix, right)
            found = _solve_if_sound(matrix, right)
            return self._solve_by_qr(curved, slope, right) if found is None else found
        design, factors = problem.design.take(curved), slope * problem.costs[curved]
        # Factoring costs m^3 / 3 fast operations; each CG step two slow passes over m rows.
        if few_rows and len(curved) ** 2 <= 2e4 * design.row_length:
            return _solve_by_rows(design, factors, problem.ridge, right)
        product = design.gram_product(factors)
        return conjugate_gradients(
            lambda v: problem.ridge * v + product(v),
            # The plain diagonal spoils the cluster of eigenvalues at the ridge.
            problem.ridge + 0.01 * design.sum(factors, squares=True),
            right,
        )

    def _solve_by_qr(self, curved: Indices, slope: float, right: Floats) -> Floats:
        """Factor the rows themselves, which keeps twice the digits that their products do."""
        from scipy.linalg import cho_solve

        problem, design = self._problem, self._problem.design.take(curved)
        table = np.column_stack([design.times(unit) for unit in np.eye(design.width)])
        table *= np.sqrt(slope * problem.costs[curved])[:, None]
        factor = np.linalg.qr(np.vstack([table, np.diag(np.sqrt(problem.ridge))]), "r")
        return np.asarray(cho_solve((factor, False), right, check_finite=False))

    def _gram_of(self, curved: Indices) -> Floats:
        design, costs = self._problem.design, self._problem.costs
        members = np.zeros(len(design), bool)
        members[curved] = True
        changed = np.flatnonzero(members != self._members)
        self._members = members
        self._updates += len(changed)
        # Starting afresh now and then also clears the rounding that removed rows leave behind.
        if self._gram is None or len(changed) >= len(curved) or self._updates > 4 * len(curved):
            self._gram, self._updates = design.take(curved).gram(costs[curved]), 0
        elif len(changed):
            signs = np.where(members[changed], 1.0, -1.0)
            self._gram += design.take(changed).gram(signs * costs[changed])
        return self._gram


def _solve_by_rows(design: Design, factors: Floats, ridge: Floats, right: Floats) -> Floats:
    """Solve through Woodbury's identity, with a matrix of one row and column per curved row."""
    matrix = design.inner_products()
    matrix.flat[:: len(design) + 1] += 1 / factors
    plain = replace(design, bias=0.0)
    sides = np.column_stack([plain.times(right), np.full(len(design), design.bias)])
    pulls, unit = solve_definite(matrix, sides).T
    # The intercept is eliminated by hand, since its ridge may be nearly zero.
    last = (right[-1] - design.bias * pulls.sum()) / (ridge[-1] + design.bias * unit.sum())
    direction = right - plain.sum(pulls + last * unit)
    direction[-1] = last
    return direction


def _solve_if_sound(matrix: Floats, right: Floats) -> Floats | None:
    """Solve by Cholesky's method, unless a pivot is mostly rounding."""
    from scipy.linalg.lapack import dposv

    factor, solution, failed = dposv(matrix.T, right, lower=True)
    sound = not failed and (factor.diagonal() ** 2 > _SOUND_PIVOT * matrix.diagonal()).all()
    return np.asarray(solution) if sound else None


def solve_definite(matrix: Floats, right: Floats) -> Floats:
    """Solve by Cholesky's method, raising the diagonal if rounding has made that fail."""
    from scipy.linalg.lapack import dposv

    for lift in (1e-14, 1e-12, 1e-10, 1e-7, 1e-4, 1.0):
        _, solution, failed = dposv(matrix.T, right, lower=True)
        if not failed:
            return np.asarray(solution)
        diagonal = np.abs(matrix.diagonal())
        matrix.flat[:: len(matrix) + 1] = (1 + lift) * diagonal + lift**2 * diagonal.max()
    return np.zeros_like(right)


def conjugate_gradients(
    apply: Callable[[Floats], Floats], diagonal: Floats, right: Floats
) -> Floats:
    """Solve a definite system roughly."""
    from scipy.sparse.linalg import LinearOperator, cg

    shape = (right.size, right.size)
    solution, _ = cg(
        LinearOperator(shape, apply, dtype=float),
        right,
        rtol=_CG_REDUCTION,
        maxiter=_CG_STEPS,
        M=LinearOperator(shape, lambda v: v / diagonal, dtype=float),
    )
    return np.asarray(solution)


def line_minimum(derivatives: Callable[[float], tuple[float, float]], descent: float) -> float:
    """Return the step that minimises a convex piecewise quadratic of slope `-descent` at 0."""
    low, high, step = 0.0, math.inf, 1.0
    at_low, at_high = -descent, math.inf
    for attempt in range(60):
        slope, curvature = derivatives(step)
        if abs(slope) <= 0.01 * descent:
            return step
        if slope < 0:
            low, at_low = step, slope
        else:
            high, at_high = step, slope
        step = step - slope / curvature if curvature > 0 else math.inf
        if high == math.inf:
            step = min(step, 16 * low)
        elif attempt >= _PLAIN_ATTEMPTS and high > 4 * low:
            # With no curved row to give it a length, a direction can be 1e30 times too long.
            step = math.sqrt(low) * math.sqrt(high) if low else 1e-4 * high
        elif not low < step < high:
            share = 0.5 if attempt % 2 else at_low / (at_low - at_high)
            step = low + share * (high - low)
    return low
