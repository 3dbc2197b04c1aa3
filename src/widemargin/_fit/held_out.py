"""Scores of rows from fits that did not see them."""

from dataclasses import replace

import numpy as np

from widemargin._formulations.task import Formulation, Part, Settings, Task
from widemargin._gram.gram import Gram
from widemargin._types import Floats, Indices


def held_out_scores(
    formulation: Formulation,
    task: Task,
    gram: Gram,
    settings: Settings,
    folds: Indices,
    whole: Part,
) -> Floats:
    """Score each fold by the fit on the others, which starts from the fit on the whole task.

    A fold is the same problem with no weight on its rows, so its scores fall out of the gradient.
    """
    scores = np.empty(len(task.rows))
    for fold in np.unique(folds):
        held = folds == fold
        weights = np.where(held, 0.0, task.weights)
        left = task.targets[weights > 0]
        if len(left) == 0 or (np.ptp(left) == 0 and np.ptp(task.targets) > 0):
            scores[held] = left[0] if len(left) else 0.0
            continue
        rest = replace(task, weights=weights)
        part = formulation.fit(rest, gram, settings, whole.coefficients, whole)
        scores[held] = part.scores[held]
    return scores
