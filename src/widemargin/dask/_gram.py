"""The Gram over shards.

A round of the solver costs two round trips: one fetches the rows of its working set that the client
lacks, and one sends out the rows that moved and brings back the change in the gradient. Once the
solver has shrunk to few rows the client keeps them all, and light rounds cost no trip at all.
"""

import threading

import numpy as np

from widemargin._data import NumericRows
from widemargin._gram.build import gram_of
from widemargin._gram.expression import Dot, Expression
from widemargin._gram.gram import Gram, put_rows, slices
from widemargin._runtime.properties import cached_property
from widemargin._solvers.smo.state import distinct
from widemargin._types import Array, Floats, Indices, Precision
from widemargin.dask._evaluator import Evaluator, Profile
from widemargin.dask._pieces import joined
from widemargin.dask._rows import ShardedRows
from widemargin.dask._shard import Call

# Variables per working set: enough work for the workers to outweigh the round trips.
WORKING_SET_SIZE = 2048

# The most rows, and beyond two working sets the most stored values, that the client keeps or sends.
HELD_ROWS, HELD_VALUES = 16_384, 2**24

# Multiply-adds that one core does in the time of a round trip, about 2 ms.
LOCAL_WORK = 1e8

# The client centres its rows on a point of its own, so bounds allow it this much more rounding.
_ROUNDING_ROOM = 2


class ShardedGram(Gram):
    # What is worth caching is cached by the workers, and never by the client.
    cost = 1.0

    def __init__(self, rows: ShardedRows, expression: Expression) -> None:
        self._rows, self._expression, self._cluster = rows, expression, rows.cluster
        self.n_sources = self.n_targets = len(rows)
        self.working_set_size = WORKING_SET_SIZE
        self._evaluator = Call(
            Evaluator, rows.view, expression, len(rows), rows.cache_size, name="kernel"
        )
        shards: list[Profile] = rows.cluster.run_everywhere(
            Call(Evaluator.profile, self._evaluator)
        )
        self._diagonal = np.concatenate([shard.diagonal for shard in shards])
        self._u = np.concatenate([shard.source_rounding for shard in shards])
        self._v = _ROUNDING_ROOM * np.concatenate([shard.target_rounding for shard in shards])
        single = all(shard.fastest is np.float32 for shard in shards)
        self.fastest = np.float32 if single else np.float64
        self._value_cost = max(shard.cost for shard in shards)
        stored = 1 + sum(summary.stored for summary in rows.cluster.partitions.summaries)
        self._room = min(HELD_ROWS, max(2 * WORKING_SET_SIZE, HELD_VALUES * len(rows) // stored))
        self._held: _Held | None = None
        self._targets: Indices = np.empty(0, np.intp)
        self._parts: dict[int, tuple[slice | Indices, Call]] = {}
        self._lock = threading.Lock()

    def diagonal(self) -> Floats:
        return self._diagonal

    def source_rounding(self) -> Floats:
        return self._u

    def target_rounding(self) -> Floats:
        return self._v

    @property
    def features(self) -> NumericRows | None:
        return self._rows if isinstance(self._expression, Dot) else None

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        if len(sources) == 0 or len(targets) == 0:
            return
        with self._lock:
            held = self._hold(sources if sources is targets else np.concatenate([sources, targets]))
            self._cluster.counters.client_values += len(sources) * len(targets)
        left, right = held.places(sources), held.places(targets)
        if out.dtype == np.float64 or held.keeps_bounds:
            held.gram.fill(left, right, out, places)
        else:
            put_rows(held.gram.block(left, right), out, places)

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        if len(sources) == 0 or len(targets) == 0:
            return np.zeros(len(targets))
        dtype = dtype if dtype is self.fastest else np.float64
        values = len(sources) * len(targets)
        with self._lock:
            repeated = np.array_equal(targets, self._targets)
            # Targets that come twice are a shrunk set, which the next working sets come from.
            if repeated and len(targets) <= self._room:
                self._hold(targets)
            held, light = self._held, values * self._value_cost <= LOCAL_WORK
            if not (light and held and held.has(targets) and held.has(sources)):
                if not repeated:
                    self._aim(targets)
                self._cluster.counters.worker_values += values
                return self._apply_on_shards(sources, coefficients, dtype)
            self._cluster.counters.client_values += values
        dtype = dtype if held.keeps_bounds else np.float64
        return held.gram.apply(held.places(targets), held.places(sources), coefficients, dtype)

    def _aim(self, targets: Indices) -> None:
        """Make the list of targets that the shards keep until the next one."""
        self._targets = targets.copy()
        self._parts = {
            shard: (places, Call(np.asarray, own.astype(np.uint32), np.intp, name="targets"))
            for shard, (places, own) in self._cluster.split(targets).items()
        }

    def _apply_on_shards(self, sources: Indices, coefficients: Floats, dtype: Precision) -> Floats:
        out, order, held = np.zeros(len(self._targets)), np.argsort(sources), self._held
        for batch in slices(len(order), self._room):
            some, factors = sources[order[batch]], coefficients[order[batch]]
            rows = held.take(some) if held and held.has(some) else self._rows.take(some)
            calls = {
                shard: Call(Evaluator.apply, self._evaluator, own, some, rows.data, factors, dtype)
                for shard, (_, own) in self._parts.items()
            }
            for shard, values in self._cluster.run(calls).items():
                out[self._parts[shard][0]] += values
        return out

    def _hold(self, wanted: Indices) -> "_Held":
        """Have some rows on the client. If any must be fetched, all others are dropped."""
        held = self._held
        if held and held.has(wanted):
            return held
        wanted = distinct(np.sort(wanted, kind="stable"))[0]
        known = held.holds(wanted) if held else np.zeros(len(wanted), bool)
        rows = self._rows.take(wanted[~known])
        if held and known.any():
            rows = joined([rows.data, held.take(wanted[known]).data])
        stored = np.concatenate([wanted[~known], wanted[known]])
        self._held = _Held(stored, rows, self._expression, self._v[stored])
        counters = self._cluster.counters
        counters.most_rows_held = max(counters.most_rows_held, len(wanted))
        return self._held


gram_of.register(ShardedRows, ShardedGram)


class _Held:
    """The rows `numbers` of X, on the client, with the rounding that is allowed for each."""

    def __init__(
        self, numbers: Indices, rows: NumericRows, expression: Expression, bounds: Floats
    ) -> None:
        self._order = np.argsort(numbers, kind="stable")
        self._sorted, self._rows, self._bounds = numbers[self._order], rows, bounds
        self.gram = gram_of(rows, expression)

    @cached_property
    def keeps_bounds(self) -> bool:
        """Whether float32 values are as good here as the solver was told."""
        gram = self.gram
        single = gram.fastest is np.float32
        return single and bool((gram.target_rounding() <= self._bounds).all())

    def holds(self, numbers: Indices) -> Array:
        found = self._sorted.take(np.searchsorted(self._sorted, numbers), mode="clip")
        return np.asarray(found == numbers)

    def has(self, numbers: Indices) -> bool:
        return len(numbers) <= len(self._sorted) and bool(self.holds(numbers).all())

    def places(self, numbers: Indices) -> Indices:
        return self._order[np.searchsorted(self._sorted, numbers)]

    def take(self, numbers: Indices) -> NumericRows:
        return self._rows.take(self.places(numbers))
