"""What the checks of linear and Nystrom models share: costs, and conditions on multipliers."""

from typing import Any

import numpy as np

from widemargin._types import Floats


def row_weights(sample_weight: Any, n_rows: int) -> Floats:
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, float)
    return np.asarray(np.maximum(np.broadcast_to(weights, n_rows), 0))


def class_factors(model: Any, totals: Floats) -> Floats:
    """Return the factor on each class, given their total weights."""
    if model.class_weight == "balanced":
        present = totals > 0
        return np.asarray(
            totals[present].mean() / np.where(present, totals, totals[present].mean())
        )
    listed = model.class_weight or {}
    return np.array([listed.get(label, 1.0) for label in model.classes_.tolist()], float)


def balanced(beta: Floats) -> Floats:
    """Shrink the heavier side, so that the multipliers sum to 0 as a free intercept requires."""
    up, down = beta[beta > 0].sum(), -beta[beta < 0].sum()
    return np.asarray(beta * min(up, down) / np.where(beta > 0, up or 1, down or 1))


def steepest(
    gain: Floats, beta: Floats, lower: Floats, upper: Floats, tube: float
) -> tuple[float, float]:
    """Return the dual's steepest slope as a multiplier rises, and as one falls."""
    rise = (gain - np.where(beta >= 0, tube, -tube))[beta < upper].max(initial=-np.inf)
    fall = (np.where(beta > 0, tube, -tube) - gain)[beta > lower].max(initial=-np.inf)
    return rise, fall
