"""Landmark features over shards: each shard computes those of its own rows."""

from typing import Any

import numpy as np

from widemargin._data.implicit import Features
from widemargin._gram.gram import slices
from widemargin._types import Array, Floats, Indices
from widemargin.dask._cluster import Cluster
from widemargin.dask._shard import Call

# Features that one shard returns at a time: 32 MB in float32.
_REPLY_VALUES = 1 << 23


class ShardedFeatures:
    """`own` gives each shard's part of the features."""

    def __init__(self, cluster: Cluster, own: Call, rank: int) -> None:
        self._cluster, self._own = cluster, own
        self.count, self.rank = len(cluster.partitions), rank

    def times(self, rows: Indices, weights: Floats) -> Floats:
        parts = self._cluster.split(rows).items()
        calls = {shard: Call(_times, self._own, some, weights) for shard, (_, some) in parts}
        return np.concatenate([np.empty(0), *self._cluster.run(calls).values()])

    def sum(self, rows: Indices, factors: Floats) -> Floats:
        parts = self._cluster.split(rows).items()
        calls = {shard: Call(_sum, self._own, some, factors[at]) for shard, (at, some) in parts}
        return sum(self._cluster.run(calls).values(), np.zeros(self.rank))

    def fill(self, rows: Indices, out: Array, places: Indices) -> None:
        parts = self._cluster.split(rows)
        longest = max((len(some) for _, some in parts.values()), default=0)
        for batch in slices(longest, _REPLY_VALUES // self.rank):
            calls = {
                shard: Call(_rows, self._own, some[batch], out.dtype)
                for shard, (_, some) in parts.items()
                if batch.start < len(some)
            }
            for shard, values in self._cluster.run(calls).items():
                out[places[parts[shard][0]][batch]] = values


def _times(features: Features, rows: Indices, weights: Floats) -> Floats:
    return features.times(rows, weights)


def _sum(features: Features, rows: Indices, factors: Floats) -> Floats:
    return features.sum(rows, factors)


def _rows(features: Features, rows: Indices, dtype: Any) -> Array:
    out = np.empty((len(rows), features.rank), dtype)
    features.fill(rows, out, np.arange(len(rows)))
    return out
