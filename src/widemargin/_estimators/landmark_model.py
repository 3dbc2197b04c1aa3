"""What the estimators that are sums over landmarks share."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._data import Rows
from widemargin._estimators import kernel_choice
from widemargin._estimators.modelled import Modelled
from widemargin._model.model import Model
from widemargin._types import Floats, Indices
from widemargin.kernels import Kernel

KERNEL_RULE = rules.one_of("linear", "poly", "rbf", "sigmoid") | rules.Rule(
    "a kernel from widemargin.kernels or a callable", callable
)


class LandmarkModel(Modelled):
    """Functions of the form ``kernel_(x, landmarks_) @ landmark_coef_.T``."""

    kernel_: Kernel
    landmark_coef_: Floats

    def _keep(self, kernel: Kernel, landmarks: Rows, indices: Indices, coef: Floats) -> None:
        self.kernel_, self.landmarks_ = kernel, landmarks.given
        self.landmark_indices_, self.landmark_coef_ = indices, coef

    def _functions(self) -> Model:
        """Made from the attributes each time, since users may assign to them."""
        return Model(
            kernel=self.kernel_,
            basis=self.kernel_._rows(self.landmarks_),
            support=self.landmark_indices_,
            n_classes=len(self.classes_) if is_classifier(self) else 1,
            coefficients=self.landmark_coef_,
            intercepts=np.zeros(len(self.landmark_coef_)),
        )

    def _rows_to_predict(self, X: Any) -> Rows:
        check_is_fitted(self)
        return kernel_choice.rows_for(self, X, self.kernel_, reset=False)
