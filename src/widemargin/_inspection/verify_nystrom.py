"""Rechecks a Nystrom model from its public attributes, sharing no arithmetic with the solvers.

With K the landmarks' kernel matrix, the primal of coefficients c has the norm c' K c. The dual of
multipliers beta has the norm p' K^-1 p, where p = k(landmarks, X) beta. The multipliers are forced
to be feasible first, so the dual is a true lower bound whatever was stored.
"""

from itertools import combinations
from typing import Any

import numpy as np
from scipy import linalg, sparse

from widemargin._data import NumericRows, Rows, as_rows
from widemargin._fit.nystrom import caveat
from widemargin._inspection.linear_conditions import balanced, class_factors, row_weights, steepest
from widemargin._inspection.verdict import SCORE_ROUNDING, by_gap
from widemargin._solvers.certificate import Certificate, combine
from widemargin._types import Floats, Indices

_BLOCK_VALUES = 1 << 21


def verify_nystrom(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Certificate:
    """Return the certificate of a `NystromSVC` or `NystromSVR` on its training data."""
    rows, y = as_rows(X), np.asarray(y).ravel()
    if not len(rows) == len(y) == model.multipliers_.shape[1]:
        raise ValueError(
            f"The model was fitted to {model.multipliers_.shape[1]} rows, but X has {len(rows)} "
            f"and y has {len(y)}. Pass the rows that it was trained on, in the same order."
        )
    weights = row_weights(sample_weight, len(y))
    audit = _Audit(model, rows)
    if not hasattr(model, "classes_"):
        parts = [audit.check(0, y.astype(float), model.C * weights, model.epsilon)]
    else:
        own = model.classes_[:, None] == y
        costs = model.C * weights * (class_factors(model, own @ weights) @ own)
        parts = [
            audit.check(k, np.where(own[j], 1.0, -1.0), costs * (own[i] | own[j]), None)
            for k, (i, j) in enumerate(combinations(range(len(own)), 2))
        ]
    return combine(parts, caveat(model.kernel_, len(audit.gram)))


class _Audit:
    def __init__(self, model: Any, rows: Rows) -> None:
        self.model, self.rows = model, rows
        self.landmarks = _plain(as_rows(model.landmarks_))
        self.gram = model.kernel_._values(self.landmarks, self.landmarks)
        # Only a kernel that is zero on X has a singular matrix here, and then every pull is zero.
        self.factor = linalg.cholesky(self.gram if self.gram.any() else [[1.0]], lower=True)
        self.whitener = linalg.solve_triangular(self.factor, np.eye(len(self.factor)), lower=True)

    def check(self, k: int, targets: Floats, costs: Floats, epsilon: float | None) -> Certificate:
        used = np.flatnonzero(costs)
        stored = sparse.csr_array(self.model.multipliers_)[[k]].toarray()[0, used]
        targets, lower, upper, tube = targets[used], -costs[used], costs[used], epsilon or 0.0
        if epsilon is None:
            lower, upper = lower * (targets < 0), upper * (targets > 0)
        stored = np.clip(stored, lower, upper)
        beta = balanced(stored)
        (sums, sizes), (pull, pull_sizes) = self._pass(used, self.model.landmark_coef_[k], beta)
        pull, pull_noise = self.whitener @ pull, SCORE_ROUNDING * np.abs(self.whitener) @ pull_sizes
        w, centred = self.model.landmark_coef_[k] @ self.factor, targets - self.model.intercept_[k]
        residuals = centred - sums
        excess = targets * residuals if epsilon is None else np.abs(residuals) - tube
        primal = float(w @ w / 2 + costs[used] @ np.maximum(excess, 0))
        dual = float(beta @ centred - tube * np.abs(beta).sum() - pull @ pull / 2)
        rise, fall = steepest(residuals, stored, lower, upper, tube)
        violation = max(rise + fall, np.abs(w - pull).max())
        noise = SCORE_ROUNDING * (sizes + np.abs(targets) + abs(self.model.intercept_[k]))
        blur = costs[used] @ noise + (np.abs(w) + pull_noise) @ pull_noise
        return by_gap(primal, dual, violation, self.model.tol, blur)

    def _pass(self, used: Indices, coef: Floats, beta: Floats) -> tuple[Floats, Floats]:
        """Return the rows' sums over the landmarks, and the landmarks' sums over the rows.

        Each comes with the same sums of its terms' sizes.
        """
        sums, pull = np.empty((2, len(used))), np.zeros((2, len(coef)))
        step = 1 + _BLOCK_VALUES // len(coef)
        for first in range(0, len(used), step):
            part = slice(first, first + step)
            batch = _plain(self.rows.take(used[part]))
            values = self.model.kernel_._values(batch, self.landmarks)
            sums[:, part] = values @ coef, np.abs(values) @ np.abs(coef)
            pull += beta[part] @ values, np.abs(beta[part]) @ np.abs(values)
        return sums, pull


def _plain(rows: Rows) -> Any:
    return rows.data.astype(np.float64, copy=False) if isinstance(rows, NumericRows) else rows.data
