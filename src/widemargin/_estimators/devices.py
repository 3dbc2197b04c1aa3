"""Where a kernel estimator works: on the device of X, or on the one that its `device` names."""

import re
from collections.abc import Callable
from functools import wraps
from typing import Any

from widemargin import _arguments as rules
from widemargin._data import DenseRows, Rows, SparseRows
from widemargin._data.device import DeviceRows
from widemargin._estimators.base import warn
from widemargin._gram.device.build import unsupported
from widemargin._runtime import gpu
from widemargin._runtime.device import is_on_device
from widemargin.kernels import Constant, Kernel
from widemargin.kernels._custom import Precomputed
from widemargin.kernels._standard import Numeric

DEVICE = rules.Rule(
    '"cpu", "cuda" or "cuda:N"',
    lambda value: isinstance(value, str) and bool(re.fullmatch("cpu|cuda(:[0-9]+)?", value)),
)


def wrapped(estimator: Any, X: Any, kernel: Kernel) -> Any:
    """Return an array on a device as rows, if the estimator works there, and otherwise X itself."""
    if not (is_on_device(X) and hasattr(estimator, "device")):
        return X
    device, name = gpu.device_of(X, estimator.cache_size), type(estimator).__name__
    if part := _foreign_part(kernel):
        if kernel._takes_objects and gpu.is_batch_of_objects(X):
            return X  # A user's function is given its batches as they are, wherever they lie.
        raise unsupported(part, device.name)
    if X.ndim != 2 or 0 in X.shape or device.xp.isdtype(X.dtype, "complex floating"):
        raise ValueError(
            f"{name} needs a 2-D array of real numbers with at least one row and column, but X has "
            f"the shape {tuple(X.shape)} and the type {X.dtype}. Reshape your data, or convert it."
        )
    return DeviceRows.of(X, device)


def for_fit(estimator: Any, rows: Rows, kernel: Kernel) -> Rows:
    """Move checked rows to the estimator's `device`, unless they are on one already."""
    name = estimator.device
    if isinstance(rows, DeviceRows) or name == "cpu":
        return rows
    DEVICE.check(type(estimator).__name__, "device", name)
    if part := _foreign_part(kernel):
        raise unsupported(part, name)
    if not isinstance(rows, DenseRows):
        raise unsupported("Sparse X" if isinstance(rows, SparseRows) else "X with text", name)
    return DeviceRows.moved(rows, gpu.cuda_device(name, estimator.cache_size))


def for_prediction(estimator: Any, rows: Rows, kernel: Kernel) -> Rows:
    """Like `for_fit`, but a stored model must also predict on a machine without a GPU."""
    try:
        return for_fit(estimator, rows, kernel)
    except (ImportError, gpu.NoGpuError) as error:
        warn(f"Predicting on the CPU, with the same results. {error}")
        return rows


def answered_on_host(estimator: Any, X: Any) -> Any:
    """Return X in a form for which a fitted estimator's predictions are NumPy's."""
    model = getattr(estimator, "_model", None)
    return X if model is None else wrapped(estimator, X, model.kernel)


def on_any_device(score: Callable[..., float]) -> Callable[..., float]:
    """Let scikit-learn's `score` compare predictions and truth on the host."""

    @wraps(score)
    def on_host(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        return score(self, answered_on_host(self, X), gpu.on_host(y), gpu.on_host(sample_weight))

    return on_host


def _foreign_part(kernel: Kernel) -> str | None:
    """Name a part of a kernel that only the host can compute."""
    if isinstance(kernel, Precomputed):
        return "A precomputed kernel"
    if not (kernel._inner() or isinstance(kernel, Numeric | Constant)):
        return f"The kernel {kernel!r}"
    return next(filter(None, map(_foreign_part, kernel._inner().values())), None)
