"""What a kernel computes, as plain records. Back ends and exports read these, never kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeAlias

from widemargin._data import Rows
from widemargin._native import Link, Measure
from widemargin._types import Floats


class Definiteness(IntEnum):
    """What is known about a kernel being positive semidefinite, from the most to the least."""

    PROVEN = 0
    ASSUMED = 1
    INDEFINITE = 2


@dataclass(frozen=True)
class Tile:
    """link(scale x measure(x, z) + offset) on a table of numbers. `degree` is that of a power."""

    measure: Measure
    link: Link
    scale: float
    offset: float = 0.0
    degree: int = 1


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
    """`inner` on the columns at these positions. `pick` takes them from any table."""

    inner: "Expression"
    columns: tuple[int, ...]
    pick: Callable[[Rows], Rows]


@dataclass(frozen=True)
class Scale:
    """`inner`, which depends on differences alone, after a factor on each column."""

    inner: "Expression"
    factors: Floats


@dataclass(frozen=True)
class Map:
    """`inner` on features. `fit` returns those of the sources, and the map for other rows."""

    inner: "Expression"
    fit: Callable[[Rows], tuple[Rows, Callable[[Rows], Rows]]]


@dataclass(frozen=True)
class Call:
    """A Python function from two batches to their matrix of values."""

    function: Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Given:
    """The rows are themselves kernel values, against the training rows."""


Expression: TypeAlias = Tile | Fixed | Add | Multiply | Raise | Select | Scale | Map | Call | Given
