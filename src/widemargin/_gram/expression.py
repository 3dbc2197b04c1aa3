"""What a kernel computes, as plain records. Back ends and exports read these, never kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeAlias

from widemargin._data import Rows
from widemargin._gram.links import Link, OfDistance, OfProduct
from widemargin._native import Measure
from widemargin._types import Floats, Indices

# The features of the sources, and the map that takes other rows to the same space.
Fitted: TypeAlias = tuple[Rows, Callable[[Rows], Rows]]


class Definiteness(IntEnum):
    """What is known about a kernel being positive semidefinite, from the most to the least."""

    PROVEN = 0
    ASSUMED = 1
    INDEFINITE = 2


@dataclass(frozen=True)
class Dot:
    """<x, z>, whose sums over rows collapse into one weight vector."""


@dataclass(frozen=True)
class Tile:
    """link(scale x measure(x, z) + offset) on a table of numbers."""

    measure: Measure
    link: Link
    scale: float
    offset: float = 0.0

    def __post_init__(self) -> None:
        """Refuse the forms for which no diagonal and rounding bounds have been worked out."""
        rises = isinstance(self.link, OfProduct) and self.scale >= 0
        decays = isinstance(self.link, OfDistance) and self.scale <= 0 and self.offset == 0
        if not (rises if self.measure is Measure.dot else decays):
            raise ValueError(f"{self} must rise with a product, or fall from 1 with a distance.")


@dataclass(frozen=True)
class Fixed:
    value: float


@dataclass(frozen=True)
class Add:
    left: "Expression"
    right: "Expression"


@dataclass(frozen=True)
class Multiply:
    left: "Expression"
    right: "Expression"


@dataclass(frozen=True)
class Raise:
    base: "Expression"
    exponent: int


@dataclass(frozen=True)
class Select:
    """`inner` on the `columns` at these positions, which `fit` takes from any table."""

    inner: "Expression"
    fit: Callable[[Rows], Fitted]
    columns: Indices


@dataclass(frozen=True)
class Scale:
    """`inner`, which depends on differences alone, after a factor on each column.

    `factors` may also be a dense or sparse matrix, which multiplies the rows from the right.
    """

    inner: "Expression"
    factors: Any


@dataclass(frozen=True)
class Map:
    """`inner` on features. With `single`, their products are worth trying in float32."""

    inner: "Expression"
    fit: Callable[[Rows], Fitted]
    name: str
    single: bool = False


@dataclass(frozen=True)
class Call:
    """A Python function from two batches to their matrix of values. `name` is for errors."""

    function: Callable[[Rows, Rows], Floats]
    name: str


@dataclass(frozen=True)
class Given:
    """The rows are themselves kernel values, against the training rows."""


Expression: TypeAlias = (
    Dot | Tile | Fixed | Add | Multiply | Raise | Select | Scale | Map | Call | Given
)
