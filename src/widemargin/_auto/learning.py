"""Learning the metric of k = exp(-distance), by descent on the leave-one-out loss of batches.

Half of the batches are drawn from all rows. The others are the neighbours of one row, so they show
the data at its full density, and the width and the penalty that come out suit all of the rows.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from threading import Event
from typing import Any

import numpy as np

from widemargin._auto.leave_out import SoftmaxLoss, matrix_gradient, squared_loss
from widemargin._auto.metric import Batch, Embedding, Metric, Parameters
from widemargin._data.dataset import Dataset
from widemargin._types import Floats, Indices

# Rows in a batch, and steps of Adam. More of either does no better on a few thousand rows.
_BATCH, _STEPS = 400, 60

# Neighbours mean little until this share of the steps has shaped the metric.
_WARM_UP = 0.25

# Adam's learning rate, the smaller one of the mixing matrix, and its beta1 and beta2.
_RATE, _RATES, _MOMENTUM, _MEMORY = 0.2, {"mixing": 0.02}, 0.8, 0.95

# The noise variance, which is 1 / C: its starting value and its lower limit.
_NOISE, _LEAST_NOISE = 0.03, 1e-5

# The standard deviation of the prior on its logarithm.
_NOISE_DEVIATION = 3.0

# exp(-distance) has no derivative at 0, so pairs of rows this close add nothing to the gradient.
_CORNER = 1e-6

# Row weights are clipped between this share of their mean and the inverse of it.
_LIGHTEST = 1e-3


@dataclass(frozen=True)
class Learned:
    """The arguments of a least-squares machine with `Matern(gamma, nu=0.5)`."""

    gamma: Any
    C: float


def learn(
    metric: Metric,
    data: Dataset,
    rows: Indices,
    groups: Indices | None,
    rng: np.random.Generator,
    seconds: float,
    cancelled: Event,
) -> Learned:
    """Learn from some rows with weight. With too few `seconds`, fewer steps are taken."""
    objective = _Objective(metric, data, rows, groups)
    adam, began = _Adam(objective.start), time.monotonic()
    wide = _shuffled_batches(len(rows), rng)
    for step in range(_STEPS):
        done = max(step / _STEPS, (time.monotonic() - began) / seconds)
        if done >= 1 or cancelled.is_set():
            break
        embedding = metric.at(adam.point)
        if step % 2 and done > _WARM_UP and len(rows) > _BATCH:
            far = embedding.distances_from(objective.rows, int(rng.integers(len(rows))))
            batch = np.argpartition(far, _BATCH)[:_BATCH]
        else:
            batch = next(wide)
        adam.step(objective.gradient(adam.point, embedding, batch), min(1, 2 * (1 - done)))
    noise = _noise(adam.point) + _LEAST_NOISE
    return Learned(metric.at(adam.point).gamma(), 1 / noise / float(data.costs[rows].mean()))


def _shuffled_batches(count: int, rng: np.random.Generator) -> Iterator[Indices]:
    size = min(count, _BATCH)
    while True:
        yield from rng.permutation(count)[: count // size * size].reshape(-1, size)


def _noise(point: Parameters) -> float:
    """Return the noise variance. It is relative to the scale, as a wide kernel's variation is."""
    return float(_NOISE * np.exp(point["scale"] + 2 * point["noise"]))


class _Objective:
    """The loss of a batch, scaled up to all rows, plus the prior."""

    def __init__(
        self, metric: Metric, data: Dataset, rows: Indices, groups: Indices | None
    ) -> None:
        self.rows: Batch = metric.batch(data.rows.data[rows])
        self._groups = None if groups is None else groups[rows]
        costs = data.costs[rows] / data.costs[rows].mean()
        self._costs = np.clip(costs, _LIGHTEST, 1 / _LIGHTEST)
        self._targets = data.against_the_rest(rows).T
        self._loss: Any = SoftmaxLoss() if data.n_classes > 1 else squared_loss
        if data.n_classes == 1:
            centred = self._targets - np.average(self._targets[:, 0], weights=costs)
            centred /= np.abs(centred).max() or 1
            self._targets = centred / (np.sqrt(np.average(centred[:, 0] ** 2, weights=costs)) or 1)
        self.start = metric.start | {"noise": np.zeros(())}

    def gradient(self, point: Parameters, embedding: Embedding, batch: Indices) -> Parameters:
        found, prior = self.of_loss(point, embedding, batch), embedding.metric.prior_gradient(point)
        prior["noise"] = point["noise"] / _NOISE_DEVIATION**2
        return {name: found[name] * len(self._costs) / len(batch) + prior[name] for name in point}

    def of_loss(self, point: Parameters, embedding: Embedding, batch: Indices) -> Parameters:
        targets, costs = self._targets[batch], self._costs[batch]
        groups = None if self._groups is None else self._groups[batch]
        loss = partial(self._loss, targets=targets, weights=costs)

        squares, backward = embedding.distances(self.rows.take(batch))
        distances = np.sqrt(squares)
        values = np.exp(-distances)
        matrix = values + 1  # The constant stands in for the intercept.
        matrix[np.diag_indices(len(batch))] += (_noise(point) + _LEAST_NOISE) / costs
        by_matrix = matrix_gradient(matrix, targets, groups, loss)

        distances[distances < _CORNER] = np.inf
        found = backward(by_matrix * (-0.5 * values / distances).astype(np.float32))
        by_log_noise = _noise(point) * (by_matrix.diagonal() / costs).sum()
        return {**found, "scale": found["scale"] + by_log_noise, "noise": 2 * by_log_noise}


class _Adam:
    """Kingma and Ba (2015)."""

    def __init__(self, start: Parameters) -> None:
        self.point, self._steps = dict(start), 0
        self._means: dict[str, Floats] = {name: np.zeros(x.shape) for name, x in start.items()}
        self._squares = dict(self._means)

    def step(self, gradient: Parameters, share: float) -> None:
        self._steps += 1
        for name, slope in gradient.items():
            self._means[name] = _MOMENTUM * self._means[name] + (1 - _MOMENTUM) * slope
            self._squares[name] = _MEMORY * self._squares[name] + (1 - _MEMORY) * slope**2
            mean = self._means[name] / (1 - _MOMENTUM**self._steps)
            size = np.sqrt(self._squares[name] / (1 - _MEMORY**self._steps)) + 1e-8
            self.point[name] = self.point[name] - share * _RATES.get(name, _RATE) * mean / size
