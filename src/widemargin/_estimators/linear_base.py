"""What `LinearSVC` and `LinearSVR` share."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.callback import CallbackSupportMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._data import dense, is_sparse
from widemargin._data.dataset import Dataset
from widemargin._estimators import inputs
from widemargin._estimators.base import COMMON_RULES, Estimator, warn
from widemargin._estimators.monitor import warn_unless_converged
from widemargin._fit.linear import fit_linear
from widemargin._formulations.linear import LinearLoss
from widemargin._model.model import Model
from widemargin._runtime import threads
from widemargin._solvers.certificate import Certificate
from widemargin._solvers.control import Settings
from widemargin._types import Floats

LINEAR_RULES = {
    **COMMON_RULES,
    "C": rules.POSITIVE,
    "dual": rules.BOOLEAN | rules.one_of("auto"),
    "intercept_scaling": rules.POSITIVE,
    "max_iter": rules.integer(0),
    "penalize_intercept": rules.BOOLEAN,
}


class LinearEstimator(CallbackSupportMixin, Estimator):
    """A model that is a matrix of coefficients."""

    coef_: Any
    intercept_: Any
    certificate_: Any

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _formulation(self) -> LinearLoss:
        raise NotImplementedError

    def _terms(self) -> dict[str, Any]:
        """Return the arguments that every linear objective has."""
        free = bool(self.fit_intercept and not self.penalize_intercept)
        bias = 1.0 if free else float(self.intercept_scaling) * bool(self.fit_intercept)
        return {"C": float(self.C), "bias": bias, "free_intercept": free}

    @property
    def _model(self) -> Model:
        known: Any = {"support": self.support_, "coefficients": self.dual_coef_}
        return replace(self._functions(), **known, certificate=self.certificate_)

    def _functions(self) -> Model:
        """Made from `coef_` and `intercept_` each time, since users may assign to them."""
        coef = np.atleast_2d(np.asarray(dense(self.coef_), np.float64))
        n_classes = len(self.classes_) if is_classifier(self) else 1
        return Model.linear(coef, np.zeros(len(coef)) + self.intercept_, n_classes)

    def _train(self, data: Dataset, settings: Settings) -> Model:
        start = self._model if self.warm_start and hasattr(self, "certificate_") else None
        model = fit_linear(self._formulation(), data, settings, start)
        self.coef_, self.intercept_ = model.weights, model.intercepts if self.fit_intercept else 0.0
        self.support_, self.dual_coef_ = model.support, model.coefficients
        self.certificate_, self.n_iter_ = model.certificate, int(model.iterations.max())
        self._warn_unless_converged(self.certificate_)
        return model

    def _warn_unless_converged(self, certificate: Certificate) -> None:
        if certificate.status == "max_iter":
            # scikit-learn's words come first, since users filter warnings by them.
            advice = "Liblinear failed to converge, increase the number of iterations."
            warn(f"{advice} {certificate}", ConvergenceWarning)
        else:
            warn_unless_converged(self, certificate)

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        rows = inputs.numeric_rows(self, X, reset=False)
        if is_sparse(self.coef_):
            products = rows.data @ self.coef_.T
            scores = dense(products) + self.intercept_
        else:
            with threads.limit(self.n_threads):
                scores = self._functions().scores(rows).T
        return np.ascontiguousarray(scores[:, 0] if scores.shape[1] == 1 else scores)

    def _refuse(self, penalty: str, reason: str) -> None:
        raise ValueError(
            f"Unsupported set of arguments: {reason}. "
            f"Parameters: penalty={penalty!r}, loss={self.loss!r}, dual={self.dual!r}"
        )
