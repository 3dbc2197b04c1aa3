"""Dense rows that are fewer than their columns: their inner products, into the kernel solver."""

import math
from collections.abc import Callable, Generator
from dataclasses import replace

import numpy as np

from widemargin._data import DenseRows
from widemargin._gram.given import MatrixGram
from widemargin._solvers.control import Control
from widemargin._solvers.linear.problem import Iterate, LinearProblem, Point, measure
from widemargin._solvers.problem import Problem
from widemargin._solvers.smo.decomposition import solve
from widemargin._types import Floats

# Up to this many rows the products cost no more than some tens of passes, and take 128 MB.
_MOST_ROWS = 4096
# The KKT violation that each round is solved to, as a share of the largest target.
_VIOLATIONS = 10.0 ** -np.arange(2, 14, 1.5)


def suits_gram(problem: LinearProblem) -> bool:
    design = problem.design
    return isinstance(design.rows, DenseRows) and len(design) <= min(_MOST_ROWS, design.width // 2)


def through_gram(
    problem: LinearProblem, start: Point, interrupted: Callable[[], bool]
) -> Generator[Iterate, None, Point]:
    """Yield ever finer solutions; then return where to go on, should rounding have ended them."""
    design, copies = problem.design, 1 if problem.epsilon is None else 2
    gram, dual = MatrixGram(_matrix(problem)), _dual(problem)
    if not math.isfinite(gram.diagonal().sum() * float(np.ptp([dual.lower, dual.upper]))):
        return start
    if start.multipliers is not None:
        dual = dual.starting_near(np.repeat(start.multipliers, copies))
    control, found = Control(observer=lambda _: interrupted()), None
    for violation in _VIOLATIONS * (np.abs(dual.linear).max() or 1.0):
        dual = replace(dual, tol=violation, start=found.x if found else dual.start)
        found = solve(dual, gram, control, resume=found)
        multipliers = found.x.reshape(-1, copies).sum(axis=1)
        pull = design.sum(multipliers)
        weights = np.append(pull[:-1], -found.levels[0]) if problem.free_intercept else pull
        point = measure(problem, weights, multipliers, design.times(weights), pull)
        yield point
        if not found.certificate.converged:
            break
    return Point(weights, multipliers) if point.certificate.relative_gap < 0.5 else start


def _matrix(problem: LinearProblem) -> Floats:
    """A penalised intercept adds a constant to the kernel, and a squared loss a diagonal."""
    design = problem.design
    matrix = design.shared_products + (0.0 if problem.free_intercept else design.bias**2)
    if problem.squared:
        matrix.flat[:: len(matrix) + 1] += 0.5 / problem.costs
    return matrix


def _dual(problem: LinearProblem) -> Problem:
    """In regression a row has two variables, one for each sign of its multiplier."""
    targets, limits = problem.targets, problem.costs
    if problem.squared:
        # A multiplier is 2 C e, and C e^2 cannot exceed the objective of w = 0.
        limits = 4 * np.sqrt(limits) * np.sqrt(limits @ targets**2)
    if problem.epsilon is None:
        rows, signs = np.arange(len(targets)), targets
    else:
        rows, signs = np.arange(len(targets)).repeat(2), np.tile([1.0, -1.0], len(targets))
    return Problem(
        rows=rows,
        linear=signs * (problem.epsilon or 0.0) - targets[rows],
        lower=np.minimum(signs * limits[rows], 0),
        upper=np.maximum(signs * limits[rows], 0),
        start=np.zeros(len(rows)),
        constraints=int(problem.free_intercept),
        tol=math.inf,
        gap_tol=math.inf,
    )
