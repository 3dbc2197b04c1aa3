"""What `LinearSVC` and `LinearSVR` share."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.callback import CallbackSupportMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._data import DenseRows, is_sparse
from widemargin._estimators import inputs
from widemargin._estimators.base import COMMON_RULES, Estimator, warn
from widemargin._estimators.monitor import warn_unless_converged
from widemargin._fit.linear import LinearMachine, LinearTrainer, linear_scores
from widemargin._formulations.linear import LinearLoss
from widemargin._model.model import Model
from widemargin._runtime import threads
from widemargin._solvers.certificate import Certificate
from widemargin._solvers.control import Control
from widemargin._solvers.tolerance import Tolerance
from widemargin._types import Floats
from widemargin.kernels import Linear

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
        """Made from the attributes each time, since users may assign to them."""
        weights, intercepts = self._functions()
        return Model(
            kernel=Linear(),
            n_classes=len(self.classes_) if is_classifier(self) else 1,
            rule="ovr",
            basis=DenseRows(np.empty((0, weights.shape[1]))),
            support=self.support_,
            coefficients=self.dual_coef_,
            weights=weights,
            intercepts=intercepts,
            squared_norms=np.einsum("ij,ij->i", weights, weights),
            iterations=np.full(len(weights), self.n_iter_),
            certificate=self.certificate_,
        )

    def _trainer(self, control: Control) -> LinearTrainer:
        free = bool(self.fit_intercept and not self.penalize_intercept)
        bias = 1.0 if free else float(self.intercept_scaling) * bool(self.fit_intercept)
        start = self._machine() if self.warm_start and hasattr(self, "certificate_") else None
        squared = self.loss.startswith("squared")
        return LinearTrainer(bias, free, squared, Tolerance.of_gap(float(self.tol)), control, start)

    def _machine(self) -> LinearMachine:
        weights = np.column_stack(self._functions())
        return LinearMachine(
            weights, self.support_, self.dual_coef_, self.certificate_, self.n_iter_
        )

    def _adopt(self, machine: LinearMachine) -> None:
        self.coef_ = machine.weights[:, :-1].copy()
        self.intercept_ = machine.weights[:, -1].copy() if self.fit_intercept else 0.0
        self.support_ = machine.support
        self.dual_coef_ = machine.multipliers
        self.certificate_ = machine.certificate
        self.n_iter_ = machine.iterations
        self._warn_unless_converged(machine.certificate)

    def _warn_unless_converged(self, certificate: Certificate) -> None:
        if certificate.status == "max_iter":
            # scikit-learn's words come first, since users filter warnings by them.
            advice = "Liblinear failed to converge, increase the number of iterations."
            warn(f"{advice} {certificate}", ConvergenceWarning)
        else:
            warn_unless_converged(self, certificate)

    def _functions(self) -> tuple[Floats, Floats]:
        coef = self.coef_.toarray() if is_sparse(self.coef_) else self.coef_
        coef = np.atleast_2d(np.asarray(coef, np.float64))
        return coef, np.zeros(len(coef)) + self.intercept_

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        rows = inputs.numeric_rows(self, X, reset=False)
        if is_sparse(self.coef_):
            products = rows.data @ self.coef_.T
            scores = (products.toarray() if is_sparse(products) else products) + self.intercept_
        else:
            with threads.limit(self.n_threads):
                scores = linear_scores(rows, *self._functions())
        return np.asarray(scores[:, 0] if scores.shape[1] == 1 else scores)

    def _refuse(self, penalty: str, reason: str) -> None:
        raise ValueError(
            f"Unsupported set of arguments: {reason}. "
            f"Parameters: penalty={penalty!r}, loss={self.loss!r}, dual={self.dual!r}"
        )
