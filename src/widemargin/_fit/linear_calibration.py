"""Probabilities for linear classifiers: a sigmoid per function, fitted to held-out scores."""

from collections.abc import Callable

import numpy as np

from widemargin._data import NumericRows
from widemargin._data.ragged import Ragged
from widemargin._fit.calibration import N_FOLDS
from widemargin._fit.calibration import fit_sigmoids as fit_each
from widemargin._fit.folds import stratified_folds
from widemargin._fit.linear import LinearMachine, linear_scores
from widemargin._formulations.tasks import Tasks
from widemargin._types import Floats, Indices


def fit_sigmoids(
    refit: Callable[[Floats], LinearMachine | None],
    rows: NumericRows,
    codes: Indices,
    weights: Floats,
    n_functions: int,
    rng: np.random.Generator,
) -> Floats:
    """Return a slope and an offset per function. `refit` trains with other row weights."""
    used = np.flatnonzero(weights)
    folds = stratified_folds(codes[used], N_FOLDS, rng)
    scores = np.zeros((len(used), n_functions))
    for fold in np.unique(folds):
        held, rest = used[folds == fold], weights.copy()
        rest[held] = 0
        if (machine := refit(rest)) is not None:
            coef, intercept = machine.weights[:, :-1], machine.weights[:, -1]
            scores[folds == fold] = linear_scores(rows, coef, intercept)[held]
    positives = codes[used] - (n_functions == 1)
    targets = np.where(np.arange(n_functions)[:, None] == positives, 1.0, -1.0).ravel()
    subsets = Ragged.of(np.tile(used, n_functions), [len(used)] * n_functions)
    return fit_each(Tasks(subsets, targets, weights[subsets.values]), scores.T.ravel())


def log_probabilities(logits: Floats) -> Floats:
    """Normalise the sigmoids of logits (rows, functions). One function stands for two classes."""
    if logits.shape[1] == 1:
        logits = np.hstack([-logits, logits])
    logs = -np.logaddexp(0, -logits)
    return np.asarray(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))
