"""Kernels made of kernels: what `+`, `*` and `**` give."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from widemargin import _arguments as rules
from widemargin._data import Rows
from widemargin._gram.expression import Add, Definiteness, Fixed, Multiply, Raise
from widemargin._lazy import public
from widemargin._types import Floats
from widemargin.kernels._kernel import Kernel

A_KERNEL = rules.instance("a kernel from widemargin.kernels (wrap a function in Custom)", Kernel)

_EXPONENT = rules.number(
    "a whole number of at least 0, since other powers of a kernel need not be kernels (for RBF or "
    "Laplacian, multiply gamma instead)",
    lambda value: value >= 0 and float(value).is_integer(),
)


class _Formula(Kernel):
    @property
    def _takes_objects(self) -> bool:
        parts = [inner for inner in self._inner().values() if not isinstance(inner, Constant)]
        return bool(parts) and all(part._takes_objects for part in parts)


@public("widemargin.kernels")
class Constant(Kernel, made_by="number"):
    """k(x, z) = value. A number beside a kernel, as in ``1 + Linear()``, stands for this.

    Parameters
    ----------
    value : float
        A negative one makes any kernel that holds it indefinite.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {"value": rules.FINITE}

    def __init__(self, value: float) -> None:
        self.value = value

    def _expression(self) -> Fixed:
        return Fixed(float(self.value))

    def _between(self, left: Rows, right: Rows) -> Floats:
        return np.full((len(left), len(right)), float(self.value))

    @property
    def _definiteness(self) -> Definiteness:
        return Definiteness.INDEFINITE if self.value < 0 else Definiteness.PROVEN


class _Pair(_Formula):
    _rules: ClassVar[Mapping[str, rules.Rule]] = {"k1": A_KERNEL, "k2": A_KERNEL}
    _symbol: ClassVar[str]

    def __init__(self, k1: Kernel, k2: Kernel) -> None:
        self.k1 = k1
        self.k2 = k2

    def __repr__(self) -> str:
        left, right = operand(self.k1, self._binding), operand(self.k2, self._binding + 1)
        if isinstance(self.k1, Constant) and not isinstance(self.k2, Constant):
            left = str(self.k1.value)
        elif isinstance(self.k2, Constant):
            right = str(self.k2.value)
        return f"{left} {self._symbol} {right}"


@public("widemargin.kernels")
class Sum(_Pair, made_by="+"):
    """k1 + k2: the features of both, side by side.

    Parameters
    ----------
    k1, k2 : Kernel
    """

    _symbol, _binding = "+", 1

    def _expression(self) -> Add:
        return Add(self.k1._expression(), self.k2._expression())

    def _between(self, left: Rows, right: Rows) -> Floats:
        return self.k1._between(left, right) + self.k2._between(left, right)


@public("widemargin.kernels")
class Product(_Pair, made_by="*"):
    """k1 * k2: each feature of one times each feature of the other.

    Parameters
    ----------
    k1, k2 : Kernel
    """

    _symbol, _binding = "*", 2

    def _expression(self) -> Multiply:
        return Multiply(self.k1._expression(), self.k2._expression())

    def _between(self, left: Rows, right: Rows) -> Floats:
        return self.k1._between(left, right) * self.k2._between(left, right)


@public("widemargin.kernels")
class Power(_Formula, made_by="**"):
    """kernel ** exponent.

    Parameters
    ----------
    kernel : Kernel
    exponent : int
        At least 0. A fractional power of a kernel need not be one, and is refused.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {"kernel": A_KERNEL, "exponent": _EXPONENT}
    _binding = 3

    def __init__(self, kernel: Kernel, exponent: int) -> None:
        self.kernel = kernel
        self.exponent = exponent

    def __repr__(self) -> str:
        return f"{operand(self.kernel, self._binding + 1)} ** {self.exponent}"

    def _expression(self) -> Raise:
        return Raise(self.kernel._expression(), int(self.exponent))

    def _between(self, left: Rows, right: Rows) -> Floats:
        return self.kernel._between(left, right) ** self.exponent


def operand(kernel: Kernel, binding: int) -> str:
    """Print a kernel, in brackets unless it holds together at least as tightly as `binding`."""
    return repr(kernel) if kernel._binding >= binding else f"({kernel!r})"
