"""The rows of a cluster's shards, as the estimators see them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from widemargin._data import DenseRows, NumericRows, Rows
from widemargin._data.design import Design, centred
from widemargin._data.implicit import Features, features_of
from widemargin._data.moments import variance
from widemargin._data.remote import RemoteRows
from widemargin._runtime.properties import cached_property
from widemargin._types import Floats, Indices
from widemargin.dask._cluster import Cluster
from widemargin.dask._design import ShardedDesign
from widemargin.dask._features import ShardedFeatures
from widemargin.dask._gram import ShardedGram
from widemargin.dask._pieces import joined
from widemargin.dask._shard import ROWS, Call, Kept
from widemargin.kernels import Kernel

# Rows that are enough to tell whether a column is far from zero.
_SAMPLE = 256


@dataclass(frozen=True, eq=False)
class ShardedRows(RemoteRows):
    """`view` gives each shard's part of the rows, which are `depth` functions away from X.

    `cache_size` is in megabytes for each worker.
    """

    cluster: Cluster
    width: int
    names: tuple[str, ...] | None = None
    cache_size: float | None = None
    view: Call | Kept = ROWS
    depth: int = 0

    def __len__(self) -> int:
        return len(self.cluster.partitions)

    def take(self, rows: Indices) -> NumericRows:  # type: ignore[override]
        parts = self.cluster.split(rows) or {0: (slice(0), rows)}
        calls = {shard: Call(_take, self.view, own) for shard, (_, own) in parts.items()}
        self.cluster.counters.rows_fetched += len(rows)
        taken = joined(list(self.cluster.run(calls).values()))
        if (rows[1:] >= rows[:-1]).all():
            return taken
        return taken.take(np.argsort(np.argsort(rows, kind="stable")))

    def variance(self, weights: Floats) -> float:
        shares = enumerate(np.split(weights, self.cluster.starts[1:-1]))
        calls = {shard: Call(_moments, self.view, own) for shard, own in shares if own.any()}
        totals, means, variances = np.array(list(self.cluster.run(calls).values())).T
        with np.errstate(over="ignore", invalid="ignore"):
            offsets = means - means[0]
            offsets -= np.average(offsets, weights=totals)
            return float(np.average(variances + offsets**2, weights=totals))

    def gram(self, kernel: Kernel) -> ShardedGram:
        return ShardedGram(self, kernel)

    def design(self, bias: float) -> Design:
        return replace(self._design, bias=bias)

    @cached_property
    def _design(self) -> ShardedDesign:
        return ShardedDesign.of(self)

    def centred(self, weights: Floats, far: float) -> tuple[Self, Floats]:
        used = np.flatnonzero(weights)
        sample = self.take(used[:: 1 + len(used) // _SAMPLE])
        centre = centred(sample, np.ones(len(sample)), far)[1]
        return self.mapped(partial(_shifted, centre), self.width) if centre.any() else self, centre

    def mapped(
        self,
        function: Callable[[NumericRows], Rows],
        width: int,
        names: tuple[str, ...] | None = None,
    ) -> Self:
        view = Call(function, self.view, name=f"view {self.depth}")
        return replace(self, width=width, names=names, view=view, depth=self.depth + 1)


@features_of.register
def _features(rows: ShardedRows, make: Callable[[Rows], Features], rank: int) -> Features:
    return ShardedFeatures(rows.cluster, Call(make, rows.view, name="features"), rank)


def _take(rows: NumericRows, own: Indices) -> Any:
    return rows.take(own).data


def _moments(rows: NumericRows, weights: Floats) -> tuple[float, float, float]:
    """Return the total weight, and the mean and variance of the entries."""
    total, spread = float(weights.sum()), variance(rows, weights)
    if spread == 0:  # An entry, unlike a sum, is exactly the same on every shard.
        return total, float(rows.take(np.flatnonzero(weights)[:1]).data[0, 0]), 0.0
    return total, float(Design(rows).sum(weights / total)[:-1].mean()), spread


def _shifted(shift: Floats, rows: NumericRows) -> NumericRows:
    return DenseRows(rows.values - shift)
