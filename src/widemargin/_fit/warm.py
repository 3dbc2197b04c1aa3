"""Starting from an earlier model, or from the solutions at another C."""

import math
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from widemargin._fit.batches import Batch
from widemargin._formulations.tasks import Tasks
from widemargin._model.model import Model
from widemargin._solvers.problems import Solutions
from widemargin._types import Mask

Start: TypeAlias = Callable[[Batch], Solutions]

# Up the scale of C, coefficients follow only if at least this share of them was at the bound.
_BOUND_SHARE = 0.2


def warm_start(model: Model, n_rows: int, old_c: float, new_c: float) -> Start:
    """Give each batch its earlier coefficients. Rows are matched by position; new ones get zero."""
    table = model.table(n_rows)

    def start(batch: Batch) -> Solutions:
        guess = Solutions.guess(batch.tasks.subsets, table[batch.rivals, batch.tasks.rows])
        return along_c(guess, batch.tasks, old_c, new_c)

    return start


def at_bound(found: Solutions, tasks: Tasks, C: float) -> Mask:
    return np.asarray((np.abs(found.coefficients) >= C * tasks.weights) & (tasks.weights > 0))


def along_c(found: Solutions, tasks: Tasks, old_c: float, new_c: float) -> Solutions:
    """Return a start for a new C: rows at the old bound are likely to be at the new one."""
    if old_c == new_c or math.inf in (old_c, new_c):
        return found
    bounded = tasks.subsets.sum(at_bound(found, tasks, old_c))
    follows = bounded >= _BOUND_SHARE * tasks.subsets.sum(found.coefficients != 0)
    follows |= new_c < old_c
    return found.scaled(np.where(follows, new_c / old_c, 1.0)) if follows.any() else found
