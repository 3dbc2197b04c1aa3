"""Starting a fit from an earlier machine."""

from collections.abc import Callable
from typing import Any

import numpy as np

from widemargin._formulations.task import Task
from widemargin._model.model import Machine
from widemargin._types import Floats

# Up the scale of C, coefficients follow only if at least this share of them was at the bound.
_BOUND_SHARE = 0.2


def guesses_from(
    machine: Machine, n_rows: int, old_c: float, new_c: float
) -> Callable[[int, Task], Floats]:
    """Return each task's earlier coefficients. Rows are matched by position; new ones get zero."""
    entries = machine.expansion
    rows = machine.support[entries.entry_rows()]

    def guess(number: int, task: Task) -> Floats:
        own = (entries.columns == number) & (rows < n_rows)
        coefficients = np.zeros(n_rows)
        coefficients[rows[own]] = entries.values[own]
        return rescaled(coefficients[task.rows], task.weights, old_c, new_c)

    return guess


def follows_the_bound(at_bound: Any, support: Any) -> Any:
    """Tell from the counts of support vectors whether to scale a solution up with C."""
    return at_bound >= _BOUND_SHARE * support


def rescaled(coefficients: Floats, weights: Floats, old_c: float, new_c: float) -> Floats:
    """Return a start for a new C: rows at the old bound are likely to be at the new one."""
    if old_c == new_c or not np.isfinite([old_c, new_c]).all():
        return coefficients
    at_bound = (np.abs(coefficients) >= old_c * weights) & (coefficients != 0)
    if new_c > old_c and not follows_the_bound(at_bound.sum(), np.count_nonzero(coefficients)):
        return coefficients
    return np.where(
        at_bound, np.sign(coefficients) * new_c * weights, coefficients * (new_c / old_c)
    )
