"""From scores to probabilities: a sigmoid for each score, then coupling across pairs."""

import numpy as np

from widemargin._model.pairs import class_pairs
from widemargin._types import Floats

# Pairwise probabilities are kept this far from 0 and 1, so that coupling stays well posed.
CLIP = 1e-7


def sigmoid(logits: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, -logits))


def probabilities(scores: Floats, sigmoids: Floats, n_classes: int) -> Floats:
    """Turn pairwise scores (pairs, rows) into probabilities (classes, rows)."""
    logits = sigmoids[:, :1] * scores + sigmoids[:, 1:]
    if n_classes == 2:
        return sigmoid(np.vstack([-logits, logits]))
    return _couple(np.clip(sigmoid(logits), CLIP, 1 - CLIP), n_classes)


def log_shares(scores: Floats, sigmoids: Floats) -> Floats:
    """Turn scores against the rest into log probabilities. One score stands for two classes."""
    logits = sigmoids[:, :1] * scores + sigmoids[:, 1:]
    logs = -np.logaddexp(0, np.vstack([logits, -logits]) if len(logits) == 1 else -logits)
    return np.asarray(logs - np.logaddexp.reduce(logs, axis=0))


def as_libsvm_couples(scores: Floats, sigmoids: Floats, n_classes: int) -> Floats:
    """Like `probabilities`, but by the paper's iteration, which ends early just as LIBSVM's does.

    So the results are those of scikit-learn's own classes, and up to 0.005 from the exact ones.
    """
    logits, k = sigmoids[:, :1] * scores + sigmoids[:, 1:], n_classes
    matrices = _disagreement(np.clip(sigmoid(logits), CLIP, 1 - CLIP), k)
    found, going = np.full((len(matrices), k), 1 / k), np.arange(len(matrices))
    for _ in range(max(100, k)):
        p = found[going]
        slopes = np.einsum("rij,rj->ri", matrices, p)
        unsettled = np.abs(slopes - np.vecdot(p, slopes)[:, None]).max(axis=1) >= 0.005 / k
        if not unsettled.any():
            break
        going, matrices, p, slopes = (x[unsettled] for x in (going, matrices, p, slopes))
        for own in range(k):
            step = ((np.vecdot(p, slopes) - slopes[:, own]) / matrices[:, own, own])[:, None]
            p[:, own, None] += step
            p, slopes = p / (1 + step), (slopes + step * matrices[:, own]) / (1 + step)
        found[going] = p
    return found.T


def _couple(later_share: Floats, k: int) -> Floats:
    """Minimise the sum of (r_ji p_i - r_ij p_j)^2 with sum p = 1 (Wu, Lin and Weng, 2004)."""
    # Adding 1 to every entry changes nothing on sum p = 1, and makes the matrix definite.
    system = _disagreement(later_share, k)
    system += 1
    p = np.maximum(np.linalg.solve(system, np.ones((len(system), k, 1)))[..., 0].T, 1e-300)
    return p / p.sum(axis=0)  # type: ignore[no-any-return]


def _disagreement(later_share: Floats, k: int) -> Floats:
    """Return the matrix of that sum of squares, for each row."""
    earlier, later = class_pairs(k)
    r = np.zeros((later_share.shape[1], k, k))
    r[:, later, earlier], r[:, earlier, later] = later_share.T, 1 - later_share.T
    matrices = -r * r.transpose(0, 2, 1)
    matrices[:, np.arange(k), np.arange(k)] = (r**2).sum(axis=1)
    return matrices
