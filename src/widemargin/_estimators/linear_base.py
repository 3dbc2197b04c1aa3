"""What `LinearSVC` and `LinearSVR` share."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._data import Rows, dense, is_sparse
from widemargin._data.dataset import Dataset
from widemargin._estimators import inputs
from widemargin._estimators.base import COMMON_RULES
from widemargin._estimators.modelled import Certified
from widemargin._estimators.monitor import warn_unless_converged
from widemargin._fit.linear import calibrate_linear, fit_linear
from widemargin._formulations.linear import LinearLoss
from widemargin._model.model import Model
from widemargin._solvers.control import Control, Settings

LINEAR_RULES = {
    **COMMON_RULES,
    "C": rules.POSITIVE,
    "dual": rules.BOOLEAN | rules.one_of("auto"),
    "intercept_scaling": rules.POSITIVE,
    "max_iter": rules.integer(0),
    "penalize_intercept": rules.BOOLEAN,
}

# scikit-learn's words, since users filter warnings by them.
_AT_MAX_ITER = "Liblinear failed to converge, increase the number of iterations."


class LinearEstimator(Certified):
    """A model that is a matrix of coefficients."""

    coef_: Any
    intercept_: Any

    def _formulation(self) -> LinearLoss:
        raise NotImplementedError

    def _terms(self) -> dict[str, Any]:
        """Return the arguments that every linear objective has."""
        free = bool(self.fit_intercept and not self.penalize_intercept)
        bias = 1.0 if free else float(self.intercept_scaling) * bool(self.fit_intercept)
        return {"C": float(self.C), "bias": bias, "free_intercept": free}

    @property
    def _model(self) -> Model:
        model = replace(self._functions(), support=self.support_, coefficients=self.dual_coef_)
        return replace(model, weights=dense(model.weights), certificate=self.certificate_)

    def _functions(self) -> Model:
        """Made from `coef_` and `intercept_` each time, since users may assign to them."""
        coef = self.coef_ if is_sparse(self.coef_) else np.atleast_2d(np.asarray(self.coef_, float))
        n_classes = len(self.classes_) if is_classifier(self) else 1
        intercepts = np.zeros(coef.shape[0]) + self.intercept_
        return Model.linear(coef, intercepts, n_classes, sigmoids=self._sigmoids())

    def _training_rows(self, X: Any) -> Rows:
        return inputs.numeric_rows(self, X, reset=True)

    def _rows_to_predict(self, X: Any) -> Rows:
        check_is_fitted(self)
        return inputs.numeric_rows(self, X, reset=False)

    def _train(self, data: Dataset, control: Control) -> None:
        loss, settings = self._formulation(), Settings(tol=float(self.tol), control=control)
        warm = self.warm_start and hasattr(self, "certificate_")
        model, worst = fit_linear(loss, data, settings, self._model if warm else None), None
        if self._wants_probability():
            model, worst = calibrate_linear(loss, data, settings, model, self._generator())
        self._adopt(model)
        warn_unless_converged(self, worst or self.certificate_, max_iter=_AT_MAX_ITER)

    def _adopt(self, model: Model) -> None:
        self.coef_, self.intercept_ = model.weights, model.intercepts if self.fit_intercept else 0.0
        self.support_, self.dual_coef_ = model.support, model.coefficients
        self.certificate_, self.n_iter_ = model.certificate, int(model.iterations.max())

    def _refuse(self, penalty: str, reason: str) -> None:
        raise ValueError(
            f"Unsupported set of arguments: {reason}. "
            f"Parameters: penalty={penalty!r}, loss={self.loss!r}, dual={self.dual!r}"
        )
