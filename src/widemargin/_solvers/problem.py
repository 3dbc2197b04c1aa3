"""The one problem that every kernel machine poses, and its solution."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from widemargin._gram.expression import Definiteness
from widemargin._solvers.certificate import Certificate
from widemargin._types import Array, Floats, Indices, Mask, Precision


@dataclass(frozen=True, kw_only=True)
class Problem:
    """Minimise x'Kx / 2 + linear'x for lower <= x <= upper, with K[i, j] = k(rows[i], rows[j]).

    Attributes
    ----------
    rows : (n,) int
        The Gram's row of each variable. Variables that share a row are adjacent.
    start : (n,) float
        A feasible point.
    constraints : int
        0, 1 or 2: the number of groups of variables whose sum must stay that of `start`.
    group : (n,) uint8, optional
        With two constraints, each variable's group.
    tol : float
        The KKT violation to reach, in the gradient's units.
    gap_tol : float
        The relative duality gap to reach.
    lowest_level : bool
        Take as multiplier the lowest gradient that can rise, rather than the free variables' mean.
    """

    rows: Indices
    linear: Floats
    lower: Floats
    upper: Floats
    start: Floats
    constraints: int
    tol: float
    gap_tol: float
    group: Array | None = None
    lowest_level: bool = False
    definiteness: Definiteness = Definiteness.PROVEN

    def members(self) -> list[Mask]:
        """Return the variables of each constraint."""
        if self.group is None:
            return [np.ones(len(self.rows), bool)] * self.constraints
        return [self.group == 0, self.group == 1]

    def starting_near(self, guess: Floats) -> Self:
        """Return the same problem, started from a feasible point close to a guess."""
        x = np.clip(guess, self.lower, self.upper)
        # Free variables give way first and those at zero last, so that few change their role.
        reluctance = 2 * (x == 0) - ((self.lower < x) & (x < self.upper))
        return self.filled(x, reluctance.astype(np.int8))

    def filled(self, x: Floats, reluctance: Array) -> Self:
        """Return the problem started from x, whose least reluctant variables restore the sums."""
        ranking = np.argsort(reluctance, kind="stable")
        for members in self.members():
            order = ranking[members[ranking]]
            total = self.start[members].sum()
            x[order] = fill_in_order(x[order], self.lower[order], self.upper[order], total)
        return replace(self, start=x)


def fill_in_order(x: Floats, lower: Floats, upper: Floats, total: float) -> Floats:
    """Move one variable after another to its bound, until they sum to `total`."""
    missing = total - x.sum()
    if abs(missing) <= 4 * np.finfo(float).eps * np.abs(x).sum():
        return x
    bound = upper if missing > 0 else lower
    room = np.abs(bound - x)
    left = abs(missing) - (np.cumsum(room) - room)
    # Rounding in the running sum must not leave a variable a hair from its bound.
    hair = 1e-14 * abs(missing)
    moved = np.where(left > hair, x + np.copysign(left, missing), x)
    return np.where((left > hair) & (left >= room - hair), bound, moved)


@dataclass(frozen=True, kw_only=True)
class Solution:
    """A feasible point and what is known about it.

    Attributes
    ----------
    gradient : (n,) float
        Kx + linear. Exact on the variables that decide the certificate; elsewhere it carries the
        rounding of `precision` over moves that add up to `step_length`.
    levels : tuple of float
        For each group, the gradient that its free variables share: minus its multiplier.
    curvature : float
        x'Kx, the squared norm of w.
    rounding : float
        A bound on the float64 rounding of the gradient, on the free variables.
    """

    x: Floats
    gradient: Floats
    levels: tuple[float, ...]
    curvature: float
    rounding: float
    certificate: Certificate
    iterations: int
    precision: Precision
    step_length: float
