"""The Gram over shards.

A round of the solver costs two round trips. One fetches a region of a few thousand rows, which the
client solves as a problem of its own. The other sends out the rows that moved, and brings back the
change in the gradient of all the others.
"""

import threading
from dataclasses import dataclass

import numpy as np

from widemargin._data import NumericRows
from widemargin._gram.build import gram_of
from widemargin._gram.cached import with_cache
from widemargin._gram.expression import Dot, Expression
from widemargin._gram.gram import Gram, InDouble, put_rows, slices
from widemargin._types import Array, Floats, Indices, Precision
from widemargin.dask._evaluator import Evaluator, Profile
from widemargin.dask._pieces import joined
from widemargin.dask._rows import ShardedRows
from widemargin.dask._shard import Call

# Variables per working set, for the few that are not inside a region.
WORKING_SET_SIZE = 2048

# The client holds or sends at most this many rows. It also keeps to this many stored values, unless
# that would be fewer rows than two working sets.
HELD_ROWS, HELD_VALUES = 16_384, 2**24

# The client centres its rows on a point of its own, so bounds allow it this much more rounding.
_ROUNDING_ROOM = 2


class ShardedGram(Gram):
    # What is worth caching is cached by the workers, and never by the client.
    cost = 1.0
    remote = True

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
        stored = 1 + sum(summary.stored for summary in rows.cluster.partitions.summaries)
        self._room = min(HELD_ROWS, max(2 * WORKING_SET_SIZE, HELD_VALUES * len(rows) // stored))
        self.region_size = self._room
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

    def restricted(self, rows: Indices, budget: int) -> Gram:
        with self._lock:
            held = self._hold(rows)
        return with_cache(self._local(held, rows), np.arange(len(rows)), budget)

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        if len(sources) == 1 and len(targets) > 1:  # The values are fewer bytes than the rows.
            values = self.apply(targets, sources, np.ones(1), out.dtype.type)
            put_rows(values[None], out, places)
        elif len(sources) and len(targets):
            with self._lock:
                held = self._hold(np.concatenate([sources, targets]))
            gram = self._local(held, held.numbers)
            gram.fill(held.places(sources), held.places(targets), out, places)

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
        with self._lock:
            if not np.array_equal(targets, self._targets):
                self._set_targets(targets)
            self._cluster.counters.worker_values += len(sources) * len(targets)
            return self._apply_on_shards(sources, coefficients, dtype)

    def _local(self, held: "_Held", rows: Indices) -> Gram:
        """Return the Gram of held rows, in float32 only if that keeps to the stated rounding."""
        gram = gram_of(held.take(rows), self._expression)
        single = gram.fastest is self.fastest is np.float32
        return (
            gram if single and (gram.target_rounding() <= self._v[rows]).all() else InDouble(gram)
        )

    def _set_targets(self, targets: Indices) -> None:
        """Set the target rows. The shards keep them, so they are sent only when they change."""
        self._targets = targets.copy()
        self._parts = {
            shard: (places, Call(np.asarray, own.astype(np.uint32), np.intp, name="targets"))
            for shard, (places, own) in self._cluster.split(targets).items()
        }

    def _apply_on_shards(self, sources: Indices, coefficients: Floats, dtype: Precision) -> Floats:
        out, order, held = np.zeros(len(self._targets)), np.argsort(sources), self._held
        for batch in slices(len(order), self._room):
            some, factors = sources[order[batch]], coefficients[order[batch]]
            rows = held.take(some) if held and held.holds(some).all() else self._rows.take(some)
            calls = {
                shard: Call(Evaluator.apply, self._evaluator, own, some, rows.data, factors, dtype)
                for shard, (_, own) in self._parts.items()
            }
            for shard, values in self._cluster.run(calls).items():
                out[self._parts[shard][0]] += values
        return out

    def _hold(self, wanted: Indices) -> "_Held":
        """Have just some rows on the client, fetching those that it lacks."""
        wanted, held = np.unique(wanted), self._held
        known = held.holds(wanted) if held else np.zeros(len(wanted), bool)
        tables = [] if known.all() else [self._rows.take(wanted[~known]).data]
        if held and known.any():
            tables.append(held.take(wanted[known]).data)
        order = np.argsort(np.concatenate([wanted[~known], wanted[known]]))
        self._held = _Held(wanted, joined(tables).take(order))
        counters = self._cluster.counters
        counters.most_rows_held = max(counters.most_rows_held, len(wanted))
        return self._held


gram_of.register(ShardedRows, ShardedGram)


@dataclass(frozen=True)
class _Held:
    """The rising rows `numbers` of X, on the client."""

    numbers: Indices
    rows: NumericRows

    def holds(self, numbers: Indices) -> Array:
        return np.asarray(self.numbers.take(self.places(numbers), mode="clip") == numbers)

    def places(self, numbers: Indices) -> Indices:
        return np.searchsorted(self.numbers, numbers)

    def take(self, numbers: Indices) -> NumericRows:
        return self.rows.take(self.places(numbers))
