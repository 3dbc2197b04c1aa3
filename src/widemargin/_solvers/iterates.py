"""A batch of problems as the solvers change it, and its optimality check."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin import _native
from widemargin._gram.expression import Definiteness
from widemargin._gram.gram import Gram
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Problems, Solutions
from widemargin._solvers.tolerance import STOPPED, Figures, Measures
from widemargin._types import Floats

# The violation is the spread of many gradients, so it sees several times the noise of one.
_NOISE_SPREAD = 6

# Given values may carry float32 rounding, this many times that of float64.
_SINGLE_ROUNDING = 2**29

# Sources of the rough gradient that ranks the variables of a large problem.
_RANKING_SOURCES = 256


@dataclass(kw_only=True)
class Optimality(Measures):
    """Measures, with what a solver needs besides.

    Attributes
    ----------
    levels
        For each of two groups, the gradient that its free variables share: minus its multiplier.
    squared_norm, mass, spread
        x'Kx, the sum of abs(x), and the largest entry of abs(Kx).
    rounding, noise
        A bound on the float64 rounding of a free variable's gradient, and what is to be expected.
    """

    levels: Figures
    squared_norm: Figures
    mass: Figures
    spread: Figures
    rounding: Figures
    noise: Figures


class Iterates:
    """Feasible variables `x`, and the `gradient` Kx + linear as it is at the point `anchor`.

    Problems without a `start` are `cold`: they begin at zero, or at a `ranking` of their variables.
    """

    def __init__(
        self,
        problems: Problems,
        gram: Gram,
        settings: Settings,
        start: Solutions | None,
        ranking: Floats | None,
    ) -> None:
        self.problems, self.settings, self.cold = problems, settings, start is None
        subsets, count = problems.subsets, len(problems.subsets)
        self.native = _native.Problems(
            subsets.values,
            subsets.starts,
            problems.linear,
            problems.bound,
            np.ascontiguousarray(problems.totals),
            problems.lowest_level,
            gram.source_rounding(),
            gram.target_rounding(),
        )
        self.x, self.anchor, self.gradient = np.empty((3, len(problems.bound)))
        self.step_length = np.full(count, np.inf) if start is None else start.step_length.copy()
        guess, sums = (None, None) if start is None else (start.coefficients, start.sums)
        self.native.begin(guess, sums, ranking, self.x, self.anchor, self.gradient)
        # The variables whose gradient is a float64 value although their problem's is not.
        known = None if start is None else start.exact
        self.exact = None if known is None else np.repeat(known, problems.copies)
        self.table = np.zeros((count, _native.FIGURES))
        self.negative_curvature = np.zeros(count, bool)
        self.status, self.steps = np.full(count, STOPPED), np.zeros(count, np.intp)

    def span(self, number: int) -> slice:
        """Return the variables of one problem."""
        entries, copies = self.problems.subsets.span(number), self.problems.copies
        return slice(copies * entries.start, copies * entries.stop)

    def forget_gradient(self, number: int) -> None:
        span = self.span(number)
        self.anchor[span], self.gradient[span] = 0, self.problems.linear[span]
        self.step_length[number] = 0

    def measure(self, number: int) -> Optimality:
        """Check one problem by its gradient as it stands."""
        self.native.measure(number, self.x, self.gradient, self.table)
        return self.measured(number)

    def measured(self, which: Any) -> Optimality:
        """Return what the last check of some problems found."""
        figures = self.table[which].T
        violation, dual, gap, norm, mass, spread, rounding, noise, free_range = figures[2:]
        if self.problems.constants is not None:
            dual = dual + self.problems.constants[which]
        known = self.settings.definiteness
        indefinite = self.negative_curvature[which] & (known is Definiteness.ASSUMED)
        if known is Definiteness.ASSUMED:
            indefinite |= norm < -_SINGLE_ROUNDING * rounding * mass
        return Optimality(
            primal=dual + gap,
            dual=dual,
            gap=gap,
            violation=violation,
            violation_error=_NOISE_SPREAD * noise,
            gap_error=noise * free_range,
            indefinite=indefinite | (known is Definiteness.INDEFINITE),
            levels=figures[:2],
            squared_norm=norm,
            mass=mass,
            spread=spread,
            rounding=rounding,
            noise=noise,
        )

    def solutions(self) -> Solutions:
        problems, found = self.problems, self.measured(slice(None))
        copies, (first, second) = problems.copies, found.levels
        if problems.totals.shape[1] < 2:
            second = first
        sums, exact = self.gradient - problems.linear, self.exact
        if copies == 2 and exact is not None:
            sums, exact = np.where(exact[1::2], sums[1::2], sums[::2]), exact[::2] | exact[1::2]
        elif copies == 2:
            sums = sums[::2].copy()
        return Solutions(
            **{name: getattr(found, name) for name in Measures.__dataclass_fields__},
            subsets=problems.subsets,
            coefficients=self.x if copies == 1 else self.x[::2] + self.x[1::2],
            sums=sums,
            exact=exact,
            intercepts=0.0 - (first + second) / 2,
            rho=(first - second) / 2,
            squared_norms=found.squared_norm,
            rounding=found.rounding,
            step_length=self.step_length,
            status=self.status,
            steps=self.steps,
        )


def initial_ranking(problem: Problems, gram: Gram) -> Floats:
    """Rank a problem's variables, likely support vectors first, by the gradient at even shares."""
    bound, rows = problem.bound, problem.subsets.values
    groups = np.signbit(bound) * (problem.totals.shape[1] - 1)
    even = bound * (problem.totals[0] / np.bincount(groups, bound))[groups]
    step = max(1, len(rows) // _RANKING_SOURCES)
    coefficients = step * even.reshape(len(rows), -1).sum(axis=1)[::step]
    sums = gram.apply(rows, np.ascontiguousarray(rows[::step]), coefficients, gram.fastest)
    return np.sign(bound) * (np.repeat(sums, problem.copies) + problem.linear)
