"""The functions that turn a product or a distance into a kernel value.

Each has its vector loop in `native/simd/links.hpp`, under its `name`. Everything else about it is
here or, if only one kernel uses it, beside that kernel.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from widemargin._gram.traced import Traced
from widemargin._types import Floats

# Gives the values of any link at the arguments in question.
Values: TypeAlias = Callable[["Link"], Floats]


@dataclass(frozen=True)
class Link(ABC):
    """A function of the argument a = scale x measure + offset.

    One `with_norms` also depends on n = scale x (|x|^2 + |z|^2).
    """

    name: ClassVar[str]
    with_norms: ClassVar[bool] = False
    degree: int = 1

    @abstractmethod
    def __call__(self, a: Any, n: Any = None) -> Any:
        """Return the values, by operators and ufuncs alone, so that an export can trace them."""

    @abstractmethod
    def slopes(self, values: Values, n: Any) -> tuple[Floats, Floats | None]:
        """Return the derivatives by a and, `with_norms`, by n."""


def traced(link: Link, call: Callable[..., Any], a: Any, n: Any) -> Any:
    """Work out a link on values of any kind, by the `call` of `Traced`."""
    return link(Traced(a, call), Traced(n, call)).value


class OfProduct(Link):
    """A link for <x, z>, at a scale of at least 0."""

    def magnitude(self, a: Floats) -> Floats:
        """Return m with abs(k(x, z)) <= m(x) m(z), given scale x |x|^2 + abs(offset)."""
        return a ** (self.degree / 2)

    def rounding(self, summing: float) -> float:
        """Return a value's error as a share of its magnitude, given that of its product."""
        return 6 + self.degree * summing


class OfDistance(Link):
    """A link that is 1 at a = 0 and falls towards 0 with a, which is never positive.

    Its slope in sqrt(-a) is at most 1. So is its slope in a, unless it `has_corner` at 0, where it
    magnifies the rounding of a squared distance without bound.
    """

    @property
    def has_corner(self) -> bool:
        return False


class Exp(OfDistance):
    name = "exp"

    def __call__(self, a: Any, n: Any = None) -> Any:
        return np.exp(a)

    def slopes(self, values: Values, n: Any) -> tuple[Floats, None]:
        return values(self), None


class Power(OfProduct):
    name = "power"

    def __call__(self, a: Any, n: Any = None) -> Any:
        return a**self.degree

    def slopes(self, values: Values, n: Any) -> tuple[Floats, None]:
        return self.degree * values(Power(max(self.degree - 1, 0))), None


class Tanh(OfProduct):
    name = "tanh"

    def __call__(self, a: Any, n: Any = None) -> Any:
        return np.tanh(a)

    def slopes(self, values: Values, n: Any) -> tuple[Floats, None]:
        return 1 - values(self) ** 2, None
