"""What every way of learning shares, and the two that need no grid: automatic and one-class."""

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from widemargin._auto.public import AutoSVC, AutoSVR
from widemargin._data import as_rows
from widemargin._estimators.kernel_choice import chosen_kernel
from widemargin._estimators.one_class import OneClassSVM
from widemargin._gram.layout import sample_of
from widemargin._workflow.examples import Examples
from widemargin._workflow.job import FOR_AMOUNTS, FOR_CLASSES, WITH_GAMMA, Job, Step
from widemargin._workflow.splits import Splitter
from widemargin._workflow.trend import has_trend
from widemargin.kernels import Laplacian, Matern, Spectrum, Tanimoto

_KERNELS: dict[str, Any] = {
    kind.__name__.lower(): kind for kind in (Laplacian, Matern, Spectrum, Tanimoto)
}

# The share of the time for the automatic choice and its fit, if another fit is to follow.
_AUTO_TIME = 0.55

# The defaults for anomalies. With half of the rows as support vectors the score is nearly a density
# estimate, which a cluster of anomalies cannot distort much. The second is the share flagged.
_NU, _CONTAMINATION = 0.5, 0.05

# A narrow kernel ranks anomalies best. Of these factors on gamma, the first is used with which a
# typical row still has this many support vectors nearby, as estimated on this many rows.
_NARROWER, _NEIGHBOURS, _PROBES = (4, 2, 1, 0.5, 0.25), 25, 500


@dataclass(frozen=True)
class Tuning:
    """The result of a search over some `settings` on some `rows`.

    `best` is the winner's value of the named `score`, and `by` names the score that chose it.
    """

    search: Any
    rows: int
    settings: int
    score: str
    best: float
    ran_out: bool
    by: str


@dataclass
class Learner(ABC):
    """`is_detailed` tells whether a model that is only scored needs its probabilities too."""

    job: Job
    splitter: Splitter
    step: Step
    is_detailed: bool
    tuning: Tuning | None = None
    began: float = field(default_factory=time.monotonic)

    @abstractmethod
    def first(self, rows: Examples, *, is_last: bool) -> Pipeline:
        """Settle what the job leaves open, and fit."""

    @abstractmethod
    def last(self, rows: Examples) -> Pipeline:
        """Fit with what is settled, in the time that is left."""

    def seconds(self, share: float) -> float | None:
        """Return a share of the time that is left."""
        limit = self.job.max_time
        return None if limit is None else share * max(0.0, self.began + limit - time.monotonic())

    def encoded(self, rows: Examples) -> tuple[list[tuple[str, Any]], Any]:
        """Return the steps before the machine, fitted to these rows alone, and its rows."""
        if self.job.encoder is None:
            return [], rows.X
        encoder = clone(self.job.encoder).set_output(transform="default")
        return [("prepare", encoder)], encoder.fit_transform(rows.X)

    def kernel_arguments(self) -> dict[str, Any]:
        name = self.job.kernel_name
        if name == "poly":
            return {"kernel": name, "degree": self.job.degree or 3, "coef0": 1.0}
        return {"kernel": _KERNELS[name]() if name in _KERNELS else name}


def with_gamma(machine: Any, gamma: float) -> Any:
    name = "gamma" if isinstance(machine.kernel, str) else "kernel__gamma"
    return machine.set_params(**{name: gamma})


def fit_within(machine: Any, X: Any, rows: Examples, seconds: float | None) -> Any:
    machine.set_params(max_time=seconds).fit(X, rows.y, sample_weight=rows.weights)
    return machine.set_params(max_time=None)


class AutoLearner(Learner):
    def first(self, rows: Examples, *, is_last: bool) -> Pipeline:
        job = self.job
        self._auto: Any = (AutoSVC if job.task == "classification" else AutoSVR)(
            max_time=self.seconds(1 if is_last else _AUTO_TIME),
            cv=5 if rows.times is None else self.splitter.folds(rows),
            scoring=job.scoring and (FOR_CLASSES | FOR_AMOUNTS)[job.scoring],
            random_state=job.random_state,
            encoder=job.encoder,
        )
        if job.class_weight:
            self._auto.class_weight = job.class_weight_for(rows)
        with self.step(f"Choosing a model on {len(rows):,} rows"):
            self._choice = self._auto._choose(rows.X, rows.y, rows.weights, rows.groups, {})
        procedure, best = self._choice
        is_linear = best.candidate.family.name == "linear"
        self._has_trend = is_linear and has_trend(job, rows, self.splitter)
        score, by = ("accuracy", "log_loss") if job.task == "classification" else ("r2", "r2")
        score, by = job.scoring or score, job.scoring or by
        ran_out = any(stage.ran_out for stage in procedure.stages)
        count = len(self._auto.candidates_)
        self.tuning = Tuning(self._auto, len(rows), count, score, best.score, ran_out, by)
        is_of_a_fold = self._auto.best_estimator_[-1] is best.machine
        return self.last(rows) if is_last and is_of_a_fold else self._named(self._auto._best())

    def last(self, rows: Examples) -> Pipeline:
        auto = self._auto.set_params(max_time=self.seconds(1))
        if len(getattr(auto, "classes_", rows.y)) < len(np.unique(rows.y)):
            return self.first(rows, is_last=True)  # Its probabilities know too few classes.
        with self.step(f"Fitting on all {len(rows):,} rows"):
            return self._named(
                auto._repeat(self._choice, rows.X, rows.y, rows.weights, rows.groups)
            )

    def _named(self, model: Pipeline) -> Pipeline:
        if self.job.task == "classification" and not self.job.probability:
            model[-1]._calibrate(None)
        encoder = model[0]._unclipped() if self._has_trend else model[0]
        return Pipeline([("prepare", encoder), ("model", model[-1])])


class AnomalyLearner(Learner):
    def first(self, rows: Examples, *, is_last: bool) -> Pipeline:
        return self._fit(rows, "", 1 if is_last else 0.4)

    def last(self, rows: Examples) -> Pipeline:
        return self._fit(rows, "all ", 1)

    def _fit(self, rows: Examples, which: str, share: float) -> Pipeline:
        job = self.job
        machine = OneClassSVM(
            nu=job.nu or _NU,
            contamination=job.contamination or job.nu or _CONTAMINATION,
            **self.kernel_arguments(),
        )
        with self.step(f"Fitting on {which}{len(rows):,} rows"):
            steps, X = self.encoded(rows)
            if job.kernel_name in WITH_GAMMA:
                with_gamma(machine, job.gamma or _gamma(machine, X))
            return Pipeline([*steps, ("model", fit_within(machine, X, rows, self.seconds(share)))])


def _gamma(machine: Any, X: Any) -> float:
    """Return the largest gamma at which a typical row still has enough neighbours.

    With fewer, each training row is its own support vector, and all of them score alike.
    """
    rows = as_rows(X)
    kernel, probes = chosen_kernel(machine), sample_of(rows, _PROBES)
    usual = float(kernel._resolved(rows, np.ones(len(rows))).get_params()["gamma"])
    for factor in _NARROWER if machine.kernel not in ("poly", "sigmoid") else (1,):
        values = clone(kernel).set_params(gamma=factor * usual)._between(probes, probes)
        nearness = (values.sum(axis=1) - values.diagonal()) / max(1, len(probes) - 1)
        if np.median(nearness) * len(rows) * machine.nu >= _NEIGHBOURS:
            break
    return factor * usual
