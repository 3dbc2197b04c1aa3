"""Exact leave-one-out that refits only where leaving a row out can change its score."""

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._fit.batches import Batch
from widemargin._formulations.tasks import Tasks
from widemargin._gram.gram import Gram, slices
from widemargin._model.pairs import pairs_of_classes
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Solutions
from widemargin._tuning.plan import LeftOut, Plan
from widemargin._tuning.scoring import ON_LABELS, score_fold
from widemargin._tuning.shared import Objective, Paths
from widemargin._types import Floats, Indices, Mask

# Entries of the refits that are posed at a time.
_ENTRIES = 1 << 17

# A margin this far below zero is not a matter of the tolerance.
_CLEARLY_WRONG = 0.01


def has_shortcuts(plan: Plan) -> bool:
    """Tell whether each fold is the whole problem less one row, with the same classes."""
    if not isinstance(plan.splits, LeftOut):
        return False
    if plan.classes is None:
        return True
    if plan.model.class_weight == "balanced":
        return False
    counted = plan.targets[plan.training_weights(None) > 0].astype(np.intp)
    return bool(np.bincount(counted, minlength=len(plan.classes)).min() > 1)


def left_out_scores(
    objective: Objective, settings: Settings, plan: Plan, data: Dataset, gram: Gram, Cs: Floats
) -> Floats:
    """Return the table (values of C that were finished, rows)."""
    assert isinstance(plan.splits, LeftOut)
    k, rows, weights = data.n_classes, plan.splits.rows, plan.training_weights(None)
    by_sign = k == 2 and plan.scoring in ON_LABELS
    # Each row's score against each other class, where leaving it out has changed that.
    changed = np.full((len(Cs), max(1, k - 1), len(weights)), np.nan)

    def refit(c: int, batch: Batch, whole: Solutions) -> None:
        tasks = batch.tasks.weighted(weights[batch.tasks.rows])
        entries = np.flatnonzero(_can_change(Cs[c], tasks, whole, by_sign))
        for part in slices(len(entries), _ENTRIES // tasks.subsets.sizes.max()):
            some = entries[part]
            scores = _scores_without(objective, float(Cs[c]), tasks, batch, whole, some)
            changed[c, batch.rivals[some], tasks.rows[some]] = scores

    paths, table = Paths(data, gram, weights[None], Cs), []
    own_pairs = pairs_of_classes(k)[data.codes[rows]].T if k > 1 else np.zeros((1, len(rows)), int)
    for c, scores in enumerate(paths.scores(0, rows, paths.solve(objective, settings, refit))):
        rivals, places = np.nonzero(~np.isnan(own := changed[c][:, rows]))
        scores[own_pairs[rivals, places], places] = own[rivals, places]
        columns = zip(rows[:, None], scores.T[:, :, None], strict=True)
        table.append([score_fold(plan, row, np.arange(k), column) for row, column in columns])
    return np.array(table).reshape(-1, len(rows))


def _scores_without(
    objective: Objective, C: float, tasks: Tasks, batch: Batch, whole: Solutions, entries: Indices
) -> Floats:
    """Score each of some entries by its task's fit without it."""
    which = np.searchsorted(tasks.subsets.starts, entries, "right") - 1
    rest = tasks.take(which)
    left_out = rest.subsets.starts[:-1] + entries - tasks.subsets.starts[which]
    rest.weights[left_out] = 0
    found = objective.solve(C, rest, batch, whole.take(which))
    for number in np.flatnonzero(found.step_length).tolist():  # Its sums carry float32 rounding.
        span, own = rest.subsets.span(number), left_out[[number]]
        support = span.start + np.flatnonzero(found.coefficients[span])
        found.sums[own] = batch.gram.apply(
            rest.rows[own], rest.rows[support], found.coefficients[support]
        )
    return found.sums[left_out] + found.intercepts


def _can_change(C: float, tasks: Tasks, whole: Solutions, by_sign: bool) -> Mask:
    support = whole.coefficients != 0
    pinned = tasks.subsets.max(support & (np.abs(whole.coefficients) < C * tasks.weights))
    if by_sign:  # A row's loss cannot fall when it is left out: a misclassified one stays so.
        support &= tasks.targets * whole.scores > -_CLEARLY_WRONG
    # Where nothing pins the intercept, a row without a multiplier may still bound it.
    return np.asarray(support | ~tasks.subsets.spread(pinned))
