"""Grams made of others: sums, multiples, products and powers.

Each keeps the two bounds that the next one up relies on: abs(k(s, t)) <= u[s] m[t], and an error
within epsilon u[s] v[t], for u, m and v from `source_rounding`, `target_magnitude` and
`target_rounding`.
"""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar, Self

import numpy as np

from widemargin._data import Rows, SparseRows
from widemargin._gram.gram import Gram, put_rows
from widemargin._gram.rounding import LARGEST_VALUE, SINGLE_RANGE
from widemargin._gram.tiled import LinearGram
from widemargin._types import Array, Floats, Indices, Precision

# The multiply-adds that storing a value and reading it back are worth.
_PASS_COST = 8


class Combined(Gram):
    """A Gram whose values are a function of those of its `parts`.

    Attributes
    ----------
    fits_single : bool
        Whether float32 can hold the values of this and every part, be it faster or not.
    sums_by_parts : bool
        Whether `apply` needs only the sums of the parts, and not their single values.
    """

    sums_by_parts: ClassVar[bool] = False

    def __init__(self, *parts: Gram) -> None:
        self.parts = parts
        self.n_sources, self.n_targets = parts[0].n_sources, parts[0].n_targets
        self.cost = sum(part.cost + _PASS_COST for part in parts)
        largest = self._largest_value()
        in_range = largest == 0 or 1 / SINGLE_RANGE < largest < SINGLE_RANGE
        self.fits_single: bool = in_range and all(map(_fits_single, parts))
        if self.fits_single and any(part.fastest is np.float32 for part in parts):
            self.fastest = np.float32

    def against(self, rows: Rows) -> Self:
        other = copy.copy(self)
        other.parts = tuple(part.against(rows) for part in self.parts)
        other.n_targets = len(rows)
        other._largest_value()
        return other

    def from_sources(self, rows: Rows) -> Self | None:
        parts = [part.from_sources(rows) for part in self.parts]
        other = copy.copy(self)
        other.parts, other.n_sources = tuple(filter(None, parts)), len(rows)
        return None if None in parts else other

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        dtype = out.dtype.type if self.fits_single else np.float64
        places = np.arange(len(sources)) if places is None else places
        for some, part in self._blocks(len(sources), len(targets)):
            blocks = [inner.block(sources[some], targets[part], dtype) for inner in self.parts]
            # Far-off targets may overflow float32, and are then scored again in float64.
            with np.errstate(over="ignore", invalid="ignore"):
                put_rows(self.combine(*blocks), out[:, part], places[some])

    def diagonal(self) -> Floats:
        return self.combine(*(part.diagonal().copy() for part in self.parts))

    def storing(self, store: Callable[[Gram], Gram]) -> Self | None:
        """Return a copy that stores at most one part, if the sums of all others collapse."""
        costly = _costly_parts(self)
        if not self.sums_by_parts or [part.fastest for part in costly] not in ([], [self.fastest]):
            return None
        other = copy.copy(self)
        other.parts = tuple(store(part) if _costly_parts(part) else part for part in self.parts)
        return other

    @abstractmethod
    def combine(self, *values: Array) -> Array:
        """Return the values from those of the parts, which may be overwritten or on a device."""

    def _largest_value(self) -> float:
        """Return a bound on the values, having refused one that overflows."""
        with np.errstate(over="ignore", invalid="ignore"):
            largest = self.source_rounding().max(initial=0) * self.target_magnitude().max(initial=0)
        if not largest < LARGEST_VALUE:
            raise ValueError(
                "Kernel values overflow. Scale the columns (sklearn.preprocessing.StandardScaler), "
                "or lower the kernel's constants and exponents."
            )
        return float(largest)


class SumGram(Combined):
    """`factor` times the sum of the parts. Each part sums over sources in its own fastest way."""

    sums_by_parts = True

    def __init__(self, *parts: Gram, factor: float = 1.0) -> None:
        self._factor, self._root = factor, math.sqrt(abs(factor))
        super().__init__(*parts)

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        return self.combine(*(p.apply(targets, sources, coefficients, dtype) for p in self.parts))

    def apply_many(
        self, targets: Indices, coefficients: SparseRows, dtype: Precision = np.float64
    ) -> Floats:
        return self.combine(*(p.apply_many(targets, coefficients, dtype) for p in self.parts))

    def combine(self, *values: Array) -> Array:
        total = values[0]
        for term in values[1:]:
            total += term
        if self._factor != 1:
            total *= self._factor
        return total

    def source_rounding(self) -> Floats:
        return self._joint([part.source_rounding() for part in self.parts])

    def target_magnitude(self) -> Floats:
        return self._joint([part.target_magnitude() for part in self.parts])

    def target_rounding(self) -> Floats:
        inherited = self._joint([part.target_rounding() for part in self.parts])
        return inherited + 2 * self.target_magnitude()

    def _joint(self, factors: list[Floats]) -> Floats:
        """By Cauchy and Schwarz, the sum of u_i v_i is at most norm(u) norm(v)."""
        joint: Floats = self._root * np.sqrt(sum(factor**2 for factor in factors))
        return joint


class ProductGram(Combined):
    def combine(self, *values: Array) -> Array:
        left, right = values
        left *= right
        return left

    def source_rounding(self) -> Floats:
        return self.parts[0].source_rounding() * self.parts[1].source_rounding()

    def target_magnitude(self) -> Floats:
        return self.parts[0].target_magnitude() * self.parts[1].target_magnitude()

    def target_rounding(self) -> Floats:
        m1, m2 = (part.target_magnitude() for part in self.parts)
        v1, v2 = (part.target_rounding() for part in self.parts)
        return v1 * m2 + m1 * v2 + m1 * m2


class PowerGram(Combined):
    """A whole power, of at least 2."""

    def __init__(self, base: Gram, exponent: int) -> None:
        self._exponent = exponent
        super().__init__(base)

    def combine(self, *values: Array) -> Array:
        """Square and multiply, which is many times faster than NumPy's general power."""
        base = values[0]
        result = 1.0 * base if self._exponent.bit_count() > 1 else base
        for bit in f"{self._exponent:b}"[1:]:
            result *= result
            if bit == "1":
                result *= base
        return result

    def source_rounding(self) -> Floats:
        return self.parts[0].source_rounding() ** self._exponent

    def target_magnitude(self) -> Floats:
        return self.parts[0].target_magnitude() ** self._exponent

    def target_rounding(self) -> Floats:
        m, v = self.parts[0].target_magnitude(), self.parts[0].target_rounding()
        return self._exponent * m ** (self._exponent - 1) * (v + m)


def _costly_parts(gram: Gram) -> list[Gram]:
    """Return the parts whose sums take every value, as opposed to going through a weight vector."""
    if isinstance(gram, Combined) and gram.sums_by_parts:
        return [costly for part in gram.parts for costly in _costly_parts(part)]
    return [] if isinstance(gram, LinearGram) else [gram]


def _fits_single(gram: Gram) -> bool:
    if isinstance(gram, Combined):
        return gram.fits_single
    return gram._fits_single() if isinstance(gram, LinearGram) else gram.fastest is np.float32
