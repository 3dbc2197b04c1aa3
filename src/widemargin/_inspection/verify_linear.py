"""Rechecks a linear model from its public attributes, sharing no arithmetic with the solvers.

The primal is the objective of the coefficients. The dual is that of the stored multipliers after
they have been forced to be feasible, so it is a true lower bound whatever was stored.
"""

from typing import Any

import numpy as np
from scipy import sparse

from widemargin._inspection.linear_conditions import balanced, class_factors, row_weights, steepest
from widemargin._inspection.verdict import SCORE_ROUNDING, by_gap
from widemargin._solvers.certificate import Certificate, combine
from widemargin._types import Floats


def verify_linear(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Certificate:
    """Return the certificate of a `LinearSVC` or `LinearSVR` on its training data."""
    X = sparse.csr_array(X, dtype=float) if sparse.issparse(X) else np.asarray(X, float)
    y = np.asarray(y).ravel()
    audit = _Audit(model, X, len(y))
    weights = row_weights(sample_weight, len(y))
    costs = model.C * weights
    if not hasattr(model, "classes_"):
        return combine([audit.single(0, y.astype(float), costs, model.epsilon)])
    own = model.classes_[:, None] == y
    if not own.any(axis=0).all():
        row = own.any(axis=0).argmin()
        raise ValueError(f"y has the unknown label {y[row]!r} at row {row}. Pass the training y.")
    factors = class_factors(model, own @ weights)
    if model.multi_class == "crammer_singer":
        return combine([audit.joint(own, costs * (factors @ own))])
    if len(own) == 2:
        return combine([audit.single(0, 2.0 * own[1] - 1, costs * (factors @ own), None)])
    return combine(
        [
            audit.single(k, 2.0 * own[k] - 1, costs * np.where(own[k], factors[k], 1), None)
            for k in range(len(own))
        ]
    )


class _Audit:
    def __init__(self, model: Any, X: Any, n_rows: int) -> None:
        coef = model.coef_.toarray() if sparse.issparse(model.coef_) else model.coef_
        coef = np.atleast_2d(coef)
        if X.shape != (n_rows, coef.shape[1]) or model.support_.max(initial=0) >= n_rows:
            raise ValueError(
                f"X of shape {X.shape} and {n_rows} targets do not fit this model. "
                "Pass the rows that it was trained on, in the same order."
            )
        self.model, self.X = model, X
        self.free = model.fit_intercept and not model.penalize_intercept
        self.constant = model.intercept_scaling if model.fit_intercept and not self.free else 0
        intercept = np.zeros(len(coef)) + model.intercept_
        self.coef, self.intercept = coef, intercept
        self.scores = (X @ coef.T + intercept).T
        self.weights = np.column_stack([coef, intercept / (self.constant or np.inf)])
        self.multipliers = np.zeros(self.scores.shape)
        self.multipliers[:, model.support_] = model.dual_coef_

    def single(self, k: int, targets: Floats, costs: Floats, epsilon: float | None) -> Certificate:
        squared, tube = self.model.loss.startswith("squared"), epsilon or 0.0
        upper = np.where(costs > 0, np.inf, 0.0) if squared else costs
        lower, residuals = -upper, targets - self.scores[k]
        excess = np.abs(residuals) - tube
        if epsilon is None:
            lower, upper = np.where(targets > 0, 0, lower), np.where(targets > 0, upper, 0)
            excess = targets * residuals
        loss = costs @ np.maximum(excess, 0) ** (2 if squared else 1)
        stored = np.clip(self.multipliers[k], lower, upper)
        beta = balanced(stored) if self.free else stored
        ridge = squared / (2 * np.where(costs > 0, costs, 1))
        w, pull = self.weights[k], self._pull(beta)
        noise, pull_noise = self._rounding(k, beta)
        noise += SCORE_ROUNDING * np.abs(targets)
        blur = (2 * costs * (np.maximum(excess, 0) + noise) if squared else costs) @ noise
        if getattr(self.model, "penalty", "l2") == "l1":
            beta = beta / max(1, np.abs(pull).max())
            violation = np.where(w == 0, np.abs(pull) - 1, np.abs(pull - np.sign(w))).max()
            dual = beta @ (targets - ridge * beta / 2)
            blur += 2 * abs(dual) * pull_noise.max()
            return by_gap(np.abs(w).sum() + loss, dual, violation, self.model.tol, blur)
        dual = beta @ (targets - ridge * beta / 2) - tube * np.abs(beta).sum() - pull @ pull / 2
        rise, fall = steepest(residuals - ridge * stored, stored, lower, upper, tube)
        violation = max(rise + fall, rise, fall, np.abs(w - pull).max())
        blur += (np.abs(w) + pull_noise) @ pull_noise
        return by_gap(w @ w / 2 + loss, dual, violation, self.model.tol, blur)

    def joint(self, own: Any, costs: Floats) -> Certificate:
        arrays = self.weights, self.scores, self.multipliers
        weights, scores, beta = (np.vstack([-a, a]) / 2 if len(own) == 2 else a for a in arrays)
        violations = ~own + scores - (scores * own).sum(axis=0)
        given = np.maximum(-beta, 0) * ~own
        totals = given.sum(axis=0)
        given *= np.divide(costs, totals, out=np.ones(len(costs)), where=totals > costs)
        if self.free:
            given *= _balancing_scales(own @ given.T) @ own
        pull = np.array([self._pull(row) for row in own * given.sum(axis=0) - given])
        in_use = given + own * (costs - given.sum(axis=0)) > 1e-9 * costs
        worst = violations.max(axis=0)
        noise, pull_noise = self._rounding(slice(None), beta)
        return by_gap(
            (weights**2).sum() / 2 + costs @ worst,
            given.sum() - (pull**2).sum() / 2,
            max((worst - violations)[in_use].max(initial=0), np.abs(weights - pull).max()),
            self.model.tol,
            costs @ (noise + SCORE_ROUNDING) + ((np.abs(weights) + pull_noise) @ pull_noise).sum(),
        )

    def _pull(self, beta: Floats) -> Floats:
        return np.append(self.X.T @ beta, self.constant * beta.sum())

    def _rounding(self, k: int | slice, multipliers: Floats) -> tuple[Floats, Floats]:
        """Return the rounding of each row's scores, and of each entry of a pull."""
        sizes, total = abs(self.X), np.abs(np.atleast_2d(multipliers)).sum(axis=0)
        scores = sizes @ np.abs(self.coef[k]).T + np.abs(self.intercept[k])
        scores = scores.reshape(len(total), -1).sum(axis=1)
        pull = np.append(sizes.T @ total, self.constant * total.sum())
        return SCORE_ROUNDING * scores, SCORE_ROUNDING * pull


def _balancing_scales(flows: Floats) -> Floats:
    """Return a factor of at most 1 on what each class gives, so that it receives as much."""
    from scipy.linalg import null_space

    basis = null_space(flows.T - np.diag(flows.sum(axis=1)), rcond=1e-13)
    scales = np.maximum(basis @ basis.sum(axis=0), 0)
    return np.asarray(scales / max(1.0, scales.max()))
