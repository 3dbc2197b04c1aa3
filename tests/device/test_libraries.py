"""What only CuPy and PyTorch can show. `make torch` and `make gpu` name their devices."""

from contextlib import ExitStack

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import widemargin as wm
from tests.kernel_oracle import gram, overlapping
from widemargin._data.device import DeviceRows
from widemargin._runtime.gpu import device_of, on_host
from widemargin.kernels import RBF

X, y, _ = overlapping(3000, 64)
X = X.astype(np.float32)


def library(name, device):
    if not device.startswith(name):
        pytest.skip(f"It is about {name}.")
    return pytest.importorskip(name)


def assert_certified(model):
    checked = wm.verify(model, X, y)
    assert model.certificate_.status == checked.status == "optimal"
    assert model.certificate_.kkt_violation == pytest.approx(checked.kkt_violation, abs=1e-10)


def assert_within_rounding(rows):
    built, some = RBF(0.01)._gram(DeviceRows.of(rows, device_of(rows))), np.arange(1024)
    error = np.abs(built.block(some, some, np.float32) - gram(X[some], X[some], gamma=0.01))
    assert (error <= np.finfo(np.float32).eps * built.target_rounding()[some]).all()


@pytest.mark.parametrize("setting", ["high", "medium", "autocast", "inference"])
def test_no_setting_of_pytorch_reaches_the_certificate(put, device, setting):
    torch, rows = library("torch", device), put(X)
    with ExitStack() as stack:
        if setting == "autocast":
            stack.enter_context(torch.autocast(rows.device.type))
        elif setting == "inference":
            stack.enter_context(torch.inference_mode())
        else:
            stack.callback(torch.set_float32_matmul_precision, "highest")
            torch.set_float32_matmul_precision(setting)
        assert_within_rounding(rows)
        model = wm.SVC().fit(rows, y)
        assert_array_equal(on_host(model.predict(rows)), model.predict(X))
    assert_certified(model)


@pytest.mark.parametrize("name", ["float16", "bfloat16"])
def test_the_output_of_a_network_is_taken_as_it_comes(put, device, name):
    torch = library("torch", device)
    rows = (put(X).requires_grad_() * 2).to(getattr(torch, name))
    model = wm.SVC().fit(rows, put(y))
    assert wm.verify(model, rows, y).status == "optimal"
    assert not model.decision_function(rows).requires_grad


def test_a_function_is_given_tensors_where_they_lie(put, device):
    def products(A, B):
        assert A.device == B.device == rows.device
        return (A @ B.T).cpu().numpy()

    if device == "torch-cpu":
        pytest.skip("NumPy reads them.")
    library("torch", device)
    rows = put(X[:200].astype(float))
    expected = wm.SVC(kernel="linear").fit(X[:200], y[:200]).decision_function(X[:200])
    model = wm.SVC(kernel=products).fit(rows, y[:200])
    assert_allclose(model.decision_function(rows), expected, atol=1e-6)
    assert model.score(rows, y[:200]) == np.mean((expected > 0) == y[:200])
    assert wm.verify(model, rows, y[:200]).status == "optimal"


def test_a_sparse_tensor_is_refused_by_name(put, device):
    library("torch", device)
    with pytest.raises(ValueError, match="Sparse X is not supported on the device"):
        wm.SVC().fit(put(X).to_sparse(), y)


def test_work_in_the_users_stream_is_waited_for(put, device):
    if device not in ("cupy", "torch"):
        pytest.skip("It has no streams.")
    cuda, classes = pytest.importorskip(device).cuda, np.arange(3000) % 3
    expected = wm.SVC().fit(put(np.tile(X, (2, 1))), np.tile(classes, 2)).dual_coef_
    with cuda.Stream(non_blocking=True) if device == "cupy" else cuda.stream(cuda.Stream()):
        found = wm.SVC().fit(put(np.tile(X, (2, 1))) * 1, np.tile(classes, 2)).dual_coef_
    assert_array_equal(found, expected)


def test_cuda_is_cupys_gpu(put, device):
    library("cupy", device)
    model = wm.SVC(device="cuda").fit(X, y)
    assert_certified(model)
    assert_array_equal(model.dual_coef_, wm.SVC().fit(put(X), y).dual_coef_)
    assert type(model.predict(X)) is np.ndarray
    with pytest.raises(RuntimeError, match="names no GPU"):
        wm.SVC(device="cuda:99").fit(X, y)


def test_a_full_gpu_is_named_and_a_nearly_full_one_will_do(device):
    pool = library("cupy", device).get_default_memory_pool()
    model = wm.SVC(device="cuda")
    try:
        pool.free_all_blocks()
        pool.set_limit(size=pool.total_bytes() + X.nbytes // 2)
        with pytest.raises(MemoryError, match="The device cuda:0 ran out of memory"):
            model.fit(np.tile(X, (100, 1)), np.tile(y, 100))
        assert not hasattr(model, "classes_")
        pool.set_limit(size=pool.total_bytes() + 8 * X.nbytes)
        assert_certified(model.fit(X, y))
    finally:
        pool.set_limit(size=0)
