"""The objectives and optimality conditions of each formulation, straight from their definitions."""

import math
from dataclasses import dataclass, replace

import numpy as np

from widemargin._inspection.fitted import BinaryProblem
from widemargin._inspection.verdict import SCORE_ROUNDING
from widemargin._types import Floats


@dataclass(frozen=True)
class Measures:
    """`unit` is what `tol` is multiplied by; `infeasibility` is a share of the multipliers.

    `noise` is the rounding of a residual, and `price` what an error of 1 in all adds to the gap.
    """

    primal: float
    dual: float
    violation: float
    infeasibility: float
    noise: float
    price: float
    unit: float = 1.0


def soft_margin(p: BinaryProblem, C: float, fit_intercept: bool) -> Measures:
    alpha, costs, norm = p.coefficients * p.targets, C * p.weights, p.coefficients @ p.sums
    residuals = p.sums + p.intercept - p.targets
    return Measures(
        primal=float(norm / 2 + costs @ np.maximum(0, -p.targets * residuals)),
        dual=alpha.sum() - norm / 2,
        violation=_violation(
            [_extremes(residuals, p.coefficients, p.targets * costs)], fit_intercept
        ),
        infeasibility=_infeasibility(p, alpha, costs, p.coefficients.sum() * fit_intercept),
        noise=_noise(p),
        price=costs.sum(),
    )


def hard_margin(
    p: BinaryProblem, fit_intercept: bool, primal: tuple[Floats, float] | None, norm: float
) -> Measures:
    """`norm` is |w|^2 by the multipliers; `primal` has the scores and |w|^2 by coef_."""
    scores, own_norm = primal or (p.sums + p.intercept, norm)
    alpha, least = p.coefficients * p.targets, float((p.targets * scores).min())
    costs = np.full(len(alpha), math.inf)
    return Measures(
        primal=own_norm / 2 / least**2 if least > 0 else math.inf,
        dual=alpha.sum() - norm / 2,
        violation=_violation(
            [_extremes(scores - p.targets, p.coefficients, p.targets * costs)], fit_intercept
        ),
        infeasibility=_infeasibility(p, alpha, costs, p.coefficients.sum() * fit_intercept),
        noise=_noise(p),
        price=2 * alpha.sum(),
    )


def nu_margin(p: BinaryProblem, nu: float) -> Measures:
    if not p.coefficients.any():
        return Measures(0.0, -math.inf, math.inf, 1.0, 0.0, 0.0)
    # Under an indefinite kernel the stationary margin can be negative; the model keeps its size.
    signs = (1.0,) if p.coefficients @ p.sums >= 0 else (1.0, -1.0)
    return min((_nu_margin(p, nu, sign) for sign in signs), key=lambda found: found.violation)


def _nu_margin(p: BinaryProblem, nu: float, sign: float) -> Measures:
    total = nu * p.weights.sum()
    rho = total / np.abs(p.coefficients).sum()  # The model was divided by it.
    x, norm, level = rho * p.coefficients, rho**2 * (p.coefficients @ p.sums), sign * rho
    residuals = rho * (p.sums + p.intercept) - level * p.targets
    bounds = p.targets * p.weights
    sides = [_extremes(residuals[s], x[s], bounds[s]) for s in (p.targets > 0, p.targets < 0)]
    return Measures(
        primal=norm / 2 - total * level + p.weights @ np.maximum(0, -p.targets * residuals),
        dual=-norm / 2,
        violation=max(_violation([side], True) for side in sides),
        infeasibility=_infeasibility(
            p, p.coefficients * p.targets, p.weights / rho, p.coefficients.sum()
        ),
        noise=rho * _noise(p),
        price=p.weights.sum(),
    )


def tube(p: BinaryProblem, C: float, epsilon: float, fit_intercept: bool) -> Measures:
    x, norm = p.coefficients, p.coefficients @ p.sums
    # With C infinite, any bound that no multiplier reaches poses the same problem.
    costs = C * p.weights if math.inf > C else np.full(len(x), 2 * np.abs(x).max() or 1.0)
    residuals = p.sums + (p.intercept - p.targets)
    sides = [
        _extremes(residuals + epsilon, np.maximum(x, 0), costs),
        _extremes(residuals - epsilon, np.minimum(x, 0), -costs),
    ]
    return Measures(
        primal=float(norm / 2 + costs @ np.maximum(0, np.abs(residuals) - epsilon)),
        dual=x @ (p.targets - p.intercept) - epsilon * np.abs(x).sum() - norm / 2,
        violation=_violation(sides, fit_intercept),
        infeasibility=_infeasibility(p, np.abs(x), costs, x.sum() * fit_intercept),
        noise=_noise(p),
        price=costs.sum(),
        unit=_spread(p),
    )


def nu_tube(p: BinaryProblem, C: float, nu: float) -> Measures:
    if math.isinf(C):
        return tube(p, C, 0.0, True)
    x, costs, residuals = p.coefficients, C * p.weights, p.sums + (p.intercept - p.targets)
    # The model does not publish its epsilon. The best one leaves a share nu of the weight outside.
    order = np.argsort(-np.abs(residuals))
    outside = np.searchsorted(np.cumsum(costs[order]), nu * costs.sum())
    epsilon = float(abs(residuals[order[min(outside, len(order) - 1)]]))
    fixed, total = tube(p, C, epsilon, True), nu * costs.sum()
    low, high = _extremes(residuals, np.maximum(x, 0), costs)
    other_low, other_high = _extremes(residuals, np.minimum(x, 0), -costs)
    off_centre = (
        max(low + other_low, -high - other_high) if low <= high and other_low <= other_high else 0
    )
    return replace(
        fixed,
        primal=fixed.primal + total * epsilon,
        dual=fixed.dual + epsilon * np.abs(x).sum(),
        violation=max(high - low, other_high - other_low, off_centre, 0.0),
        infeasibility=max(fixed.infeasibility, np.abs(x).sum() / total - 1),
    )


def one_class(p: BinaryProblem, nu: float) -> Measures:
    x, norm, total = p.coefficients, p.coefficients @ p.sums, nu * p.weights.sum()
    residuals = p.sums + p.intercept
    return Measures(
        primal=norm / 2 + total * p.intercept + p.weights @ np.maximum(0, -residuals),
        dual=float(-norm / 2),
        violation=_violation([_extremes(residuals, x, p.weights)], True),
        infeasibility=_infeasibility(p, x, p.weights, x.sum() - total),
        noise=SCORE_ROUNDING * p.sizes.max(),
        price=p.weights.sum(),
        unit=total,
    )


def is_single(values: Floats) -> bool:
    """Tell whether numbers were stored in float32, as some libraries do."""
    return bool(
        np.abs(values).max(initial=0) < 1e38 and (values.astype(np.float32) == values).all()
    )


def _noise(p: BinaryProblem) -> float:
    return float(SCORE_ROUNDING * (p.sizes + np.abs(p.targets) + abs(p.intercept)).max())


def _extremes(residuals: Floats, x: Floats, bounds: Floats) -> tuple[float, float]:
    """For x between 0 and `bounds`: the lowest residual that can rise, and highest to fall."""
    full = np.abs(x) >= np.abs(bounds) * (1 - (1e-6 if is_single(x) else 1e-9))
    rises, falls = np.where(bounds > 0, ~full, x != 0), np.where(bounds > 0, x != 0, ~full)
    return residuals[rises].min(initial=math.inf), residuals[falls].max(initial=-math.inf)


def _violation(sides: list[tuple[float, float]], free_intercept: bool) -> float:
    """Residuals include the intercept, so at the optimum zero separates the two extremes."""
    low, high = min(side[0] for side in sides), max(side[1] for side in sides)
    if free_intercept:
        return max(high - low, high, -low, 0.0)
    return max(high, 0.0) - min(low, 0.0)


def _infeasibility(p: BinaryProblem, alpha: Floats, costs: Floats, imbalance: float) -> float:
    outside = np.abs(alpha - np.clip(alpha, 0, costs)).sum() + abs(imbalance) + p.stray
    return float(outside / max(np.abs(alpha).sum(), outside)) if outside else 0.0


def _spread(p: BinaryProblem) -> float:
    if np.ptp(p.targets) == 0:
        return 1.0
    deviations = p.targets - np.average(p.targets, weights=p.weights)
    largest = np.abs(deviations).max()
    return float(largest * np.sqrt(np.average((deviations / largest) ** 2, weights=p.weights)))
