"""Mercer features against the kernel matrix and the kernel machine."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import estimator_checks

from widemargin import SVC, LinearSVC, MercerFeatures
from widemargin.kernels import RBF, Polynomial, Sigmoid


def points(n, width=3, seed=0):
    return np.random.default_rng(seed).normal(size=(n, width))


@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
def test_full_features_reproduce_the_kernel_and_its_spectrum(form):
    X, new = points(80), points(9, seed=1)
    model = MercerFeatures(RBF(0.5), None).fit(form(X))
    H, K = model.transform(form(X)), rbf_kernel(X, gamma=0.5)
    assert_allclose(H @ H.T, K, atol=1e-10)
    assert_allclose(model.transform(form(new)) @ H.T, rbf_kernel(new, X, gamma=0.5), atol=1e-9)
    assert_allclose(model.eigenvalues_, np.linalg.eigvalsh(K)[::-1] / 80, atol=1e-13)
    assert_allclose(H.T @ H / 80, np.diag(model.eigenvalues_), atol=1e-12)


def test_a_linear_machine_on_full_features_is_the_kernel_machine():
    X, new = points(120), points(30, seed=1)
    y = (X**2).sum(axis=1) + points(120, 1, 2)[:, 0] > 2.5
    features = MercerFeatures(RBF(0.5), None).fit(X)
    linear = LinearSVC(loss="hinge", C=3, penalize_intercept=False, tol=1e-12)
    linear.fit(features.transform(X), y)
    exact = SVC(C=3, gamma=0.5, tol=1e-9).fit(X, y)
    scores = linear.decision_function(features.transform(new))
    assert_allclose(scores, exact.decision_function(new), atol=1e-6)
    a = exact.dual_coef_[0]
    norm = a @ rbf_kernel(exact.support_vectors_, gamma=0.5) @ a
    assert (linear.coef_**2).sum() == pytest.approx(norm, rel=1e-6)


@pytest.mark.parametrize("n", [50, 5000])
def test_a_quadratic_kernel_in_three_columns_has_ten_features(n):
    X = points(n)
    H = MercerFeatures(Polynomial(2), random_state=0).fit_transform(X)
    assert H.shape == (n, 10)
    assert_allclose(H[:50] @ H[:50].T, (1 + X[:50] @ X[:50].T) ** 2, atol=1e-7)


def test_landmarks_find_the_known_spectrum_of_a_gaussian():
    """Under N(0, 1), exp(-(x - z)^2) has the eigenvalues 1/2, 1/4, 1/8 and so on."""
    model = MercerFeatures(RBF(1.0), 4, random_state=0).fit(points(50_000, 1))
    assert len(model.landmarks_) <= 200
    assert_allclose(model.eigenvalues_, 0.5 ** np.arange(1, 5), rtol=0.1)


def test_objects_names_and_pickles():
    def shared_letters(A, B):
        return np.array([[len(set(a) & set(b)) for b in B] for a in A])

    words = ["abc", "abd", "bcd", "xyz", "wxy"]
    H = MercerFeatures(shared_letters).fit_transform(words)
    assert_allclose(H @ H.T, shared_letters(words, words), atol=1e-12)
    frame = pd.DataFrame(points(20), columns=list("abc"))
    model = MercerFeatures(n_components=2).set_output(transform="pandas").fit(frame)
    assert list(model.transform(frame)) == ["mercerfeatures0", "mercerfeatures1"]
    stored = pickle.dumps(model)
    assert b"widemargin._" not in stored
    assert_array_equal(pickle.loads(stored).transform(frame), model.transform(frame))


@pytest.mark.parametrize("n", [30, 2500])
@pytest.mark.parametrize("kernel", [Sigmoid(), "sigmoid", lambda A, B: np.tanh(A @ B.T)])
def test_indefinite_kernels_are_refused(kernel, n):
    with pytest.raises(ValueError, match="indefinite"):
        MercerFeatures(kernel).fit(points(n))


@estimator_checks.parametrize_with_checks([MercerFeatures()])
def test_estimator_checks(estimator, check):
    check(estimator)
