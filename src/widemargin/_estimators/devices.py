"""Where a kernel estimator works: on the device of X, or on the one that its `device` names."""

import re
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier

from widemargin import _arguments as rules
from widemargin._data import DenseRows, Rows, SparseRows
from widemargin._data.device import DeviceRows
from widemargin._estimators.base import warn
from widemargin._gram.device.build import unsupported
from widemargin._runtime import gpu
from widemargin._runtime.device import is_on_device
from widemargin._types import Array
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
    if "sparse" in str(getattr(X, "layout", "")):
        raise unsupported("Sparse X", device.name)
    if X.ndim != 2 or 0 in X.shape or device.xp.isdtype(X.dtype, "complex floating"):
        raise ValueError(
            f"{name} needs a 2-D array of real numbers with at least one row and column, but X has "
            f"the shape {tuple(X.shape)} and the type {X.dtype}. Reshape your data, or convert it."
        )
    return DeviceRows.of(X, device)


def for_fit(estimator: Any, rows: Rows, kernel: Kernel) -> Rows:
    """Move checked rows to the estimator's `device`, unless they are on one already."""
    name = getattr(estimator, "device", "cpu")  # A subclass may set only the older arguments.
    if isinstance(rows, DeviceRows) or name == "cpu":
        return rows
    checked = movable(estimator, rows, kernel)
    return DeviceRows.moved(checked, gpu.cuda_device(name, estimator.cache_size))


def movable(estimator: Any, rows: Rows, kernel: Kernel) -> DenseRows:
    """Return rows of the host, unless the estimator's `device` cannot take them or their kernel."""
    DEVICE.check(type(estimator).__name__, "device", name := estimator.device)
    if part := _foreign_part(kernel):
        raise unsupported(part, name)
    if not isinstance(rows, DenseRows):
        raise unsupported("Sparse X" if isinstance(rows, SparseRows) else "X with text", name)
    return rows


def for_prediction(estimator: Any, rows: Rows, kernel: Kernel) -> Rows:
    """Like `for_fit`, but a stored model must also predict on a machine without a GPU."""
    try:
        return for_fit(estimator, rows, kernel)
    except (ImportError, gpu.NoGpuError) as error:
        warn(f"Predicting on the CPU, with the same results. {error}")
        return rows


def answer(estimator: Any, X: Any, result: Array, *, labels: bool = False) -> Array:
    """Return a fitted estimator's result on the device where it worked, if that is X's."""
    return gpu.beside(X, result, exact=labels) if _works_beside(estimator, X) else result


def answered_on_host(estimator: Any, X: Any) -> Any:
    """Return X in a form for which a fitted estimator's results are NumPy's."""
    return wrapped(estimator, X, estimator.kernel_) if _works_beside(estimator, X) else X


def for_inspection(estimator: Any, X: Any) -> Any:
    """Return X on the host, unless the estimator's kernel is a function of the user's."""
    kernel = getattr(estimator, "kernel_", None)
    as_given = isinstance(kernel, Kernel) and kernel._takes_objects and _foreign_part(kernel)
    return X if as_given else gpu.on_host(X)


class ScoredOnHost:
    """Lets scikit-learn's `score` compare predictions and truth that are on a device."""

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy of a classifier, or the R2 of a regressor.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_samples, n_features)
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional

        Returns
        -------
        float
        """
        mixin = ClassifierMixin if is_classifier(self) else RegressorMixin
        rows, truth = answered_on_host(self, X), gpu.on_host(y)
        return float(mixin.score(self, rows, truth, gpu.on_host(sample_weight)))


def _works_beside(estimator: Any, X: Any) -> bool:
    if not (is_on_device(X) and hasattr(estimator, "device") and hasattr(estimator, "_model")):
        return False
    return not _foreign_part(estimator._model.kernel)


def _foreign_part(kernel: Kernel) -> str | None:
    """Name a part of a kernel that only the host can compute."""
    if isinstance(kernel, Precomputed):
        return "A precomputed kernel"
    if not (kernel._inner() or isinstance(kernel, Numeric | Constant)):
        return f"The kernel {kernel!r}"
    return next(filter(None, map(_foreign_part, kernel._inner().values())), None)
