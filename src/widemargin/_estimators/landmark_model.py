"""What the estimators that are sums over landmarks share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from widemargin import _arguments as rules
from widemargin._data import Rows, as_rows
from widemargin._estimators import kernel_choice
from widemargin._estimators.base import Estimator
from widemargin._fit.mercer import expand
from widemargin._gram.gram import slices
from widemargin._runtime import threads
from widemargin._types import Floats, Indices
from widemargin.kernels import Kernel

# Values held at a time, however many pairs of classes there are.
_BATCH_VALUES = 1 << 21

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

    def _map_sums(self, X: Any, function: Callable[[Floats], Floats]) -> Floats:
        """Join what `function` makes of each batch of values, of shape (rows, functions)."""
        check_is_fitted(self)
        rows = kernel_choice.rows_for(self, X, self.kernel_, reset=False)
        coef, results = self.landmark_coef_, []
        with threads.limit(getattr(self, "n_threads", None)):
            gram = self.kernel_._gram(as_rows(self.landmarks_)).against(rows)
            for part in slices(len(rows), max(256, _BATCH_VALUES // len(coef))):
                batch = np.arange(*part.indices(len(rows)))
                sums = expand(gram, batch, coef)
                if not (finite := np.isfinite(sums).all(axis=1)).all():
                    raise ValueError(
                        f"The value of row {batch[finite.argmin()]} overflows. "
                        "Scale X as it was for the fit."
                    )
                results.append(function(sums))
        return np.concatenate(results)
