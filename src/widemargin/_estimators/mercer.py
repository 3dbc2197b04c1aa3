"""A kernel's explicit features."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from widemargin import _arguments as rules
from widemargin._estimators.base import COMMON_RULES
from widemargin._estimators.docs import documented
from widemargin._estimators.kernel_choice import KernelArgument, kernel_named, rows_for
from widemargin._estimators.landmark_model import KERNEL_RULE, LandmarkModel
from widemargin._fit.mercer import eigenfunctions
from widemargin._lazy import public
from widemargin._model.model import Model
from widemargin._types import Floats


@public("widemargin")
@documented
class MercerFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, LandmarkModel):
    """Explicit features h of a kernel, such that ``k(x, z) = sum(h(x) * h(z))``.

    h_j is the kernel's j-th eigenfunction under the distribution of the training rows, scaled by
    the root of its eigenvalue. A linear machine on all of them is the kernel machine.

    They are exact up to 2,000 rows, or twice `n_components` if that is more. Beyond, they are
    estimated from landmarks, at a cost that does not grow with the rows.

    Parameters
    ----------
    kernel : Kernel, callable, "rbf", "linear" or "poly", default="rbf"
        A name has the defaults of `SVC`. Rows may be any objects that the kernel takes. An
        indefinite kernel has no such features, and is refused.
    n_components : int or None, default=100
        The most features to keep; there are fewer if the kernel's rank on X is lower. None keeps
        all and is always exact, in time cubic in the rows.
    random_state : int or RandomState, optional
        Draws the landmarks.

    Attributes
    ----------
    eigenvalues_ : ndarray of shape (n_features_out,)
        Descending. Each is the mean square of its feature: an eigenvalue of the kernel matrix,
        divided by the number of rows.
    kernel_ : Kernel
        The kernel, with its gamma as a number.
    landmarks_ : batch of n_landmarks rows
    landmark_indices_ : ndarray of shape (n_landmarks,)
        Their rows in X.
    landmark_coef_ : ndarray of shape (n_features_out, n_landmarks)
        The features are ``kernel_(X, landmarks_) @ landmark_coef_.T``.
    {columns}

    Examples
    --------
    >>> from widemargin import MercerFeatures
    >>> MercerFeatures("linear").fit([[3.0, 0.0], [0.0, 1.0]]).eigenvalues_
    array([4.5, 0.5])
    """

    _rules: ClassVar = {
        **COMMON_RULES,
        "kernel": KERNEL_RULE,
        "n_components": rules.NONE | rules.integer(1),
    }

    def __init__(
        self,
        kernel: KernelArgument = "rbf",
        n_components: int | None = 100,
        *,
        random_state: Any = None,
    ) -> None:
        self.kernel = kernel
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the eigenfunctions on the rows of X.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
            Or any batch that the kernel takes.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        with self._fitting():
            kernel = kernel_named(self.kernel)
            rows = rows_for(self, X, kernel, reset=True)
            kernel = kernel._resolved(rows, np.ones(len(rows)))
            indices, coef, values = eigenfunctions(
                kernel, rows, self.n_components, self._generator()
            )
            self._keep(kernel, rows.take(indices), indices, coef)
            self.eigenvalues_ = values
        return self

    @documented
    def transform(self, X: Any) -> Floats:
        """Return the features h(x) of each row.

        {new_rows}

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
        """
        return self._output(X, Model.scores)

    @property
    def _n_features_out(self) -> int:
        return len(self.eigenvalues_)
