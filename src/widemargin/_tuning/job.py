"""One kernel on all folds and values of C: the unit of work that threads or workers share out."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from widemargin._data import DenseRows, Rows
from widemargin._data.dataset import Dataset
from widemargin._data.design import FAR_FOR_PRODUCTS, centred
from widemargin._data.device import DeviceRows
from widemargin._data.moments import column_means
from widemargin._estimators import devices, kernel_choice
from widemargin._estimators.base import quiet
from widemargin._fit.batches import most_small_rows
from widemargin._gram.expression import Definiteness
from widemargin._gram.gram import Gram
from widemargin._gram.squares import Squares
from widemargin._runtime import blas, memory
from widemargin._solvers.control import Control, Settings
from widemargin._tuning import leave_one_out
from widemargin._tuning.plan import Plan, take
from widemargin._tuning.scoring import NeedsModel, score_model
from widemargin._tuning.shared import Objective, shared_scores
from widemargin._types import Floats
from widemargin.kernels import Kernel, Linear
from widemargin.kernels._custom import Precomputed

# From this cost on, scoring the held-out rows from stored values is faster than computing them.
_WORTH_STORING = 100


@dataclass(frozen=True, kw_only=True)
class Job:
    """Picklable. `kernel` is resolved, `Cs` rise, and `deadline` is in seconds of `time.time`.

    What the deadline cuts short has no score. With `fit_time`, each fit is instead scored as it
    stands after so many seconds.
    """

    plan: Plan
    kernel: Kernel
    epsilon: float | None
    Cs: Floats
    deadline: float | None = None
    fit_time: float | None = None


@dataclass(frozen=True)
class Outcome:
    """The scores (values of C that were finished, folds), and the statuses of inexact fits."""

    scores: Floats
    seconds: float
    shortfalls: list[str]


def run_job(job: Job, *, sharers: int = 1, cancelled: Callable[[], bool] | None = None) -> Outcome:
    """Score a job's cells. `sharers` is the number of jobs that divide a given `cache_size`."""
    start, model = time.perf_counter(), job.plan.model
    settings = Settings(
        tol=float(model.tol),
        budget=memory.budget(model.cache_size and model.cache_size / sharers),
        control=Control(model.max_iter, _time_left(job), cancelled and (lambda _: cancelled())),
        definiteness=job.kernel._definiteness,
        shrinking=bool(model.shrinking),
        purpose="scores",
    )
    shortfalls: list[str] = []
    scores = None
    # Under an indefinite kernel the answer depends on the start.
    if job.kernel._definiteness is not Definiteness.INDEFINITE and job.fit_time is None:
        with suppress(NeedsModel), blas.single_threaded():
            scores = _by_sharing(job, settings, shortfalls)
    if scores is None:
        scores = _by_models(job, settings, shortfalls)
    return Outcome(scores, time.perf_counter() - start, shortfalls)


def _time_left(job: Job) -> float | None:
    return None if job.deadline is None else max(0.0, job.deadline - time.time())


def _by_sharing(job: Job, settings: Settings, shortfalls: list[str]) -> Floats:
    tables, Cs, model = [], job.Cs, _model(job, settings)
    objective = Objective(lambda C: replace(model._formulation(), C=C), shortfalls)
    # Half the budget is for kernel values, and half for coefficients.
    settings = replace(settings, budget=settings.budget // 2)
    for plan in job.plan.portions():
        factors = None if plan.classes is None else np.ones(len(plan.classes))
        rows = _rows(plan, job.kernel)
        data = Dataset(rows=rows, targets=plan.targets, weights=plan.weights, class_factors=factors)
        score = (
            leave_one_out.left_out_scores if leave_one_out.has_shortcuts(plan) else shared_scores
        )
        tables.append(score(objective, settings, plan, data, _gram(job.kernel, data, settings), Cs))
        if not len(Cs := Cs[: len(tables[-1])]):
            return np.empty((0, len(job.plan.splits)))
    return np.hstack([table[: len(Cs)] for table in tables])


def _gram(kernel: Kernel, data: Dataset, settings: Settings) -> Gram:
    """Return the Gram, with all its values stored if they are expensive and every pair is small."""
    gram = kernel._gram(data.rows)
    small = np.sort(data.members.sizes)[-2:].sum() <= most_small_rows(data, gram, settings)
    if isinstance(kernel, Linear) and not small:
        raise NeedsModel  # It solves for w itself, and scores by it.
    if small and gram.cost >= _WORTH_STORING and 16 * len(data.rows) ** 2 <= settings.budget:
        return Squares.among(gram, data.members.values)
    return gram


def _rows(plan: Plan, kernel: Kernel) -> Rows:
    """Check the rows, and move them to their mean where that only saves digits."""
    rows = kernel_choice.training_rows(clone(plan.model), plan.X, kernel)
    rows = devices.for_fit(plan.model, rows, kernel)
    if not (isinstance(kernel, Linear) and plan.model.fit_intercept):
        return rows
    if isinstance(rows, DeviceRows):
        return centred(rows, plan.weights, FAR_FOR_PRODUCTS)[0]
    if isinstance(rows, DenseRows):
        return DenseRows(rows.values - column_means(rows, plan.weights))
    return rows


def _by_models(job: Job, settings: Settings, shortfalls: list[str]) -> Floats:
    """Fit an estimator per fold along C, and hand it to the scorer."""
    table = np.empty((len(job.Cs), len(job.plan.splits)))
    for fold in range(table.shape[1]):
        scores = list(_fold_scores(job, settings, shortfalls, fold, job.Cs[: len(table)]))
        table[: len(scores), fold] = scores
        if not len(table := table[: len(scores)]):
            break
    return table


def _fold_scores(
    job: Job, settings: Settings, shortfalls: list[str], fold: int, Cs: Floats
) -> Iterator[float]:
    plan, (train, test) = job.plan, job.plan.splits[fold]
    plan.training_weights(fold)
    scored = model = _model(job, settings)
    X, held = take(plan.X, train), take(plan.X, test)
    if plan.transformer is not None:
        transformer, X, _ = plan.prepared(fold)
        scored = Pipeline([("transformer", transformer), ("model", model)])
    elif isinstance(job.kernel, Precomputed):
        X, held = np.asarray(X)[:, train], np.asarray(held)[:, train]
    for C in Cs.tolist():
        if settings.control.check(-1, 0.0, 0.0):
            return
        model.set_params(C=C, max_time=job.fit_time or _time_left(job))
        with quiet():  # The search sums up its shortfalls in one warning.
            model.fit(X, plan.y(train), plan.given_weights(train))
        if model.certificate_.status == "max_time" and job.fit_time is None:
            return
        if not model.certificate_.converged:
            shortfalls.append(model.certificate_.status)
        yield score_model(plan, scored, held, test)


def _model(job: Job, settings: Settings) -> Any:
    model = clone(job.plan.model).set_params(
        kernel="precomputed" if isinstance(job.kernel, Precomputed) else job.kernel,
        degree=3,
        coef0=0.0,
        cache_size=job.plan.model.cache_size if job.plan.on_device else settings.budget / 2**20,
        n_threads=None,
        warm_start=job.kernel._definiteness is not Definiteness.INDEFINITE,
    )
    if job.epsilon is not None:
        model.set_params(epsilon=job.epsilon)
    return model
