"""A new kernel needs one class and one export. These three have nothing else."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

import widemargin as wm
from widemargin._data import dense
from widemargin._gram.expression import Add, Fixed, Multiply, Raise, Tile
from widemargin._gram.links import Exp, Power
from widemargin._lazy import public
from widemargin._native import Measure
from widemargin.kernels._standard import Scaled, distances


@public("widemargin.kernels")
class Quadratic(Scaled):
    """One tile."""

    def __init__(self, gamma="scale"):
        self.gamma = gamma

    def _expression(self):
        return Tile(Measure.dot, Power(2), self.gamma, 0.5)

    def _values(self, A, B):
        return (self.gamma * dense(A @ B.T) + 0.5) ** 2


@public("widemargin.kernels")
class Mixture(Scaled):
    """A composition."""

    def __init__(self, gamma="scale"):
        self.gamma = gamma

    def _expression(self):
        smooth = Tile(Measure.square, Exp(), -self.gamma)
        rough = Tile(Measure.absolute, Exp(), -self.gamma)
        return Multiply(Raise(Add(smooth, Fixed(1.0)), 2), rough)

    def _values(self, A, B):
        smooth = np.exp(-self.gamma * distances(A, B, "sqeuclidean"))
        return (smooth + 1) ** 2 * np.exp(-self.gamma * distances(A, B, "cityblock"))


@public("widemargin.kernels")
class Cauchy(Scaled):
    """Values alone."""

    def __init__(self, gamma="scale"):
        self.gamma = gamma

    def _values(self, A, B):
        return 1 / (1 + self.gamma * distances(A, B, "sqeuclidean"))


X = np.random.default_rng(0).normal(size=(60, 3))
Y = np.sin(X[:, 0]) + X[:, 1] ** 2


@pytest.fixture(params=[Quadratic, Mixture, Cauchy])
def kernel(request, monkeypatch):
    kind = request.param
    monkeypatch.setattr(wm.kernels, kind.__name__, kind, raising=False)
    monkeypatch.setattr(wm.kernels, "__all__", [*wm.kernels.__all__, kind.__name__])
    return kind()


@pytest.mark.parametrize("storage", [np.asarray, sp.csr_matrix])
def test_it_fits_and_verifies_alone_and_in_a_formula(kernel, storage):
    for formula in (kernel, 2 * kernel.on([0, 2]) + wm.kernels.Linear()):
        model = wm.SVR(kernel=formula).fit(storage(X), Y)
        assert model.certificate_.status == wm.verify(model, storage(X), Y).status == "optimal"


def test_its_importance_is_the_slope_of_the_predictions(kernel):
    model = wm.SVR(kernel=kernel).fit(X, Y)
    at, steps = model.support_vectors_, 1e-6 * np.eye(3)
    slopes = [(model.predict(at + step) - model.predict(at - step)) / 2e-6 for step in steps]
    assert_allclose(wm.feature_importance(model), np.sqrt(np.mean(np.square(slopes), 1)), rtol=1e-5)


def test_it_is_saved_and_loaded(kernel, tmp_path):
    model = wm.SVR(kernel=kernel).fit(X, Y)
    wm.save(model, tmp_path / "model.wm")
    loaded = wm.load(tmp_path / "model.wm")
    assert loaded.kernel_ == model.kernel_
    assert_array_equal(loaded.predict(X), model.predict(X))


def test_an_expression_is_exported_and_a_function_is_refused_by_name(kernel):
    onnxruntime = pytest.importorskip("onnxruntime")
    model = wm.SVR(kernel=kernel).fit(X, Y)
    if isinstance(kernel, Cauchy):
        with pytest.raises(TypeError, match="The kernel Cauchy"):
            wm.io.to_onnx(model)
        return
    session = onnxruntime.InferenceSession(wm.io.to_onnx(model).SerializeToString())
    (found,) = session.run(None, {session.get_inputs()[0].name: X})
    assert_allclose(found.ravel(), model.predict(X), atol=1e-10)


@pytest.mark.parametrize(
    "fields",
    [
        (Measure.dot, Exp(), -1.0),
        (Measure.dot, Power(), -1.0),
        (Measure.square, Power(), 1.0),
        (Measure.square, Exp(), 1.0),
        (Measure.absolute, Exp(), -1.0, 0.5),
    ],
)
def test_a_tile_without_rounding_bounds_is_refused(fields):
    with pytest.raises(ValueError, match="must rise with a product"):
        Tile(*fields)
