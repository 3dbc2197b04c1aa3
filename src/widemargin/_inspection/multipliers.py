"""The multipliers, costs and objective of each problem, from a model and its training rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin._data import as_rows, dense
from widemargin._estimators import inputs
from widemargin._inspection.fitted import NotTrainingData, find_support
from widemargin._inspection.roles import (
    Kind,
    Placed,
    class_codes,
    has_nu,
    is_joint,
    is_pairwise,
    on_landmarks,
)
from widemargin._model.pairs import class_pairs
from widemargin._types import Floats, Indices

# The share by which the data may disagree with the certificate: far above its float32 rounding.
_AGREEMENT = 0.01

# A multiplier within this share of its cost is at the bound.
_FULL = 1e-6


@dataclass(frozen=True, kw_only=True)
class Solved:
    """A problem with its solution, at the scale of the model's scores.

    Attributes
    ----------
    coefficients : (n,) float
        The multipliers, signed as they enter f.
    lengths : float or (n,) float
        The norm that turns a score into a distance.
    scale : float
        Turns the objective at that scale into the one that the formulation states.
    """

    placed: Placed
    coefficients: Floats
    costs: Floats
    squared: bool
    norm: float
    lengths: float | Floats
    penalty: float
    scale: float = 1.0

    @property
    def loss(self) -> float:
        finite = np.isfinite(self.costs)
        return float(self.costs[finite] @ self.placed.slacks[finite] ** (1 + self.squared))

    @property
    def objective(self) -> float:
        return self.scale * (self.penalty + self.loss)

    @property
    def gap(self) -> float:
        """The rows' share of the duality gap."""
        p, x = self.placed, self.coefficients
        gained = x @ (p.targets - p.scores) - p.epsilon * np.abs(x).sum()
        if self.squared:
            gained -= (x[x != 0] ** 2 / (4 * self.costs[x != 0])).sum()
        return self.scale * float(self.loss - gained)

    def roles(self, converged: bool) -> Indices:
        """Return the roles. A row that a converged fit left just off the edge counts as on it."""
        roles, alpha = self.placed.roles(), np.abs(self.coefficients)
        room = (alpha == 0) if self.squared else alpha < self.costs * (1 - _FULL)
        stray = ((roles == 0) & (alpha > 0)) | ((roles == 2) & room & (self.costs > 0))
        return np.where(stray & (converged and not math.isnan(self.scale)), 1, roles)


def solve(model: Any, X: Any, y: Any, weights: Floats, problems: list[Placed]) -> list[Solved]:
    """Attach the model's solution to its problems, having checked that the rows are its own."""
    codes = class_codes(model, y, weights) if hasattr(model, "classes_") else None
    if on_landmarks(model):
        solved = list(_landmarks(model, codes, weights, problems))
    elif is_pairwise(model):
        solved = list(_kernel(model, X, codes, weights, problems))
    else:
        solved = list(_linear(model, codes, weights, problems))
    _check(model, solved)
    return solved


def _kernel(
    model: Any, X: Any, codes: Indices | None, weights: Floats, problems: list[Placed]
) -> Iterator[Solved]:
    support, sign = find_support(model, as_rows(X), weights), -1 if len(problems) > 1 else 1
    layout = np.zeros((model.dual_coef_.shape[0], len(weights)))
    layout[:, support] = sign * dense(model.dual_coef_)
    # scikit-learn's NuSVC takes class weights and then ignores them.
    if codes is not None and (hasattr(model, "kernel_") or not has_nu(model)):
        weights = weights * model.class_weight_[codes]
    norms, intercepts = _linear_norms(model), sign * model.intercept_
    for number, (i, j) in enumerate(zip(*class_pairs(len(layout) + 1), strict=True)):
        p, b = problems[number], float(intercepts[number])
        x = layout[np.where(p.targets > 0, i, j - 1), p.rows]
        squared_norm = float(x @ (p.scores - b) if norms is None else norms[number] ** 2)
        norm = math.sqrt(squared_norm) if squared_norm >= 0 else math.nan
        own = weights[p.rows]
        C, extra, scale = _price(model, p, float(np.abs(x).sum()), float(own.sum()), b)
        if squared_norm < 0 and has_nu(model) and p.kind is Kind.CLASSES:
            scale = math.nan  # Its margin rho is negative, so no soft margin matches it.
        yield Solved(
            placed=p,
            coefficients=x,
            costs=np.multiply(C, own, out=np.zeros(len(own)), where=own > 0),
            squared=False,
            norm=norm,
            lengths=norm,
            penalty=squared_norm / 2 + extra,
            scale=scale,
        )


def _price(
    model: Any, p: Placed, mass: float, weight: float, intercept: float
) -> tuple[float, float, float]:
    """Return the C that bounds the multipliers, what nu adds to the objective, and its scale."""
    C = float(getattr(model, "C", math.inf))
    if not has_nu(model):
        return C, 0.0, 1.0
    total = model.nu * weight
    if p.kind is Kind.ONE_CLASS:
        return 1.0, total * intercept, 1.0
    if p.kind is Kind.TUBE:
        return C, C * total * p.epsilon if p.epsilon else 0.0, 1.0
    # The fit was divided by its margin rho, which makes it the soft margin at C = 1 / rho.
    return mass / total, -mass, (total / mass) ** 2 if mass else 0.0


def _linear_norms(model: Any) -> Floats | None:
    """Return the norms of w itself where there is one: its sum over the vectors is less exact."""
    if str(model.kernel).lower() not in ("linear", "linear()"):
        return None
    return np.linalg.norm(dense(model.coef_), axis=1)  # type: ignore[no-any-return]


def _landmarks(
    model: Any, codes: Indices | None, weights: Floats, problems: list[Placed]
) -> Iterator[Solved]:
    if (n := model.multipliers_.shape[1]) != len(weights):
        raise NotTrainingData(
            f"X has {len(weights)} rows, but the model was fitted to {n}. "
            "Pass the training rows, in order."
        )
    costs = model.C * weights * (1 if codes is None else model.class_weight_[codes])
    coef = model.landmark_coef_
    squared_norms = np.maximum(np.vecdot(coef @ model.kernel_(model.landmarks_), coef), 0)
    for number, p in enumerate(problems):
        norm = math.sqrt(squared_norms[number])
        yield Solved(
            placed=p,
            coefficients=dense(model.multipliers_[[number]])[0, p.rows],
            costs=costs[p.rows],
            squared=False,
            norm=norm,
            lengths=norm,
            penalty=norm**2 / 2,
        )


def _linear(
    model: Any, codes: Indices | None, weights: Floats, problems: list[Placed]
) -> Iterator[Solved]:
    if not hasattr(model, "dual_coef_"):
        raise NotTrainingData(
            f"This {type(model).__name__} keeps no multipliers. Fit the one from widemargin."
        )
    if model.support_.max(initial=0) >= len(weights):
        raise NotTrainingData(
            f"X has {len(weights)} rows, but row {model.support_.max()} is a support vector. "
            "Pass the training rows, in order."
        )
    w, layout = np.atleast_2d(dense(model.coef_)), np.zeros((len(model.dual_coef_), len(weights)))
    layout[:, model.support_] = model.dual_coef_
    b = np.zeros(len(w)) + model.intercept_ * model.penalize_intercept / model.intercept_scaling
    norms, joint = np.linalg.norm(w, axis=1), is_joint(model)
    penalties = (norms**2 + b**2) / 2
    if getattr(model, "penalty", "l2") == "l1" and not joint:
        penalties = np.abs(w).sum(axis=1) + np.abs(b)
    factors = np.ones(len(weights))
    if codes is not None:
        factors = inputs.class_weights(model.class_weight, model.classes_, codes, weights)[codes]
    if joint and len(w) == 1:
        # What is stored is the difference of two opposite functions.
        layout, penalties = layout / 2, penalties / 2
    for number, p in enumerate(problems):
        x, norm, penalty = layout[number], norms[number], penalties[number]
        lengths = norm
        if p.rivals is not None and codes is not None:
            x, norm = layout[codes, np.arange(len(codes))], np.linalg.norm(norms)
            apart = np.array([np.linalg.norm(w - own, axis=1) for own in w])
            lengths, penalty = apart[codes, p.rivals], penalties.sum()
        # Against the rest, a class's weight applies only in its own problem.
        own_factors = factors if len(problems) == 1 else np.where(p.targets > 0, factors, 1)
        yield Solved(
            placed=p,
            coefficients=x,
            costs=model.C * weights * own_factors,
            squared=model.loss.startswith("squared") and not joint,
            norm=float(norm),
            lengths=lengths,
            penalty=float(penalty),
        )


def _check(model: Any, solved: list[Solved]) -> None:
    """Refuse data under which the model's multipliers or its certificate cannot hold."""
    fits = all(map(_is_feasible, solved))
    certificate = getattr(model, "certificate_", None)
    if fits and certificate is not None and certificate.status == "optimal":
        size = max(abs(certificate.primal), abs(certificate.dual))
        allowed = (_AGREEMENT + certificate.relative_gap) * size
        missed = abs(sum(part.objective for part in solved) - certificate.primal)
        fits = size == 0 or max(missed, sum(part.gap for part in solved)) <= allowed
    if not fits:
        raise NotTrainingData(
            f"This {type(model).__name__} was not fitted to these X, y and sample_weight: its "
            "multipliers do not solve their problem. Pass all three as they were given to fit, "
            "with the rows in the same order."
        )


def _is_feasible(part: Solved) -> bool:
    x, p = part.coefficients, part.placed
    bounds = np.where(part.costs > 0, np.inf, 0) if part.squared else part.costs
    signs_agree = p.kind is not Kind.CLASSES or (x * p.targets >= 0).all()
    return bool(signs_agree and (np.abs(x) <= bounds * (1 + _AGREEMENT)).all())
