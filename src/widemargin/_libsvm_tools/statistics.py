"""The figures that LIBSVM derives from scores: errors, and probabilities without classes."""

import math

import numpy as np

from widemargin._formats.libsvm_model import DENSITY_MARKS
from widemargin._types import Floats

# LIBSVM leaves out residuals beyond this many standard deviations.
_OUTLYING = 5


def laplace_scale(residuals: Floats) -> float:
    """Fit a Laplace distribution to the held-out errors of a regression."""
    # Dividing by a power of two is exact, and keeps the sums from overflowing.
    unit = np.ldexp(1.0, np.frexp(np.abs(residuals).max())[1] - 1)
    sizes = np.abs(residuals) / unit
    return float(unit * sizes[sizes <= _OUTLYING * math.sqrt(2) * sizes.mean()].mean())


def density_marks(scores: Floats) -> Floats | None:
    """Return the borders between quantiles of one-class scores, half on each side of zero."""
    half, ordered = DENSITY_MARKS // 2, np.sort(scores)
    outliers = int(np.searchsorted(ordered, 0))
    inliers, steps = len(ordered) - outliers, np.arange(half)
    if min(outliers, inliers) < half:
        return None
    below = ordered[steps * outliers // half]
    above = ordered[outliers - 1 + (steps + 1) * inliers // half]
    anchors: Floats = np.concatenate([below, [0], above])
    return (anchors[:-1] + anchors[1:]) / 2


def inlier_probability(scores: Floats, marks: Floats) -> Floats:
    return np.clip(np.searchsorted(marks, scores, "right") / DENSITY_MARKS, 0.001, 0.999)


def errors(predicted: Floats, actual: Floats) -> tuple[float, float]:
    """Return a regression's mean squared error and squared correlation, which may be NaN."""
    with np.errstate(all="ignore"):
        p, a = predicted - predicted.mean(), actual - actual.mean()
        correlation = (p * a).sum() ** 2 / ((p * p).sum() * (a * a).sum())
        return float(((predicted - actual) ** 2).mean()), float(correlation)


def describe_laplace(scale: float) -> str:
    return f"Errors on new rows follow a Laplace distribution with sigma={scale:g}"
