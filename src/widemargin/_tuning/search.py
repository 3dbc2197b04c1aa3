"""What `SVCCV` and `SVRCV` share: from arguments to a plan and a grid, and on to the best model."""

import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import LeaveOneOut
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from widemargin import _arguments as rules
from widemargin._data import Rows
from widemargin._estimators import devices, inputs, kernel_choice
from widemargin._estimators.base import warn
from widemargin._estimators.kernel_model import KernelModel
from widemargin._estimators.progress import progress_of
from widemargin._runtime.device import is_on_device
from widemargin._tuning.explore import LEAST_TIME, Exploration, Mapper
from widemargin._tuning.grid import Axis, Family, describe, values_rule
from widemargin._tuning.plan import LeftOut, Plan, Split
from widemargin._tuning.results import parameter_columns, results_table
from widemargin._tuning.selection import Selection
from widemargin.kernels import Kernel, Polynomial, Sigmoid
from widemargin.kernels._custom import Precomputed

# Default gammas, as powers of four times that of "scale". Inner products are far more sensitive.
_GAMMA_POWERS, _PRODUCT_GAMMA_POWERS = (-3, 2), (-2, 0)

_KERNEL = kernel_choice.RULES["kernel"]
_AXIS = rules.NONE | rules.integer(1) | values_rule(rules.POSITIVE)


class Search(Selection):
    """The base of the searches."""

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        **KernelModel._rules,
        **Selection._rules,
        "Cs": _AXIS,
        "gammas": _AXIS,
        "epsilons": rules.NONE | rules.integer(1) | values_rule(rules.NON_NEGATIVE),
        "kernels": rules.NONE
        | rules.Rule(
            "a list of kernels",
            lambda v: isinstance(v, list | tuple) and bool(v) and all(map(_KERNEL.accepts, v)),
        ),
        "refit": rules.BOOLEAN,
        "transformer": rules.NONE
        | rules.Rule("a transformer", lambda value: hasattr(value, "fit_transform")),
    }

    def _axes(self, plan: Plan) -> tuple[Axis, Axis | None]:
        """Return new axes of C and epsilon."""
        raise NotImplementedError

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, **params: Any
    ) -> Self:
        """Score the cells of the grid on every fold, then fit the best on all rows.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Weighs the rows in the fits, and in a scorer or transformer that takes weights.
        groups : array of shape (n_samples,), optional
            For a splitter such as `GroupKFold`.
        **params
            With scikit-learn's metadata routing, whatever the splitter, the scorer or the
            transformer has requested. They may also decline `sample_weight`.

        Returns
        -------
        self
        """
        return self._fit(X, y, sample_weight, groups=groups, params=params)

    def _fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        params: Mapping[str, Any] | None = None,
        mapper: Mapper | None = None,
    ) -> Self:
        """Fit, with the kernels' jobs run by `mapper` rather than on this process's threads."""
        with self._fitting():
            deadline = None if self.max_time is None else time.time() + self.max_time
            plan = self._plan(X, y, sample_weight, groups, params or {})
            transformer = None
            if plan.transformer is not None:
                transformer, X = plan.fit_transformer(np.arange(len(plan.targets)))
            families = self._families(plan, X)
            plan.prepare()
            with progress_of(self) as show:
                search = Exploration(plan, families, deadline=deadline, mapper=mapper, show=show)
                search.run()
            self._adopt(plan, results_table(families, len(plan.splits)))
            self._warn_about(search)
            if self.refit:
                self._refit(plan, transformer, X)
        return self

    def _estimator(self, **params: Any) -> Any:
        """Return the unfitted model, with the arguments that it shares with the search."""
        names = set(self._model_type._get_param_names()) - {"max_time", "verbose"}
        shared = {name: value for name, value in vars(self).items() if name in names}
        return self._model_type(**shared | params)

    def _candidate(self, kernel: Any) -> Any:
        """Return the model under one of the kernels. In a list, objects ignore degree and coef0."""
        if self.kernels is not None and isinstance(kernel, Kernel):
            return self._estimator(kernel=clone(kernel), degree=3, coef0=0.0)
        return self._estimator(kernel=clone(kernel) if isinstance(kernel, Kernel) else kernel)

    def _kernel_arguments(self) -> list[Any]:
        return [self.kernel] if self.kernels is None else list(self.kernels)

    def _plan(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, params: Mapping[str, Any]
    ) -> Plan:
        kernels = [
            kernel_choice.chosen_kernel(self._candidate(k)) for k in self._kernel_arguments()
        ]
        if self.kernels is not None and not (isinstance(self.kernel, str) and self.kernel == "rbf"):
            raise rules.ArgumentError("kernel has no effect beside kernels. Add it to that list.")
        given = any(isinstance(kernel, Precomputed) for kernel in kernels)
        if given and (self.kernels is not None or self.transformer is not None):
            raise rules.ArgumentError(
                'A precomputed kernel takes neither kernels nor a transformer. Pass kernel="'
                'precomputed" alone, or the rows and a kernel.'
            )
        if self.transformer is None:
            strictest = min(kernels, key=lambda kernel: kernel._takes_objects)
            checked = kernel_choice.training_rows(self, X, strictest)
            # A kernel on some columns may know them by name, and a function sees them as given.
            named = hasattr(X, "columns") and any(kernel._inner() for kernel in kernels)
            as_given = named or not checked.local or any(k._calls_function for k in kernels)
            X = X if as_given else checked.data
        elif is_on_device(X):
            raise rules.ArgumentError(
                "A transformer is not supported with X on a device. Transform X first, or pass a "
                'NumPy array with device="cuda".'
            )
        else:
            inputs.check_names(self, X, reset=True)
        plan = self._unsplit_plan(X, y, sample_weight, groups, params)
        return replace(plan, splits=self._splits(plan))

    def _leaves_one_out(self) -> bool:
        return type(self.cv) is LeaveOneOut or (isinstance(self.cv, str) and self.cv == "loo")

    def _splits(self, plan: Plan) -> list[Split] | LeftOut:
        named = self.cv is None or isinstance(self.cv, int | np.integer | str)
        if "groups" in plan.routed.splitter and named:
            raise ValueError(
                f"cv={self.cv!r} would ignore groups. Pass a splitter that keeps them together, "
                "such as cv=sklearn.model_selection.GroupKFold()."
            )
        if self._leaves_one_out():
            return LeftOut(np.flatnonzero(plan.weights))
        if isinstance(self.cv, str):
            raise rules.ArgumentError(
                f'cv must be a number of folds, "loo", a splitter or splits. Got {self.cv!r}.'
            )
        return self._splits_of_cv(plan)

    def _families(self, plan: Plan, X: Any) -> list[Family]:
        families = []
        for argument in self._kernel_arguments():
            model = self._candidate(argument)
            kernel = kernel_choice.chosen_kernel(model)
            rows = kernel_choice.training_rows(
                model, plan.X if plan.transformer is None else X, kernel
            )
            if model.device != "cpu" and rows.local:
                devices.movable(model, rows, kernel)
            families.append(self._family(plan, argument, kernel, rows))
        if self.gammas is not None and all(family.gammas is None for family in families):
            raise rules.ArgumentError(
                'gammas would have no effect: it applies to "rbf", "poly", "sigmoid" and to kernel '
                'objects whose gamma is "scale". Leave it out, or use such a kernel.'
            )
        return families

    def _family(self, plan: Plan, argument: Any, kernel: Kernel, rows: Rows) -> Family:
        resolved, gammas = kernel._resolved(rows, plan.weights), None
        if isinstance(kernel.get_params(deep=False).get("gamma"), str):
            products = isinstance(kernel, Polynomial | Sigmoid)
            powers = _PRODUCT_GAMMA_POWERS if products else _GAMMA_POWERS
            gammas = Axis.of(self.gammas, float(resolved.get_params()["gamma"]), powers)
        Cs, epsilons = self._axes(plan)
        return Family(
            kernel=resolved,
            fixed={} if self.kernels is None else {"kernel": argument},
            Cs=Cs,
            epsilons=epsilons,
            gammas=gammas,
            gamma_name="gamma" if isinstance(argument, str) else "kernel__gamma",
        )

    def _adopt(self, plan: Plan, results: dict[str, Any]) -> None:
        if np.isnan(results["mean_test_score"]).all():
            raise ValueError(
                "The score is NaN in every cell: it is undefined on some fold, as R2 is on one row "
                "and ROC AUC on one class. Use fewer folds, or another scoring."
            )
        self.cv_results_, self.n_splits_ = results, len(plan.splits)
        self.best_index_ = int(results["rank_test_score"].argmin())
        self.best_params_ = dict(results["params"][self.best_index_])
        self.best_score_ = float(results["mean_test_score"][self.best_index_])
        if plan.classes is not None:
            self.classes_ = plan.classes
        self.__dict__.pop("best_estimator_", None)
        if self.verbose:
            best = f"best {self.best_score_:.4g} at {describe(self.best_params_)}"
            print(f"{type(self).__name__}: {best}", file=sys.stderr)

    def _warn_about(self, search: Exploration) -> None:
        done, total = search.counts()
        if done < total:
            warn(
                f"The search reached max_time={self.max_time:g} after {done} of {total} cells, and "
                "chose the best of those. The others score NaN. Raise max_time to score them all.",
                ConvergenceWarning,
            )
        if search.shortfalls:
            causes = " and ".join(sorted(set(search.shortfalls)))
            warn(
                f"{len(search.shortfalls)} fits on folds ended short of tol ({causes}), so their "
                "scores may be off. Scale the data, leave out the largest Cs, or raise the limit.",
                ConvergenceWarning,
            )

    def _refit(self, plan: Plan, transformer: Any, X: Any) -> None:
        params = dict(self.best_params_)
        model = self._candidate(params.pop("kernel", self.kernel)).set_params(**params)
        model.max_time = None if self.max_time is None else max(self.max_time, LEAST_TIME)
        model.fit(X, plan.y(slice(None)), plan.given_weights(slice(None)))
        model.max_time = None
        if plan.classes is not None:
            self.classes_ = model.classes_
        steps = [("transformer", transformer), ("model", model)]
        self.best_estimator_ = model if transformer is None else Pipeline(steps)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        first = self._estimator() if self.transformer is None else self.transformer
        tags.input_tags = replace(get_tags(first).input_tags)
        return tags

    def _fitted_state(self) -> dict[str, Any]:
        state = super()._fitted_state()
        if "cv_results_" in state:
            results = state["cv_results_"].items()
            state["cv_results_"] = {k: v for k, v in results if not k.startswith("param_")}
        return state

    def _restore(self, fitted: dict[str, Any]) -> None:
        super()._restore(fitted)
        if "cv_results_" in fitted:
            self.cv_results_ = self.cv_results_ | parameter_columns(self.cv_results_["params"])
