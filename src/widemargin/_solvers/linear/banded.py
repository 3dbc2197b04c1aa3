"""A linear function with a free intercept, on more rows of features than can be kept.

The loss is linear except at the margin, so only a band of rows near it needs features. A row beyond
the band either costs nothing and is dropped, or is at its bound and is merged with its like into
one mean row. That smaller problem lies below the whole one and agrees with it nearby, so its
multipliers give a lower bound and its weights a direction of descent. A round solves it, scores
every row, and moves the band. The first band comes from the solution on a sample of the rows.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from widemargin import _native
from widemargin._data.design import Design
from widemargin._data.implicit import FeatureStore
from widemargin._runtime import blas
from widemargin._solvers.control import Control
from widemargin._solvers.linear.driver import solve_linear
from widemargin._solvers.linear.newton import WARM_SLOPE
from widemargin._solvers.linear.problem import LinearProblem, LinearSolution, Point, evidence
from widemargin._solvers.linear.samples import Samples
from widemargin._solvers.tolerance import Measures, Status, Tolerance
from widemargin._types import Array, Floats, Indices

# The store's spare rows: a mean for the multipliers at each of the two bounds.
MEANS = 2
# The first sample has so many rows per feature, or more, and each later one is this much larger.
FIRST_PER_FEATURE, LEAST_FIRST, _GROWTH = 8, 2000, 4
# Scores from a sample err by about sqrt(rank / its rows), so a band of this many times
# sqrt(rank x rows) covers nearly all that change sides. It widens after a round that falls short.
_BAND, _WIDENING = 5.0, 2.0
# Where the data has small clusters they err more, so a band is also as wide as the one that would
# have held this share of the rows that changed sides in the last sample.
_COVERED = 0.98
# A band beyond this share of the rows saves less than a second round would cost.
_WORTH_A_BAND = 0.3
# A sample need only be solved as well as it stands for the rest.
SAMPLE_GAP, _SAMPLE_ROUNDS = 0.02, 3
# The band's share of the gap. The rest is left to rows on the wrong side of it.
_BAND_SHARE = 0.5
# Rounds in a row that fail to cut the gap by a hundredth before the search gives up.
_PATIENCE = 8


@dataclass(frozen=True)
class TallProblem:
    """`LinearProblem` over some ascending `rows` of the store's features. Costs are above 0."""

    store: FeatureStore
    rows: Indices
    targets: Floats
    costs: Floats
    epsilon: float | None

    def scores(self, weights: Floats) -> Floats:
        return self.store.features.times(self.rows, weights[:-1]) + float(weights[-1])

    def sum(self, some: Indices, factors: Floats) -> Floats:
        return self.store.features.sum(self.rows[some], factors)

    @property
    def linear(self) -> LinearProblem:
        """The same loss, without the rows."""
        return LinearProblem(Design(self.store.table), self.targets, self.costs, self.epsilon)

    def excess(self, scores: Floats) -> Floats:
        return self.linear.excess(self.targets - scores)

    def sides(self, scores: Floats) -> Array:
        """Return the sign of the multiplier that each score calls for."""
        signs = np.where(self.targets > scores, np.int8(1), np.int8(-1))
        return np.asarray(signs * (self.excess(scores) > 0))


def solve_banded(
    problem: TallProblem, gap: float, control: Control, rng: np.random.Generator
) -> LinearSolution:
    """Solve ever larger samples and then all the rows. Ends as "precision" if it stalls."""
    rank = problem.store.features.rank
    weights, share, sizes = None, 0.0, [len(problem.rows)]
    first = max(LEAST_FIRST, FIRST_PER_FEATURE * rank)
    while sizes[0] > min(_GROWTH * first, problem.store.capacity):
        sizes.insert(0, sizes[0] // _GROWTH)
    groups = (problem.targets > 0).astype(np.intp) if problem.epsilon is None else None
    samples = Samples(problem.costs, groups, rng)
    with blas.single_threaded():
        for size in sizes[:-1]:
            some, costs = samples.draw(size)
            sample = replace(
                problem, rows=problem.rows[some], targets=problem.targets[some], costs=costs
            )
            weights, share = _solve_sample(sample, weights, share, control)
            if control.check(0, 1.0, gap):
                break
        del samples, groups
        return _Search(problem, weights, share, control).run(gap, math.inf)


def _solve_sample(
    sample: TallProblem, start: Floats | None, share: float, control: Control
) -> tuple[Floats, float]:
    """Return the weights, and the share of the rows that the next sample's band should hold."""
    search = _Search(sample, start, share, control)
    before = search.scores
    weights = search.run(SAMPLE_GAP, _SAMPLE_ROUNDS).weights
    distances = np.abs(sample.excess(before))
    crossed = distances[sample.sides(before) != sample.sides(search.scores)]
    if start is None or len(crossed) == 0:
        return weights, 0.0
    width = np.quantile(crossed, _COVERED) / math.sqrt(_GROWTH)
    return weights, float(np.mean(distances <= width))


class _Search:
    """The best weights and the best multipliers so far, which may come from different rounds."""

    def __init__(
        self, problem: TallProblem, start: Floats | None, share: float, control: Control
    ) -> None:
        self.problem, self.control = problem, control
        n, rank = len(problem.rows), problem.store.features.rank
        self.cold = start is None
        self.weights = np.zeros(rank + 1) if start is None else start
        self.scores = problem.scores(self.weights)
        self.multipliers, self.pull, self.dual = np.zeros(n), np.zeros(rank), -math.inf
        self.size = n if self.cold else max(LEAST_FIRST, _BAND * math.sqrt(rank * n), share * n)
        self.reach: Floats | None = None
        self.merged, self.sums = np.zeros(n, np.int8), np.zeros((MEANS, rank))
        self.latest: Floats | None = None

    def run(self, gap: float, most_rounds: float) -> LinearSolution:
        found, rounds, idle = self._measure(), 0, 0
        reason: Status | None = None
        while not (reason := self.control.check(rounds, found.relative_gap, gap)):
            whole = self._round(gap)
            before, found, rounds = found, self._measure(), rounds + 1
            idle = 0 if found.gap < 0.99 * before.gap else idle + 1
            if found.relative_gap <= gap or rounds >= most_rounds:
                break
            if idle >= (1 if whole else _PATIENCE):
                reason = self.control.check(rounds, found.relative_gap, gap)
                break
        status = "optimal" if found.relative_gap <= gap else reason or "precision"
        return LinearSolution(self.weights, self.multipliers, found, rounds, status)

    def _round(self, gap: float) -> bool:
        """Solve one band and move towards its solution. Tell whether it held every row."""
        problem, band = self.problem, self._band()
        sides = problem.sides(self.scores)
        sides[band] = 0
        self._merge(sides)
        reduced, groups = self._reduced(band)
        start = None if self.cold else Point(self.weights, self._start(reduced, band, groups))
        goal = Tolerance(gap=_BAND_SHARE * gap)
        solution = solve_linear(reduced, goal, self.control, start, "" if self.cold else "weights")
        self._offer(band, groups, reduced, solution.multipliers)
        self._advance(solution.weights, whole=len(band) == len(sides))
        self.size, self.cold = min(_WIDENING * self.size, len(sides)), False
        return len(band) == len(sides)

    def _band(self) -> Indices:
        """Return the rows that are nearest to the margin, for how far their scores may move."""
        n, capacity = len(self.scores), self.problem.store.capacity
        size = int(min(self.size, capacity))
        if _WORTH_A_BAND * n < size and n <= capacity:
            return np.arange(n)
        nearness = np.abs(self.problem.excess(self.scores))
        if self.latest is not None and self.reach is not None:
            nearness /= self.reach
            nearness[(self.latest != 0) & (np.abs(self.latest) < 0.99 * self.problem.costs)] *= 0.1
        return np.sort(np.argpartition(nearness, size)[:size])

    def _merge(self, sides: Array) -> None:
        """Update the sums of cost x features over the rows at each bound."""
        for total, sign in zip(self.sums, (-1, 1), strict=True):
            now = sides == sign
            changed = np.flatnonzero(now != (self.merged == sign))
            factors = np.where(now[changed], 1.0, -1.0) * self.problem.costs[changed]
            total[:] = total + self.problem.sum(changed, factors) if now.any() else 0
        self.merged = sides

    def _reduced(self, band: Indices) -> tuple[LinearProblem, list[int]]:
        """Return the problem of the band followed by the means, and the signs of those."""
        problem, store = self.problem, self.problem.store
        places, targets = [store.hold(problem.rows[band])], [problem.targets[band]]
        costs, signs = [problem.costs[band]], []
        for spare, sign in enumerate((-1, 1)):
            if (members := self.merged == sign).any():
                own = problem.costs[members]
                store.table.values[store.capacity + spare] = self.sums[spare] / own.sum()
                mean = np.average(problem.targets[members], weights=own)
                places.append(np.array([store.capacity + spare]))
                targets.append(np.array([sign if problem.epsilon is None else mean], float))
                costs.append(np.array([own.sum()]))
                signs.append(sign)
        design = Design(store.table, 1.0, np.concatenate(places))
        posed = np.concatenate(targets), np.concatenate(costs), problem.epsilon
        return LinearProblem(design, *posed, free_intercept=True), signs

    def _start(self, reduced: LinearProblem, band: Indices, signs: list[int]) -> Floats:
        """Return multipliers to resume from: the last ones, or a ramp across the margin."""
        means = signs * reduced.costs[len(band) :]
        if self.latest is not None:
            return np.append(self.latest[band], means)
        problem = self.problem
        excess, residuals = problem.excess(self.scores), problem.targets - self.scores
        unit = 1.0 if problem.epsilon is None else float(np.abs(residuals).mean()) or 1.0
        shares = np.clip(0.5 + WARM_SLOPE * excess[band] / unit, 0, 1)
        directions = problem.targets if problem.epsilon is None else np.sign(residuals)
        return np.append(shares * directions[band] * problem.costs[band], means)

    def _offer(
        self, band: Indices, signs: list[int], reduced: LinearProblem, found: Floats
    ) -> None:
        """Spread the means' multipliers over their rows, and keep the result if it is the best."""
        problem, own = self.problem, found[: len(band)]
        multipliers = np.zeros(len(problem.rows))
        multipliers[band] = own
        pull = problem.sum(band[own != 0], own[own != 0])
        for sign, share in zip(signs, (found / reduced.costs)[len(band) :], strict=True):
            members = self.merged == sign
            multipliers[members] = share * problem.costs[members]
            pull += share * self.sums[int(sign > 0)]
        tube = (problem.epsilon or 0.0) * np.abs(multipliers).sum()
        dual = float(multipliers @ (problem.targets - self.weights[-1]) - tube - pull @ pull / 2)
        self.latest = multipliers
        if dual > self.dual:
            self.multipliers, self.pull, self.dual = multipliers, pull, dual

    def _advance(self, weights: Floats, *, whole: bool) -> None:
        """Move to the best point of the whole problem on the way to some weights."""
        scores = self.problem.scores(weights)
        change, direction = scores - self.scores, weights - self.weights
        step = 1.0 if whole else self._best_step(direction, change)
        self.weights = weights if step == 1 else self.weights + step * direction
        self.scores = scores if step == 1 else self.scores + step * change
        # Rows that once swung far stay in the band, or they would swing again without them.
        reach = np.abs(change) + (np.median(np.abs(change)) or 1.0)
        self.reach = reach if self.reach is None else np.maximum(reach, self.reach)

    def _best_step(self, direction: Floats, change: Floats) -> float:
        """Bisect on the slope, which only the rows that change sides can bend."""
        problem, sides = self.problem, self.problem.sides(self.scores)
        some = np.flatnonzero(sides != problem.sides(self.scores + change))
        crossing = replace(problem, targets=problem.targets[some])
        gains, w, d = problem.costs * change, self.weights[:-1], direction[:-1]
        first = w @ d - gains @ sides
        sides, gains, scores, change = sides[some], gains[some], self.scores[some], change[some]
        low, high = 0.0, 1.0
        for _ in range(30):
            step = (low + high) / 2
            turned = crossing.sides(scores + step * change) - sides
            low, high = (step, high) if first + step * (d @ d) < gains @ turned else (low, step)
        return high

    def _measure(self) -> Measures:
        loss, w = self.problem.linear.loss(), self.weights[:-1]
        total, gap, rise, fall = _native.row_gaps(loss, self.scores, self.multipliers)
        mismatch = w - self.pull
        violation = max(rise + fall, np.abs(mismatch).max())
        return evidence(float(w @ w) / 2 + total, gap + float(mismatch @ mismatch) / 2, violation)
