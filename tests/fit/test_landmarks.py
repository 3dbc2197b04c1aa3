"""The two ways of choosing landmarks, against slow and obvious ones."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics.pairwise import rbf_kernel

from widemargin._data import DenseRows
from widemargin._fit.forward_selection import most_useful
from widemargin._fit.landmark_features import LandmarkFeatures
from widemargin._fit.landmarks import choose_landmarks
from widemargin.kernels import RBF


def test_blocks_draw_with_the_law_of_single_pivots():
    X, importance = np.array([[0.0], [0.5], [2.0]]), np.array([3.0, 2.0, 1.0])
    rng, K = np.random.default_rng(0), rbf_kernel(X, gamma=1)
    draws = Counter(
        tuple(choose_landmarks(RBF(1.0), DenseRows(X), importance, 2, rng).indices)
        for _ in range(1000)
    )
    for first in range(3):
        odds = importance * (1 - K[first] ** 2)
        for second in range(3):
            chance = importance[first] / 6 * odds[second] / odds.sum()
            assert draws[first, second] / 1000 == pytest.approx(chance, abs=0.045)


def test_forward_selection_agrees_with_refitting_every_candidate():
    rng = np.random.default_rng(0)
    X, targets, costs = rng.normal(size=(90, 2)), rng.normal(size=(90, 2)), rng.random(90)
    K = rbf_kernel(X, gamma=1)

    def objective(some):
        A = np.column_stack([K[:, some], np.ones(90)])
        penalty = np.pad(K[np.ix_(some, some)], (0, 1)) / 2
        c = np.linalg.solve(A.T * costs @ A + penalty, A.T * costs @ targets)
        return np.trace(c.T @ penalty @ c) + (costs @ (A @ c - targets) ** 2).sum()

    chosen = []
    for _ in range(5):
        chosen.append(min(set(range(20)) - set(chosen), key=lambda i: objective([*chosen, i])))
    found = most_useful(RBF(1.0), DenseRows(X[:20]), DenseRows(X), targets, costs, 5)
    assert found.tolist() == chosen


def test_products_agree_with_the_features_written_out():
    rng = np.random.default_rng(0)
    rows = DenseRows(rng.normal(size=(700, 6)))
    landmarks = choose_landmarks(RBF(0.5), rows, np.ones(700), 250, rng)
    features, H, everyone = LandmarkFeatures(landmarks, rows), np.empty((700, 250)), np.arange(700)
    features.fill(everyone, H, everyone)
    expected = rbf_kernel(rows.data, landmarks.rows.data, gamma=0.5)
    assert_allclose(H @ H[landmarks.indices].T, expected, atol=1e-10)
    weights, factors = rng.normal(size=250), rng.normal(size=700)
    assert_allclose(features.times(everyone, weights), H @ weights, atol=1e-10)
    assert_allclose(features.sum(everyone, factors), factors @ H, atol=1e-10)
