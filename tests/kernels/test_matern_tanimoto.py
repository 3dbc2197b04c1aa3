"""What is particular to the Matern and Tanimoto kernels. test_grams.py has their rounding."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import kernels as gp

import widemargin as wm
from tests.kernel_oracle import gram, overlapping
from widemargin._data import as_rows
from widemargin.kernels import Matern, Tanimoto, check_psd

KERNELS = [Matern(nu=0.5), Matern(), Matern([0.5, 1, 0, 2], 2.5), Tanimoto()]
MATRIX = np.array([[1, 0], [-0.5, 2], [0, 0], [0.3, 1]])
KERNELS += [Matern(MATRIX, 1.5), Matern(sp.csr_array(MATRIX), 0.5)]


@pytest.mark.parametrize("nu", [0.5, 1.5, 2.5])
@pytest.mark.parametrize("gamma", [0.7, np.array([0.2, 3.0, 1.0])], ids=["one", "each"])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_matrix])
def test_matern_is_that_of_gaussian_processes(backend, storage, gamma, nu):
    X, kernel = overlapping(90)[0], Matern(gamma, nu)
    expected = gp.Matern(1 / gamma, nu=nu)(X[:40], X)
    assert_allclose(kernel(storage(X[:40]), storage(X)), expected, atol=1e-14)
    assert_allclose(kernel._values(storage(X[:40]), storage(X)), expected, atol=1e-14)


@pytest.mark.parametrize("form", [np.asarray, sp.csc_matrix])
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_matrix])
def test_a_matrix_as_gamma_maps_the_rows_first(backend, storage, form):
    X, kernel = overlapping(50, width=4)[0], Matern(form(MATRIX), 0.5)
    expected = np.exp(-cdist(X[:20] @ MATRIX, X @ MATRIX))
    assert_allclose(kernel(storage(X[:20]), storage(X)), expected, atol=1e-14)
    assert_allclose(kernel._values(storage(X[:20]), storage(X)), expected, atol=1e-12)
    assert kernel == Matern(MATRIX, 0.5) != Matern(form(2 * MATRIX), 0.5)


def nearly_equal_rows(width, density):
    """Return rows of which each has a neighbour at a distance from 1e-14 to 1."""
    rng = np.random.default_rng(0)
    X = (3 + rng.normal(size=(150, width))) * (rng.random((150, width)) < density)
    return np.vstack(
        [X, X + np.logspace(-14, 0, 150)[:, None] * rng.normal(size=X.shape) * (X != 0)]
    )


@pytest.mark.parametrize(
    ("width", "density", "storage"),
    [
        *((width, 1, np.asarray) for width in (2, 30, 300)),
        *((300, 0.05, storage) for storage in (np.asarray, sp.csr_matrix)),
        (3000, 0.005, sp.csr_matrix),
    ],
)
def test_the_root_does_not_magnify_rounding(backend, width, density, storage):
    X, every = nearly_equal_rows(width, density), np.arange(300)
    built = Matern(0.1, 0.5)._gram(as_rows(storage(X)))
    expected = np.exp(-0.1 * cdist(X, X))
    assert_allclose(built.block(every, every), expected, rtol=0, atol=3e-14)
    assert_allclose(built.block(every, every, np.float32), expected, rtol=0, atol=1e-5)
    assert_array_equal(built.block(every, every).diagonal(), 1)
    assert_allclose(
        Matern(0.1, 0.5)(storage(X[150:]), storage(X[:150])),
        expected[150:, :150],
        rtol=0,
        atol=3e-14,
    )


@pytest.mark.parametrize("kernel", [Matern(nu=0.5), Tanimoto()], ids=repr)
@pytest.mark.parametrize("n", [700, 2500])
def test_every_solver_is_exact_on_rows_with_copies(backend, kernel, n):
    X, y, _ = overlapping(n, width=20)
    X[:40], X[50:53] = X[100:140], 0
    model = wm.SVC(kernel=kernel).fit(X, y)
    checked = wm.verify(model, X, y)
    assert (model.certificate_.status, checked.status) == ("optimal", "optimal")
    assert model.certificate_.kkt_violation == pytest.approx(checked.kkt_violation, abs=1e-10)


def test_the_units_of_x_do_not_matter_to_matern():
    X = overlapping(50)[0]
    assert_allclose(Matern()(1e6 * X), Matern()(X), atol=1e-13)
    assert_allclose(Matern("auto")(X), gram(X, X, "matern", gamma=3**-0.5), atol=1e-14)


def test_rows_too_far_for_float32_score_the_intercept(backend):
    X, y, _ = overlapping(900)
    model, far = wm.SVC(kernel=Matern(nu=2.5)).fit(X, y), np.vstack([1e30 * X[:300], X])
    assert_array_equal(model.predict(far), model.decision_function(far) >= 0)
    assert_allclose(model.decision_function(far[:300]), model.intercept_[0])


@pytest.mark.parametrize("density", [0.05, 0.5])
@pytest.mark.parametrize("storage", [np.asarray, np.uint8, sp.csr_matrix])
def test_tanimoto_on_bits_is_jaccard_to_the_last_digit(backend, storage, density):
    bits = np.random.default_rng(0).random((200, 1024)) < density
    bits[:2] = False
    counts = bits.astype(int) @ bits.T
    either = counts.diagonal() + counts.diagonal()[:, None] - counts
    found = Tanimoto()(storage(bits))
    assert_array_equal(found, np.where(either > 0, counts / np.maximum(either, 1), 1))
    assert_allclose(found, 1 - cdist(bits, bits, "jaccard"), atol=1e-15)


def test_tanimoto_tells_short_rows_from_zeros(backend):
    X, y, _ = overlapping(2500)
    X[::5] *= 1e-30
    X[::50] = 0
    assert wm.verify(wm.SVC(kernel=Tanimoto()).fit(X, y), X, y).status == "optimal"
    check_psd(Tanimoto(), X[:300])


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize("storage", [np.asarray, sp.csr_matrix])
def test_importance_is_the_slope_of_the_predictions(kernel, storage):
    X, _, y = overlapping(60, width=4)
    model = wm.SVR(kernel=kernel).fit(storage(X), y)
    at, steps = X[model.support_], 1e-6 * np.eye(4)
    slopes = [(model.predict(at + step) - model.predict(at - step)) / 2e-6 for step in steps]
    assert_allclose(wm.feature_importance(model), np.sqrt(np.mean(np.square(slopes), 1)), rtol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_onnx_agrees_on_the_training_rows_too(kernel):
    onnxruntime = pytest.importorskip("onnxruntime")
    X, _, y = overlapping(80, width=4)
    X[0], X[1], y[0] = 0, 1e-5, 9
    model = wm.SVR(kernel=kernel).fit(X[:60], y[:60])
    session = onnxruntime.InferenceSession(wm.io.to_onnx(model).SerializeToString())
    assert_allclose(session.run(None, {"X": X})[0], model.predict(X), rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [
        (Matern(nu=1), "'nu' parameter of Matern must be 0.5, 1.5 or 2.5"),
        (Matern(nu=np.inf), "use RBF"),
        (Matern(-1), "'gamma' parameter of Matern"),
        (Matern(MATRIX), "Matern has 4 rows of gamma, but X has 3 columns"),
        (Matern(np.full((3, 2), np.nan)), "sparse matrix of finite numbers"),
        (Matern([1, 2]), "Matern has 2 values of gamma, but X has 3 columns"),
    ],
)
def test_bad_arguments_are_refused_by_name(kernel, message):
    with pytest.raises(ValueError, match=message):
        wm.SVC(kernel=kernel).fit(*overlapping(20)[:2])
