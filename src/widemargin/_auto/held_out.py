"""What a candidate's scores on held-out rows say: its loss, its usual score and its sigmoids."""

import math
from dataclasses import dataclass, replace

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._fit.calibration import fit_sigmoids, fit_softmax
from widemargin._formulations.tasks import Tasks
from widemargin._model import pairs
from widemargin._model.probabilities import log_shares, probabilities
from widemargin._types import Array, Floats, Indices

# A smaller share of the loss is not worth another fit.
_WORTHWHILE = 0.003

# Classes are uneven if one has so many times the weight of another.
_UNEVEN = 3


@dataclass(frozen=True)
class Verdict:
    """Each row's log loss and the accuracy, or else each row's squared error and R2."""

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
    """`scores` has a column for each of the rows."""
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
    """Return the weight that counts as one row: 1, unless they are shares or all are larger."""
    used = weights[weights > 0]
    return float(np.clip(1, used.min(), used.mean()))


def _count(weights: Floats) -> float:
    return float(weights.sum() / weight_unit(weights))


def _losses(logs: Floats, codes: Indices) -> Floats:
    return np.asarray(-logs[codes, np.arange(len(codes))])


def _softmax(data: Dataset, rows: Indices, scores: Floats) -> tuple[Floats, Floats]:
    """Return the sigmoids, and the rows' losses.

    Half of the loss is that of the probabilities. The other half judges the boundary, or a machine
    that ranks well and never names one class could win: it has no offsets, and the class weights.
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
    """Without offsets the likeliest class is the predicted one, so they must earn their place.

    That is by the Bayesian information criterion, unless they are expected: among uneven classes.
    """
    each = 0.5 if totals.max() > _UNEVEN * totals.min() else max(1, math.log(totals.sum()) / 2)
    return each * (len(totals) - 1) if totals.all() else math.inf


def _pairs_sigmoids(data: Dataset, rows: Indices, scores: Floats) -> Floats:
    """Each class gets one more row, on its margin, so that no pair is without both of its sides."""
    earlier, later = pairs.class_pairs(k := data.n_classes)
    margins = np.eye(k)[later] - np.eye(k)[earlier]
    weights = np.r_[data.weights[rows], np.full(k, data.weights[rows].mean())]
    targets = np.r_[data.targets[rows], np.arange(k)]
    held = replace(data, targets=targets, weights=weights, class_factors=np.ones(k))
    tasks = Tasks.of(held, earlier, later)
    own = np.hstack([scores, margins])[tasks.subsets.spread(np.arange(len(tasks))), tasks.rows]
    return fit_sigmoids(tasks, own)
