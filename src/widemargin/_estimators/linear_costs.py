"""Values of C that have a meaning of their own."""

from typing import Any

import numpy as np
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from widemargin import _arguments as rules
from widemargin._data.finite import require_finite_vector
from widemargin._estimators.non_numbers import naming_the_cell
from widemargin._runtime.gpu import on_host


def l1_min_c(
    X: Any,
    y: Any,
    *,
    loss: str = "squared_hinge",
    fit_intercept: bool = True,
    intercept_scaling: float = 1.0,
) -> float:
    """Return the C at and below which an L1-penalised classifier has only zero coefficients.

    It holds without row or class weights, and with a penalised intercept.

    Parameters
    ----------
    X : array or sparse matrix of shape (n_samples, n_features)
    y : array of shape (n_samples,)
    loss : {"squared_hinge", "log"}, default="squared_hinge"
        The loss of `LinearSVC`, or of logistic regression.
    fit_intercept : bool, default=True
        As in the classifier.
    intercept_scaling : float, default=1.0
        As in the classifier.

    Returns
    -------
    float
    """
    rules.one_of("squared_hinge", "log").check("l1_min_c", "loss", loss)
    rules.BOOLEAN.check("l1_min_c", "fit_intercept", fit_intercept)
    rules.POSITIVE.check("l1_min_c", "intercept_scaling", intercept_scaling)
    X, y = on_host(X), on_host(y)
    with naming_the_cell(X):
        X = check_array(X, accept_sparse=["csr", "csc"], dtype=[np.float64, np.float32])
    if (y := column_or_1d(y)).dtype.kind == "f":
        require_finite_vector(y, "y")
    check_consistent_length(X, y)
    steepest = 0.0
    for label in np.unique(y):
        signs = np.where(y == label, 1.0, -1.0)
        constant = abs(signs.sum()) * intercept_scaling * fit_intercept
        steepest = max(steepest, np.abs(X.T @ signs).max(), constant)
    if steepest == 0:
        raise ValueError(
            "Ill-posed l1_min_c calculation: no column of X is correlated with y, so every C "
            "gives zero coefficients. Use other features, or the L2 penalty."
        )
    return float((0.5 if loss == "squared_hinge" else 2.0) / steepest)


def c_from_lambda(lam: float, n_samples: float) -> float:
    """Return the C that poses ``lam * norm(w)**2 + mean(hinge)``, which is 1 / (2 lam n).

    Use it with `SVC`, or with ``LinearSVC(loss="hinge", penalize_intercept=False)``. The
    objective in this form is then ``2 * lam * certificate_.primal``.

    Parameters
    ----------
    lam : float
        The weight of the penalty.
    n_samples : int or float
        The number of training rows, or their total weight.

    Returns
    -------
    float
    """
    rules.POSITIVE.check("c_from_lambda", "lam", lam)
    rules.POSITIVE.check("c_from_lambda", "n_samples", n_samples)
    return 1 / (2 * float(lam) * float(n_samples))
