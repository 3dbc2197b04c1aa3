"""What the estimators that are sums over landmarks share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._data import Rows, as_rows
from widemargin._estimators import kernel_choice
from widemargin._estimators.base import Estimator
from widemargin._model.model import Model
from widemargin._runtime import threads
from widemargin._types import Floats, Indices
from widemargin.kernels import Kernel

KERNEL_RULE = rules.one_of("linear", "poly", "rbf", "sigmoid") | rules.Rule(
    "a kernel from widemargin.kernels or a callable", callable
)


class LandmarkModel(Estimator):
    """Functions of the form ``kernel_(x, landmarks_) @ landmark_coef_.T``."""

    kernel_: Kernel
    landmark_coef_: Floats

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _keep(self, kernel: Kernel, landmarks: Rows, indices: Indices, coef: Floats) -> None:
        self.kernel_, self.landmarks_ = kernel, landmarks.data
        self.landmark_indices_, self.landmark_coef_ = indices, coef

    def _functions(self) -> Model:
        """Made from the attributes each time, since users may assign to them."""
        return Model(
            kernel=self.kernel_,
            basis=as_rows(self.landmarks_),
            support=self.landmark_indices_,
            n_classes=len(self.classes_) if is_classifier(self) else 1,
            coefficients=self.landmark_coef_,
            intercepts=np.zeros(len(self.landmark_coef_)),
        )

    def _map_scores(self, X: Any, function: Callable[[Floats], Floats]) -> Floats:
        """Join what `function` makes of batches of scores (functions, rows), with rows first."""
        check_is_fitted(self)
        rows = kernel_choice.rows_for(self, X, self.kernel_, reset=False)
        with threads.limit(getattr(self, "n_threads", None)):
            return np.ascontiguousarray(self._functions().map_scores(rows, function).T)
