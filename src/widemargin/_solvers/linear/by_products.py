"""Dense rows that are fewer than their columns: their inner products, into the kernel solver."""

import math
from collections.abc import Generator
from dataclasses import replace

import numpy as np

from widemargin._data import DenseRows
from widemargin._data.ragged import Ragged
from widemargin._gram.given import MatrixGram
from widemargin._solvers.control import Control, Settings
from widemargin._solvers.linear.problem import LinearProblem, LinearSolution, Point, measure
from widemargin._solvers.problems import Problems, Solutions
from widemargin._solvers.solve import solve
from widemargin._solvers.tolerance import OPTIMAL, Tolerance
from widemargin._types import Floats

# Up to this many rows the products cost no more than some tens of passes, and take 128 MB.
_MOST_ROWS = 4096
# The KKT violation that each round is solved to, as a share of the largest target.
_VIOLATIONS = 10.0 ** -np.arange(2, 14, 1.5)


def suits_gram(problem: LinearProblem) -> bool:
    design = problem.design
    return isinstance(design.rows, DenseRows) and len(design) <= min(_MOST_ROWS, design.width // 2)


def through_gram(
    problem: LinearProblem, start: Point, control: Control
) -> Generator[LinearSolution, None, Point]:
    """Yield ever finer solutions; then return where to go on, should rounding have ended them."""
    design, gram, dual = problem.design, MatrixGram(_matrix(problem)), _dual(problem)
    if not math.isfinite(gram.diagonal().sum() * float(np.ptp(np.append(dual.bound, 0)))):
        return start
    found = None if start.multipliers is None else Solutions.guess(dual.subsets, start.multipliers)
    for violation in _VIOLATIONS * (np.abs(dual.linear).max() or 1.0):
        posed = replace(dual, tolerance=Tolerance(kkt=violation))
        found = solve(posed, gram, Settings(tol=violation, control=control), found)
        multipliers = found.coefficients
        pull = design.sum(multipliers)
        weights = np.append(pull[:-1], found.intercepts[0]) if problem.free_intercept else pull
        point = measure(problem, weights, multipliers, design.times(weights), pull)
        yield point
        if found.status[0] != OPTIMAL:
            break
    return Point(weights, multipliers) if point.measures.relative_gap < 0.5 else start


def _matrix(problem: LinearProblem) -> Floats:
    """A penalised intercept adds a constant to the kernel, and a squared loss a diagonal."""
    design = problem.design
    matrix = design.shared_products + (0.0 if problem.free_intercept else design.bias**2)
    if problem.squared:
        matrix.flat[:: len(matrix) + 1] += 0.5 / problem.costs
    return matrix


def _dual(problem: LinearProblem) -> Problems:
    """In regression a row has two variables, one for each sign of its multiplier."""
    targets, limits = problem.targets, problem.costs
    if problem.squared:
        # A multiplier is 2 C e, and C e^2 cannot exceed the objective of w = 0.
        limits = 4 * np.sqrt(limits) * np.sqrt(limits @ targets**2)
    if problem.epsilon is None:
        rows, signs = np.arange(len(targets)), targets
    else:
        rows, signs = np.arange(len(targets)).repeat(2), np.tile([1.0, -1.0], len(targets))
    return Problems(
        subsets=Ragged.of(np.arange(len(targets))),
        linear=signs * (problem.epsilon or 0.0) - targets[rows],
        bound=signs * limits[rows],
        totals=np.zeros((1, int(problem.free_intercept))),
        tolerance=Tolerance(),
    )
