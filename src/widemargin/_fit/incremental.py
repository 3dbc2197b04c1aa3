"""Going on from a fit after rows have come or gone.

The coefficients of the rows that stay are the start. A large problem also keeps its sums, so only
the rows that came, went or then move cost any kernel values.
"""

from dataclasses import dataclass, replace

import numpy as np

from widemargin._data import Rows
from widemargin._fit.batches import Batch
from widemargin._fit.warm import along_c
from widemargin._gram.gram import Gram
from widemargin._model.model import Model
from widemargin._runtime.properties import cached_property
from widemargin._solvers.problems import Solutions
from widemargin._solvers.solve import COMPUTED_ROWS
from widemargin._types import Floats, Indices

# Sums are computed afresh once the steps that they have followed add up to this many times the
# coefficients, so that their rounding cannot build up without end.
_LONGEST_PATH = 16


@dataclass(frozen=True)
class Continued:
    """A `Start` for some `rows`. `places` has each earlier row's place among them, or -1."""

    earlier: Model
    solutions: dict[int, Solutions]
    places: Indices
    rows: Rows
    old_c: float
    new_c: float

    def __call__(self, batch: Batch) -> Solutions:
        tasks = batch.tasks
        start = Solutions.guess(tasks.subsets, self._table[batch.rivals, tasks.rows])
        known = self.solutions.get(int(batch.pairs[0])) if len(tasks) == 1 else None
        if known is not None and _is_worth_keeping(known, batch):
            start = self._with_sums(start, known, batch.gram)
        return along_c(start, tasks, self.old_c, self.new_c)

    @cached_property
    def _table(self) -> Floats:
        """A vector that has gone is placed past the last row, which leaves it out."""
        places, n = self.places[self.earlier.support], len(self.rows)
        return replace(self.earlier, support=np.where(places < 0, n, places)).table(n)

    def _with_sums(self, start: Solutions, known: Solutions, gram: Gram) -> Solutions:
        rows, before = start.subsets.values, known.subsets.values
        stayed = self.places[before] >= 0
        entries = np.full(len(self.rows), -1)
        entries[self.places[before[stayed]]] = np.flatnonzero(stayed)
        entries, x = entries[rows], start.coefficients
        old, sums = entries >= 0, known.sums[entries]
        sums[~old] = gram.apply(rows[~old], rows[x != 0], x[x != 0])
        if (left := ~stayed & (known.coefficients != 0)).any():
            gone, from_gone = self._gone
            sources = np.searchsorted(gone, before[left])
            sums[old] -= from_gone.apply(rows[old], sources, known.coefficients[left])
        exact = known.exact[entries] if known.exact is not None else known.step_length[0] == 0
        # A length of 0 would tell the solver that float32 has been tried, and fell short.
        length = np.maximum(known.step_length, np.finfo(float).tiny)
        return replace(start, sums=sums, exact=exact | ~old, step_length=length)

    @cached_property
    def _gone(self) -> tuple[Indices, Gram]:
        """The support vectors that have gone, in rising order, and the Gram from them."""
        model = self.earlier
        vectors = np.flatnonzero(self.places[model.support] < 0)
        vectors = vectors[np.argsort(model.support[vectors])]
        gram = model.kernel._gram(model.basis.take(vectors)).against(self.rows)
        return model.support[vectors], gram


def _is_worth_keeping(known: Solutions, batch: Batch) -> bool:
    """Small problems, and those that are searched in float64, compute their sums afresh anyway."""
    large = len(batch.tasks.rows) > COMPUTED_ROWS and batch.gram.fastest is np.float32
    mass = np.abs(known.coefficients).sum() * batch.gram.source_rounding().mean()
    return bool(large and known.step_length[0] <= _LONGEST_PATH * mass)
