"""The float64 matrices of small problems, computed once for all that share them."""

import threading
from typing import Self

import numpy as np

from widemargin import _native
from widemargin._data.ragged import Ragged
from widemargin._gram.cached import WholeGram
from widemargin._gram.gram import Gram
from widemargin._gram.symmetric import fill_symmetric
from widemargin._runtime import threads
from widemargin._runtime.memory import aligned_rows
from widemargin._runtime.properties import cached_property
from widemargin._types import Array, Floats, Indices, Precision


class Squares(WholeGram):
    """Holds k(a, b) at ``np.block(blocks)``, by their places in `rows`: one block, or four."""

    def __init__(self, inner: Gram, rows: Indices, blocks: list[list[Floats]]) -> None:
        super().__init__(inner, rows, np.float64)
        self.blocks = blocks

    @cached_property
    def native(self) -> _native.KernelValues:
        return _native.KernelValues(self.blocks, self._column)

    @classmethod
    def among(cls, inner: Gram, rows: Indices) -> Self:
        """Compute all the values among some distinct rows."""
        fill_symmetric(inner, rows, matrix := _matrix(len(rows), len(rows)))
        return cls(inner, rows, [[matrix]])

    @cached_property
    def _square(self) -> Array:
        return self.blocks[0][0] if len(self.blocks) == 1 else np.block(self.blocks)

    def stored_square(self, rows: Indices, dtype: Precision) -> Array | None:
        return None


class Bands:
    """Classes in bands of a few, so that the values between two bands are one wide product.

    Those values serve one pair of classes each, and are dropped. The values within a band serve
    all the pairs of its classes, and are kept while `budget` bytes allow.

    Parameters
    ----------
    members : Ragged
        The rows of each class.
    bands : Ragged
        The classes of each band.
    """

    def __init__(self, gram: Gram, members: Ragged, bands: Ragged, budget: int) -> None:
        self._gram, self._members, self._bands, self._room = gram, members, bands, budget
        self._kept: dict[int, Squares] = {}
        self._locks = [threading.Lock() for _ in range(len(bands))]

    def squares(self, first: int, second: int) -> Squares:
        """Return the matrix of every pair with a class in each of two bands, which may be one."""
        if isinstance(self._gram, Squares) or first == second:
            return self._gram if isinstance(self._gram, Squares) else self._within(first)
        upper, lower = self._within(first), self._within(second)
        height, width = len(upper._rows), len(lower._rows)
        between, mirrored = _matrix(height, width), _matrix(width, height)
        self._gram.fill(upper._rows, lower._rows, between)
        _native.transpose(between, mirrored, threads.current())
        rows = np.concatenate([upper._rows, lower._rows])
        return Squares(self._gram, rows, [[upper._square, between], [mirrored, lower._square]])

    def _within(self, band: int) -> Squares:
        with self._locks[band]:
            if band in self._kept:
                return self._kept[band]
            classes = self._members.take(self._bands.values[self._bands.span(band)])[0]
            squares = Squares.among(self._gram, classes.values)
            if squares._square.nbytes <= self._room:
                self._kept[band], self._room = squares, self._room - squares._square.nbytes
            return squares


def _matrix(height: int, width: int) -> Floats:
    return aligned_rows(height, width, np.float64)[:, :width]
