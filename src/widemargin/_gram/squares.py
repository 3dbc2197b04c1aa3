"""The float64 matrices of small problems, computed once for all that share them."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import numpy as np

from widemargin import _native
from widemargin._data.ragged import Ragged
from widemargin._gram.cached import WholeGram
from widemargin._gram.gram import Gram
from widemargin._gram.symmetric import fill_symmetric
from widemargin._runtime import threads
from widemargin._runtime.memory import aligned_rows
from widemargin._types import Array, Floats, Indices, Precision


class Squares(WholeGram):
    """Holds k(a, b) at ``matrix[places[a], places[b]]``, for any two rows of one problem."""

    def __init__(self, inner: Gram, rows: Indices, matrix: Floats) -> None:
        super().__init__(inner, rows, np.float64)
        self.matrix = self._square = matrix
        self.places = self._column

    @classmethod
    def among(cls, inner: Gram, rows: Indices) -> Self:
        """Compute all the values among some distinct rows."""
        matrix = aligned_rows(len(rows), len(rows), np.float64)[:, : len(rows)]
        fill_symmetric(inner, rows, matrix)
        return cls(inner, rows, matrix)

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
        self._spare: list[Floats] = []

    @contextmanager
    def squares(self, first: int, second: int) -> Iterator[Squares]:
        """Hold the matrix of every pair with a class in each of two bands, which may be one."""
        if isinstance(self._gram, Squares) or first == second:
            yield self._gram if isinstance(self._gram, Squares) else self._within(first)
            return
        upper, lower = self._classes(first), self._classes(second)
        split, rows = len(upper.values), np.concatenate([upper.values, lower.values])
        memory = self._memory(len(rows))
        matrix = memory[: len(rows), : len(rows)]
        for band, classes, offset in ((first, upper, 0), (second, lower, split)):
            within, corner = self._within(band).matrix, matrix[offset:, offset:]
            for own in map(classes.span, range(len(classes))):
                corner[own, own] = within[own, own]
        self._gram.fill(upper.values, lower.values, matrix[:split, split:])
        _native.transpose(matrix[:split, split:], matrix[split:, :split], threads.current())
        yield Squares(self._gram, rows, matrix)
        self._spare.append(memory)

    def _classes(self, band: int) -> Ragged:
        return self._members.take(self._bands.values[self._bands.span(band)])[0]

    def _within(self, band: int) -> Squares:
        with self._locks[band]:
            squares = self._kept.get(band) or Squares.among(self._gram, self._classes(band).values)
            if band not in self._kept and squares.matrix.nbytes <= self._room:
                self._kept[band], self._room = squares, self._room - squares.matrix.nbytes
            return squares

    def _memory(self, size: int) -> Floats:
        """Return room for a matrix. The first touch of new memory costs as much as its values."""
        try:
            memory = self._spare.pop()
        except IndexError:
            memory = np.empty((0, 0))
        return memory if len(memory) >= size else aligned_rows(size, size, np.float64)
