"""The hard margin in the space of w, by the dual active-set method of Goldfarb and Idnani (1983).

The active rows lie exactly on the margin. A violated row's multiplier grows until that row joins
them, and one whose multiplier falls to zero on the way leaves. If it can grow for ever, the hulls
meet. Working on a QR factorisation of the rows, and never on their inner products, resolves gaps
down to the rounding of the data rather than its square root.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from widemargin._data.design import Design
from widemargin._data.ragged import Ragged
from widemargin._runtime import blas
from widemargin._solvers.control import Control
from widemargin._solvers.hulls import Overlap, convex, measure_band
from widemargin._solvers.problems import Solutions
from widemargin._solvers.tolerance import STATUSES, Status, Tolerance
from widemargin._types import EPSILON, Floats, Indices

# Hulls closer than this share of the longest row cannot be told apart: some hundred roundings.
_RESOLUTION = 1e-13
# A margin this close to 1 is exact for any purpose, and getting there costs only a few steps.
_EXACT = 1e-10
# The worst violators are followed step by step; a pass over all rows then picks the next ones.
_POOL = 256
# Passes that may fail to raise the dual before rounding is blamed.
_PATIENCE = 3


def separate(
    design: Design, labels: Floats, tol: float, control: Control, first: Indices
) -> Solutions | Overlap:
    """Return the widest band, or the evidence that there is none. The rows `first` are tried first.

    The design's bias is 1 for a free intercept and 0 for none.
    """
    with blas.single_threaded():
        return _Search(design, labels, tol, control).run(first)


@dataclass(frozen=True)
class _Move:
    """What one unit of an entrant's coefficient does, while the active rows keep their scores."""

    coefficients: Floats
    rise: float  # of the entrant's own score, and the squared length of the change of w
    inside: Floats
    outside: Floats


class _Basis:
    """The active rows, each with the constant as its last entry, as the columns of Q R."""

    def __init__(self, width: int, free_intercept: bool) -> None:
        self.free_intercept = free_intercept
        self.q, self.r = np.empty((width, 0), order="F"), np.empty((0, 0), order="F")
        self.rows: list[int] = []

    def solve(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return the least w that gives the active rows some scores, and its coefficients."""
        along, intercept = self._divide(scores, "T"), 0.0
        if self.free_intercept:
            intercept = self.q[-1] @ along / (self.q[-1] @ self.q[-1])
            along = along - intercept * self.q[-1]
        weights = self.q @ along
        weights[-1] = intercept
        return weights, self._divide(along, "N")

    def move(self, row: Floats) -> _Move:
        inside = row @ self.q
        outside = row - self.q @ inside
        again = outside @ self.q  # A second projection removes the first one's rounding.
        inside, outside = inside + again, outside - self.q @ again
        along = np.zeros(len(inside))
        if self.free_intercept and self.rows:
            along = self.q[-1] * (-outside[-1] / (self.q[-1] @ self.q[-1]))
        rise = float(outside @ outside + along @ along)
        return _Move(self._divide(along - inside, "N"), rise, inside, outside)

    def add(self, number: int, move: _Move) -> None:
        length, size = np.linalg.norm(move.outside), len(self.rows)
        self.q = np.vstack([self.q.T, move.outside / length]).T
        r = np.zeros((size + 1, size + 1), order="F")
        r[:size, :size], r[:size, size], r[size, size] = self.r, move.inside, length
        self.r = r
        self.rows.append(number)

    def drop(self, place: int) -> None:
        from scipy.linalg import qr_delete

        del self.rows[place]
        q, r, size = self.q, self.r, len(self.rows)
        if size:
            q, r = qr_delete(q, r, place, which="col", overwrite_qr=True, check_finite=False)
        self.q, self.r = q[:, :size], np.asfortranarray(r[:size, :size])

    def _divide(self, right: Floats, transposed: str) -> Floats:
        from scipy.linalg.blas import dtrsv

        return np.asarray(dtrsv(self.r, right, trans=transposed == "T")) if self.rows else right


class _Search:
    """Rows are divided by `unit`, the longest one's length; weights and multipliers follow."""

    def __init__(self, design: Design, labels: Floats, tol: float, control: Control) -> None:
        self.design, self.labels, self.tol, self.control = design, labels, tol, control
        self.unit = math.sqrt(replace(design, bias=0.0).squared_norms.max()) or 1.0
        self.basis = _Basis(design.width, bool(design.bias))
        self.weights, self.multipliers = np.zeros(design.width), np.zeros(0)
        self.steps = 0
        self.halt: Status | None = None

    def run(self, pool: Indices) -> Solutions | Overlap:
        if self.design.bias:
            anchor = pool[:1] if len(pool) else np.zeros(1, np.intp)
            self.basis.add(int(anchor[0]), self.basis.move(self._table(anchor)[0]))
            self._settle()
        best, idle = -1.0, 0
        while True:
            if overlap := self._follow(pool):
                return overlap
            self._refine()
            shortfalls = 1 - self.labels * self.design.times(self._unscaled())
            shortfalls[self.basis.rows] = 0
            pool = np.flatnonzero(shortfalls > self._goal())
            norm = float(np.linalg.norm(self.weights[:-1]))
            idle, best = (0, norm) if norm > best else (idle + 1, best)
            if len(pool) == 0 or self.halt or idle == _PATIENCE:
                return self._band()
            pool = self._worst(pool, shortfalls[pool])

    def _worst(self, violators: Indices, shortfalls: Floats) -> Indices:
        """Take from both classes, or a pool would only push the band to and fro."""
        order = violators[np.argsort(-shortfalls, kind="stable")]
        positive = self.labels[order] > 0
        return np.concatenate([order[positive][: _POOL // 2], order[~positive][: _POOL // 2]])

    def _follow(self, pool: Indices) -> Overlap | None:
        """Admit the worst violator among some rows, for as long as there is one."""
        table, labels = self._table(pool), self.labels[pool]
        for _ in range(len(pool)):
            shortfalls = 1 - labels * (table @ self.weights)
            worst = int(shortfalls.argmax())
            if shortfalls[worst] <= self._goal() or pool[worst] in self.basis.rows:
                break
            if halt := self.control.check(self.steps, shortfalls[worst], self.tol):
                self.halt = halt
                break
            self.steps += 1
            if overlap := self._admit(int(pool[worst]), table[worst], shortfalls[worst]):
                return overlap
            if np.linalg.norm(self.weights[:-1]) * _RESOLUTION > 1:
                return self._overlap(self.basis.rows, self.multipliers)
        return None

    def _admit(self, number: int, row: Floats, shortfall: float) -> Overlap | None:
        basis = self.basis
        while True:
            move = basis.move(row)
            rates = move.coefficients * self.labels[basis.rows] * self.labels[number]
            floor = _RESOLUTION * (1 + np.abs(rates).sum())
            dependent = move.rise <= floor**2
            falling = np.flatnonzero(rates < (-floor if dependent else 0))
            if dependent and len(falling) == 0:
                return self._overlap([*basis.rows, number], np.append(np.maximum(rates, 0), 1))
            room = self.multipliers[falling] / -rates[falling]
            if not dependent and shortfall <= move.rise * room.min(initial=math.inf):
                basis.add(number, move)
                self._settle()
                return None
            step, leaving = room.min(), int(falling[room.argmin()])
            shortfall -= 0 if dependent else step * move.rise
            self.multipliers = np.delete(np.maximum(self.multipliers + step * rates, 0), leaving)
            basis.drop(leaving)

    def _settle(self) -> None:
        labels = self.labels[self.basis.rows]
        self.weights, coefficients = self.basis.solve(labels)
        self.multipliers = np.maximum(coefficients * labels, 0)

    def _refine(self) -> None:
        """Correct the weights by what the data itself says the active rows lack."""
        if self.basis.rows:
            rows = np.array(self.basis.rows)
            missing = self.labels[rows] - self.design.take(rows).times(self._unscaled())
            self.weights = self.weights + self.basis.solve(missing)[0]

    def _goal(self) -> float:
        return max(
            min(self.tol / 4, _EXACT), 4 * EPSILON[np.float64] * float(np.linalg.norm(self.weights))
        )

    def _table(self, rows: Indices) -> Floats:
        design = self.design.take(rows)
        assert design.subset is not None
        values = design.rows.take(design.subset).dense().astype(np.float64) / self.unit
        return np.column_stack([values, np.full(len(rows), design.bias)])

    def _unscaled(self) -> Floats:
        return np.append(self.weights[:-1] / self.unit, self.weights[-1])

    def _spread(self, rows: list[int], sizes: Floats) -> Floats:
        spread = np.zeros(len(self.labels))
        spread[rows] = sizes
        return spread

    def _overlap(self, rows: list[int], sizes: Floats) -> Overlap:
        weights = convex(self._spread(rows, sizes), self.labels, bool(self.design.bias))
        distance = np.linalg.norm(self.design.sum(weights * self.labels)[:-1])
        return Overlap(
            weights, (distance + 8 * EPSILON[np.float64] * self.unit) / (1 + self.design.bias)
        )

    def _band(self) -> Solutions:
        sizes = self._spread(self.basis.rows, self.multipliers) / self.unit**2
        if self.design.bias and sizes.any():
            sizes = convex(sizes, self.labels, True) * (sizes.sum() / 2)
        coefficients, weights = sizes * self.labels + 0.0, self._unscaled()
        scores, pull = self.design.times(weights), self.design.sum(coefficients)[:-1]
        norm, dual = float(weights[:-1] @ weights[:-1]), float(sizes.sum() - pull @ pull / 2)
        found = measure_band(self.labels, coefficients, scores, norm, dual)
        status = "optimal" if Tolerance.of(self.tol).met_by(found) else self.halt or "precision"
        known = vars(found) | {"status": STATUSES.index(status), "squared_norms": norm}
        known |= {"intercepts": weights[-1], "weights": weights[None, :-1], "steps": self.steps}
        return Solutions.guess(Ragged.of(np.arange(len(sizes))), coefficients, **known)
