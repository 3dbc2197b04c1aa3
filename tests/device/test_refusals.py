"""What a device cannot do is refused by name, and its shortcuts never reach a certificate."""

import sys
from types import SimpleNamespace

import array_api_strict
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import StandardScaler

import widemargin as wm
from checks.devices import using
from tests.kernel_oracle import overlapping
from widemargin._gram.device.tiles import DeviceTile
from widemargin._runtime import gpu
from widemargin.kernels import RBF, Custom, Embedded, Spectrum

X, y, _ = overlapping(60)
X = X.astype(np.float32)


@pytest.fixture
def strict():
    with using("strict") as put:
        yield put


@pytest.fixture
def cuda(strict, monkeypatch):
    """Makes "cuda" mean a device that is there, and lists the times that it was opened."""
    opened = []

    def cuda_device(name, megabytes):
        opened.append(name)
        return gpu.device_of(strict(X), megabytes)

    monkeypatch.setattr(gpu, "cuda_device", cuda_device)
    return opened


FOREIGN = [
    ("precomputed", "A precomputed kernel"),
    (np.inner, r"The kernel Custom\(function=inner\)"),
    (RBF() + Custom(np.inner), r"The kernel Custom\(function=inner\)"),
    (Embedded(np.abs), r"The kernel Embedded\(psi=absolute\)"),
]


@pytest.mark.parametrize(("kernel", "name"), FOREIGN)
def test_other_kernels_are_refused_by_name(strict, cuda, kernel, name):
    square = X @ X.T
    with pytest.raises(ValueError, match=f"{name} is not supported on the device .*device1"):
        wm.SVC(kernel=kernel).fit(strict(square), y)
    with pytest.raises(ValueError, match=f"{name} is not supported on the device cuda"):
        wm.SVC(kernel=kernel, device="cuda").fit(square, y)


def test_other_rows_are_refused_by_name(cuda):
    with pytest.raises(ValueError, match="Sparse X is not supported on the device cuda"):
        wm.SVC(device="cuda").fit(sp.csr_matrix(X), y)
    with pytest.raises(ValueError, match="Sparse X is not supported on the device cuda"):
        wm.SVCCV(device="cuda").fit(sp.csr_matrix(X), y)
    with pytest.raises(ValueError, match=r"The kernel Spectrum\(.* is not supported"):
        wm.SVC(kernel=Spectrum(), device="cuda").fit(["abcd", "bcde"], [0, 1])
    assert not cuda


@pytest.mark.parametrize(
    "model",
    [
        *(wm.LinearSVC(), wm.LinearSVR(), wm.NystromSVC(), wm.NystromSVR(), wm.AutoSVC()),
        *(wm.MercerFeatures(), wm.PolynomialRegressor()),
    ],
    ids=repr,
)
def test_other_estimators_move_nothing_in_silence(put, device, model):
    with pytest.raises(TypeError, match=f"{type(model).__name__} does not work on the device"):
        model.fit(put(X), y)


def test_a_basis_is_not_given_rows_that_cannot_be_cut(strict):
    with pytest.raises(TypeError, match="BasisRegressor does not work on the device"):
        wm.BasisRegressor([np.sin]).fit(strict(X), y)


def test_other_uses_are_refused_by_name(put):
    with pytest.raises(TypeError, match="AutoSVC does not work on the device"):
        wm.AutoSVC(cv=2).fit(X, y).predict(put(X))
    with pytest.raises(ValueError, match="partial_fit keeps its rows"):
        wm.SVC().partial_fit(put(X), y)
    with pytest.raises(ValueError, match="A transformer is not supported with X on a device"):
        wm.SVCCV(transformer=StandardScaler()).fit(put(X), y)
    with pytest.raises(TypeError, match="Calling a kernel does not work on the device"):
        RBF()(put(X))
    with pytest.raises(ValueError, match='\'device\' parameter of SVC must be "cpu", "cuda" or'):
        wm.SVC(device="gpu").fit(X, y)


def test_an_array_that_numpy_copies_from_its_device_is_warned_of():
    class Convertible(np.ndarray):
        device = "cuda:0"

    with pytest.warns(match="X is copied from cuda:0 to the host"):
        wm.SVC().fit(X.view(Convertible), y)


def test_a_subclass_that_was_stored_before_there_was_a_device_predicts():
    class Mine(wm.SVC):
        def __init__(self, C=1.0):
            super().__init__(C=C)

    state = (model := Mine().fit(X, y)).__getstate__()
    del state["other"]["device"]
    (again := Mine.__new__(Mine)).__setstate__(state)
    assert_array_equal(again.predict(X), model.predict(X))
    del again.device
    assert_array_equal(again.fit(X, y).predict(X), model.predict(X))


def test_bad_rows_are_named_as_on_the_host(put):
    bad, model = X.copy(), wm.SVC().fit(put(X), y)
    bad[41, 2] = np.nan
    for use in (lambda rows: wm.SVC().fit(rows, y), model.predict):
        with pytest.raises(ValueError, match="NaN, first at row 41, column 2"):
            use(put(bad))
        for shapeless in (X[:, 0], X[:0], X.astype(np.complex64)):
            with pytest.raises(ValueError, match="needs a 2-D array of real numbers"):
                use(put(shapeless))
    with pytest.raises(ValueError, match="X has 2 features, but SVC is expecting 3"):
        model.predict(put(X[:, :2]))


def test_an_array_in_the_hosts_memory_is_read_as_numpys():
    model = wm.LinearSVC().fit(rows := array_api_strict.asarray(X), y)
    assert type(model.predict(rows)) is type(wm.SVC().fit(rows, y).predict(rows)) is np.ndarray


@pytest.mark.parametrize(
    "model",
    [wm.SVC(), wm.SVCCV(Cs=[1], gammas=[0.3], transformer=StandardScaler())],
    ids=["plain", "search"],
)
def test_cuda_takes_and_gives_numpy(cuda, model):
    expected = model.set_params(device="cpu").fit(X, y).decision_function(X)
    assert not cuda
    model.set_params(device="cuda:1").fit(X, y)
    fits = len(cuda)
    assert_allclose(model.decision_function(X), expected, atol=1e-9)
    assert cuda == ["cuda:1"] * (fits + 1) and fits > 0


def test_cuda_takes_batches(cuda):
    model = wm.SVC(gamma=0.3, device="cuda").partial_fit(X[:40], y[:40]).partial_fit(X[40:], y[40:])
    assert len(cuda) == 2
    assert wm.verify(model, X, y).status == "optimal"


def cupy_that(status=None, driver=0, count=1):
    class CudaError(RuntimeError):
        pass

    def devices():
        if status is None:
            return count
        raise type("Failure", (CudaError,), {"status": status})("cudaErrorNoDevice")

    calls = {"getDeviceCount": devices, "driverGetVersion": lambda: driver}
    runtime = SimpleNamespace(CUDARuntimeError=CudaError, **calls)
    return SimpleNamespace(cuda=SimpleNamespace(runtime=runtime))


@pytest.mark.parametrize(
    ("cupy", "cause"),
    [
        (None, r"needs cupy. Install it with: pip install 'widemargin\[cuda\]'"),
        (cupy_that(35), "needs an NVIDIA driver, and none was found"),
        (cupy_that(35, driver=12020), "needs a newer NVIDIA driver"),
        (cupy_that(100, driver=13000), "needs a GPU, and the NVIDIA driver finds none"),
        (cupy_that(), "names no GPU: this machine shows 1"),
    ],
)
def test_what_is_missing_is_named_and_a_fitted_model_still_predicts(monkeypatch, cupy, cause):
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    model = wm.SVC().fit(X, y)
    expected = model.decision_function(X)
    with pytest.raises((ImportError, RuntimeError), match=cause):
        model.set_params(device="cuda:1").fit(X, 1 - y)
    with pytest.warns(match=f"Predicting on the CPU.*{cause}"):
        assert_array_equal(model.decision_function(X), expected)


def test_running_out_of_memory_leaves_the_estimator_as_it_was(put, monkeypatch):
    def exhausted(*arguments):
        raise MemoryError

    model = wm.SVC().fit(X, y)
    expected = model.decision_function(X)
    monkeypatch.setattr(DeviceTile, "values", exhausted)
    with pytest.raises(MemoryError, match=r"device .* ran out of memory.*Lower cache_size"):
        model.fit(put(X[:, :2]), 5 - y)
    assert_array_equal(model.decision_function(X), expected)


@pytest.fixture
def tf32(monkeypatch):
    """Makes array-api-strict keep ten bits of each float32 factor, as tensor cores do."""
    kind = type(array_api_strict.asarray(0))

    def shortened(array):
        if array.dtype != array_api_strict.float32:
            return array
        bits = np.from_dlpack(array).copy().view(np.uint32) & 0xFFFFE000
        return array_api_strict.asarray(bits.view(np.float32), device=array.device)

    multiply = kind.__matmul__
    monkeypatch.setattr(kind, "__matmul__", lambda a, b: multiply(shortened(a), shortened(b)))


def test_shortened_products_reach_neither_certificate_nor_prediction(strict, tf32):
    X, y, _ = overlapping(1500, 40)
    model = wm.SVC(C=10).fit(strict(X), y)
    checked = wm.verify(model, X, y)
    assert model.certificate_.status == checked.status == "optimal"
    assert model.certificate_.kkt_violation == pytest.approx(checked.kkt_violation, abs=1e-10)
    near, far = X[y == 0][:300], X[y == 1][:300]
    for _ in range(16):  # These end far closer to the boundary than ten bits can tell.
        beyond = model.decision_function(middle := (near + far) / 2)[:, None] > 0
        near, far = np.where(beyond, near, middle), np.where(beyond, middle, far)
    assert_array_equal(gpu.on_host(model.predict(strict(near))), model.decision_function(near) > 0)


def test_shortened_products_are_refused_where_there_is_no_float64(tf32):
    X, y, _ = overlapping(1500)
    with using("float32") as put, pytest.raises(ValueError, match="Turn off autocast"):
        wm.SVC().fit(put(X), y)
