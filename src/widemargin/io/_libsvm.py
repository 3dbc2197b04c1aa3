"""LIBSVM's model files, to and from the kernel estimators."""

import os
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from widemargin._arguments import BOOLEAN, NONE, integer
from widemargin._data import SparseRows
from widemargin._estimators.kernel_model import KernelModel
from widemargin._estimators.one_class import OneClassSVM
from widemargin._estimators.svc import SVC, NuSVC
from widemargin._estimators.svr import SVR, NuSVR
from widemargin._formats import libsvm_layout as layout
from widemargin._formats.libsvm_model import SVM_TYPES, LibsvmModel, read_model, write_model
from widemargin._formats.packing import FormatError, Source, name_of
from widemargin._model.model import Model
from widemargin._types import Array, Indices
from widemargin.kernels._custom import Precomputed

_ESTIMATORS = dict(zip(SVM_TYPES, (SVC, NuSVC, OneClassSVM, SVR, NuSVR), strict=True))


def read_libsvm_model(
    path: Source, *, n_features: int | None = None, zero_based: bool = False
) -> Any:
    """Read a LIBSVM model file as a fitted SVC, NuSVC, OneClassSVM, SVR or NuSVR.

    The file does not hold C, nu, epsilon or the training rows. So those parameters keep their
    defaults, `support_` just counts the vectors, `margin_` is NaN and `certificate_` is None.

    Parameters
    ----------
    path : path or open file
    n_features : int, optional
        The number of columns, which the file does not hold; by default as many as its vectors
        use. For a precomputed kernel, the number of training rows.
    zero_based : bool, default=False
        Whether the first column has index 0 rather than 1, as for `read_svmlight`.

    Returns
    -------
    estimator
        A classifier has its classes sorted, and gives a tied vote to the first of them.
    """
    (NONE | integer(1)).check("read_libsvm_model", "n_features", n_features)
    BOOLEAN.check("read_libsvm_model", "zero_based", zero_based)
    record, name = read_model(path), name_of(path)
    if record.labels is not None and len(record.labels) == 1:
        raise FormatError(
            f"{name} has the one class {record.labels[0]}, so it can only predict that. "
            "Train it on two classes or more."
        )
    vectors = _as_columns(record, name, n_features, 0 if zero_based else 1)
    fitted = layout.to_model(record, layout.dense_if_cheap(vectors))
    kernel = "poly" if record.kernel_type == "polynomial" else record.kernel_type
    estimator: Any = _ESTIMATORS[record.svm_type](kernel=kernel, **fitted.kernel.get_params())
    if record.labels is not None:
        fitted = layout.reordered(fitted, np.argsort(record.labels))
        estimator.probability = record.has_probabilities
        estimator.classes_ = np.sort(record.labels)
        estimator.class_weight_ = np.ones(len(record.labels))
    estimator.n_features_in_ = vectors.width
    rows = vectors.width if kernel == "precomputed" else len(vectors)
    estimator.shape_fit_ = (rows, vectors.width)
    estimator._fitted_c = 1.0
    estimator._adopt(fitted)
    return estimator


def write_libsvm_model(
    model: Any, path: str | os.PathLike[str], *, zero_based: bool = False
) -> None:
    """Write a model file that LIBSVM loads and predicts the same with.

    Parameters
    ----------
    model : fitted SVC, NuSVC, HardMarginSVC, OneClassSVM, SVR, NuSVR, QuantileSVR or LSSVR
        With one of LIBSVM's five kernels, and whole numbers as classes. It may be the result of
        a search, but not follow other steps in a pipeline, which the file could not hold.
    path : path
    zero_based : bool, default=False
        Whether the first column gets index 0 rather than 1, as for `write_svmlight`.
    """
    BOOLEAN.check("write_libsvm_model", "zero_based", zero_based)
    estimator = _sole_estimator(model)
    svm_type = next(
        (name for name, kind in _ESTIMATORS.items() if isinstance(estimator, kind)),
        "c_svc" if is_classifier(estimator) else "epsilon_svr",
    )
    fitted, labels = estimator._functions(), None
    layout.kernel_fields(fitted.kernel)
    if is_classifier(estimator):
        labels = _whole_labels(estimator.classes_)
        if labels.tolist() == [-1, 1]:  # LIBSVM always lists these two as 1, -1.
            fitted, labels = layout.reordered(fitted, np.array([1, 0])), labels[::-1]
    vectors = _as_indices(fitted, 0 if zero_based else 1)
    write_model(layout.to_record(fitted, svm_type, vectors, labels), path)


def _as_columns(record: LibsvmModel, name: str, n_features: int | None, base: int) -> SparseRows:
    vectors = record.vectors
    columns = vectors.columns.astype(np.intp) - base
    if record.kernel_type == "precomputed":
        columns = vectors.values.astype(np.intp) - 1
    if columns.min(initial=0) < 0:
        raise FormatError(
            f"{name} uses index 0, but indices are taken to start at 1. Pass zero_based=True."
        )
    needed = int(columns.max(initial=0)) + 1
    if n_features is not None and n_features < needed:
        raise FormatError(
            f"{name} needs {needed} columns, but n_features={n_features}. "
            f"Read the model and its data with n_features={needed}."
        )
    return SparseRows(vectors.values, columns, vectors.starts, int(n_features or needed))


def _as_indices(fitted: Model, base: int) -> SparseRows:
    if isinstance(fitted.kernel, Precomputed):
        return layout.row_references(fitted.support + 1)
    rows = fitted.basis
    if not isinstance(rows, SparseRows):
        rows = SparseRows.from_dense(rows.data)
    return SparseRows(rows.values, rows.columns + base, rows.starts, rows.width + base)


def _sole_estimator(model: Any) -> KernelModel:
    if isinstance(model, Pipeline):
        if len(model) > 1:
            raise ValueError(
                "A LIBSVM model file cannot hold a pipeline's earlier steps. Write model[-1], "
                "and give LIBSVM data that has been through model[:-1].transform."
            )
        return _sole_estimator(model[0])
    if isinstance(model, FixedThresholdClassifier):
        raise TypeError(
            "A LIBSVM model file cannot hold a threshold. Use widemargin.save or "
            "widemargin.io.to_onnx."
        )
    if hasattr(model, "best_estimator_"):
        return _sole_estimator(model.best_estimator_)
    if not isinstance(model, KernelModel):
        raise TypeError(
            "Only widemargin's fitted kernel models, such as SVC and SVR, can be written for "
            f"LIBSVM, not {type(model).__module__}.{type(model).__name__}."
        )
    check_is_fitted(model)
    if model._model.diagonal_factor or (is_classifier(model) and not model._model.by_pairs):
        raise TypeError(
            f"A LIBSVM model file has no form for the scores of {type(model).__name__}. Use "
            "widemargin.save or widemargin.io.to_onnx."
        )
    return model


def _whole_labels(classes: Array) -> Indices:
    if classes.dtype.kind == "O":
        classes = np.array(classes.tolist())
    if classes.dtype.kind not in "biuf" or layout.invalid_labels(classes.astype(float)).any():
        raise ValueError(
            f"LIBSVM's classes are 32-bit whole numbers, but this model has {classes[:5].tolist()}."
            " Encode y before the fit, for example with LabelEncoder."
        )
    return classes.astype(np.intp)
