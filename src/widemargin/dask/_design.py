"""The linear solvers' matrix over shards: each one multiplies its rows, and the client adds up."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin._data.design import Design, design_of
from widemargin._runtime.properties import cached_property
from widemargin._types import Floats, Indices
from widemargin.dask._rows import ShardedRows
from widemargin.dask._shard import Call

# A vector with at most this share of non-zeros is sent in sparse form, which saves a third or more.
_SPARSE_SHARE = 1 / 3


@dataclass(frozen=True, kw_only=True)
class ShardedDesign(Design):
    """`stored` gives each shard's rows in their fastest form, and `entries` counts their values."""

    rows: ShardedRows
    stored: Call
    entries: int

    @property
    def row_length(self) -> float:
        return 1 + self.entries / len(self.rows)

    def times(self, weights: Floats) -> Floats:
        return self._per_row(Design.times, weights) if weights.any() else np.zeros(len(self))

    def sum(self, factors: Floats, *, squares: bool = False) -> Floats:
        calls = {
            shard: Call(_sum, part, _packed(own), squares)
            for shard, (places, part) in self._parts.items()
            if (own := factors[places]).any()
        }
        return sum(self.rows.cluster.run(calls).values(), np.zeros(self.width))

    @cached_property
    def squared_norms(self) -> Floats:
        return self._per_row(_squared_norms)

    def gram(self, factors: Floats) -> Floats:
        # Its rows change with every step, so they must not displace the set that a shard keeps.
        parts = self._split(name="").items()
        calls = {shard: Call(Design.gram, part, factors[places]) for shard, (places, part) in parts}
        return sum(self.rows.cluster.run(calls).values(), np.zeros((self.width, self.width)))

    def gram_product(self, factors: Floats) -> Callable[[Floats], Floats]:
        """The shards keep the factors, so a product is one round trip with nothing of length n."""
        products = {
            shard: Call(Design.gram_product, part, factors[places], name="product")
            for shard, (places, part) in self._parts.items()
        }

        def multiply(vector: Floats) -> Floats:
            calls = {shard: Call(operator.call, own, vector) for shard, own in products.items()}
            return sum(self.rows.cluster.run(calls).values(), np.zeros(self.width))

        return multiply

    def inner_products(self) -> Floats:
        """Fetch the rows: the solver asks this of one working set at most."""
        rows = np.arange(len(self)) if self.subset is None else self.subset
        return Design(self.rows.take(rows)).inner_products()

    def _per_row(self, function: Callable[..., Floats], *arguments: Any) -> Floats:
        calls = {
            shard: Call(function, part, *arguments) for shard, (_, part) in self._parts.items()
        }
        out = np.empty(len(self))
        for shard, values in self.rows.cluster.run(calls).items():
            out[self._parts[shard][0]] = values
        return out

    @cached_property
    def _parts(self) -> dict[int, tuple[slice | Indices, Call]]:
        return self._split(name="subset")

    def _split(self, name: str) -> dict[int, tuple[slice | Indices, Call]]:
        """Return, for each shard, the places of its rows here and its own design."""
        cluster = self.rows.cluster
        if self.subset is None:
            whole = Call(Design, self.stored, self.bias)
            return {s: (slice(*cluster.starts[s : s + 2]), whole) for s in cluster.shards}
        return {
            shard: (places, Call(Design, self.stored, self.bias, own, name=name))
            for shard, (places, own) in cluster.split(self.subset).items()
        }


@design_of.register
def _design(rows: ShardedRows, bias: float = 0.0, subset: Indices | None = None) -> Design:
    stored, entries = rows.stored
    return ShardedDesign(rows=rows, bias=bias, subset=subset, stored=stored, entries=entries)


def _packed(factors: Floats) -> Floats | Call:
    if np.count_nonzero(factors) > _SPARSE_SHARE * len(factors):
        return factors
    used = np.flatnonzero(factors)
    return Call(np.bincount, used, factors[used], len(factors))


def _sum(design: Design, factors: Floats, squares: bool) -> Floats:
    return design.sum(factors, squares=squares)


def _squared_norms(design: Design) -> Floats:
    return design.squared_norms
