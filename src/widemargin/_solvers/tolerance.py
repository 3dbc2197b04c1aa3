"""The one rule by which every solver, and `verify`, calls a solution optimal."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np

from widemargin._types import Array

# From the best outcome to the worst. In arrays, a status is its place here.
Status: TypeAlias = Literal["optimal", "indefinite", "precision", "max_iter", "max_time", "stopped"]
STATUSES: tuple[Status, ...] = get_args(Status)
OPTIMAL, INDEFINITE, PRECISION, MAX_ITER, MAX_TIME, STOPPED = range(len(STATUSES))

# One number per problem, or a single one: the rule reads the same for a batch and for one.
Figures: TypeAlias = Any

# A kernel fit goes on until its relative gap is within this many times `tol`.
_GAP_FACTOR = 10

# The default `tol` of the kernel estimators, which is LIBSVM's.
_DEFAULT_TOL = 1e-3

# No larger relative gap is called optimal, whatever `tol` is.
_LARGEST_GAP = 0.1

# A solver aims this far inside the tolerance, so that its rounding seldom costs another round.
AIM = 0.9


@dataclass(kw_only=True)
class Measures:
    """How far some solutions are from their optima.

    Attributes
    ----------
    primal, dual
        The objective, and a lower bound on the optimum.
    gap
        Their difference, which a solver knows more exactly than subtraction would give it.
    violation
        The largest violation of the KKT conditions.
    violation_error, gap_error
        What rounding may have changed those two by.
    indefinite
        Whether the kernel is, so that the gap bounds nothing.
    """

    primal: Figures
    dual: Figures
    gap: Figures
    violation: Figures
    violation_error: Figures = 0.0
    gap_error: Figures = 0.0
    indefinite: Figures = False

    @property
    def relative_gap(self) -> Figures:
        return relative_gap(self.gap, self.dual)


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    """The relative duality gap and the KKT violation to reach."""

    gap: Figures = math.inf
    kkt: Figures = math.inf

    @classmethod
    def of(cls, tol: float, unit: Figures = 1.0) -> Self:
        """Read a kernel model's `tol`, for a gradient whose values are about `unit` in size.

        A `tol` that was raised to suit large targets must not loosen a gap, which has no unit.
        """
        gap = _GAP_FACTOR * np.maximum(tol / np.maximum(1.0, unit), min(tol, _DEFAULT_TOL))
        return cls(gap=np.minimum(gap, _LARGEST_GAP), kkt=tol * np.minimum(1.0, unit))

    @classmethod
    def of_gap(cls, tol: float) -> Self:
        """Read the `tol` of a linear or Nystrom model, which is the relative gap itself."""
        return cls(gap=min(tol, _LARGEST_GAP))

    def take(self, which: Any) -> Self:
        gap, kkt = (bound[which] if np.ndim(bound) else bound for bound in (self.gap, self.kkt))
        return type(self)(gap=gap, kkt=kkt)

    def allows(self, violation: Figures, share: Figures, indefinite: Figures = False) -> Figures:
        """Tell whether a violation and a relative gap are both small enough."""
        return (violation <= self.kkt) & ((share <= self.gap) | indefinite)

    def met_by(self, found: Measures, errors: float = 0.0) -> Figures:
        """Tell whether measures are small enough, with so many times their errors added."""
        violation, gap = found.violation, found.gap
        if errors:
            violation = violation + errors * found.violation_error
            gap = np.maximum(gap + errors * found.gap_error, 0)
        return self.allows(violation, relative_gap(gap, found.dual), found.indefinite)

    def status(self, found: Measures) -> Array:
        """Judge a solver's own measures: they must hold whichever way their errors go.

        STOPPED means that more steps may help, and PRECISION that the errors alone are too large.
        """
        met, optimal = np.asarray(self.met_by(found, 1)), OPTIMAL + found.indefinite
        if met.all():
            return np.where(met, optimal, STOPPED)
        share = relative_gap(found.gap_error, found.dual)
        resolvable = self.allows(found.violation_error, share, found.indefinite)
        short = np.where(self.met_by(found) > resolvable, PRECISION, STOPPED)
        return np.where(met, optimal, short)

    def verdict(self, found: Measures) -> Array:
        """Judge recomputed measures: PRECISION if their errors could account for a miss."""
        short = np.where(self.met_by(found, -1), PRECISION, STOPPED)
        return np.where(self.met_by(found), OPTIMAL + found.indefinite, short)

    def next_goal(self, found: Measures) -> Figures:
        """Return a violation at which the gap, which falls in step with it, should be met too."""
        excess = np.where(found.indefinite, 0, found.relative_gap / self.gap)
        finer = found.violation / (2 * np.clip(excess, 1, 50))
        aim = AIM * self.kkt
        return np.where((found.violation > self.kkt) & (excess <= 1), aim, np.minimum(aim, finer))


def relative_gap(gap: Figures, dual: Figures) -> Figures:
    """Return a duality gap as a share of the larger of the two objectives."""
    if isinstance(gap, float) and isinstance(dual, float):  # NumPy would cost a round's time.
        scale = max(abs(dual), abs(float(dual) + float(gap)))
        return gap / scale if 0 < scale < math.inf else gap
    with np.errstate(invalid="ignore", over="ignore"):
        scale = np.maximum(np.abs(dual), np.abs(dual + gap))
        return gap / np.where((scale > 0) & (scale < np.inf), scale, 1.0)
