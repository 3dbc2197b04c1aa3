"""In place of `libsvm.fit`, and of its twin for sparse rows."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from widemargin._accelerate.calls import Call, Declined, Replacement, class_weights
from widemargin._accelerate.layout import Arrays
from widemargin._data import Rows
from widemargin._data.dataset import Dataset
from widemargin._estimators.base import quiet
from widemargin._estimators.kernel_choice import asymmetry, kernel_named
from widemargin._estimators.one_class import OneClassSVM
from widemargin._estimators.svc import SVC, NuSVC
from widemargin._estimators.svr import SVR, NuSVR
from widemargin._gram.expression import Definiteness
from widemargin._runtime import memory

# In the order of scikit-learn's numbers for them.
ESTIMATORS = ("SVC", "NuSVC", "OneClassSVM", "SVR", "NuSVR")
KERNELS = ("linear", "poly", "rbf", "sigmoid", "precomputed")

# scikit-learn's default `cache_size`. A smaller one was chosen to save memory, so we respect it.
_USUAL_MEGABYTES = 200

_INDEFINITE = "The kernel is indefinite, so another solver may stop at another point."


class _PlainSigmoids:
    """LIBSVM fits its sigmoids without the rows' weights."""

    def _dataset(self, rows: Rows, y: Any, sample_weight: Any) -> Dataset:
        data: Dataset = super()._dataset(rows, y, sample_weight)  # type: ignore[misc]
        return replace(data, weighs_sigmoids=False)


class _SVC(_PlainSigmoids, SVC):
    pass


class _NuSVC(_PlainSigmoids, NuSVC):
    pass


_OURS = _SVC, _NuSVC, OneClassSVM, SVR, NuSVR


def _fit(call: Call) -> tuple[tuple[Any, ...], object]:
    weights = np.asarray(call.sample_weight)
    weights = weights if len(weights) else np.ones(len(call.Y))
    estimator = _estimator(call, weights)
    with quiet():
        model = estimator.fit(call.X, call.Y, weights)._model
    if model.certificate.status == "max_iter":
        raise Declined("The fit ends at max_iter, which counts scikit-learn's own steps.")
    if model.certificate.status == "indefinite":
        raise Declined(_INDEFINITE)
    if estimator._formulation().has_no_boundary(model.squared_norms):
        raise Declined("At this nu the solution is w = 0.")
    arrays = Arrays.of(model)
    if call.kernel != "precomputed":  # scikit-learn counts only the rows that have weight.
        arrays = arrays._replace(support=np.cumsum(weights > 0, dtype=np.int32)[model.support] - 1)
    return (*arrays, 0, np.array(estimator.n_iter_, np.int32, ndmin=1)), model.certificate


def _estimator(call: Call, weights: Any) -> Any:
    """Return our estimator for the problem that scikit-learn's solver would be given."""
    shape = {"gamma": call.gamma, "degree": call.degree, "coef0": call.coef0}
    if kernel_named(call.kernel, **shape)._definiteness is Definiteness.INDEFINITE:
        raise Declined(_INDEFINITE)
    if call.kernel == "precomputed" and asymmetry(call.X):
        raise Declined("The kernel matrix is not symmetric.")
    kind, arguments = _OURS[call.svm_type], dict(vars(call))
    arguments |= {
        "cache_size": _cache_size(call.cache_size),
        "probability": bool(call.probability),
        "random_state": call.random_seed,
        "shrinking": bool(call.shrinking),
    }
    if call.svm_type < 2:
        # Its NuSVC takes class weights and then ignores them.
        factors = np.ones(len(call.class_weight)) if call.svm_type else call.class_weight
        arguments["class_weight"] = class_weights(call.Y, weights, factors)
    return kind(**{name: arguments[name] for name in kind._get_param_names() if name in arguments})


def _cache_size(megabytes: float) -> float | None:
    return None if _USUAL_MEGABYTES <= megabytes <= memory.budget(None) / 2**20 else megabytes


def _fit_sparse(call: Call) -> tuple[tuple[Any, ...], object]:
    X = sparse.csr_array((call.values, call.indices, call.indptr), (len(call.Y), call.n_features))
    renamed = {"X": X, "kernel": KERNELS[call.kernel_type], "tol": call.eps, "epsilon": call.p}
    found, remark = _fit(Call(**vars(call), **renamed))
    support, vectors, counts, coefficients, intercepts, *rest = found
    return (support, vectors, coefficients.ravel(), intercepts, counts, *rest), remark


def _title(call: Call) -> str:
    return f"{ESTIMATORS[call.svm_type]}.fit on {len(call.Y):,} rows"


DENSE = {
    "fit": Replacement(
        "X Y svm_type kernel degree gamma coef0 tol C nu epsilon class_weight sample_weight "
        "shrinking probability cache_size max_iter random_seed",
        _title,
        _fit,
    )
}
SPARSE = {
    "libsvm_sparse_train": Replacement(
        "n_features values indices indptr Y svm_type kernel_type degree gamma coef0 eps C "
        "class_weight sample_weight nu cache_size p shrinking probability max_iter random_seed",
        _title,
        _fit_sparse,
    )
}
