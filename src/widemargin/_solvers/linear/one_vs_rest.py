"""Each class against the rest, with the passes over the data shared among the classes.

Where a class is small, few rows lie near its margin. In a round, one matrix product scores every
row for every class, which gives each its duality gap. A class that is short of the goal is then
solved on a working set: its support vectors, and the rows that are nearest to joining them. The
multipliers of a working set are feasible for all the rows, so no round is lost. A class whose
working set would be large is solved on all the rows instead.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from widemargin._data import DenseRows
from widemargin._runtime import blas, threads
from widemargin._runtime.properties import cached_property
from widemargin._solvers.control import Control
from widemargin._solvers.linear.by_products import suits_gram
from widemargin._solvers.linear.driver import feasible, solve_linear
from widemargin._solvers.linear.lasso import measure_l1
from widemargin._solvers.linear.problem import LinearProblem, LinearSolution, Point, measure
from widemargin._solvers.linear.rounds import Rounds, is_small
from widemargin._solvers.linear.systems import solve_definite
from widemargin._solvers.tolerance import Tolerance
from widemargin._types import Floats, Indices

# A working set has so many rows for each row of the class, or for each support vector if more.
_PER_MEMBER, _PER_SUPPORT = 4, 2
# It leaves out rows this far outside the margin, but has enough to repay the calls that solve it.
_FAR_OUTSIDE, _LEAST_ROWS = 0.1, 256
# The largest share of the rows that pays. Sparse rows are cheap, and their solver shrinks anyway.
_DENSE_SHARE, _SPARSE_SHARE = 0.4, 0.1
# With fewer entries in a row, choosing it costs as much as a pass over it.
_LEAST_LENGTH = 48
# A working set is solved to this share of its class's gap, but only to half of the goal.
_REDUCTION = 0.03
# Scores held at a time: 128 MB.
_BATCH_SCORES = 1 << 24


@dataclass(frozen=True)
class OneVsRest:
    """A problem whose targets are class numbers, and a factor on the costs of each class.

    Two classes make one problem. With more, a class's factor applies only where it is the "one".
    """

    shared: LinearProblem
    factors: Floats

    def __len__(self) -> int:
        return 1 if len(self.factors) == 2 else len(self.factors)

    def pose(self, index: int) -> LinearProblem:
        own, rest = (1, self.factors[0]) if len(self) == 1 else (index, 1.0)
        positive = self.shared.targets == own
        costs = self.shared.costs * np.where(positive, self.factors[own], rest)
        return replace(self.shared, targets=np.where(positive, 1.0, -1.0), costs=costs)

    @cached_property
    def mean(self) -> Floats:
        return self.shared.design.sum(self.shared.costs / self.shared.costs.sum())

    @cached_property
    def largest_set(self) -> float:
        """The most rows in a working set that pays."""
        design = self.shared.design
        if self.shared.l1 or not design.rows.local or design.row_length < _LEAST_LENGTH:
            return 0
        if is_small(design) or suits_gram(self.shared):
            return 0
        share = _DENSE_SHARE if isinstance(design.rows, DenseRows) else _SPARSE_SHARE
        return share * np.count_nonzero(self.shared.costs)


def solve_one_vs_rest(
    problems: OneVsRest, goal: Tolerance, control: Control, start: Point | None
) -> list[LinearSolution]:
    """Solve from `start`, which has one row per problem. If time runs out, each has a function."""
    design = problems.shared.design
    classes = [_Class(problems, index, goal, control, start) for index in range(len(problems))]
    control.expect(len(classes))
    with blas.single_threaded():
        threads.map_jobs(_Class.begin, classes, control.stop)
        while live := [one for one in classes if one.solution is None]:
            size = max(8, _BATCH_SCORES // len(design))
            for some in (live[first : first + size] for first in range(0, len(live), size)):
                sums = design.times_many(np.array([one.weights[:-1] for one in some]))
                jobs = [partial(one.advance, own) for one, own in zip(some, sums, strict=True)]
                threads.map_jobs(lambda job: job(), jobs, control.stop)
    return [one.solution for one in classes if one.solution is not None]


class _Class:
    """One problem between rounds. Until it has `multipliers`, its weights are only a direction."""

    def __init__(
        self,
        problems: OneVsRest,
        index: int,
        goal: Tolerance,
        control: Control,
        start: Point | None,
    ) -> None:
        self.problems, self.index, self.control = problems, index, control
        self.start = None if start is None else start.take(index)
        self.rounds = Rounds(problems.shared.design, goal, control)
        self.multipliers: Floats | None = None
        self.solution: LinearSolution | None = None

    @np.errstate(all="ignore")
    def begin(self) -> None:
        """Solve a large class outright. Otherwise find the weights that are to be scored first."""
        problem = self.problems.pose(self.index)
        if not 0 < _first_size(problem) <= self.problems.largest_set and not self.control.ended():
            self._solve_on_all_rows(problem)
        if self.solution is not None:
            return
        if self.start is None:
            own = problem.costs * (problem.targets > 0)
            self.weights = problem.design.sum(own / (own.sum() or 1.0)) - self.problems.mean
            return
        start = feasible(problem, self.start)
        known = 0.0 if start.multipliers is None else start.multipliers
        self.weights, self.multipliers = start.weights, np.where(problem.costs > 0, known, 0.0)

    @np.errstate(all="ignore")
    def advance(self, sums: Floats) -> None:
        """Measure the weights by their products with the rows, and end or improve them."""
        problem, rounds = self.problems.pose(self.index), self.rounds
        if self.multipliers is None:
            self.weights, sums = _least_squares(problem, self.weights, sums)
            self.multipliers = np.zeros(len(sums))
        scores = sums + problem.design.bias * self.weights[-1]
        if problem.l1:
            point = measure_l1(problem, self.weights)
        else:
            pull = problem.design.sum(self.multipliers)
            point = measure(problem, self.weights, self.multipliers, scores, pull)
        verdict = rounds.judge(point)
        if reason := verdict if verdict == "optimal" else rounds.interrupted():
            self._end(rounds.solution(reason, lambda: point))
            return
        rows = _working_set(problem, point.multipliers, scores)
        if verdict == "precision" or len(rows) > self.problems.largest_set:
            self._solve_on_all_rows(problem)
            return
        goal = Tolerance(gap=max(rounds.goal.gap / 2, _REDUCTION * point.measures.relative_gap))
        start = Point(point.weights, point.multipliers[rows])
        found = solve_linear(problem.take(rows), goal, rounds.inner(), start, "working set")
        self.weights, self.multipliers = found.weights, np.zeros(len(scores))
        self.multipliers[rows] = found.multipliers
        self.start = Point(self.weights, self.multipliers)
        rounds.count += 1

    def _solve_on_all_rows(self, problem: LinearProblem) -> None:
        """A solver that is cut short may have nothing yet, so its point only competes."""
        rounds = self.rounds
        found = solve_linear(problem, rounds.goal, self.control.after(rounds.count), self.start)
        rounds.count += found.iterations
        if found.status in ("max_time", "stopped"):
            rounds.judge(found)
        else:
            self._end(replace(found, iterations=rounds.count))

    def _end(self, solution: LinearSolution) -> None:
        self.solution = solution
        self.control.finish()


def _first_size(problem: LinearProblem) -> int:
    """Return the size of the first working set; 0 if one side has no weight."""
    members = np.bincount(problem.targets[problem.costs > 0] > 0, minlength=2).min()
    return int(members and max(_LEAST_ROWS, _PER_MEMBER * members))


def _working_set(problem: LinearProblem, multipliers: Floats, scores: Floats) -> Indices:
    """Return the support vectors, and the other rows with the least margins."""
    excess = np.where(multipliers != 0, np.inf, problem.excess(problem.targets - scores))
    excess[problem.costs == 0] = -np.inf
    wanted = max(_first_size(problem), _PER_SUPPORT * int(np.count_nonzero(multipliers)))
    size = max(_LEAST_ROWS, min(wanted, int(np.count_nonzero(excess > -_FAR_OUTSIDE))))
    return np.sort(np.argpartition(excess, -size)[-size:])


def _least_squares(
    problem: LinearProblem, direction: Floats, sums: Floats
) -> tuple[Floats, Floats]:
    """Return the ridge regression of the labels along one direction, and its products."""
    columns = np.array([sums, np.full(len(sums), problem.design.bias)])
    penalties = np.array([direction[:-1] @ direction[:-1], not problem.free_intercept])
    normal = 2 * (columns * problem.costs) @ columns.T + np.diag(penalties)
    right = 2 * columns @ (problem.costs * problem.targets)
    if not np.isfinite(normal).all():
        return np.zeros(len(direction)), np.zeros(len(sums))
    scale, last = solve_definite(normal, right)
    return np.append(scale * direction[:-1], last), scale * sums
