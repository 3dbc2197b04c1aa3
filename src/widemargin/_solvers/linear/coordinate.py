"""Dual coordinate descent with shrinking (Hsieh and others, 2008), for wide data."""

import math
from collections.abc import Generator, Iterator
from itertools import count

import numpy as np

from widemargin import _native
from widemargin._solvers.linear.problem import LinearProblem, LinearSolution, Point, measure
from widemargin._solvers.linear.rounds import Rounds

# The weight of a free intercept's constraint, against the rows' squared norm; best on text.
_COUPLING = 0.01
# A round ends when the violation has fallen this far, or after the work of so many full passes.
REDUCTION, ROUND_PASSES = 0.1, 4
# A row is left out when it is held at a bound by this share of the worst violation.
SLACK = 0.05


def coordinate_descent(problem: LinearProblem, start: Point) -> Iterator[LinearSolution]:
    """Yield the point after each round of passes over the rows that may move."""
    design, loss = problem.design, problem.loss()
    norms, rho = design.squared_norms, 0.0
    multipliers = np.zeros(len(design)) if start.multipliers is None else start.multipliers
    weights = design.sum(multipliers)
    if problem.free_intercept:
        rho = _COUPLING * float(norms.mean() - 1) or _COUPLING
        norms = norms + (rho - 1)
        weights[-1] = start.weights[-1]
    scores = design.times(weights)
    for seed in count():
        violation = max(*_native.row_gaps(loss, scores, multipliers)[2:], 0.0)
        excess = problem.excess(problem.targets - scores)
        settled = (multipliers == 0) & (excess < -SLACK * violation)
        if not problem.squared:
            at_bound = np.abs(multipliers) == problem.costs
            pushed = multipliers * (problem.targets - scores) > 0
            settled |= at_bound & pushed & (excess > SLACK * violation)
        weights, multipliers = weights.copy(), multipliers.copy()
        active, visits = np.flatnonzero(~settled), ROUND_PASSES * len(design)
        goal = REDUCTION * violation
        _native.descend(
            design.native, loss, norms, multipliers, weights, active, visits, goal, rho, SLACK, seed
        )
        scores = design.times(weights)
        yield measure(problem, weights, multipliers, scores, weights)


def until_stalled(
    points: Iterator[LinearSolution], start: Point, rounds: Rounds, passes: float
) -> Generator[LinearSolution, None, Point]:
    """Yield points while they promise to finish within `passes`; then return where to go on."""
    gaps = []
    for point in points:
        yield point
        gaps.append(rounds.bracket)
        if _stalls(gaps, rounds.aim.gap, passes / ROUND_PASSES):
            break
    return Point(point.weights, point.multipliers) if gaps[-1] < 0.5 else start


def _stalls(gaps: list[float], wanted: float, budget: float) -> bool:
    """Tell whether, at its recent rate, descent needs more than `budget` further rounds."""
    window = max(6, len(gaps) // 3)
    if len(gaps) <= window:
        return False
    if not 0 < gaps[-1] < gaps[-1 - window] or len(gaps) > 2 * budget:
        return True
    rate = math.log(gaps[-1 - window] / gaps[-1]) / window
    return math.log(gaps[-1] / wanted) > rate * budget
