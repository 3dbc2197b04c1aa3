"""Kernels made of kernels: their values, their rounding bounds, and their life as arguments."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from checks.devices import DEVICES
from tests.kernel_oracle import gram
from widemargin import SVC, kernels
from widemargin._data import SparseRows, as_rows
from widemargin._gram.cached import StoringGram, with_cache
from widemargin._gram.expression import Definiteness
from widemargin._gram.tiled import TiledGram
from widemargin.kernels import (
    RBF,
    Constant,
    Custom,
    Embedded,
    Kernel,
    Laplacian,
    Linear,
    Polynomial,
    Power,
    Sigmoid,
    Spectrum,
    Sum,
    check_psd,
)

GAMMAS = np.linspace(0, 0.3, 6)


def dot(A, B):
    return gram(A, B, "linear")


def rbf(A, B):
    return gram(A, B, gamma=0.1)


def doubled(X):
    return 2 * X


# Each kernel beside its formula over dense rows.
FORMULAS = [
    (RBF(GAMMAS), lambda A, B: np.exp(-(((A[:, None] - B) ** 2) @ GAMMAS))),
    (RBF(0.1) + Linear(), lambda A, B: rbf(A, B) + dot(A, B)),
    (1e6 * RBF(0.1) + 3, lambda A, B: 1e6 * rbf(A, B) + 3),
    (RBF(0.1) * -2 + Linear() * 1e-3, lambda A, B: -2 * rbf(A, B) + 1e-3 * dot(A, B)),
    (RBF(0.1) * Polynomial(2), lambda A, B: rbf(A, B) * (dot(A, B) + 1) ** 2),
    ((2 + 0.5 * Linear()) ** 3, lambda A, B: (2 + 0.5 * dot(A, B)) ** 3),
    ((Linear() * Linear() + 1) ** 2, lambda A, B: (dot(A, B) ** 2 + 1) ** 2),
    ((1 + -1 * Linear()) ** 3, lambda A, B: (1 - dot(A, B)) ** 3),
    ((RBF(0.1) + Linear()) ** 5, lambda A, B: (rbf(A, B) + dot(A, B)) ** 5),
    (RBF(0.1) ** 4 + Linear() ** 0 + Linear() ** 1, lambda A, B: rbf(A, B) ** 4 + 1 + dot(A, B)),
    (1e60 * RBF(0.1) * RBF(0.1), lambda A, B: 1e60 * rbf(A, B) ** 2),
    (Sigmoid(0.1, -1) * RBF(0.1), lambda A, B: np.tanh(0.1 * dot(A, B) - 1) * rbf(A, B)),
    (
        RBF(0.1).on(slice(1, 4)) * Linear().on(-1).on([5, 0]),
        lambda A, B: rbf(A[:, 1:4], B[:, 1:4]) * dot(A[:, :1], B[:, :1]),
    ),
    (Embedded(doubled) + Custom(dot) * RBF(0.1), lambda A, B: dot(A, B) * (4 + rbf(A, B))),
    (Constant(2), lambda A, B: np.full((len(A), len(B)), 2.0)),
]


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize(("kernel", "formula"), FORMULAS, ids=[repr(k)[:50] for k, _ in FORMULAS])
def test_values_and_sums_are_within_the_stated_rounding(backend, kernel, formula, storage):
    if backend in DEVICES and kernel._calls_function:
        pytest.skip("A device takes no functions.")
    rng = np.random.default_rng(0)
    A, B = (size * rng.normal(size=(n, 6)) for n, size in ((90, 1), (130, 3)))
    A[A < -0.5] = B[B < -0.5] = 0
    kernel = kernel._resolved(as_rows(storage(A)), np.ones(90))
    square = kernel._gram(as_rows(storage(A)))
    assert_allclose(square.diagonal(), formula(A, A).diagonal(), rtol=1e-12, atol=1e-12)
    weights = rng.normal(size=(90, 3)) * (rng.random((90, 3)) < 0.6)
    for built, other in ((square, A), (square.against(as_rows(storage(B))), B)):
        sources, targets = rng.permutation(90)[:70], rng.permutation(len(other))
        whole, c = formula(A, other), weights[sources, 0].copy()
        K, u = whole[np.ix_(sources, targets)], built.source_rounding()
        assert (np.abs(whole) <= np.outer(u, built.target_magnitude()) * (1 + 1e-12)).all()
        for dtype in (np.float64, built.fastest):
            v = np.finfo(dtype).eps * built.target_rounding()[targets]
            error = np.abs(built.block(sources, targets, dtype) - K)
            assert (error <= np.outer(u[sources], v)).all()
            error = np.abs(built.apply(targets, sources, c, dtype) - c @ K)
            assert (error <= (np.abs(c) @ u[sources]) * v).all()
            many = built.apply_many(targets, SparseRows.from_dense(weights), dtype)
            error = np.abs(many - weights.T @ whole[:, targets])
            assert (error <= np.outer(np.abs(weights).T @ u, v)).all()
    plain = kernel._between(as_rows(storage(A)), as_rows(storage(B)))
    assert_allclose(plain, whole, rtol=1e-10, atol=1e-12 * np.abs(whole).max())


def test_compositions_stay_native_and_in_float32_where_it_can_hold_them():
    rows = as_rows(np.random.default_rng(0).normal(size=(50, 6)))
    tile = ((1 + Linear() * 2 + 0.5) ** 3)._gram(rows)
    assert isinstance(tile, TiledGram)
    assert (tile.formula.scale, tile.formula.offset, tile.formula.link.degree) == (2, 1.5, 3)
    for kernel in (RBF(1) + Linear() + 1, RBF(GAMMAS) * Linear().on([0]), (1 + RBF(1)) ** 2):
        assert kernel._gram(rows).fastest is np.float32
    for kernel in (1e60 * RBF(1), 1e-60 * RBF(1), RBF(1) + Custom(dot), 1 + Linear()):
        assert kernel._gram(rows).fastest is np.float64


def test_only_the_costly_part_of_a_sum_is_stored():
    X = np.random.default_rng(0).normal(size=(100, 150))
    rows, c = np.arange(100), np.linspace(-1, 1, 100)
    cached = with_cache((RBF(0.005) + (Linear() + 1))._gram(as_rows(X)), rows, 10**7)
    assert [isinstance(part, StoringGram) for part in cached.parts] == [True, False]
    K = gram(X, X, gamma=0.005) + X @ X.T + 1
    assert_allclose(cached.apply(rows, rows, c, np.float32), c @ K, atol=1e-4)
    assert_allclose(cached.apply(rows, rows, c), c @ K, atol=1e-10)
    whole = with_cache((RBF(0.005) + RBF(1))._gram(as_rows(X)), rows, 10**7)
    assert isinstance(whole, StoringGram)


def test_one_gamma_per_column_keeps_distances_far_from_the_origin(backend):
    X = 1e9 + np.random.default_rng(0).normal(size=(40, 6))
    assert_allclose(RBF(GAMMAS)(X), FORMULAS[0][1](X, X), atol=1e-13)


@pytest.mark.parametrize(
    "formula",
    [
        "(1 + Linear()) ** 3",
        "2.5 * RBF(gamma='scale') + Linear() * -1",
        "Linear() + (Linear() + Linear())",
        "(Linear() + 1) * (Linear() * Linear())",
        "(Linear() ** 2) ** 3",
        "(Linear() ** 2).on([0, 1]) * RBF(gamma=[1, 2]).on(slice(0, 2, None))",
        "Constant(value=1) + 2",
        "Spectrum(k=3, positional=True, normalize=True).on('text')",
        "Embedded(psi=doubled) + Custom(function=dot)",
    ],
)
def test_a_kernel_prints_as_its_formula_and_survives_copying(formula):
    kernel = eval(formula, {**vars(kernels), "doubled": doubled, "dot": dot})
    assert repr(kernel) == formula
    stored = pickle.dumps(kernel)
    assert b"kernels._" not in stored
    assert pickle.loads(stored) == clone(kernel) == kernel != kernel + 1
    assert vars(kernel).keys() == kernel.get_params(deep=False).keys()


def test_numpy_numbers_work_on_either_side():
    assert np.float64(2) * RBF() + np.int64(1) == 2.0 * RBF() + 1
    assert repr(np.float64(2) * Linear()) == "2.0 * Linear()"


def test_a_search_tunes_inner_kernels_and_leaves_the_given_one_alone():
    X = np.random.default_rng(0).normal(size=(90, 2))
    kernel = RBF() + Linear()
    search = GridSearchCV(SVC(kernel=kernel), {"kernel__k1__gamma": [1e-6, 1.0]}, cv=3)
    search.fit(X, (X**2).sum(axis=1) < 1.4)
    assert search.best_estimator_.kernel_ == RBF(1.0) + Linear()
    assert kernel == RBF() + Linear()


def test_setting_one_use_of_a_kernel_leaves_its_others():
    shared = RBF(1)
    assert (shared + shared).set_params(k1__gamma=2) == RBF(2) + RBF(1)
    assert shared == RBF(1)


@pytest.mark.parametrize(
    ("kernel", "known"),
    [
        ((1 + Linear()) ** 2 * RBF().on([0]) + Embedded(doubled), Definiteness.PROVEN),
        (RBF() + Custom(dot), Definiteness.ASSUMED),
        (RBF() + -0.5, Definiteness.INDEFINITE),
        ((-1 + Linear()) ** 2, Definiteness.INDEFINITE),
        ((-0.1 * RBF()).on([0]) + Custom(dot), Definiteness.INDEFINITE),
    ],
)
def test_a_certificate_claims_only_what_is_known(kernel, known):
    X = np.random.default_rng(0).normal(size=(40, 2))
    certificate = SVC(kernel=kernel).fit(X, X[:, 0] > 0).certificate_
    assert certificate.status == ("indefinite" if known is Definiteness.INDEFINITE else "optimal")
    assert bool(certificate.caveat) == (known is Definiteness.ASSUMED)


class Bare(Kernel):
    pass


class Overriding(RBF):
    def __call__(self, A, B=None):
        return A @ B.T


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: RBF() ** 0.5, "whole number"),
        (lambda: Power(RBF(), -1), "whole number"),
        (lambda: Sum(RBF(), "rbf"), "'k2' parameter of Sum"),
        (lambda: RBF() + "rbf", "unsupported operand"),
        (lambda: np.nan * RBF(), "finite"),
        (lambda: RBF([1, 2, 3]), "3 values of gamma, but X has 2"),
        (lambda: 1 + RBF([1, -1]), "'gamma' parameter of RBF"),
        (lambda: Laplacian([1, 1]), "'gamma' parameter of Laplacian"),
        (lambda: (1e10 + RBF()) ** 40, "overflow"),
        (Bare, "Custom"),
        (lambda: Overriding() + 1, "Custom"),
    ],
)
def test_an_illegal_kernel_is_refused_with_the_reason(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        SVC(kernel=make()).fit(np.eye(2), [0, 1])


def test_check_psd_reports_the_most_negative_eigenvalue():
    X = np.random.default_rng(0).normal(size=(60, 3))
    least = np.linalg.eigvalsh(np.tanh(X @ X.T - 1))[0]
    with pytest.raises(ValueError, match=f"eigenvalue is {least:.6g}"):
        check_psd(Sigmoid(1, -1), X)
    with pytest.raises(ValueError, match="not symmetric"):
        check_psd(lambda A, B: A @ B.T + A[:, :1], X)
    with pytest.raises(ValueError, match="negative eigenvalue"):
        check_psd(Linear() + -1e-6, X)


def test_check_psd_does_not_take_rounding_for_curvature():
    X = 1000 + np.random.default_rng(0).normal(size=(200, 3))
    for kernel in (RBF(1e-4), (1 + Linear()) ** 4, lambda A, B: np.float32(A) @ np.float32(B).T):
        assert check_psd(kernel, X) is None
    assert check_psd(Spectrum(2), ["abab", "", "bba"]) is None
