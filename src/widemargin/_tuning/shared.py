"""One kernel on all folds and values of C: each batch's kernel values serve them all."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._data.ragged import Ragged
from widemargin._fit.batches import Batch, for_each_batch
from widemargin._fit.warm import along_c, at_bound
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.tasks import Tasks
from widemargin._gram.gram import Gram, slices
from widemargin._gram.squares import Squares
from widemargin._model.pairs import class_pairs, pairs_of_classes
from widemargin._runtime.memory import aligned_rows
from widemargin._solvers.control import OutOfTime, Settings
from widemargin._solvers.problems import Solutions
from widemargin._solvers.tolerance import INDEFINITE, MAX_TIME, OPTIMAL, STATUSES
from widemargin._tuning.plan import Plan
from widemargin._tuning.scoring import score_fold
from widemargin._types import Floats, Indices

# Scores of held-out rows that are held at a time.
_SCORES = 1 << 22

# Folds solved together; more would only take memory.
_MOST_FOLDS = 32


@dataclass(frozen=True)
class Objective:
    """A formulation for each C. `shortfalls` gets the status of every fit that misses its tol."""

    at: Callable[[float], Formulation]
    shortfalls: list[str] = field(default_factory=list)

    def solve(self, C: float, tasks: Tasks, batch: Batch, start: Solutions | None) -> Solutions:
        found = self.at(C).solve(tasks, batch.gram, batch.settings, start)
        if found.status.max() >= MAX_TIME:
            raise OutOfTime
        self.shortfalls.extend(STATUSES[code] for code in found.status[found.status > INDEFINITE])
        return found


class Paths:
    """The regularisation paths of all pairs of classes, under each line of `weights`."""

    def __init__(self, data: Dataset, gram: Gram, weights: Floats, Cs: Floats) -> None:
        self.data, self.gram, self.weights, self.Cs = data, gram, weights, Cs
        others = max(1, data.n_classes - 1)
        self._shape = len(weights), others, len(data.rows)
        self._table = aligned_rows(len(Cs), size := math.prod(self._shape), np.float64)[:, :size]
        self._table[:] = 0
        self._intercepts = np.zeros((len(Cs), len(weights), data.n_pairs))
        self._reached = np.zeros(data.n_pairs, np.intp)
        if data.n_classes > 1:  # A class without rows has no pairs to solve.
            present = np.all([data.members.sizes[side] for side in class_pairs(data.n_classes)], 0)
            self._reached[~present] = len(Cs)

    def solve(
        self, objective: Objective, settings: Settings, visit: Callable[..., None] | None = None
    ) -> int:
        """Go as far along C as the time allows, and return how many values all pairs reached.

        `visit(c, batch, solutions)` sees the solutions at each place c along C.
        """

        coefficients, intercepts = self._table, self._intercepts.reshape(len(self.Cs), -1)

        def work(batch: Batch) -> None:
            (tasks, cells, places), start = self._folded(batch), None
            for c, C in enumerate(self.Cs.tolist()):
                if len(tasks):
                    found = objective.solve(C, tasks, batch, start)
                    coefficients[c][places] = found.coefficients
                    intercepts[c:, cells] = found.intercepts
                    going = tasks.subsets.max(at_bound(found, tasks, C)) | (found.status > OPTIMAL)
                    if visit:
                        visit(c, batch, found)
                    elif not going.all():  # With none at its bound, a larger C changes nothing.
                        kept = tasks.subsets.spread(going)
                        coefficients[c + 1 :, places[~kept]] = found.coefficients[~kept]
                        tasks, found = tasks.take(going), found.take(going)
                        cells, places = cells[going], places[kept]
                    if len(tasks) and c + 1 < len(self.Cs):
                        start = along_c(found, tasks, C, float(self.Cs[c + 1]))
                self._reached[batch.pairs] += 1

        with suppress(OutOfTime):
            wanted, ended = self._reached == 0, settings.control.ended
            for_each_batch(self.data, self.gram, settings, work, wanted, ended)
        return int(self._reached.min())

    def _folded(self, batch: Batch) -> tuple[Tasks, Indices, Indices]:
        """Return a task for each fold of each pair, and where its intercept and entries go."""
        which, folds = np.divmod(np.arange(len(batch.tasks) * len(self.weights)), len(self.weights))
        subsets, entries = batch.tasks.subsets.take(which)
        weights = self.weights[subsets.spread(folds), subsets.values]
        tasks = Tasks(subsets, batch.tasks.targets[entries], weights)
        live = np.all(tasks.side_weights(), axis=0) | (self.data.n_classes == 1)
        kept = subsets.spread(live)
        if not isinstance(batch.gram, Squares):  # Held-out rows would cost kernel values.
            kept &= weights > 0
        subsets = Ragged.of(subsets.values[kept], subsets.sum(kept)[live])
        place = subsets.spread(folds[live]), batch.rivals[entries[kept]], subsets.values
        places = np.ravel_multi_index(place, self._shape)
        tasks = Tasks(subsets, tasks.targets[kept], weights[kept])
        return tasks, folds[live] * self.data.n_pairs + batch.pairs[which[live]], places

    def scores(self, fold: int, rows: Indices, count: int) -> Iterator[Floats]:
        """Yield a fold's float64 scores (pairs, rows) at each of the first `count` values of C."""
        for some in slices(count, _SCORES // (self.data.n_pairs * len(rows))):
            yield from self._scores(fold, rows, slice(*some.indices(count)))

    def _scores(self, fold: int, rows: Indices, cs: slice) -> Floats:
        k, members = self.data.n_classes, self.data.members
        scores = np.repeat(self._intercepts[cs, fold, :, None], len(rows), axis=2)
        table = np.ascontiguousarray(self._table[cs].reshape(-1, *self._shape)[:, fold])
        for code, pairs in enumerate(pairs_of_classes(k).tolist() if k > 1 else [[0]]):
            own = members.values[members.span(code)]
            lines = table.take(own, axis=2).reshape(len(scores) * len(pairs), -1)
            support = np.flatnonzero(lines.any(axis=0))
            sums = self.gram.expand(rows, own[support], lines[:, support])
            for other, pair in enumerate(pairs):
                scores[:, pair] += sums[other :: len(pairs)]
        return scores


def shared_scores(
    objective: Objective, settings: Settings, plan: Plan, data: Dataset, gram: Gram, Cs: Floats
) -> Floats:
    """Return the table (values of C that were finished, folds)."""
    n_folds = len(plan.splits)
    table = np.empty((len(Cs), n_folds))
    fold_bytes = 8 * len(plan.targets) * (len(Cs) * max(1, data.n_classes - 1) + 16)
    for some in slices(n_folds, min(_MOST_FOLDS, settings.budget // (2 * fold_bytes))):
        folds = range(n_folds)[some]
        weights = np.array([plan.training_weights(fold) for fold in folds])
        paths = Paths(data, gram, weights, Cs[: len(table)])
        if not len(table := table[: paths.solve(objective, settings)]):
            break
        for place, fold in enumerate(folds):
            test = plan.splits[fold][1]
            present, pairs = _present(data, weights[place])
            for c, scores in enumerate(paths.scores(place, test, len(table))):
                table[c, fold] = score_fold(plan, test, present, scores[pairs])
    return table


def _present(data: Dataset, weights: Floats) -> tuple[Indices, Indices | slice]:
    """Return the classes that a fold was trained on, and the pairs between them."""
    seen = np.bincount(data.codes, weights, data.n_classes) > 0
    earlier, later = class_pairs(len(seen))
    pairs = slice(None) if seen.all() else np.flatnonzero(seen[earlier] & seen[later])
    return np.flatnonzero(seen), pairs
