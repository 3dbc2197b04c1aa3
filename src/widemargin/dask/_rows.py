"""The rows of a cluster's shards, as the estimators see them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, NoReturn, Self

import numpy as np

from widemargin._data import DenseRows, NumericRows, Rows
from widemargin._data.design import FAR, Design, centre_of, centred, compressed
from widemargin._data.implicit import Features, features_of
from widemargin._data.moments import variance
from widemargin._data.storage import columns_of
from widemargin._runtime.properties import cached_property
from widemargin._types import Floats, Indices
from widemargin.dask._cluster import Cluster
from widemargin.dask._features import ShardedFeatures
from widemargin.dask._pieces import joined
from widemargin.dask._shard import ROWS, Call, Kept


@dataclass(frozen=True, eq=False)
class ShardedRows(NumericRows):
    """`view` gives each shard's part of the rows, which are `depth` functions away from X.

    `cache_size` is in megabytes for each worker.
    """

    local: ClassVar[bool] = False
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

    def dense(self) -> NoReturn:
        raise NotImplementedError(
            "These arguments need all the rows in one process, so they are not supported on a "
            "cluster. Use a standard kernel, or compute X and call the estimator's own fit."
        )

    data = native = values = property(dense)

    @cached_property
    def stored(self) -> tuple[Call, int]:
        """Each shard's rows in the form that is fastest to multiply, and their number of values."""
        stored = Call(compressed, self.view, name="compressed")
        return stored, sum(self.cluster.run_everywhere(Call(_entries, stored)))

    def mapped(self, function: Callable[[NumericRows], Rows], **changes: Any) -> Self:
        """Return the rows after a function that treats each of them alone."""
        view = Call(function, self.view, name=f"view {self.depth}")
        return replace(self, view=view, depth=self.depth + 1, **changes)


@variance.register
def _variance(rows: ShardedRows, weights: Floats) -> float:
    shares = enumerate(np.split(weights, rows.cluster.starts[1:-1]))
    calls = {shard: Call(_moments, rows.view, own) for shard, own in shares if own.any()}
    totals, means, variances = np.array(list(rows.cluster.run(calls).values())).T
    with np.errstate(over="ignore", invalid="ignore"):
        offsets = means - means[0]
        offsets -= np.average(offsets, weights=totals)
        return float(np.average(variances + offsets**2, weights=totals))


@centred.register
def _centred(rows: ShardedRows, weights: Floats, far: float = FAR) -> tuple[NumericRows, Floats]:
    centre = centre_of(rows, weights, far)
    return rows.mapped(partial(_shifted, centre)) if centre.any() else rows, centre


@columns_of.register
def _columns(rows: ShardedRows, positions: list[int], as_given: bool) -> Rows:
    names = rows.names and tuple(rows.names[position] for position in positions)
    return rows.mapped(
        partial(columns_of, positions=positions, as_given=False), width=len(positions), names=names
    )


@features_of.register
def _features(rows: ShardedRows, make: Callable[[Rows], Features], rank: int) -> Features:
    return ShardedFeatures(rows.cluster, Call(make, rows.view, name="features"), rank)


def _take(rows: NumericRows, own: Indices) -> Any:
    return rows.take(own).data


def _entries(rows: NumericRows) -> int:
    return rows.values.size


def _moments(rows: NumericRows, weights: Floats) -> tuple[float, float, float]:
    """Return the total weight, and the mean and variance of the entries."""
    total, spread = float(weights.sum()), variance(rows, weights)
    if spread == 0:  # An entry, unlike a sum, is exactly the same on every shard.
        return total, float(rows.take(np.flatnonzero(weights)[:1]).data[0, 0]), 0.0
    return total, float(Design(rows).sum(weights / total)[:-1].mean()), spread


def _shifted(shift: Floats, rows: NumericRows) -> NumericRows:
    return DenseRows(rows.values - shift)
