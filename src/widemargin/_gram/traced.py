"""A value that acts as an array, so that a formula in NumPy can be worked out on anything."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

# The ufuncs that C and CUDA write as operators.
C_OPERATORS = {
    "add": "({} + {})",
    "subtract": "({} - {})",
    "multiply": "({} * {})",
    "divide": "({} / {})",
    "negative": "(-{})",
}


@dataclass(frozen=True, eq=False)
class Traced(NDArrayOperatorsMixin):
    """`call` is given each ufunc's name and operands, and returns the result's `value`."""

    value: Any
    call: Callable[..., Any]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        operands = [x.value if isinstance(x, Traced) else x for x in inputs]
        return Traced(self.call(ufunc.__name__, *operands), self.call)
