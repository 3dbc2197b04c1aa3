"""The Cholesky factor of B = I + S K S, in strips of rows.

Only the lower triangle is held. Threads take whole strips, each with one thread of BLAS, so their
number changes no bit, and limits are heard between blocks. An indefinite B is L diag(signs) L'.
"""

import threading

import numpy as np

from widemargin._gram.gram import Gram, slices
from widemargin._runtime import blas, threads
from widemargin._solvers.control import Control, OutOfTime
from widemargin._solvers.ridge.inverses import Inverse
from widemargin._types import EPSILON, Floats, Indices

# Enough strips to keep threads busy, each high enough for fast products.
_STRIPS, _LOWEST, _HIGHEST = 24, 128, 512


def factor_bytes(size: int) -> int:
    return 4 * size * (size + min(size, _height(size)))


def _height(size: int) -> int:
    return min(max(size // _STRIPS // 64 * 64, _LOWEST), _HIGHEST)


class _Pivot:
    """A diagonal block L diag(signs) L'. L is a triangle, unless some of the signs are negative."""

    def __init__(self, block: Floats) -> None:
        self.signs, self._inverse = np.ones(len(block)), None
        try:
            self._upper = np.linalg.cholesky(block).T
        except np.linalg.LinAlgError:
            values, vectors = np.linalg.eigh(block)
            sizes = np.maximum(np.abs(values), EPSILON[np.float64] * np.abs(block).max(initial=1))
            self.signs, self._inverse = np.copysign(1, values), (vectors / np.sqrt(sizes)).T

    def divide(self, sides: Floats, transposed: bool = False) -> Floats:
        """Solve with L, or with L', for each row of `sides`."""
        from scipy.linalg.blas import dtrsm

        if self._inverse is not None:
            return np.asarray(sides @ (self._inverse if transposed else self._inverse.T))
        return np.asarray(dtrsm(1, self._upper, sides.T, trans_a=not transposed).T)


class Cholesky(Inverse):
    """Raises `OutOfTime` if the `control` ends first."""

    def __init__(self, gram: Gram, rows: Indices, costs: Floats, control: Control) -> None:
        super().__init__(costs)
        self._parts, self._control = slices(len(rows), _height(len(rows))), control
        self._strips: dict[int, Floats] = {}
        self._pivots: dict[int, _Pivot] = {}
        self._signs, self._cancelled = np.ones(len(rows)), False
        self._done = [threading.Event() for _ in self._parts]

        def factorise(number: int) -> None:
            own = self._parts[number]
            self._check()
            self._add(number, gram.block(rows[own], rows[: own.stop]))

        threads.map_jobs(factorise, range(len(self._parts)), self._cancel)

    def _add(self, number: int, strip: Floats) -> None:
        """Turn a strip of kernel values into one of L, as the earlier ones become ready."""
        own = self._parts[number]
        strip *= self._roots[own, None]
        strip *= self._roots[: own.stop]
        for earlier, part in enumerate(self._parts[:number]):
            self._done[earlier].wait()
            self._check()
            rest = strip[:, part] - self._signed(strip[:, : part.start]) @ self._strips[earlier].T
            strip[:, part] = self._pivots[earlier].divide(rest) * self._signs[part]
        left = strip[:, : own.start]
        pivot = _Pivot(strip[:, own] + np.eye(len(strip)) - self._signed(left) @ left.T)
        self._strips[number], self._pivots[number], self._signs[own] = left, pivot, pivot.signs
        self.negative_curvature |= bool(pivot.signs.min() < 0)
        self._done[number].set()

    def _signed(self, columns: Floats) -> Floats:
        return columns * self._signs[: columns.shape[1]] if self.negative_curvature else columns

    def _check(self) -> None:
        if self._cancelled or self._control.ended():
            raise OutOfTime

    def _cancel(self) -> None:
        self._cancelled = True
        for done in self._done:
            done.set()

    def _forward(self, sides: Floats, first: int = 0) -> Floats:
        """Solve with L in place. The sides begin at a strip, and are 0 before it."""
        skipped = self._parts[first].start
        for number, part in enumerate(self._parts[first:], first):
            own = slice(part.start - skipped, part.stop - skipped)
            known = sides[:, : own.start] @ self._strips[number][:, skipped:].T
            sides[:, own] = self._pivots[number].divide(sides[:, own] - known)
        return sides

    def _solve(self, sides: Floats) -> Floats:
        x = self._forward(sides.copy()) * self._signs
        for number, part in reversed(list(enumerate(self._parts))):
            x[:, part] = self._pivots[number].divide(x[:, part], transposed=True)
            x[:, : part.start] -= x[:, part] @ self._strips[number]
        return x

    def _diagonal(self) -> Floats:
        """The squares of the inverse of L, which take as long as L itself."""

        def squares(number: int) -> Floats:
            self._check()
            signs = self._signs[self._parts[number].start :]
            columns = self._forward(np.eye(len(self._strips[number]), len(signs)), number)
            return np.asarray(np.square(columns, out=columns) @ signs)

        with blas.single_threaded():
            return np.concatenate(threads.map_jobs(squares, range(len(self._parts)), self._cancel))
