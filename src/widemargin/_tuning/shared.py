"""Scoring one kernel on all folds and values of C, with its values shared between them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from widemargin._gram.cached import WholeGram, with_cache
from widemargin._gram.gram import Gram, slices
from widemargin._model.pairs import class_pairs, pairs_of_classes
from widemargin._tuning.batch import MOST_VARIABLES, Batch
from widemargin._tuning.plan import Plan
from widemargin._tuning.scoring import score_fold
from widemargin._tuning.walk import Fits, Folded, InterruptedWalk, Solver, walk
from widemargin._types import Floats, Indices

# Variables in one batch: enough to hide the cost of a NumPy call, few enough to stay in cache.
_BATCH_VARIABLES = 1 << 14

# Kernel values or scores held at a time while held-out rows are scored.
_SCORING_VALUES = 1 << 20

# Folds solved together; more would only take memory.
_MOST_FOLDS = 32


@dataclass(frozen=True)
class Pairing:
    """The rows of each class, and the classes of each task. Regression is one of each."""

    members: list[Indices]
    pairs: list[tuple[int, int]]

    @classmethod
    def of(cls, plan: Plan) -> "Pairing":
        used = plan.weights > 0
        if plan.classes is None:
            return cls([np.flatnonzero(used)], [(0, 0)])
        k = len(plan.classes)
        members = [np.flatnonzero(used & (plan.targets == code)) for code in range(k)]
        return cls(members, list(zip(*(side.tolist() for side in class_pairs(k)), strict=True)))

    def task(self, number: int, plan: Plan, weights: Floats) -> Folded:
        """Return a task, earlier class first, given the weights (folds, all rows)."""
        i, j = self.pairs[number]
        if i == j:
            rows = self.members[0]
            return Folded(rows, plan.targets[rows], weights[:, rows])
        rows, split = np.concatenate([self.members[i], self.members[j]]), len(self.members[i])
        own = weights[:, rows]
        own *= own[:, :split].any(axis=1, keepdims=True) & own[:, split:].any(axis=1, keepdims=True)
        return Folded(rows, np.where(np.arange(len(rows)) < split, -1.0, 1.0), own)

    def size(self, number: int) -> int:
        """Return a task's variables. Regression has two to a row."""
        return sum(len(self.members[side]) for side in self.pairs[number])


class Machines:
    """The machines of some folds at every C, in the layout of `Machine`, class by class."""

    def __init__(self, pairing: Pairing, folds: int, n_cs: int) -> None:
        self._pairing, others = pairing, max(1, len(pairing.members) - 1)
        self._coefficients = [np.zeros((folds, n_cs, others, len(m))) for m in pairing.members]
        self._intercepts = np.zeros((folds, n_cs, len(pairing.pairs)))
        self._reached = np.zeros(len(pairing.pairs), np.intp)

    @property
    def finished(self) -> int:
        """How many values of C every task has reached."""
        return int(self._reached.min())

    def add(self, task: int, fits: Fits) -> None:
        """Record a task's fits at its next C."""
        (i, j), c = self._pairing.pairs[task], self._reached[task]
        split = len(self._pairing.members[i])
        self._coefficients[i][:, c, max(j - 1, 0)] = fits.coefficients[:, :split]
        if i != j:
            self._coefficients[j][:, c, i] = fits.coefficients[:, split:]
        self._intercepts[:, c, task] = fits.intercepts
        self._reached[task] += 1

    def scores(self, gram: Gram, fold: int, rows: Indices) -> Iterator[Floats]:
        """Yield a fold's float64 scores (tasks, rows) at each finished C."""
        tasks = len(self._pairing.pairs)
        for some in slices(self.finished, _SCORING_VALUES // (tasks * len(rows))):
            yield from self._scores(gram, fold, rows, slice(*some.indices(self.finished)))

    def _scores(self, gram: Gram, fold: int, rows: Indices, cs: slice) -> Floats:
        k = len(self._pairing.members)
        table = pairs_of_classes(k).tolist() if k > 1 else [[0]]
        scores = np.repeat(self._intercepts[fold, cs, :, None], len(rows), axis=2)
        classes = zip(self._pairing.members, self._coefficients, table, strict=True)
        for members, coefficients, tasks in classes:
            lines = coefficients[fold, cs].reshape(len(scores) * len(tasks), len(members))
            support = np.flatnonzero(lines.any(axis=0))
            for some in slices(len(support), max(16, _SCORING_VALUES // (4 * len(rows)))):
                sums = lines[:, support[some]] @ gram.block(members[support[some]], rows)
                for other, task in enumerate(tasks):
                    scores[:, task] += sums[other :: len(tasks)]
        return scores


def fit_machines(solver: Solver, plan: Plan, gram: Gram, weights: Floats, Cs: Floats) -> Machines:
    """Fit every task under each line of weights, as far along C as the time allows."""
    pairing = Pairing.of(plan)
    machines = Machines(pairing, len(weights), len(Cs))
    with suppress(InterruptedWalk):
        for numbers in _groups(solver, pairing, len(weights)):
            tasks = [pairing.task(number, plan, weights) for number in numbers]
            for all_fits in _walk_together(solver, tasks, gram, Cs):
                for number, fits in zip(numbers, all_fits, strict=True):
                    machines.add(number, fits)
    return machines


def shared_scores(solver: Solver, plan: Plan, gram: Gram, Cs: Floats) -> Floats:
    """Return the table (values of C that were finished, folds)."""
    n_folds, k = len(plan.splits), 1 if plan.classes is None else len(plan.classes)
    table = np.empty((len(Cs), n_folds))
    fold_bytes = 8 * len(plan.targets) * (len(Cs) * max(1, k - 1) + 16)
    for some in slices(n_folds, min(_MOST_FOLDS, solver.settings.budget // (2 * fold_bytes))):
        folds = range(n_folds)[some]
        weights = np.array([plan.training_weights(fold) for fold in folds])
        machines = fit_machines(solver, plan, gram, weights, Cs[: len(table)])
        table = table[: machines.finished]
        if not len(table):
            break
        for place, fold in enumerate(folds):
            test = plan.splits[fold][1]
            present, tasks = _present(plan, weights[place])
            for c, scores in enumerate(machines.scores(gram, place, test)):
                table[c, fold] = score_fold(plan, test, present, scores[tasks])
    return table


def stored(gram: Gram, plan: Plan, budget: int) -> Gram:
    """Keep dear values: all in float64 for many classes, else the rows that the solver asks for."""
    rows = np.arange(gram.n_sources)
    cached = with_cache(gram, rows, budget)
    many = plan.classes is not None and len(plan.classes) > 2
    if cached is not gram and many and 8 * len(rows) ** 2 <= budget:
        # Class by class, the values of a pair lie together.
        return WholeGram(gram, np.argsort(plan.targets, kind="stable"), np.float64)
    return cached


def _present(plan: Plan, weights: Floats) -> tuple[Indices, Indices | slice]:
    """Return the classes that a fold was trained on, and the tasks between them."""
    if plan.classes is None:
        return np.zeros(1, np.intp), slice(None)
    seen = np.bincount(plan.targets.astype(np.intp), weights, len(plan.classes)) > 0
    earlier, later = class_pairs(len(seen))
    tasks = slice(None) if seen.all() else np.flatnonzero(seen[earlier] & seen[later])
    return np.flatnonzero(seen), tasks


def _is_small(solver: Solver, variables: int) -> bool:
    settings = solver.settings
    plain = solver.fit_intercept and settings.control.max_iter >= 2**62
    return plain and 0 < variables <= MOST_VARIABLES and 32 * variables**2 <= settings.budget


def _groups(solver: Solver, pairing: Pairing, folds: int) -> Iterator[list[int]]:
    """Yield large tasks alone, and small ones in batches of similar size."""
    order = sorted(range(len(pairing.pairs)), key=pairing.size, reverse=True)
    while order:
        size, count = pairing.size(order[0]), 1
        if _is_small(solver, size):
            room = solver.settings.budget // (32 * size**2)
            count = max(1, min(_BATCH_VARIABLES // (size * folds), room))
        yield order[:count]
        del order[:count]


def _walk_together(
    solver: Solver, tasks: Sequence[Folded], gram: Gram, Cs: Floats
) -> Iterator[list[Fits]]:
    if _is_small(solver, len(tasks[0].rows) * (1 if solver.epsilon is None else 2)):
        return map(Batch(solver, tasks, gram).solve, Cs.tolist())
    return ([fits] for fits in walk(solver, tasks[0], gram, Cs))
