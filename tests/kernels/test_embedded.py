from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from widemargin import SVC, LinearSVC
from widemargin.kernels import Embedded, Linear, Polynomial

X = np.random.default_rng(0).normal(size=(80, 2))
Y = (X**2).sum(axis=1) + X[:, 0] < 1.4


def with_one(X):
    return np.c_[X, np.ones(len(X))]


def monomials(X):
    """All ordered products of three of (x, 1)."""
    return np.column_stack([a * b * c for a, b, c in product(with_one(X).T, repeat=3)])


def test_a_polynomial_kernel_equals_its_explicit_embedding():
    explicit = SVC(kernel=Embedded(monomials), tol=1e-9).fit(X, Y)
    for kernel in (Polynomial(3), (1 + Linear()) ** 3):
        assert_allclose(kernel(X), Embedded(monomials)(X), atol=1e-11)
        implicit = SVC(kernel=kernel, tol=1e-9).fit(X, Y)
        assert_allclose(implicit.decision_function(X), explicit.decision_function(X), atol=1e-6)
        assert_allclose(implicit.margin_, 1 / np.linalg.norm(explicit.coef_), rtol=1e-6)


def test_an_appended_constant_equals_the_penalised_intercept():
    y = X[:, 0] + X[:, 1] ** 2 > 1.5
    penalised = LinearSVC(loss="hinge", tol=1e-12).fit(X, y)
    appended = SVC(kernel=Embedded(with_one), fit_intercept=False, tol=1e-9).fit(X, y)
    added = SVC(kernel=Linear() + 1, fit_intercept=False, tol=1e-9).fit(X, y)
    assert_allclose(appended.coef_, np.c_[penalised.coef_, penalised.intercept_], atol=1e-5)
    assert_allclose(added.decision_function(X), penalised.decision_function(X), atol=1e-5)


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_array])
def test_coefficients_are_in_the_coordinates_of_psi(storage):
    sets = [set(np.flatnonzero(row)) for row in np.random.default_rng(0).random((60, 5)) < 0.5]

    def psi(batch):
        return storage(np.array([[item in members for item in range(5)] for members in batch]))

    y = [len(members) % 3 for members in sets]
    model = SVC(kernel=Embedded(psi), decision_function_shape="ovo").fit(sets, y)
    scores = psi(sets) @ model.coef_.T
    scores = scores.toarray() if sp.issparse(scores) else scores
    assert_allclose(scores + model.intercept_, model.decision_function(sets), atol=1e-12)


def test_psi_is_called_once_per_batch_and_cannot_harm_x():
    rows, sizes = np.random.default_rng(0).normal(size=(1500, 2)), []

    def psi(batch):
        sizes.append(len(batch))
        batch **= 2
        return batch

    given = rows.copy()
    model = SVC(kernel=Embedded(psi)).fit(given, (rows**2).sum(axis=1) < 1.4)
    model.predict(given[:1200])
    model.predict(given[:7])
    assert sizes == [1500, len(model.support_), 1200, 7]
    assert_array_equal(given, rows)


@pytest.mark.parametrize(
    ("psi", "message"),
    [
        (lambda X: X.T, r"shape \(2, 80\) for a batch of 80"),
        (lambda X: X[:, :0], r"shape \(80, 0\)"),
        (lambda X: None, r"shape \(\)"),
        (lambda X: X * 1j, "real numbers"),
        (lambda X: [[1] * (1 + row % 2) for row in range(len(X))], "all as long"),
        (lambda X: np.where(np.arange(len(X))[:, None] == 5, np.nan, X), "first for row 5"),
        (lambda X: np.eye(len(X)), "same features"),
    ],
)
def test_a_bad_psi_is_refused_with_the_reason(psi, message):
    with pytest.raises(ValueError, match=message):
        SVC(kernel=Embedded(psi)).fit(X, Y).predict(X[:3])
