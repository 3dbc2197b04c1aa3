"""A kernel function gets the rows that scikit-learn would give it, and the model keeps a copy."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.base import clone
from sklearn.metrics.pairwise import nan_euclidean_distances

import widemargin as wm
from widemargin.kernels import RBF, Custom, Linear

RANDOM = np.random.default_rng(0)
SMALL = RANDOM.integers(0, 4, (40, 3))
# Only the lowest bits differ, and float64 has none of them.
PACKED = SMALL.astype(np.uint64) + np.uint64(2**63)
Y = SMALL[:, 0] > 1


def agreement(A, B):
    return (np.asarray(A)[:, None] == np.asarray(B)).sum(axis=2)


FORMS = {
    "uint64": lambda X: X.astype(np.uint64),
    "int8": lambda X: X.astype(np.int8),
    "float32": lambda X: X.astype(np.float32),
    "lists": lambda X: X.tolist(),
    "tuples": lambda X: [tuple(row) for row in X.tolist()],
    "pandas": lambda X: pd.DataFrame(X, columns=list("abc")),
    "polars": lambda X: pl.DataFrame(X, schema=list("abc")),
    "csr_array": sp.csr_array,
    "csr_matrix": sp.csr_matrix,
}


def form_of(batch):
    return type(batch), getattr(batch, "dtype", None) or (
        isinstance(batch, list) and type(batch[0])
    )


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("wrap", [lambda f: f, Custom, lambda f: 2 * Custom(f) + RBF()])
def test_a_function_sees_what_it_would_in_scikit_learn(form, wrap):
    def record(A, B):
        seen.update([form_of(A), form_of(B)])
        return agreement(*(x.toarray() if sp.issparse(x) else x for x in (A, B))).astype(float)

    X, seen = FORMS[form](SMALL), set()
    svm.SVC(kernel=record).fit(X, Y).predict(X)
    expected, seen = seen, set()
    model = wm.SVC(kernel=wrap(record)).fit(X, Y)
    assert copy.deepcopy(model).score(X, Y) == 1
    assert wm.verify(model, X, Y).status == "optimal"
    assert seen == expected


@pytest.mark.parametrize(
    "model",
    [
        wm.SVC(kernel=agreement, probability=True, random_state=0),
        wm.SVC(kernel=agreement, cache_size=0.01),
        wm.SVR(kernel=Custom(agreement).on([0, 1]) ** 2),
        wm.NystromSVC(kernel=agreement, random_state=0),
        wm.SVCCV(kernel=agreement, Cs=[1, 2], cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame])
def test_no_bit_is_lost(model, form):
    packed = pickle.loads(pickle.dumps(clone(model).fit(form(PACKED), Y)))
    assert_array_equal(packed.predict(form(PACKED)), model.fit(SMALL, Y).predict(SMALL))
    assert len(set(packed.predict(form(PACKED)))) > 1


def test_a_kernel_called_directly_loses_no_bit():
    assert_array_equal(Custom(agreement)(PACKED), agreement(SMALL, SMALL))


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, np.ndarray.tolist, sp.csr_matrix])
def test_booleans_are_counted(form):
    bits = SMALL > 1
    ours = wm.SVR(kernel=lambda A, B: A @ B.T, tol=1e-8).fit(form(bits), SMALL[:, 0])
    expected = wm.SVR(kernel=Linear(), tol=1e-8).fit(bits, SMALL[:, 0]).predict(bits)
    assert_allclose(ours.predict(form(bits)), expected, atol=1e-6)


def test_a_function_may_deal_with_gaps():
    def kernel(A, B):
        return np.exp(-(nan_euclidean_distances(A, B) ** 2))

    X = np.where(np.eye(40, 3, dtype=bool), np.nan, SMALL)
    ours, theirs = (SVR(kernel=kernel, tol=1e-6).fit(X, Y).predict(X) for SVR in (wm.SVR, svm.SVR))
    assert_allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize("form", ["lists", "pandas", "int8"])
def test_a_function_that_needs_an_array_of_floats_still_gets_one(form):
    def kernel(A, B):
        values = A[:, :2] @ B[:, :2].T
        values *= 0.5
        return values

    expected = wm.SVC(kernel=kernel).fit(SMALL.astype(float), Y).decision_function(SMALL)
    X = FORMS[form](SMALL)
    assert_array_equal(wm.SVC(kernel=kernel).fit(X, Y).decision_function(X), expected)


@pytest.mark.parametrize("form", [np.array, np.float64, np.ndarray.tolist, list, pd.DataFrame])
@pytest.mark.parametrize(
    "model",
    [wm.SVC(kernel=agreement), wm.SVC(kernel=Custom(agreement)), wm.NystromSVC(kernel=agreement)],
)
def test_the_model_keeps_its_own_rows(form, model):
    X = form(SMALL.copy())
    before = model.fit(X, Y).decision_function(SMALL)
    for row in range(len(SMALL)):
        (X.iloc if form is pd.DataFrame else X[row])[row if form is pd.DataFrame else slice(3)] = [
            0
        ] * 3
    assert_array_equal(model.decision_function(SMALL), before)
