"""The gradient that the metric descends, against refits without each row or group."""

import threading

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from scipy.special import log_softmax
from sklearn.preprocessing import normalize

from widemargin._auto import learning
from widemargin._auto.metric import Metric
from widemargin._data import as_rows
from widemargin._data.dataset import Dataset

BLOCKS = [("pieces", 3), ("numbers", 2), ("ngrams", 6), ("levels", 2), ("pieces", 1)]
N = 24


def problem(n_classes, grouped):
    rng = np.random.default_rng(n_classes)
    X = rng.random((N, 14))
    X[:, 5:11] = normalize(X[:, 5:11] * (rng.random((N, 6)) < 0.5))
    X[1] = X[0]  # at the kernel's corner
    targets = rng.normal(size=N) if n_classes == 1 else np.arange(N) % n_classes + 0.0
    factors = None if n_classes == 1 else np.linspace(1, 2, n_classes)
    rows = as_rows(sp.csr_matrix(X))
    data = Dataset(rows=rows, targets=targets, weights=rng.uniform(1, 3, N), class_factors=factors)
    metric = Metric(BLOCKS, rows.data, with_steps=True)
    groups = rng.integers(7, size=N) if grouped else None
    objective = learning._Objective(metric, data, np.arange(N), groups)
    point = {name: 0.3 * rng.normal(size=x.shape) for name, x in objective.start.items()}
    return X, data, groups, metric, objective, point


def loss_by_refitting(X, data, groups, metric, objective, point):
    images, costs = X @ metric.at(point).gamma(), data.costs / data.costs.mean()
    kernel, targets = 1 + np.exp(-cdist(images, images)), objective._targets
    matrix = kernel + np.diag((learning._noise(point) + learning._LEAST_NOISE) / costs)
    scores, groups = np.empty(targets.shape), np.arange(N) if groups is None else groups
    for group in np.unique(groups):
        out, rest = groups == group, groups != group
        scores[out] = kernel[out][:, rest] @ np.linalg.solve(matrix[rest][:, rest], targets[rest])
    if data.n_classes == 1:
        return N / 2 * np.log(costs @ (scores - targets)[:, 0] ** 2)
    scores = np.c_[-scores, scores] / 2 if data.n_classes == 2 else scores
    logs = log_softmax(objective._loss._slope * scores, axis=1)
    return -costs @ logs[np.arange(N), data.codes]


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("n_classes", [1, 2, 3])
def test_the_gradient_is_that_of_refitting(n_classes, grouped):
    *given, point = problem(n_classes, grouped)
    metric, objective = given[-2:]
    found = objective.of_loss(point, metric.at(point), np.arange(N))
    for name, value in point.items():
        direction = np.random.default_rng(0).normal(size=value.shape)
        above, below = (
            loss_by_refitting(*given, point | {name: value + step * direction})
            for step in (1e-5, -1e-5)
        )
        expected = (above - below) / 2e-5
        assert np.sum(found[name] * direction) == pytest.approx(expected, rel=2e-3, abs=1e-4), name


def test_neighbours_are_ranked_by_the_kernels_own_distance():
    X, _, _, metric, objective, point = problem(1, False)
    images = X @ metric.at(point).gamma()
    differences = metric.at(point).distances_from(objective.rows, 5)
    differences -= cdist(images[[5]], images, "sqeuclidean")[0]
    assert np.ptp(differences) < 1e-6


def test_a_cancelled_descent_takes_no_step():
    _, data, _, metric, objective, _ = problem(2, False)
    (cancelled := threading.Event()).set()
    rng = np.random.default_rng(0)
    learned = learning.learn(metric, data, np.arange(N), None, rng, np.inf, cancelled)
    assert (learned.gamma != metric.at(objective.start).gamma()).nnz == 0
