"""From scores to probabilities: Platt's sigmoid for a pair, then coupling across pairs."""

import numpy as np

from widemargin._model.pairs import class_pairs
from widemargin._types import Floats, Mask

N_FOLDS = 5

# The least slope, per standard deviation of the scores. Where held-out scores say nothing or point
# the wrong way, probabilities are then all but constant and still keep the order of the scores.
_LEAST_SLOPE = 1e-3

# Pairwise probabilities are kept this far from 0 and 1, so that coupling stays well posed.
_CLIP = 1e-7

_NEWTON_STEPS = 100


def fit_sigmoid(scores: Floats, positive: Mask, weights: Floats) -> tuple[float, float]:
    """Return the slope (above 0) and offset of P(positive) = sigmoid(slope x score + offset).

    It maximises the likelihood of Platt's softened labels, given scores of held-out rows.
    """
    weights = weights / min(1.0, weights[weights > 0].mean())  # Shares count as whole rows.
    ones, zeros = weights[positive].sum(), weights[~positive].sum()
    labels = np.where(positive, (ones + 1) / (ones + 2), 1 / (zeros + 2))
    shares = weights / weights.sum()
    centre = (shares * scores).sum()
    spread = float(np.sqrt((shares * (scores - centre) ** 2).sum()))
    if not spread > 1e-12 * abs(centre):
        spread = max(1.0, abs(centre))
    z = (scores - centre) / spread
    slope, offset = _logistic(z, labels, shares)
    if not slope >= _LEAST_SLOPE:
        mean = (shares * labels).sum()
        slope, offset = _LEAST_SLOPE, float(np.log(mean / (1 - mean)))
    return slope / spread, offset - slope * float(centre) / spread


def _logistic(z: Floats, labels: Floats, shares: Floats) -> tuple[float, float]:
    """Newton's method with step halving."""

    def loss(slope: float, offset: float) -> float:
        logits = slope * z + offset
        return float((shares * (np.logaddexp(0, logits) - labels * logits)).sum())

    mean = (shares * labels).sum()
    point = np.array([0.0, np.log(mean / (1 - mean))])
    current = loss(*point)
    for _ in range(_NEWTON_STEPS):
        p = sigmoid(point[0] * z + point[1])
        error, bend = shares * (p - labels), shares * p * (1 - p)
        gradient, cross = np.array([(error * z).sum(), error.sum()]), (bend * z).sum()
        hessian = np.array([[(bend * z * z).sum(), cross], [cross, bend.sum()]])
        step = np.linalg.solve(hessian + 1e-14 * np.eye(2), gradient)
        if gradient @ step < 1e-13 * current:
            break
        while (trial := loss(*(point - step))) > current and np.abs(step).max() > 1e-12:
            step /= 2
        point, current = point - step, trial
    return float(point[0]), float(point[1])


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


def probabilities(scores: Floats, sigmoids: Floats, n_classes: int) -> Floats:
    """Turn pairwise scores (pairs, rows) into probabilities (classes, rows)."""
    logits = sigmoids[:, :1] * scores + sigmoids[:, 1:]
    if n_classes == 2:
        return sigmoid(np.vstack([-logits, logits]))
    return _couple(np.clip(sigmoid(logits), _CLIP, 1 - _CLIP), n_classes)


def _couple(later_share: Floats, k: int) -> Floats:
    """Minimise the sum of (r_ji p_i - r_ij p_j)^2 with sum p = 1 (Wu, Lin and Weng, 2004)."""
    earlier, later = class_pairs(k)
    r = np.zeros((later_share.shape[1], k, k))
    r[:, later, earlier], r[:, earlier, later] = later_share.T, 1 - later_share.T
    # Adding 1 to every entry changes nothing on sum p = 1, and makes the matrix definite.
    system = 1 - r * r.transpose(0, 2, 1)
    system[:, np.arange(k), np.arange(k)] += (r**2).sum(axis=1)
    p = np.maximum(np.linalg.solve(system, np.ones((len(r), k, 1)))[..., 0].T, 1e-300)
    return p / p.sum(axis=0)  # type: ignore[no-any-return]
