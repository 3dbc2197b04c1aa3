"""One stated kind of machine, with a search for the settings that the job leaves open."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from widemargin._auto.folds import usable
from widemargin._auto.held_out import judge
from widemargin._estimators.svc import SVC, HardMarginSVC
from widemargin._estimators.svr import SVR
from widemargin._formulations.hard_margin import NotSeparableError
from widemargin._tuning.svccv import SVCCV
from widemargin._tuning.svrcv import SVRCV
from widemargin._types import Floats
from widemargin._workflow import sequences
from widemargin._workflow.examples import Examples
from widemargin._workflow.job import FOR_AMOUNTS, FOR_CLASSES, WITH_GAMMA
from widemargin._workflow.learners import Learner, Tuning, fit_within, with_gamma
from widemargin.io._tables.messages import counted

# A search takes seconds on this many rows, and its best cell moves little with more.
TUNING_ROWS = 3000

# The shares of the time left that the search, and then a fit that is only scored, may take.
_SEARCH_TIME, _TRIAL_TIME = 0.5, 0.25

# The estimators' default tolerance and tube, here as shares of the target's spread.
_TOL, _EPSILON = 1e-3, 0.1

# Below this share of a class, nearly every setting has the accuracy of never naming it.
_RARE = 0.1


class GridLearner(Learner):
    def survey(self, rows: Examples) -> "GridLearner":
        """Settle, from all the rows, the arguments that every fit will share."""
        job = self.job
        if (job.threshold or job.costs) and job.C is None and not job.hard_margin:
            # Unweighted, the hinge ranks a rare class badly. Weights do not bias probabilities.
            self.job = replace(job, class_weight=job.class_weight or "balanced")
        self._spread = float(np.std(rows.y)) if self.job.task == "regression" else 1.0
        self._shared = self.kernel_arguments()
        if self._spread > 1:
            self._shared["tol"] = _TOL * self._spread
        self._kernels = [self._shared.pop("kernel")]
        if self.job.kernel == "spectrum":
            self._kernels = sequences.candidates(rows.X)
        return self

    def first(self, rows: Examples, *, is_last: bool) -> Pipeline:
        job = self.job
        lacks_gamma = job.kernel_name in WITH_GAMMA and job.gamma is None
        if not job.hard_margin and (job.C is None or lacks_gamma or len(self._kernels) > 1):
            self._tune(self.splitter.sample(rows, TUNING_ROWS))
        if is_last:
            return self.last(rows)
        with self.step(f"Fitting on {len(rows):,} rows"):
            return self._fit(rows, _TRIAL_TIME, probability=job.probability and self.is_detailed)

    def last(self, rows: Examples) -> Pipeline:
        with self.step(f"Fitting on all {len(rows):,} rows"):
            return self._fit(rows, 1, probability=self.job.probability)

    def _tune(self, rows: Examples) -> None:
        job, folds, score = self.job, self.splitter.folds(rows), self._score(rows)
        given = {"Cs": job.C, "gammas": job.gamma, "epsilons": job.epsilon}
        settings: dict[str, Any] = {name: [x] for name, x in given.items() if x is not None}
        settings |= (
            {"kernels": self._kernels} if self._kernels[1:] else {"kernel": self._kernels[0]}
        )
        if score == "roc_auc":
            folds = [each for each in folds if len(set(rows.y[each[1]])) > 1] or folds
        if score == "weighted_accuracy":  # As row weights, the classes' count in the score too.
            stated = job.class_weight_for(rows)
            factors = np.array([stated.get(label, 1) for label in rows.y.tolist()])
            rows = replace(rows, weights=factors * (1 if rows.weights is None else rows.weights))
        elif job.class_weight:
            settings["class_weight"] = job.class_weight_for(rows)
        search = (SVCCV if job.task == "classification" else SVRCV)(
            scoring=(FOR_CLASSES | FOR_AMOUNTS).get(score, "accuracy"),
            cv=folds,
            refit=False,
            max_time=self.seconds(_SEARCH_TIME),
            **settings,
            **self._shared,
        )
        with self.step(f"Tuning on {len(rows):,} rows, in {counted(len(folds), 'fold')}"):
            search.fit(self.encoded(rows)[1], rows.y, sample_weight=rows.weights)
        scored = np.isfinite(search.cv_results_["mean_test_score"])
        ran_out = job.max_time is not None and not scored.all()
        self.tuning = Tuning(
            search, len(rows), int(scored.sum()), score, search.best_score_, ran_out, score
        )

    def _score(self, rows: Examples) -> str:
        job = self.job
        if job.scoring or job.task == "regression":
            return job.scoring or "r2"
        sizes = np.unique(rows.y, return_counts=True)[1]
        is_rare = job.is_table and not job.class_weight and sizes.min() < _RARE * len(rows)
        if (is_rare or job.threshold or job.costs) and len(sizes) == 2 and sizes.min() > 1:
            return "roc_auc"
        if job.class_weight:
            return "balanced_accuracy" if job.class_weight == "balanced" else "weighted_accuracy"
        return "accuracy"

    def _machine(self, rows: Examples) -> Any:
        job = self.job
        settings: dict[str, Any] = {"C": job.C, "gamma": job.gamma, "epsilon": job.epsilon}
        settings = {name: value for name, value in settings.items() if value is not None}
        settings |= self.tuning.search.best_params_ if self.tuning else {}
        shared = {"kernel": clone(settings.pop("kernel", self._kernels[0]), safe=False)}
        shared |= self._shared
        machine: Any
        if job.task == "regression":
            machine = SVR(C=self._spread, epsilon=_EPSILON * self._spread, **shared)
        else:
            kind = HardMarginSVC if job.hard_margin else SVC
            machine = kind(random_state=job.random_state, **shared)
        if job.class_weight:
            settings["class_weight"] = job.class_weight_for(rows)
        if "gamma" in settings:
            with_gamma(machine, settings.pop("gamma"))
        return machine.set_params(**settings)

    def _fit(self, rows: Examples, share: float, *, probability: bool) -> Pipeline:
        (steps, X), machine, sigmoids = self.encoded(rows), self._machine(rows), None
        try:
            if probability and self.job.task == "classification":
                if rows.groups is None and rows.times is None:
                    machine.set_params(probability=True)
                else:
                    sigmoids = self._sigmoids(machine, X, rows, share / 2)
            fit_within(machine, X, rows, self.seconds(share))
        except NotSeparableError as error:
            error.rows = error.rows if rows.lines is None else rows.lines[error.rows]
            raise
        if sigmoids is not None:
            machine._calibrate(sigmoids)
        return Pipeline([*steps, ("model", machine)])

    def _sigmoids(self, machine: Any, X: Any, rows: Examples, share: float) -> Floats | None:
        """Calibrate on folds that respect the groups or times.

        The estimator's own folds are random, so they would leak a group and make it overconfident.
        """
        each = clone(machine)
        data = each._dataset(each._training_rows(X), rows.y, rows.weights)
        folds, scores = usable(data, self.splitter.folds(rows), self.splitter.random), []
        for train, test in folds:
            fit_within(each, X[train], rows.take(train), self.seconds(share / len(folds)))
            scores.append(each._functions().scores(each._rows_to_predict(X[test])))
        held = np.concatenate([test for _, test in folds])
        return judge(data, held, np.hstack(scores), in_pairs=data.n_classes > 2).sigmoids
