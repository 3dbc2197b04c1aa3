"""The loss of a least-squares machine on rows that it leaves out, and its gradient.

With P the inverse of M = K + diag(noise) and a = P y, the residual of row i in the fit without it
is a_i / P_ii. For a group g that is left out together, the residuals are inverse(P_gg) a_g. So
one inverse gives them all, and their derivatives too (Sundararajan and Keerthi, 2001).
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack
from scipy.special import softmax

from widemargin._types import Floats, Indices

# From the scores of some rows, of shape (rows, outputs), to the gradient of their loss.
Loss: TypeAlias = Callable[[Floats], Floats]

# A mean squared error this far below the targets' variance counts as none.
_NO_ERROR = 1e-8

# The precision of a prior on the softmax's slope, which keeps it finite on separable classes.
_SLOPE_PRIOR = 0.02

_SIDES = np.array([-0.5, 0.5])


def matrix_gradient(matrix: Floats, targets: Floats, groups: Indices | None, loss: Loss) -> Floats:
    """Return the derivative of the loss by each entry of the symmetric M, in float32."""
    inverse = _inverse(matrix)
    coefficients, rough = inverse @ targets, inverse.astype(np.float32)
    if groups is None:
        diagonal = inverse.diagonal()[:, None]
        residuals = coefficients / diagonal
        pull = -loss(targets - residuals) / diagonal
        gradient = (rough * np.vecdot(pull, residuals).astype(np.float32)) @ rough
    else:
        together = groups[:, None] == groups
        within = _inverse(inverse * together)
        residuals = within @ coefficients
        pull = within @ -loss(targets - residuals)
        gradient = rough @ (together * (pull @ residuals.T)).astype(np.float32) @ rough
    gradient -= (inverse @ pull).astype(np.float32) @ coefficients.T.astype(np.float32)
    return np.asarray((gradient + gradient.T) / 2)


def _inverse(matrix: Floats) -> Floats:
    factor, failed = lapack.dpotrf(matrix.T, lower=True)
    if failed:
        raise np.linalg.LinAlgError("The kernel's matrix is not positive definite.")
    lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    whole = lower + lower.T
    np.fill_diagonal(whole, lower.diagonal())
    return np.asarray(whole)


def squared_loss(scores: Floats, targets: Floats, weights: Floats) -> Floats:
    """Return the gradient of the normal log-likelihood, at the variance that suits these rows."""
    errors = scores - targets
    variance = np.average(np.square(errors[:, 0]), weights=weights)
    return np.asarray(weights[:, None] * errors / (variance + _NO_ERROR))


class SoftmaxLoss:
    """The gradient of the log loss of softmax(slope x scores). Each batch refits the slope."""

    def __init__(self) -> None:
        self._slope = 3.0

    def __call__(self, scores: Floats, targets: Floats, weights: Floats) -> Floats:
        if scores.shape[1] == 1:  # It stands for two classes.
            return np.asarray(self(scores * _SIDES, targets * _SIDES, weights) @ _SIDES[:, None])
        truth = targets > 0
        for _ in range(3):  # Newton's method, from the last batch's slope.
            shares = softmax(self._slope * scores, axis=1)
            means = np.vecdot(shares, scores)
            slope = weights @ (means - scores[truth]) + _SLOPE_PRIOR * self._slope
            bend = weights @ (np.vecdot(shares, scores**2) - means**2) + _SLOPE_PRIOR
            self._slope = np.clip(self._slope - slope / bend, self._slope / 2, self._slope * 2)
        errors = weights[:, None] * (softmax(self._slope * scores, axis=1) - truth)
        return np.asarray(self._slope * errors)
