"""In place of `libsvm`'s three predictions, and of their twins for sparse rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import sparse

from widemargin._accelerate.calls import Call, Declined, Replacement
from widemargin._accelerate.kernel_fit import ESTIMATORS, KERNELS
from widemargin._accelerate.layout import Arrays
from widemargin._data import Rows, as_rows
from widemargin._estimators.kernel_choice import kernel_named
from widemargin._formats.libsvm_layout import libsvm_sign
from widemargin._model.model import Model
from widemargin._model.probabilities import as_libsvm_couples
from widemargin._runtime import threads
from widemargin._types import Floats

# Each call prepares the support vectors anew, which does not pay for fewer rows or kernel values.
_FEWEST_ROWS, _FEWEST_VALUES = 8, 4096

Method: TypeAlias = Callable[[Call, Model, Rows], Floats]


def _predict(call: Call, model: Model, rows: Rows) -> Floats:
    if model.n_classes > 1:
        return model.winners(rows).astype(np.float64)
    if ESTIMATORS[call.svm_type] != "OneClassSVM":
        return model.scores(rows).ravel()
    # There a score of exactly zero is an outlier's.
    opposite = replace(model, coefficients=-model.coefficients, intercepts=-model.intercepts)
    return np.where(opposite.winners(rows), -1.0, 1.0)


def _decision_function(call: Call, model: Model, rows: Rows) -> Floats:
    return np.multiply(libsvm_sign(model.n_classes), model.scores(rows).T, order="C")


def _predict_proba(call: Call, model: Model, rows: Rows) -> Floats:
    assert model.sigmoids is not None
    couple = partial(as_libsvm_couples, sigmoids=model.sigmoids, n_classes=model.n_classes)
    return np.ascontiguousarray(model.map_scores(rows, couple).T)


def _dense(method: Method, call: Call) -> tuple[Floats, str]:
    count, n_classes = call.X.shape[0], len(call.nSV) if call.svm_type < 2 else 1
    if count < _FEWEST_ROWS or count * len(call.support) < _FEWEST_VALUES:
        raise Declined("For so few kernel values, it is as fast.")
    kernel = kernel_named(call.kernel, gamma=call.gamma, degree=call.degree, coef0=call.coef0)
    coefficients = np.reshape(call.sv_coef, (max(n_classes - 1, 1), len(call.support)))
    parts = call.support, call.SV, call.nSV, coefficients, call.intercept, call.probA, call.probB
    model = Arrays(*parts).model(kernel, n_classes)
    if not _fit_each_other(call, model):
        raise Declined("The model's arrays do not fit each other.")
    with threads.limit(None):
        return method(call, model, as_rows(call.X)), ""


def _fit_each_other(call: Call, model: Model) -> bool:
    """Tell whether the arrays' shapes agree. Users may change them, and native code trusts them."""
    k, counts, width = model.n_classes, np.asarray(model.counts), call.X.shape[1]
    if call.kernel == "precomputed":
        within = model.support.min() >= 0 and model.support.max() < width
    else:
        within = call.SV.shape == (len(model.support), width)
    grouped = counts.min() >= 0 and counts.sum() == len(model.support)
    return bool(within and grouped and model.intercepts.shape == (max(1, k * (k - 1) // 2),))


def _sparse(method: Method, call: Call) -> tuple[Floats, str]:
    """Predict on sparse rows. The call gives no width, but empty columns change no kernel value."""
    width = 1 + int(max(call.T_indices.max(initial=0), call.SV_indices.max(initial=0)))
    X, vectors = (
        sparse.csr_array((values, columns, starts), (len(starts) - 1, width))
        for values, columns, starts in [
            (call.T_data, call.T_indices, call.T_indptr),
            (call.SV_data, call.SV_indices, call.SV_indptr),
        ]
    )
    renamed = {"X": X, "SV": vectors, "kernel": KERNELS[call.kernel_type]}
    return _dense(method, Call(**vars(call), **renamed, support=np.arange(vectors.shape[0])))


def _title(name: str, call: Call) -> str:
    count = len(call.X) if hasattr(call, "X") else len(call.T_indptr) - 1
    return f"{ESTIMATORS[call.svm_type]}.{name} on {count:,} rows"


_METHODS: dict[str, Method] = {
    "predict": _predict,
    "decision_function": _decision_function,
    "predict_proba": _predict_proba,
}
DENSE = {
    name: Replacement(
        "X support SV nSV sv_coef intercept probA probB svm_type kernel degree gamma coef0 "
        "class_weight sample_weight cache_size",
        partial(_title, name),
        partial(_dense, method),
    )
    for name, method in _METHODS.items()
}
SPARSE = {
    f"libsvm_sparse_{name}": Replacement(
        "T_data T_indices T_indptr SV_data SV_indices SV_indptr sv_coef intercept svm_type "
        "kernel_type degree gamma coef0 eps C class_weight nu p shrinking probability nSV probA "
        "probB",
        partial(_title, name),
        partial(_sparse, method),
    )
    for name, method in _METHODS.items()
}
