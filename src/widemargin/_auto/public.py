"""`AutoSVC` and `AutoSVR`: their arguments, attributes and warnings."""

import math
import sys
import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning

from widemargin import _arguments as rules
from widemargin._auto import folds
from widemargin._auto.importance import column_weights
from widemargin._auto.machines import Machines
from widemargin._auto.procedure import Procedure
from widemargin._auto.validation import Trial
from widemargin._auto.views import View
from widemargin._data import as_rows, is_sparse
from widemargin._data.dataset import Dataset
from widemargin._estimators import inputs
from widemargin._estimators.base import quiet, warn
from widemargin._estimators.docs import documented
from widemargin._estimators.least_squares import LSSVC, LSSVR
from widemargin._estimators.modelled import Certified
from widemargin._estimators.monitor import progress_bar
from widemargin._formulations.tasks import Tasks
from widemargin._lazy import public
from widemargin._tuning.plan import Plan, Split
from widemargin._tuning.selection import ChosenScores, Selection
from widemargin._types import Indices
from widemargin.io._encoder.frames import Columns
from widemargin.io._tables.messages import counted, listed

_SPLITS = rules.Rule(
    "a splitter or a list of splits",
    lambda cv: not isinstance(cv, str) and (hasattr(cv, "split") or hasattr(cv, "__iter__")),
)


class Auto(Selection):
    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        **Selection._rules,
        "cv": rules.NONE | rules.integer(2) | _SPLITS,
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
        began, name = time.monotonic(), type(self).__name__
        shown = progress_bar(name) if self.verbose else nullcontext(lambda share, text: None)
        with self._fitting(), shown as show:
            if is_sparse(X):
                X = inputs.numeric_rows(self, X, reset=True).data
            else:
                Columns(X, texts=True).require_cells()
                X = X if hasattr(X, "__len__") else np.asarray(X)
            plan = self._unsplit_plan(X, y, sample_weight, groups, params)
            procedure = self._procedure(plan, began, show)
            with quiet():
                best = procedure.choose()
                pipeline = procedure.refit(best)
            self._adopt(procedure, best, pipeline)
            self._warn_about(procedure, best, pipeline)
        if self.verbose:
            chosen = (
                f"{self.best_params_['kernel']} kernel, validation score {self.best_score_:.4g}"
            )
            print(f"{name}: {chosen}. {self.certificate_}", file=sys.stderr)
        return self

    def _procedure(self, plan: Plan, began: float, show: Any) -> Procedure:
        plain, rng = View.plain(self, plan.X, plan.training_weights(None)), self._generator()
        with quiet():
            data = plan.model._dataset(as_rows(plain.matrix), plan.y(slice(None)), plan.weights)
        groups = folds.group_numbers(plan.routed.splitter.get("groups"), len(data.rows))
        machines = Machines(
            n_classes=data.n_classes,
            class_weight=getattr(self, "class_weight", None),
            has_idle_classes=plan.classes is not None and len(plan.classes) > data.n_classes,
            all_rows=int(np.count_nonzero(data.weights)),
            spread=float(Tasks.against_the_rest(data).target_spread()[0]),
            seed=int(rng.integers(2**31 - 1)),
        )
        return Procedure(
            plan=replace(plan, splits=self._splits(plan, data, groups, rng)),
            data=data,
            plain=plain,
            groups=groups,
            machines=machines,
            rng=rng,
            began=began,
            max_time=math.inf if self.max_time is None else float(self.max_time),
            show=show,
        )

    def _splits(
        self, plan: Plan, data: Dataset, groups: Indices | None, rng: np.random.Generator
    ) -> list[Split]:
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


@public("widemargin")
@documented
class AutoSVC(ClassifierMixin, ChosenScores, Auto):
    """A classifier for raw tables, which learns its own preparation and kernel.

    Validation chooses among a linear machine, an RBF kernel, and a kernel whose distance is learned
    from the data. Probabilities are fitted to the held-out rows.

    Parameters
    ----------
    {auto}
    class_weight : dict or "balanced", optional
        Multiplies the weights of each class's rows in the fits. It moves `predict`, while the
        probabilities stay calibrated.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    {auto_attributes}

    Examples
    --------
    >>> from widemargin import AutoSVC
    >>> X = [[size, "oak" if size % 2 else "elm"] for size in range(20)]
    >>> AutoSVC(random_state=0).fit(X, [size % 2 for size in range(20)]).predict([[7.5, "oak"]])
    array([1])
    """

    def __init__(
        self,
        *,
        max_time: float | None = None,
        cv: Any = 5,
        scoring: Any = None,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool | int = False,
        class_weight: dict[Any, float] | str | None = None,
    ) -> None:
        self.max_time = max_time
        self.cv = cv
        self.scoring = scoring
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose
        self.class_weight = class_weight

    score = Selection.score

    def _estimator(self) -> LSSVC:
        return LSSVC(class_weight=self.class_weight)

    def _wants_probability(self) -> bool:
        return True


@public("widemargin")
@documented
class AutoSVR(RegressorMixin, Auto):
    """A regressor for raw tables, which learns its own preparation and kernel.

    Validation chooses among a linear machine, an RBF kernel, and a kernel whose distance is learned
    from the data.

    Parameters
    ----------
    {auto}

    Attributes
    ----------
    {auto_attributes}

    Examples
    --------
    >>> from widemargin import AutoSVR
    >>> X = [[size, "oak" if size % 2 else "elm"] for size in range(20)]
    >>> model = AutoSVR(random_state=0).fit(X, [size + 5 * (size % 2) for size in range(20)])
    >>> model.predict([[30, "oak"]]).round(1)
    array([35.])
    """

    def __init__(
        self,
        *,
        max_time: float | None = None,
        cv: Any = 5,
        scoring: Any = None,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool | int = False,
    ) -> None:
        self.max_time = max_time
        self.cv = cv
        self.scoring = scoring
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    score = Selection.score

    def _estimator(self) -> LSSVR:
        return LSSVR()
