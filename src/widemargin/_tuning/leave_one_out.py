"""Exact leave-one-out that refits only where leaving a row out can change its score."""

from contextlib import suppress

import numpy as np

from widemargin._formulations.task import Part, Task
from widemargin._gram.gram import Gram
from widemargin._tuning.plan import LeftOut, Plan
from widemargin._tuning.scoring import ON_LABELS, score_fold
from widemargin._tuning.shared import Pairing
from widemargin._tuning.walk import InterruptedWalk, Solver
from widemargin._types import Floats, Indices, Mask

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


def left_out_scores(solver: Solver, plan: Plan, gram: Gram, Cs: Floats) -> Floats:
    """Return the table (values of C that were finished, rows)."""
    assert isinstance(plan.splits, LeftOut)
    pairing, weights = Pairing.of(plan), plan.training_weights(None)[None]
    tasks = [pairing.task(n, plan, weights).fold(0)[0] for n in range(len(pairing.pairs))]
    by_sign = len(pairing.members) == 2 and plan.scoring in ON_LABELS
    present, table = np.arange(len(pairing.members)), []
    wholes: list[Part | None] = [None] * len(tasks)
    with suppress(InterruptedWalk):
        for C in Cs.tolist():
            scores = np.empty((len(tasks), len(plan.targets)))
            for number, (task, last) in enumerate(zip(tasks, wholes, strict=True)):
                guess = last.coefficients if last else None
                wholes[number] = whole = solver.fit(C, task, gram, guess, last)
                scores[number] = _scores(solver, C, task, gram, whole, by_sign)
            rows = plan.splits.rows[:, None]
            table.append([score_fold(plan, row, present, scores[:, row]) for row in rows])
    return np.array(table).reshape(-1, len(plan.splits))


def _scores(solver: Solver, C: float, task: Task, gram: Gram, whole: Part, by_sign: bool) -> Floats:
    """Return the score of each of the Gram's rows by the fit without it."""
    scores = _exact(whole, task, gram, np.arange(gram.n_targets))
    for place in np.flatnonzero(_can_change(C, task, whole, scores[task.rows], by_sign)):
        weights = task.weights.copy()
        weights[place] = 0
        rest = Task(task.rows, task.targets, weights)
        part = solver.fit(C, rest, gram, whole.coefficients, whole)
        scores[task.rows[place]] = _exact(part, task, gram, task.rows[place : place + 1])[0]
    return scores


def _can_change(C: float, task: Task, whole: Part, scores: Floats, by_sign: bool) -> Mask:
    support: Mask = whole.coefficients != 0
    if not (support & (np.abs(whole.coefficients) < C * task.weights)).any():
        # Nothing pins the intercept, so a row without a multiplier may still bound it.
        return np.ones(len(support), bool)
    # A row's loss cannot fall when it is left out: a misclassified one stays so.
    return support & (task.targets * scores > -_CLEARLY_WRONG) if by_sign else support


def _exact(part: Part, task: Task, gram: Gram, rows: Indices) -> Floats:
    support = np.flatnonzero(part.coefficients)
    return gram.apply(rows, task.rows[support], part.coefficients[support]) + part.intercept
