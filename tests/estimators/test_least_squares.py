"""What is particular to LSSVR and LSSVC: their solvers, and leaving one out."""

import pickle
import tracemalloc
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

import widemargin as wm
from tests.kernel_oracle import gram, overlapping, scores_of


def by_numpy(K, y, C):
    n = len(K)
    system = np.block([[K + np.eye(n) / C, np.ones((n, 1))], [np.ones((1, n)), np.zeros((1, 1))]])
    *x, b = np.linalg.solve(system, np.r_[y, 0])
    return K @ x + b


@pytest.mark.parametrize(
    "params",
    [
        *({"kernel": name, "gamma": 0.3} for name in ("rbf", "linear", "sigmoid")),
        {"kernel": "rbf", "gamma": 0.3, "C": 1e5},
        {"kernel": partial(gram, kernel="laplacian")},
    ],
    ids=["rbf", "linear", "sigmoid", "large C", "function"],
)
@pytest.mark.parametrize("kind", ["LSSVR", "two", "three", "no probability"])
def test_leaving_one_out_equals_refitting(params, kind):
    X, labels, y = overlapping(150, classes=2 if kind == "two" else 3)
    weights, model, targets = np.arange(150) % 4 * 0.7, wm.LSSVR(**params), y
    if kind != "LSSVR":
        model = wm.LSSVC(class_weight={1: 3}, probability=kind != "no probability", **params)
        y, targets = labels, (2.0 * np.eye(labels.max() + 1)[labels] - 1)
        targets = targets[:, 1] if kind == "two" else targets
    found = pickle.loads(pickle.dumps(model.fit(X, y, weights))).loo_residuals_
    assert found.shape == targets.shape
    for row in (0, 1, 2, 131, 149):
        rest = np.arange(150) != row
        refit = clone(model).fit(X[rest], y[rest], weights[rest])
        assert_allclose(found[row], targets[row] - scores_of(refit, X[[row]])[0], atol=1e-7)


def test_a_precomputed_kernel_has_the_same_residuals():
    X, _, y = overlapping(200)
    given = wm.LSSVR(kernel="precomputed").fit(gram(X, X, gamma=0.3), y)
    assert_allclose(given.loo_residuals_, wm.LSSVR(gamma=0.3).fit(X, y).loo_residuals_, atol=1e-11)


@pytest.mark.parametrize("cache_size", [None, 3, 0.001])
@pytest.mark.parametrize("C", [0.01, 300])
def test_every_route_solves_the_system(C, cache_size):
    X, _, y = overlapping(900)
    model = wm.LSSVR(C=C, gamma=0.5, tol=1e-7, cache_size=cache_size).fit(X, 1e6 + y)
    assert model.certificate_.status == wm.verify(model, X, 1e6 + y).status == "optimal"
    assert (model.n_iter_ == 1) == (cache_size is None) or cache_size == 3
    assert_allclose(model.predict(X) - 1e6, by_numpy(gram(X, X, gamma=0.5), y, C), atol=1e-6)


def test_the_preconditioner_saves_most_steps_and_a_warm_start_the_rest():
    X, _, y = overlapping(2000)
    plain, model = (
        wm.LSSVR(C=100, cache_size=size, warm_start=True).fit(X, y) for size in (0.001, 5)
    )
    assert 5 * model.n_iter_ < plain.n_iter_
    assert plain.fit(X, y).n_iter_ == 0
    with pytest.raises(AttributeError, match="cache_size of 17 MB"):
        _ = model.loo_residuals_


def test_weights_of_every_size_take_few_conjugate_steps():
    rng = np.random.default_rng(0)
    X, y, weights = rng.random((600, 1)), rng.normal(size=600), 10 ** rng.uniform(-6, 6, 600)
    model = wm.LSSVR(C=1e6, kernel=wm.kernels.Matern(30, nu=0.5), cache_size=1.4, max_iter=1000)
    model.fit(X, y, weights)
    assert model.n_iter_ > 1 and wm.verify(model, X, y, weights).status == "optimal"


@pytest.mark.parametrize("cache_size", [None, 2])
def test_threads_change_no_bit(cache_size):
    X, y, _ = overlapping(1500, classes=4)
    one, three = (
        wm.LSSVC(n_threads=n, cache_size=cache_size, random_state=0).fit(X, y) for n in (1, 3)
    )
    assert_array_equal(one.predict_proba(X), three.predict_proba(X))


@pytest.mark.parametrize("cache_size", [70, 10])
def test_memory_stays_near_the_budget(cache_size):
    X, _, y = overlapping(4000)
    tracemalloc.start()
    try:
        model = wm.LSSVR(C=1000, cache_size=cache_size, n_threads=2).fit(X, y)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()
    assert (model.n_iter_ == 1) == (cache_size == 70)
    assert peak < cache_size + 12


def test_the_linear_kernel_needs_no_square_matrix():
    X, _, y = overlapping(100_000)
    model = wm.LSSVR(kernel="linear", C=0.01, cache_size=10).fit(X + 1e4, y)
    centred = X - X.mean(axis=0)
    inverse = np.linalg.inv(centred.T @ centred + 100 * np.eye(3))
    assert_allclose(model.coef_[0], w := inverse @ centred.T @ y, rtol=1e-8)
    leverages = np.vecdot(centred @ inverse, centred) + 1 / len(X)
    assert_allclose(model.loo_residuals_, (y - y.mean() - centred @ w) / (1 - leverages), atol=1e-8)


def test_a_system_beyond_float64_says_so():
    X, _, y = overlapping(300)
    with pytest.warns(ConvergenceWarning, match="Rounding hides the optimum"):
        assert wm.LSSVR(C=1e18, gamma=1e-3).fit(X, y).certificate_.status == "precision"


def test_a_fit_without_time_is_still_useful():
    X, _, y = overlapping(3000)
    with pytest.warns(ConvergenceWarning):
        assert wm.LSSVR(max_time=0).fit(X, y).score(X, y) > 0.9


def test_a_fit_of_a_few_steps_is_still_useful():
    X, _, y = overlapping(1500, width=6)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = wm.LSSVR(C=10, cache_size=0.1, max_iter=5).fit(X, y)
    assert model.n_iter_ == 5 and model.score(X, y) > 0.8
    assert wm.verify(model, X, y).primal == pytest.approx(model.certificate_.primal)


def test_the_linear_kernel_asks_only_for_the_room_that_it_needs():
    X, _, y = overlapping(30_000)
    with pytest.raises(AttributeError, match="cache_size of 2 MB"):
        _ = wm.LSSVR(kernel="linear", cache_size=1).fit(X, y).loo_residuals_
    assert wm.LSSVR(kernel="linear", cache_size=2).fit(X, y).loo_residuals_.shape == y.shape


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("params", [{}, {"cache_size": 1}, {"class_weight": {0: 9}}], ids=str)
def test_probabilities_are_honest_where_the_fit_interpolates(classes, params):
    X, y, _ = overlapping(3000, width=8, classes=classes, gap=2)
    model = wm.LSSVC(C=10, gamma=0.3, random_state=0, **params).fit(X[:800], y[:800])
    shares = model.predict_proba(X[800:])
    assert model.score(X[:800], y[:800]) > 0.99
    assert abs(shares.max(axis=1).mean() - np.mean(shares.argmax(axis=1) == y[800:])) < 0.06
    assert log_loss(y[800:], shares) < 0.8 * np.log(classes)
    assert_allclose(shares.mean(axis=0), 1 / classes, atol=0.04)
    if "class_weight" not in params:
        assert_array_equal(shares.argmax(axis=1), model.predict(X[800:]))
