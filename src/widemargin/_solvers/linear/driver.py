"""Chooses a solver from the shape of the data, and another if the first one stalls."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from widemargin._data import DenseRows
from widemargin._data.design import Design
from widemargin._runtime import blas
from widemargin._solvers.control import Control
from widemargin._solvers.linear.by_products import suits_gram, through_gram
from widemargin._solvers.linear.coordinate import coordinate_descent, until_stalled
from widemargin._solvers.linear.lasso import measure_l1, proximal_newton
from widemargin._solvers.linear.newton import newton
from widemargin._solvers.linear.problem import (
    LinearProblem,
    LinearSolution,
    Point,
    evidence,
    recheck,
)
from widemargin._solvers.linear.rounds import Rounds, is_small
from widemargin._solvers.linear.systems import CG_PASSES, DIRECT_SIZE
from widemargin._solvers.tolerance import Tolerance
from widemargin._types import Floats

Hint: TypeAlias = Literal["", "working set", "weights"]

# Coordinate descent needs about this many passes at best, so it is tried when Newton costs more.
_DESCENT_PASSES = 60
# A working set starts near its solution and is solved roughly, which takes fewer.
_WORKING_SET_PASSES = 8
# A start from one row in so many, when that still leaves enough rows for each column.
_SAMPLE_STEP, _SAMPLE_ROWS, _ROWS_PER_COLUMN = 8, 4000, 100
_SAMPLE_GAP = 0.01


def solve_linear(
    problem: LinearProblem,
    goal: Tolerance,
    control: Control,
    start: Point | None = None,
    hint: Hint = "",
) -> LinearSolution:
    """Solve one linear problem. Rows of zero cost take no part, and get a zero multiplier.

    A `hint` of "working set" says that about all the rows are support vectors, which suits
    coordinate descent. "weights" says that only those of the start are good, which suits Newton.
    """
    if not problem.costs.all():
        kept = np.flatnonzero(problem.costs)
        if start is not None and start.multipliers is not None:
            start = Point(start.weights, start.multipliers[kept])
        solution = solve_linear(problem.take(kept), goal, control, start)
        multipliers = np.zeros(len(problem.costs))
        multipliers[kept] = solution.multipliers
        return replace(solution, multipliers=multipliers)
    start = feasible(problem, start)

    def check(point: LinearSolution) -> LinearSolution:
        return measure_l1(problem, point.weights) if problem.l1 else recheck(problem, point, goal)

    with blas.single_threaded(), np.errstate(all="ignore"):
        rounds = Rounds(problem.design, goal, control, check)
        if problem.l1:
            reason = rounds.follow(proximal_newton(problem, start))
        else:
            reason = rounds.follow(_points(problem, start, rounds, hint))
        return rounds.solution(
            reason, lambda: LinearSolution(start.weights, 0 * problem.costs, evidence(0, 0, 0))
        )


def _points(
    problem: LinearProblem, start: Point, rounds: Rounds, hint: Hint
) -> Iterator[LinearSolution]:
    # Coordinate descent visits one row after another, which needs them all in this process.
    newton_only = hint == "weights" or is_small(problem.design) or not problem.design.rows.local
    budget = 0 if newton_only else _newton_passes(problem.design)
    if budget and suits_gram(problem) and not hint:
        start = yield from through_gram(problem, start, rounds.inner())
    elif budget > (_WORKING_SET_PASSES if hint else _DESCENT_PASSES):
        budget = max(budget, _DESCENT_PASSES)
        start = yield from until_stalled(coordinate_descent(problem, start), start, rounds, budget)
    elif start.multipliers is None and not start.weights[:-1].any():
        start = _from_sample(problem, start, rounds.interrupted)
    # A small violation needs rounds that are finished more exactly than the gap alone asks.
    gap = min(rounds.aim.gap, rounds.aim.kkt**2)
    yield from newton(problem, start, gap, rounds.interrupted)


def _newton_passes(design: Design) -> float:
    """Estimate Newton's dense algebra, in passes of coordinate descent over the data."""
    if min(design.width, 2 * len(design)) > DIRECT_SIZE:
        return CG_PASSES
    size = min(design.width, len(design))
    gram = design.row_length / (16 if isinstance(design.rows, DenseRows) else 2)
    # About 30 factorisations, whose operations run 30 times faster than those of a pass.
    factoring = size**3 / 3 / (len(design) * (4 * design.row_length + 50))
    return gram * size / design.width + factoring


def _from_sample(problem: LinearProblem, start: Point, interrupted: Callable[[], object]) -> Point:
    """Start a tall problem from the rough solution of a sample of its rows."""
    size = len(problem.design) // _SAMPLE_STEP
    if size < max(_SAMPLE_ROWS, _ROWS_PER_COLUMN * problem.design.width):
        return start
    offsets = np.random.default_rng(0).integers(_SAMPLE_STEP, size=size)
    sample = problem.take(_SAMPLE_STEP * np.arange(size) + offsets)
    sample = replace(sample, costs=sample.costs * _SAMPLE_STEP)
    points = newton(sample, _from_sample(sample, start, interrupted), _SAMPLE_GAP, interrupted)
    best = math.inf
    for point in points:
        primal = point.measures.primal
        if not primal < (1 - _SAMPLE_GAP) * best or interrupted():
            break
        best = primal
    return Point(point.weights) if math.isfinite(primal) else start


def feasible(problem: LinearProblem, start: Point | None) -> Point:
    """Return the start with its multipliers inside their bounds, or else the cold start."""
    # A free intercept alone may fit every target, and no iteration would reach an objective of 0.
    low, high = problem.targets.min(), problem.targets.max()
    constant = problem.free_intercept and high - low <= 2 * (problem.epsilon or 0.0)
    if start is None or constant:
        weights = np.zeros(problem.design.width)
        if constant:
            weights[-1] = low + (high - low) / 2
        elif problem.free_intercept and problem.epsilon is not None:
            weights[-1] = np.average(problem.targets, weights=problem.costs)
        return Point(weights)
    if start.multipliers is None:
        return start
    multipliers: Floats = start.multipliers
    if not problem.squared:
        multipliers = np.clip(multipliers, -problem.costs, problem.costs)
    if problem.epsilon is None:
        multipliers = np.where(multipliers * problem.targets > 0, multipliers, 0.0)
    return Point(start.weights, multipliers)
