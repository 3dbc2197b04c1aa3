"""Kernels made of kernels: what `+`, `*` and `**` give."""

from collections.abc import Mapping
from typing import ClassVar

from widemargin import _arguments as rules
from widemargin._data import Rows
from widemargin._gram.combined import (
    ConstantGram,
    PowerGram,
    ProductGram,
    SumGram,
)
from widemargin._gram.expression import Definiteness
from widemargin._gram.gram import Gram
from widemargin._lazy import public
from widemargin._types import Floats
from widemargin.kernels._kernel import Kernel
from widemargin.kernels._standard import Linear, Polynomial

A_KERNEL = rules.instance("a kernel from widemargin.kernels (wrap a function in Custom)", Kernel)

_EXPONENT = rules.number(
    "a whole number of at least 0, since other powers of a kernel need not be kernels (for RBF or "
    "Laplacian, multiply gamma instead)",
    lambda value: value >= 0 and float(value).is_integer(),
)


class Composite(Kernel):
    """A kernel with others among its arguments."""

    def _resolved(self, rows: Rows, weights: Floats) -> Kernel:
        kernel = super()._resolved(rows, weights)
        for name, inner in self._inner().items():
            setattr(kernel, name, inner._resolved(rows, weights))
        return kernel

    @property
    def _definiteness(self) -> Definiteness:
        return max(inner._definiteness for inner in self._inner().values())

    @property
    def _takes_objects(self) -> bool:
        parts = [inner for inner in self._inner().values() if not isinstance(inner, Constant)]
        return bool(parts) and all(part._takes_objects for part in parts)


@public("widemargin.kernels")
class Constant(Kernel):
    """k(x, z) = value. A number beside a kernel, as in ``1 + Linear()``, stands for this.

    Parameters
    ----------
    value : float
        A negative one makes any kernel that holds it indefinite.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {"value": rules.FINITE}

    def __init__(self, value: float) -> None:
        self.value = value

    def _gram(self, rows: Rows) -> Gram:
        return ConstantGram(float(self.value), len(rows))

    @property
    def _definiteness(self) -> Definiteness:
        return Definiteness.INDEFINITE if self.value < 0 else Definiteness.PROVEN


class _Pair(Composite):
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
class Sum(_Pair):
    """k1 + k2: the features of both, side by side.

    Parameters
    ----------
    k1, k2 : Kernel
    """

    _symbol, _binding = "+", 1

    def _gram(self, rows: Rows) -> Gram:
        return SumGram(self.k1._gram(rows), self.k2._gram(rows))


@public("widemargin.kernels")
class Product(_Pair):
    """k1 * k2: each feature of one times each feature of the other.

    Parameters
    ----------
    k1, k2 : Kernel
    """

    _symbol, _binding = "*", 2

    def _gram(self, rows: Rows) -> Gram:
        for factor, other in ((self.k1, self.k2), (self.k2, self.k1)):
            if isinstance(factor, Constant):
                return SumGram(other._gram(rows), factor=float(factor.value))
        return ProductGram(self.k1._gram(rows), self.k2._gram(rows))


@public("widemargin.kernels")
class Power(Composite):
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

    def _gram(self, rows: Rows) -> Gram:
        exponent = int(self.exponent)
        if exponent == 0:
            return ConstantGram(1.0, len(rows))
        if exponent == 1:
            return self.kernel._gram(rows)
        slope, offset = _affine(self.kernel) or (0.0, 0.0)
        if slope > 0:
            return Polynomial(exponent, slope, offset)._gram(rows)
        return PowerGram(self.kernel._gram(rows), exponent)


def operand(kernel: Kernel, binding: int) -> str:
    """Print a kernel, in brackets unless it holds together at least as tightly as `binding`."""
    return repr(kernel) if getattr(kernel, "_binding", binding) >= binding else f"({kernel!r})"


def _affine(kernel: Kernel) -> tuple[float, float] | None:
    """Return (a, c) if the kernel is a <x, z> + c."""
    if isinstance(kernel, Linear):
        return 1.0, 0.0
    if isinstance(kernel, Constant):
        return 0.0, float(kernel.value)
    if isinstance(kernel, _Pair) and (left := _affine(kernel.k1)) and (right := _affine(kernel.k2)):
        (a1, c1), (a2, c2) = left, right
        if isinstance(kernel, Sum):
            return a1 + a2, c1 + c2
        if a1 == 0 or a2 == 0:
            return a1 * c2 + a2 * c1, c1 * c2
    return None
