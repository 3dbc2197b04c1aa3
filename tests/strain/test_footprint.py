"""Memory follows the values that a job has, and not their type or the columns around them."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone

import widemargin as wm
from widemargin.kernels import RBF, Linear

RANDOM = np.random.default_rng(0)


def peak(work):
    work()  # Imports are not counted.
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float16, bool])
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("model", [wm.SVC(tol=1e-7), wm.LinearSVC(C=1e-3, tol=1e-9)], ids=repr)
def test_small_types_become_float32_and_lose_nothing(dtype, form, model):
    X = RANDOM.integers(0, 4, (300, 2000)).astype(dtype)
    y, given = X[:, 0] > 0, form(X)
    model.fit(given[:40], y[:40])
    assert (
        peak(lambda: model.predict(given))
        < peak(lambda: model.predict(form(np.float32(X)))) + 2 * X.size
    )
    assert peak(lambda: model.predict(given)) < 12 * X.size
    wide = clone(model).fit(form(np.float64(X[:40])), y[:40])
    assert_allclose(scores(model, given), scores(wide, form(np.float64(X))), atol=1e-4)


def test_a_polynomial_of_bytes_is_computed_in_float64():
    X = np.arange(200, dtype=np.uint8)[:, None]
    y = np.polyval([1e-3, -0.3, 2, 1], np.float64(X[:, 0]))
    assert_allclose(wm.PolynomialRegressor(3).fit(X, y).predict(X), y, atol=1e-8)


WIDTH = 2**24
NARROW = sp.random(400, 60, density=0.2, format="csr", random_state=0)
PLACES = np.sort(RANDOM.choice(WIDTH, 60, replace=False))
HASHED = sp.csr_matrix((NARROW.data, PLACES[NARROW.indices], NARROW.indptr), (400, WIDTH))
LABELS = (NARROW @ RANDOM.normal(size=(60, 3))).argmax(axis=1)


@pytest.mark.parametrize(
    "model",
    [
        wm.SVC(kernel="linear", tol=1e-8, probability=True, random_state=0),
        wm.SVC(kernel=Linear() + RBF(0.1), tol=1e-8),
        wm.SVR(kernel="linear", tol=1e-8),
        wm.NuSVC(kernel="linear", tol=1e-8),
        wm.HardMarginSVC(tol=1e-8),
        wm.SVCCV(kernel="linear", Cs=[1, 2], cv=2, tol=1e-8),
        wm.LinearSVC(tol=1e-10, warm_start=True),
        wm.LinearSVC(penalty="l1", tol=1e-10),
        wm.LinearSVR(tol=1e-10),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("classes", [2, 3])
def test_empty_columns_cost_nothing_and_change_nothing(model, classes):
    rows = np.flatnonzero(classes > LABELS)
    X, y, model = HASHED[rows], LABELS[rows], clone(model)
    used = peak(lambda: model.fit(X, y).predict(X))
    # Only a linear estimator's coef_ has a place for every column, and the earlier one is held too.
    coef = model.coef_.nbytes if type(model).__name__.startswith("Linear") else 0
    assert used - coef < WIDTH
    assert wm.verify(model, X, y).status == "optimal"
    assert peak(lambda: wm.verify(model, X, y)) < (5 if "RBF" in repr(model) else 1) * WIDTH
    narrow = clone(model).fit(NARROW[rows], y)
    unseen = sp.csr_matrix(([5.0], ([0], [PLACES[0] + 1])), HASHED.shape) * (
        model.get_params().get("kernel") == "linear"
    )
    assert_allclose(scores(model, HASHED + unseen), scores(narrow, NARROW), atol=1e-3)
    if hasattr(narrow, "coef_"):
        found = sp.csr_matrix(model.coef_)
        assert_allclose(
            found[:, PLACES].toarray(), sp.csr_matrix(narrow.coef_).toarray(), atol=1e-3
        )


def test_verify_still_sees_a_weight_on_an_empty_column():
    model = wm.LinearSVC().fit(HASHED, LABELS > 0)
    model.coef_[0, PLACES[0] + 1] = 3
    assert wm.verify(model, HASHED, LABELS > 0).status == "stopped"
