"""Judging a candidate by its scores on held-out rows, and calibrating its probabilities."""

import math
from dataclasses import dataclass, replace

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._fit.calibration import fit_sigmoids, fit_softmax
from widemargin._formulations.tasks import Tasks
from widemargin._model import pairs
from widemargin._model.probabilities import log_shares, probabilities
from widemargin._types import Array, Floats, Indices

# A candidate must lower the loss by at least this share to count as better.
_WORTHWHILE = 0.003

# Classes count as imbalanced if one has this many times the weight of another.
_UNEVEN = 3


@dataclass(frozen=True)
class Verdict:
    """Each held-out row's log loss and the accuracy, or else its squared error and R2."""

    losses: Floats
    weights: Floats
    score: float
    sigmoids: Floats | None = None

    @property
    def loss(self) -> float:
        return float(np.average(self.losses, weights=self.weights))

    def beats(self, other: "Verdict") -> bool:
        """Tell whether the loss is lower by a share that matters, and by its standard error."""
        gain, unit = other.loss - self.loss, other.loss or 1
        gains = (other.losses - self.losses - gain) / unit
        error = math.sqrt(np.average(gains**2, weights=self.weights) / _count(self.weights))
        return gain / unit > max(error, _WORTHWHILE)


def judge(data: Dataset, rows: Indices, scores: Floats, *, in_pairs: bool) -> Verdict:
    """Return the verdict on some rows, given `scores` with a column for each of them."""
    targets, codes, weights = data.targets[rows], data.codes[rows], data.weights[rows]
    if data.n_classes == 1:
        errors = np.square(scores[0] - targets)
        spread = weights @ np.square(targets - np.average(targets, weights=weights))
        score = 1 - weights @ errors / spread if spread else not errors.any()
        return Verdict(errors, weights, float(score))
    if in_pairs:
        sigmoids = _pairs_sigmoids(data, rows, scores)
        losses = _losses(np.log(probabilities(scores, sigmoids, data.n_classes)), codes)
        winners = pairs.votes(scores, data.n_classes).argmax(axis=0)
    else:
        sigmoids, losses = _softmax(data, rows, scores)
        winners = scores.argmax(axis=0) if len(scores) > 1 else scores[0] > 0
    return Verdict(losses, weights, float(np.average(winners == codes, weights=weights)), sigmoids)


def weight_unit(weights: Floats) -> float:
    """Return the weight that counts as one row: 1, clipped between the least and the mean."""
    used = weights[weights > 0]
    return float(np.clip(1, used.min(), used.mean()))


def _count(weights: Floats) -> float:
    return float(weights.sum() / weight_unit(weights))


def _losses(logs: Floats, codes: Indices) -> Floats:
    return np.asarray(-logs[codes, np.arange(len(codes))])


def _softmax(data: Dataset, rows: Indices, scores: Floats) -> tuple[Floats, Floats]:
    """Return the calibration of a softmax, and each row's loss.

    Half of the loss is the log loss of the probabilities. The other half is that of a softmax with
    no offsets and with the class weights, which judges the decision boundary. Without it, a model
    that ranks well but never predicts one of the classes could win.
    """
    codes, weights = data.codes[rows], data.weights[rows] / weight_unit(data.weights[rows])

    def fitted(weights: Floats, *, with_offsets: bool = False) -> tuple[Floats, Floats]:
        sigmoids = fit_softmax(scores, codes, weights, with_offsets=with_offsets)
        return sigmoids, _losses(log_shares(scores, sigmoids), codes)

    sigmoids, losses = fitted(weights)
    of_boundary, price = losses, _price_of_offsets(np.bincount(codes, weights, data.n_classes))
    if weights @ losses > price:
        shifted, after = fitted(weights, with_offsets=True)
        if weights @ (losses - after) > price:
            sigmoids, losses = shifted, after
    factors = np.asarray(data.class_factors)[codes]
    if np.ptp(factors) > 0:
        factors = factors / np.average(factors, weights=weights)
        of_boundary = factors * fitted(weights * factors)[1]
    return sigmoids, (losses + of_boundary) / 2


def _price_of_offsets(totals: Array) -> float:
    """Return how far the loss must fall to justify an offset for each class in the softmax.

    Without offsets, the most probable class is always the predicted one. The price is that of the
    Bayesian information criterion, or a lower one for imbalanced classes, which usually need them.
    """
    each = 0.5 if totals.max() > _UNEVEN * totals.min() else max(1, math.log(totals.sum()) / 2)
    return each * (len(totals) - 1) if totals.all() else math.inf


def _pairs_sigmoids(data: Dataset, rows: Indices, scores: Floats) -> Floats:
    """Fit Platt's sigmoid to each pair of classes.

    Each class gets one extra row on its margin, so that every pair has rows of both its classes.
    """
    earlier, later = pairs.class_pairs(k := data.n_classes)
    margins = np.eye(k)[later] - np.eye(k)[earlier]
    weights = np.r_[data.weights[rows], np.full(k, data.weights[rows].mean())]
    targets = np.r_[data.targets[rows], np.arange(k)]
    held = replace(data, targets=targets, weights=weights, class_factors=np.ones(k))
    tasks = Tasks.of(held, earlier, later)
    own = np.hstack([scores, margins])[tasks.subsets.spread(np.arange(len(tasks))), tasks.rows]
    return fit_sigmoids(tasks, own)
