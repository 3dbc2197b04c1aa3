"""Tune on some rows, score on the others, and then fit on all."""

import sys
import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

import widemargin
from widemargin._cli import splits
from widemargin._cli.console import CommandError, Exit, note
from widemargin._cli.dataset import Dataset
from widemargin._cli.plan import Plan
from widemargin._cli.understand import Understood
from widemargin._inspection.scores import Outcome, trivial_guess
from widemargin._types import Array, Indices
from widemargin.io._encoder.frames import Columns

_TRAINING_SHARE = 0.8
_FOLDS = 5
# Fewer repeated rows than this barely move a score.
_REPEATS_SHARE = 0.02
_LINES_SHOWN = 12
# With fewer rows, neither a held-out score nor a search means anything.
_FEWEST_ROWS = 10
# A search takes seconds on this many rows, and its best cell moves little with more.
TUNING_ROWS = 3000
# The shares of the time left that the search, and then the fit that is scored, may take.
_SEARCH_TIME, _TRIAL_TIME = 0.5, 0.25


@dataclass(frozen=True)
class Fitted:
    model: Pipeline
    held_out: Outcome | None
    search: Any
    tuning_rows: int


class Clock:
    def __init__(self, seconds: float | None) -> None:
        self._end = None if seconds is None else time.monotonic() + seconds

    def share(self, share: float) -> float | None:
        return None if self._end is None else share * max(0.0, self._end - time.monotonic())


def fit(found: Understood, plan: Plan) -> Fitted:
    data, stratify = found.data, plan.is_classification
    clock, random = Clock(plan.flags.max_time), np.random.default_rng(plan.flags.random_state)
    inside, outside = splits.split(data.y, _TRAINING_SHARE, 1, stratify, random)
    search, held_out, tuning_rows = None, None, 0
    if len(data) < _FEWEST_ROWS or not len(outside):
        note("There are too few rows to hold any out, so the model is neither tuned nor scored.")
    else:
        training, test = data.take(inside), data.take(outside)
        note(f"Holding out {len(test):,} of {len(data):,} rows for the score.")
        _note_repeats(found, inside, outside)
        if plan.needs_search:
            chosen, _ = splits.split(
                training.y, TUNING_ROWS / len(inside), _FOLDS, stratify, random
            )
            sample, tuning_rows = training.take(chosen), len(chosen)
            search = _tune(found, plan, sample, clock.share(_SEARCH_TIME), random)
        trial = _fit(found, plan.estimator(search), training, clock.share(_TRIAL_TIME))
        held_out = _score(trial, training, test, plan)
    final = plan.estimator(search)
    if plan.is_classification:
        final.set_params(probability=plan.flags.probability)
    note(f"Fitting on all {len(data):,} rows.")
    return Fitted(_fit(found, final, data, clock.share(1)), held_out, search, tuning_rows)


def _note_repeats(found: Understood, inside: Indices, outside: Indices) -> None:
    X = found.data.X
    if found.recipe.sequence is not None:
        X = pl.DataFrame({"sequence": X.tolist()})
    elif isinstance(X, pl.DataFrame) and found.encoder is not None:
        X = pl.DataFrame([X[name] for name in found.encoder.keep or ()])
    else:
        return
    hashes = X.hash_rows().to_numpy()
    repeats = int(np.isin(hashes[outside], hashes[inside]).sum())
    if repeats > _REPEATS_SHARE * len(outside):
        note(f"{repeats:,} of those repeat a training row, which may flatter the score.")


def _prepare(found: Understood, data: Dataset) -> tuple[list[tuple[str, Any]], Any]:
    """Fit the encoder to these rows alone. Its notices were given when the file was read."""
    if found.encoder is None:
        return [], data.X
    encoder = clone(found.encoder)
    encoder._learn(Columns(data.X))
    return [("prepare", encoder)], encoder._encode(data.X).matrix()


def _tune(
    found: Understood,
    plan: Plan,
    sample: Dataset,
    seconds: float | None,
    random: np.random.Generator,
) -> Any:
    X = _prepare(found, sample)[1]
    folds = splits.folds(sample.y, _FOLDS, plan.is_classification, random)
    note(f"Tuning on {len(sample):,} rows, in {len(folds)} folds.")
    search = plan.search(cv=folds, max_time=seconds, verbose=sys.stderr.isatty())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The search reached max_time", ConvergenceWarning)
        search.fit(X, sample.y, sample_weight=sample.weights)
    unscored = np.isnan(search.cv_results_["mean_test_score"])
    if seconds is not None and unscored.any():
        note(f"--max-time ended the search after {(~unscored).sum()} of {len(unscored)} settings.")
    return search


def _fit(found: Understood, estimator: Any, data: Dataset, seconds: float | None) -> Pipeline:
    steps, X = _prepare(found, data)
    estimator.set_params(max_time=seconds, verbose=len(data) > TUNING_ROWS * 5)
    with warnings.catch_warnings():
        # The certificate says the same, and the warning's remedies are for Python.
        warnings.simplefilter("ignore", ConvergenceWarning)
        try:
            estimator.fit(X, data.y, sample_weight=data.weights)
        except widemargin.NotSeparableError as error:
            raise _not_separable(data.lines[error.rows]) from None
    return Pipeline([*steps, ("model", estimator.set_params(max_time=None, verbose=False))])


def _not_separable(lines: Array) -> CommandError:
    shown = ", ".join(map(str, np.sort(lines)[:_LINES_SHOWN]))
    more = f" and {len(lines) - _LINES_SHOWN} more" if len(lines) > _LINES_SHOWN else ""
    return CommandError(
        f"There is no hard margin: under this kernel, no band separates the classes of lines "
        f"{shown}{more}. Drop --hard-margin to allow errors, or try another --kernel.",
        Exit.NOT_SEPARABLE,
    )


def _score(trial: Pipeline, training: Dataset, test: Dataset, plan: Plan) -> Outcome:
    if not trial[-1].certificate_.converged:
        note("The fit that is scored stopped early, so the saved model may do better.")
    X = trial[0]._encode(test.X).matrix() if len(trial) > 1 else test.X
    guess = trivial_guess(training.y, training.weights, is_classification=plan.is_classification)
    return Outcome.of(trial[-1], X, test.y, test.weights, guess)
