"""Many lists of row numbers in two flat arrays, and arithmetic on each list at once."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from widemargin._runtime.properties import cached_property
from widemargin._types import Array, Indices


@dataclass(frozen=True)
class Ragged:
    """List i is ``values[starts[i] : starts[i + 1]]``. An entry is a place in `values`.

    The reductions take one value per entry, give one per list, and need lists that are not empty.
    """

    values: Indices
    starts: Indices

    @classmethod
    def of(cls, values: Indices, sizes: Any = None) -> Self:
        """Cut `values` into lists of these sizes, or take them as one."""
        starts = np.zeros(2 if sizes is None else len(sizes) + 1, np.intp)
        starts[1:] = len(values) if sizes is None else sizes
        return cls(values, starts.cumsum())

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def sizes(self) -> Indices:
        return self.starts[1:] - self.starts[:-1]

    def span(self, number: int) -> slice:
        """Return the entries of one list."""
        return slice(self.starts[number], self.starts[number + 1])

    def take(self, which: Any) -> tuple[Self, Indices]:
        """Return some lists, which may repeat, and the entries that they came from."""
        sizes = self.sizes[which]
        entries = (self.starts[1:][which] - sizes.cumsum()).repeat(sizes)
        entries += np.arange(len(entries))
        return self.of(self.values[entries], sizes), entries

    def spread(self, values: Array) -> Array:
        """Give each entry the value of its list."""
        return np.asarray(values).repeat(self.sizes, axis=0)

    def sum(self, values: Array) -> Array:
        dtype = np.intp if values.dtype == bool else None
        return np.add.reduceat(values, self.starts[:-1], dtype=dtype)

    def max(self, values: Array) -> Array:
        return np.maximum.reduceat(values, self.starts[:-1])

    def min(self, values: Array) -> Array:
        return np.minimum.reduceat(values, self.starts[:-1])
