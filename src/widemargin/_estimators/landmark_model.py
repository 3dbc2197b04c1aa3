"""What the estimators that are sums over landmarks share."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._estimators import inputs
from widemargin._estimators.base import Estimator
from widemargin._machines.mercer import expand
from widemargin._rows import Rows, as_rows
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

    def _rows(self, X: Any, kernel: Kernel, *, reset: bool) -> Rows:
        read = inputs.any_rows if kernel._takes_objects else inputs.numeric_rows
        return read(self, X, reset=reset)

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _keep(self, kernel: Kernel, landmarks: Rows, indices: Indices, coef: Floats) -> None:
        self.kernel_, self.landmarks_ = kernel, landmarks.data
        self.landmark_indices_, self.landmark_coef_ = indices, coef

    def _sums(self, X: Any) -> Floats:
        """Return the functions' values, of shape (rows, functions)."""
        check_is_fitted(self)
        rows = self._rows(X, self.kernel_, reset=False)
        with threads.limit(getattr(self, "n_threads", None)):
            operator = self.kernel_._operator(as_rows(self.landmarks_)).against(rows)
            sums = expand(operator, np.arange(len(rows)), self.landmark_coef_)
        if not np.isfinite(sums).all():
            row = np.isfinite(sums).all(axis=1).argmin()
            raise ValueError(f"The value of row {row} overflows. Scale X as it was for the fit.")
        return sums
