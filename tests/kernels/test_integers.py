"""Rows of small integers, on every instruction set, against NumPy."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import widemargin as wm
from tests.kernel_oracle import gram
from widemargin import kernels
from widemargin._data import SparseRows, as_rows
from widemargin._gram.integers import ByteGram
from widemargin._types import EPSILON

DISGUISES = {
    "counts": lambda k: 1.0 * k,
    "pixels": lambda k: k / 255,
    "pixels in float32": lambda k: (k / 255).astype(np.float32),
    "centred pixels": lambda k: k / 127.5 - 1,
    "sparse": lambda k: sp.csr_matrix(k / 255),
}


def integers(n, width, seed=0):
    counts = np.random.default_rng(seed).integers(256, size=(n, width))
    counts[0], counts[1] = 255, 0  # The largest products, and the largest distance.
    return counts


def plain(X):
    return np.asarray(X.toarray() if sp.issparse(X) else X, float)


def kernel_for(name, X):
    gamma = 1 / (plain(X) ** 2).sum(axis=1).mean()
    if name == "rbf":
        return kernels.RBF(gamma), {"gamma": gamma}
    if name == "matern":
        return kernels.Matern(gamma**0.5, 0.5), {"gamma": gamma**0.5, "nu": 0.5}
    if name == "tanimoto":
        return kernels.Tanimoto(), {}
    return kernels.Polynomial(3, gamma, 0.5), {"degree": 3, "gamma": gamma, "coef0": 0.5}


@pytest.mark.parametrize("name", ["rbf", "poly", "matern", "tanimoto"])
@pytest.mark.parametrize("width", [64, 131, 700])
@pytest.mark.parametrize("disguise", DISGUISES)
def test_values_and_sums_are_within_the_stated_rounding(instruction_set, disguise, width, name):
    A, B = (DISGUISES[disguise](integers(n, width, n)) for n in (803, 77))
    kernel, params = kernel_for(name, A)
    built = kernel._gram(as_rows(A)).against(as_rows(B))
    if instruction_set != "baseline":  # There bytes may be no faster.
        assert isinstance(built, ByteGram) == (
            name in ("rbf", "matern") or disguise != "centred pixels"
        )
    rng = np.random.default_rng(0)
    sources, targets, weights = rng.permutation(803)[:301], rng.permutation(77), rng.random(301)
    expected = gram(plain(A), plain(B), name, **params)[np.ix_(sources, targets)]
    table = SparseRows.from_rows(as_rows(np.bincount(sources, weights, 803)[:, None]))
    allowed = np.outer(built.source_rounding()[sources], built.target_rounding()[targets])
    for dtype in np.float32, np.float64:
        bound = EPSILON[dtype] * allowed + 1e-14 * np.abs(expected)  # NumPy rounds too.
        assert (np.abs(built.block(sources, targets, dtype) - expected) <= bound).all()
        for sums in (
            built.apply(targets, sources, weights, dtype),
            built.apply_many(targets, table, dtype)[0],
        ):
            assert (np.abs(sums - weights @ expected) <= weights @ bound).all()


@pytest.mark.parametrize("disguise", DISGUISES)
def test_the_diagonal_is_that_of_the_rows_and_not_of_their_grid(disguise):
    X = DISGUISES[disguise](integers(803, 131))
    found = kernels.Polynomial(5, 0.01, 1.0)._gram(as_rows(X)).diagonal()
    assert np.abs(found / (0.01 * (plain(X) ** 2).sum(axis=1) + 1) ** 5 - 1).max() < 1e-13


def test_the_widest_rows_do_not_overflow(instruction_set):
    X, every = integers(4, 32_768), np.arange(4)
    found = kernels.Polynomial(1, 1.0, 1.0)._gram(as_rows(1.0 * X)).block(every, every)
    assert found.tolist() == (X @ X.T + 1).tolist()


@pytest.mark.parametrize("stray", [0.5 / 255, 256 / 255, -1 / 255, 1e-12 + 7 / 255, 1e30])
@pytest.mark.parametrize("where", ["training", "new"])
def test_one_value_off_the_grid_is_not_rounded(stray, where):
    A, B = integers(900, 90) / 255, integers(40, 90, 1) / 255
    (A if where == "training" else B)[37, 89] = stray
    found = kernels.RBF(0.1)._gram(as_rows(A)).against(as_rows(B))
    expected = np.exp(-0.1 * ((A[:50, None] - B) ** 2).sum(axis=2))
    assert_allclose(found.block(np.arange(50), np.arange(40)), expected, rtol=3e-14)


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_fit_is_that_of_any_other_rows(disguise):
    counts = integers(1500, 60)
    X, y = DISGUISES[disguise](counts), counts[:, :9].sum(axis=1) > 9 * 128
    model = wm.SVC(C=3).fit(X, y)
    checked = wm.verify(model, X, y)
    assert (model.certificate_.status, checked.status) == ("optimal", "optimal")
    assert model.certificate_.kkt_violation == pytest.approx(checked.kkt_violation, abs=1e-9)
    for rows in plain(X)[:99], 0.999 * plain(X)[:99]:
        values = gram(rows, plain(model.support_vectors_), "rbf", gamma=model.kernel_.gamma)
        scores = values @ plain(model.dual_coef_)[0] + model.intercept_
        assert_allclose(model.decision_function(rows), scores, atol=1e-10)
