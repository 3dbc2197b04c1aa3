"""Some variables of a problem, with their gradient, as a solver changes them."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from widemargin import _native
from widemargin._gram.gram import Gram
from widemargin._gram.symmetric import apply_symmetric
from widemargin._solvers.iterates import Iterates
from widemargin._types import Array, Floats, Indices, Mask, Precision


class State:
    """Some variables of a problem. The others are held fixed.

    A variable is in I_up when it is below its upper bound, and in I_low when above its lower. At
    the optimum, within each group, no gradient in I_low exceeds one in I_up. Without a constraint,
    the same holds with a gradient of zero that is in both.
    """

    def __init__(
        self,
        rows: Indices,
        linear: Floats,
        bound: Floats,
        constraints: int,
        x: Floats,
        gradient: Floats,
    ) -> None:
        self.rows, self.linear, self.x, self.gradient = rows, linear, x, gradient
        self._bound, self.constraints = bound, constraints
        self.lower, self.upper = np.minimum(bound, 0), np.maximum(bound, 0)
        self.group = np.signbit(bound).view(np.uint8) if constraints == 2 else None
        self.native = _native.Variables(x, gradient, self.lower, self.upper, self.group)
        self._targets, self._spread = distinct(rows)
        self._extremes: list[list[float]] | None = None
        self._free: tuple[Mask, int] | None = None

    @classmethod
    def of(cls, iterates: Iterates, number: int) -> Self:
        """Return a view of all the variables of one problem."""
        problems, span = iterates.problems, iterates.span(number)
        rows = np.repeat(problems.subsets.values[problems.subsets.span(number)], problems.copies)
        posed = problems.linear[span], problems.bound[span], problems.totals.shape[1]
        return cls(rows, *posed, iterates.x[span], iterates.gradient[span])

    def __len__(self) -> int:
        return len(self.x)

    def shrunk(self, keep: Indices) -> Self:
        posed = self.rows[keep], self.linear[keep], self._bound[keep], self.constraints
        return type(self)(*posed, self.x[keep], self.gradient[keep])

    def renumbered(self) -> tuple[Self, Indices]:
        """Return a view whose rows count from 0, and the rows that those numbers stand for."""
        rows = np.arange(len(self)) if self._spread is None else self._spread
        posed = rows, self.linear, self._bound, self.constraints
        return type(self)(*posed, self.x, self.gradient), self._targets

    def touch(self) -> None:
        """Note that x or the gradient has changed."""
        self._extremes = self._free = None

    @property
    def extremes(self) -> list[list[float]]:
        """For each group, the lowest gradient in I_up and the highest in I_low."""
        if self._extremes is None:
            self._extremes = self.native.extremes(self.constraints == 0)
        return self._extremes

    @property
    def violation(self) -> float:
        """The largest KKT violation; NaN if the gradient has overflowed."""
        (low, high), (other_low, other_high) = self.extremes
        return max(high - low, other_high - other_low, 0.0)

    @property
    def free(self) -> Mask:
        return self._marked_free()[0]

    @property
    def n_free(self) -> int:
        return self._marked_free()[1]

    def _marked_free(self) -> tuple[Mask, int]:
        if self._free is None:
            self._free = (marks := np.empty(len(self.x), bool)), self.native.mark_free(marks)
        return self._free

    def settle(self) -> None:
        """If only rounding keeps any of a group free, bound them: one would pin its multiplier."""
        self.native.settle()
        self.touch()

    def centred_gradient(self) -> Floats:
        """Return each gradient less the middle of its group."""
        middles = self.middles()
        return self.gradient - (middles[0] if self.group is None else np.take(middles, self.group))

    def middles(self) -> list[float]:
        """Return, for each group, a gradient halfway between its extremes."""
        if self.constraints == 0:
            return [0.0]
        return [_middle(low, high) for low, high in self.extremes[: self.constraints]]

    def kkt_slack(self, low: Sequence[float], high: Sequence[float]) -> Floats:
        """Return by how much a gradient in I_up exceeds its group's `high`, or one in I_low is
        below its `low`. It is at most 0 for a free variable.
        """
        out = np.empty(len(self))
        self.native.kkt_slack([[low[0], high[0]], [low[-1], high[-1]]], out)
        return out

    def most_violating(self, count: int, kept: Indices, reach: float = 0.0) -> Indices:
        """Return `kept` and the worst violators, then those within `reach` of violating."""
        widened = [[low - reach, high + reach] for low, high in self.extremes]
        return self.native.select(widened, kept, count)

    def response(
        self,
        gram: Gram,
        moved: Indices,
        moves: Floats,
        dtype: Precision,
        where: Indices | None = None,
    ) -> Floats:
        """Return K[where, moved] @ moves, computing each kernel value once. `moved` is sorted."""
        targets, spread = self._targets, self._spread
        if where is not None:
            targets, spread = self._distinct(where)
        values = self._sums(gram, targets, moved, moves, dtype)
        return values if spread is None else values[spread]

    def respond(self, gram: Gram, moved: Indices, moves: Floats, dtype: Precision) -> None:
        """Add the `response` of all the variables to their gradient."""
        values = self._sums(gram, self._targets, moved, moves, dtype)
        self.native.add_to_gradient(values, self._spread)

    def _sums(
        self, gram: Gram, targets: Indices, moved: Indices, moves: Floats, dtype: Precision
    ) -> Floats:
        sources, merging = self._distinct(moved)
        if merging is not None:
            net = np.bincount(merging, moves).astype(np.float64)
            sources, moves = sources[net != 0], net[net != 0]
        if dtype is gram.fastest:
            return gram.apply(targets, sources, moves, dtype)
        return apply_symmetric(gram, targets, sources, moves)

    def _distinct(self, variables: Indices) -> tuple[Indices, Array | None]:
        rows = self.rows[variables]
        return (rows, None) if self._spread is None else distinct(rows)


def distinct(rows: Indices) -> tuple[Indices, Array | None]:
    """Drop adjacent repeats. Return the rest and, if there were any, each row's place in it."""
    repeats = rows[1:] == rows[:-1]
    if not repeats.any():
        return rows, None
    first = np.concatenate([[True], ~repeats])
    return rows[first], np.cumsum(first) - 1


def _middle(low: float, high: float) -> float:
    finite = [value for value in (low, high) if math.isfinite(value)]
    return sum(finite) / len(finite) if finite else 0.0
