"""What `AutoSVC` and `AutoSVR` share: from arguments to a procedure, attributes and warnings."""

import math
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from widemargin import _arguments as rules
from widemargin._auto import folds
from widemargin._auto.importance import column_weights
from widemargin._auto.machines import Machines
from widemargin._auto.procedure import Procedure
from widemargin._auto.validation import Trial
from widemargin._auto.views import View
from widemargin._data import as_rows, is_sparse
from widemargin._estimators import inputs
from widemargin._estimators.base import quiet, warn
from widemargin._estimators.modelled import Certified
from widemargin._estimators.progress import Show, progress_of
from widemargin._formulations.tasks import Tasks
from widemargin._tuning.plan import Split
from widemargin._tuning.selection import Selection
from widemargin.io._encoder.frames import Columns
from widemargin.io._encoder.public import TableEncoder
from widemargin.io._tables.messages import counted, listed

_SPLITS = rules.Rule(
    "a splitter or a list of splits",
    lambda cv: not isinstance(cv, str) and (hasattr(cv, "split") or hasattr(cv, "__iter__")),
)


class Auto(Selection):
    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        **Selection._rules,
        "cv": rules.NONE | rules.integer(2) | _SPLITS,
        "encoder": rules.NONE | rules.instance("a TableEncoder", TableEncoder),
    }
    _model_type: ClassVar[Any] = Certified

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **params: Any
    ) -> Self:
        """Choose the preparation, the kernel and the machine, and fit them to all rows.

        Parameters
        ----------
        X : data frame, array or sparse matrix of shape (n_samples, n_features)
            A pandas, polars or Arrow table may hold numbers, categories, dates, gaps and free
            text. Sentences alone may also come as a list.
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Weighs the rows in the fits and in the scores.
        groups : array of shape (n_samples,), optional
            Rows of one group, such as a patient, are never used to predict each other while the
            model is chosen. A splitter in `cv` is given them too.
        **params
            With scikit-learn's metadata routing, whatever the splitter or the scorer has requested.

        Returns
        -------
        self
        """
        self._choose(X, y, sample_weight, groups, params)
        if self.verbose:
            chosen = (
                f"{self.best_params_['kernel']} kernel, validation score {self.best_score_:.4g}"
            )
            print(f"{type(self).__name__}: {chosen}. {self.certificate_}", file=sys.stderr)
        return self

    def _choose(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, params: Mapping[str, Any]
    ) -> tuple[Procedure, Trial]:
        """Fit, and return what `_repeat` needs."""
        with self._fitting(), progress_of(self) as show:
            procedure = self._procedure(X, y, sample_weight, groups, params, show)
            procedure.plan = replace(procedure.plan, splits=self._splits(procedure))
            with quiet():
                best = procedure.choose()
                pipeline = procedure.refit(best)
            self._adopt(procedure, best, pipeline)
            self._warn_about(procedure, best, pipeline)
        return procedure, best

    def _repeat(
        self, choice: tuple[Procedure, Trial], X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> Any:
        """Return the pipeline of an earlier choice, fitted to its rows and some more."""
        with self._fitting(), progress_of(self) as show, quiet():
            return self._procedure(X, y, sample_weight, groups, {}, show).repeat(*choice)

    def _procedure(
        self,
        X: Any,
        y: Any,
        weights: Any,
        groups: Any,
        params: Mapping[str, Any],
        show: Show | None,
    ) -> Procedure:
        """Encode the rows, and return a procedure that has no folds yet."""
        began = time.monotonic()
        inputs.refuse_device(self, X)
        if is_sparse(X):
            X = inputs.numeric_rows(self, X, reset=True).data
        else:
            Columns(X, texts=True).require_cells()
            X = X if hasattr(X, "__len__") else np.asarray(X)
        plan = self._unsplit_plan(X, y, weights, groups, params)
        plain, rng = View.plain(self, plan.X, plan.training_weights(None)), self._generator()
        with quiet():
            data = plan.model._dataset(as_rows(plain.matrix), plan.y(slice(None)), plan.weights)
        machines = Machines(
            n_classes=data.n_classes,
            class_weight=getattr(self, "class_weight", None),
            has_idle_classes=plan.classes is not None and len(plan.classes) > data.n_classes,
            all_rows=int(np.count_nonzero(data.weights)),
            spread=float(Tasks.against_the_rest(data).target_spread()[0]),
            seed=int(rng.integers(2**31 - 1)),
        )
        return Procedure(
            plan=plan,
            data=data,
            plain=plain,
            groups=folds.group_numbers(plan.routed.splitter.get("groups"), len(data.rows)),
            machines=machines,
            rng=rng,
            began=began,
            max_time=math.inf if self.max_time is None else float(self.max_time),
            show=show or (lambda share, text: None),
        )

    def _splits(self, procedure: Procedure) -> list[Split]:
        plan, data, groups, rng = procedure.plan, procedure.data, procedure.groups, procedure.rng
        if isinstance(self.cv, int | np.integer | None):
            splits = folds.drawn_splits(data, groups, int(self.cv or 5), rng)
        else:
            splits = folds.usable(data, self._splits_of_cv(plan), rng)
        if not splits:
            raise ValueError(
                f"No row can be held out among n_samples={np.count_nonzero(data.weights)}. That "
                "needs two rows of one class, in different groups. Add rows, or use SVC or SVR."
            )
        return splits

    def _adopt(self, procedure: Procedure, best: Trial, pipeline: Any) -> None:
        self.best_estimator_ = pipeline or best.candidate.family.view.before(best.machine)
        self.best_params_, self.best_score_ = _params(best), best.score
        self.n_splits_ = len(procedure.plan.splits)
        self.candidates_ = [
            {
                **_params(trial),
                "rows": trial.n_rows,
                "loss": trial.verdict.loss,
                "score": trial.score,
            }
            for stage in procedure.stages
            for trial in stage.trials.values()
        ]
        if procedure.plan.classes is not None:
            self.classes_ = self.best_estimator_.classes_
        self.feature_importances_ = column_weights(*procedure.linear_map(best), self.n_features_in_)

    def _warn_about(self, procedure: Procedure, best: Trial, pipeline: Any) -> None:
        if pipeline is None:
            warn(
                f"max_time={self.max_time:g} left no time to fit all rows, so the model and its "
                f"certificate are those of {best.n_rows:,} of them. Raise max_time.",
                ConvergenceWarning,
            )
        elif any(stage.ran_out for stage in procedure.stages):
            warn(
                f"max_time={self.max_time:g} ended the search after "
                f"{counted(len(self.candidates_), 'candidate')}. Raise it to try all.",
                ConvergenceWarning,
            )
        held = np.concatenate([test for _, test in procedure.plan.splits])
        unscored = np.delete(getattr(self, "classes_", [0]), procedure.data.codes[held])
        if len(unscored):
            warn(
                f"No row of {listed(list(map(str, unscored)))} could be held out, so best_score_ "
                "and the probabilities rest on the other classes. A class needs two rows, in "
                "different groups and folds."
            )
        if not self.certificate_.converged:
            warn(f"The chosen model may be inexact. {self.certificate_}", ConvergenceWarning)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _params(trial: Trial) -> dict[str, Any]:
    candidate = trial.candidate
    C, factor = candidate.arguments()[1], candidate.gamma_factor
    return {"kernel": candidate.family.name, "C": float(C), "gamma_factor": factor}
