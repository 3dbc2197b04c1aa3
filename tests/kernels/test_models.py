"""Every kind of kernel in every kernel model, judged by `verify`."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM, verify
from widemargin._data import as_rows, dense
from widemargin.kernels import RBF, Custom, Embedded, Laplacian, Linear, Polynomial, Sigmoid


def lifted(X):
    return np.c_[dense(X), dense(X) ** 2]


KERNELS = {
    "per column": RBF([0.5, 0.5, 0.1, 0]),
    "sum": 2 * RBF() + Linear() + 1,
    "polynomial": (1 + 0.3 * Linear()) ** 3,
    "product": Laplacian().on([0, 2]) * Polynomial(2, 0.3).on(slice(0, 2)),
    "power": (RBF() + 0.1 * Linear()) ** 2,
    "embedded": Embedded(lifted),
    "custom": RBF() + Custom(lambda A, B: A @ B.T).on([0, 1]),
    "indefinite": RBF() + 0.01 * Sigmoid(),
}
MODELS = [SVC(), NuSVC(nu=0.3), SVR(epsilon=0.3), NuSVR(nu=0.2, C=0.02), OneClassSVM(nu=0.2)]


def data(n):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, 4)) * (rng.random((n, 4)) < 0.8) + [2, 0, 0, 0]
    return X, X[:, 0] + X[:, 1] ** 2 - 2.5 + 0.2 * rng.normal(size=n)


@pytest.mark.parametrize(
    ("n", "storage"),
    [(60, np.asarray), (60, sp.csr_matrix), (1100, np.float32), (1100, sp.csr_matrix)],
)
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("name", KERNELS)
def test_the_fit_is_optimal(name, model, n, storage):
    X, y = data(n)
    X, y = storage(X), y > 0 if isinstance(model, SVC | NuSVC) else y
    model = type(model)(**{**model.get_params(), "kernel": KERNELS[name]}).fit(X, y)
    expected = "indefinite" if name == "indefinite" else "optimal"
    assert model.certificate_.status == verify(model, X, y).status == expected


@pytest.mark.parametrize("name", KERNELS)
def test_predictions_follow_the_exact_scores(name):
    (X, y), (new, _) = data(300), data(4000)
    new[:3] *= 1e13
    model = SVC(kernel=KERNELS[name], C=0.1).fit(X, y > 0)
    scores = model.decision_function(new)
    assert_array_equal(model.predict(new), scores >= 0)
    values = model.kernel_._between(as_rows(new[3:]), as_rows(model.support_vectors_))
    assert_allclose(scores[3:], values @ model.dual_coef_[0] + model.intercept_, atol=1e-9)


@pytest.mark.parametrize("kernel", [RBF() + 0.01 * Linear(), RBF() * (1 + Linear()).on([0])])
def test_wide_rows_and_many_classes_go_through_the_cache(kernel):
    X = np.random.default_rng(0).normal(size=(1600, 120))
    y = np.digitize(X[:, 0], [-0.4, 0.4])
    model = SVC(kernel=kernel).fit(X, y)
    assert verify(model, X, y).status == "optimal"
