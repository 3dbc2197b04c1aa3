"""The linear kernel."""

from typing import Any

from widemargin._data import dense
from widemargin._gram.expression import Dot
from widemargin._lazy import public
from widemargin._types import Floats
from widemargin.kernels._standard import Numeric


@public("widemargin.kernels")
class Linear(Numeric):
    """k(x, z) = <x, z>."""

    def _expression(self) -> Dot:
        return Dot()

    def _values(self, A: Any, B: Any) -> Floats:
        return dense(A @ B.T)
