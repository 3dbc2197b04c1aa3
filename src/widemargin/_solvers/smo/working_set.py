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

    def __init__(self, state: State, chosen: Indices, gram: Gram, dtype: Precision) -> None:
        self.size, self.dtype = len(chosen), dtype
        slack = state.constraints == 0
        self.matrix = _matrix(gram, state.rows[chosen], dtype)
        group = None if state.group is None else state.group[chosen]
        # Only differences of gradients matter, and small numbers round less.
        gradient = state.centred_gradient(chosen)
        arrays: list[Array] = [state.x[chosen], gradient, state.lower[chosen], state.upper[chosen]]
        if slack:
            arrays = list(map(np.append, arrays, (0, 0, -np.inf, np.inf)))
        self.x: Floats = arrays[0][: self.size]
        variables = _native.Variables(arrays[0], arrays[1], arrays[2], arrays[3], group)
        self.native = _native.WorkingSet(self.matrix, variables)

    def response(self, moved: Indices, moves: Floats) -> Floats:
        """Return the change of the working set's own gradient, summed in float64."""
        out = np.zeros(self.size)
        _native.combine(self.matrix[:, : self.size], moved, moves, None, out, 1)
        return out


def _matrix(gram: Gram, rows: Indices, dtype: Precision) -> Array:
    if (stored := gram.stored_square(rows, dtype)) is not None:
        return stored
    matrix = bordered_square(size := len(rows), dtype)
    if size < _MIRRORED_FROM or gram.working_set_size:
        gram.fill(rows, rows, matrix[:size, :size])
    else:
        fill_symmetric(gram, rows, matrix[:size, :size])
    return matrix
