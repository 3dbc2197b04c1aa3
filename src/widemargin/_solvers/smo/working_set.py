"""A working set with its own kernel matrix, solved while all other variables are held fixed."""

import numpy as np

from widemargin import _native
from widemargin._gram.gram import Gram
from widemargin._gram.symmetric import fill_symmetric
from widemargin._runtime.memory import bordered_square
from widemargin._solvers.smo.state import State
from widemargin._types import Array, Floats, Indices, Precision

# From this size on, mirroring half of a working set's matrix is faster than computing it.
_MIRRORED_FROM = 1400


class WorkingSet:
    """The variables `chosen` of a state. Solving changes the working set's own copy of them.

    Without an equality constraint it gains an unbounded slack variable with a zero kernel
    row. It takes up every change of the sum, so the same solvers serve.

    `native.smo` moves two variables at a time: cheap steps, but many when K is ill-conditioned.
    `native.active_set` solves for the free ones at once, in float64, changing that set one by one.
    """

    def __init__(self, state: State, chosen: Indices, matrix: Array) -> None:
        self.size, self.matrix = len(chosen), matrix
        # Only differences of gradients matter, and small numbers round less.
        middles = state.middles()
        self.native = _native.WorkingSet(
            matrix, state.native, chosen, [middles[0], middles[-1]], state.constraints == 0
        )

    def response(self, moved: Indices, moves: Floats) -> Floats:
        """Return the change of the working set's own gradient, summed in float64."""
        out = np.zeros(self.size)
        _native.combine(self.matrix[:, : self.size], moved, moves, None, out, 1)
        return out


class Matrices:
    """The matrices of one working set after another, in the same memory while their size stays."""

    def __init__(self) -> None:
        self._memory: Array = np.empty((0, 0))

    def of(self, gram: Gram, rows: Indices, dtype: Precision) -> Array:
        if (stored := gram.stored_square(rows, dtype)) is not None:
            return stored
        size, matrix = len(rows), self._memory
        if len(matrix) != size + 1 or matrix.dtype != dtype:
            matrix = bordered_square(size, dtype)
        if size < _MIRRORED_FROM or gram.working_set_size:
            gram.fill(rows, rows, matrix[:size, :size])
            self._memory = matrix
        else:
            fill_symmetric(gram, rows, matrix[:size, :size])
        return matrix
