"""Conversion between a `Model` and the arrays in which LIBSVM keeps one."""

from dataclasses import replace
from typing import Any

import numpy as np

from widemargin._data import DenseRows, NumericRows, SparseRows
from widemargin._formats.libsvm_model import LibsvmModel
from widemargin._model.model import Model
from widemargin._model.pairs import class_pairs, pairs_of_classes
from widemargin._types import Floats, Indices, Mask
from widemargin.kernels import RBF, Kernel, Linear, Polynomial, Sigmoid
from widemargin.kernels._custom import Precomputed

# With up to this many cells per stored value, dense rows take little more memory than sparse ones.
_CELLS_PER_VALUE = 4


def libsvm_sign(n_classes: int) -> float:
    """Return the factor between a model's scores and LIBSVM's.

    A positive score favours the later class of a pair in a `Model`, and the earlier one in LIBSVM.
    """
    return -1.0 if n_classes > 1 else 1.0


def from_platt(prob_a: Floats, prob_b: Floats) -> Floats:
    """Return a model's sigmoids, of shape (pairs, 2), from LIBSVM's probA and probB."""
    return np.column_stack([-prob_a, prob_b])


def to_platt(sigmoids: Floats) -> tuple[Floats, Floats]:
    """Return LIBSVM's probA and probB, as new arrays."""
    return -sigmoids[:, 0], sigmoids[:, 1].copy()


def kernel_of(kernel_type: str, degree: int, gamma: float, coef0: float) -> Kernel:
    return {
        "linear": Linear(),
        "polynomial": Polynomial(degree, gamma, coef0),
        "rbf": RBF(gamma),
        "sigmoid": Sigmoid(gamma, coef0),
        "precomputed": Precomputed(),
    }[kernel_type]


def dense_if_cheap(rows: SparseRows) -> NumericRows:
    cheap = len(rows) * rows.width <= _CELLS_PER_VALUE * len(rows.values)
    return DenseRows(rows.dense()) if cheap else rows


def invalid_labels(labels: Floats) -> Mask:
    """Mark the numbers that a model file cannot hold as classes."""
    return np.not_equal(labels, np.clip(labels.round(), -(2**31), 2**31 - 1)).astype(bool)


def to_model(model: LibsvmModel, vectors: NumericRows) -> Model:
    """Return the model, with classes in the file's order and `vectors` in place of its own."""
    n_classes = 1 if model.class_sizes is None else len(model.class_sizes)
    sign, support = libsvm_sign(n_classes), np.arange(len(model.vectors))
    if model.kernel_type == "precomputed":
        support, vectors = model.vectors.values.astype(np.intp) - 1, DenseRows(np.empty((0, 0)))
    sigmoids = None
    if model.prob_a is not None and model.prob_b is not None:
        sigmoids = from_platt(model.prob_a, model.prob_b)
    return Model(
        kernel=kernel_of(model.kernel_type, model.degree, model.gamma, model.coef0),
        basis=vectors,
        support=support,
        n_classes=n_classes,
        counts=np.array([len(support)]) if model.class_sizes is None else model.class_sizes,
        coefficients=sign * model.coefficients,
        intercepts=-sign * model.rho,
        squared_norms=np.full(len(model.rho), np.nan),
        iterations=np.zeros(len(model.rho), np.intp),
        certificate=None,
        sigmoids=sigmoids,
    )


def to_record(
    fitted: Model, svm_type: str, vectors: SparseRows, labels: Indices | None
) -> LibsvmModel:
    """Return the record of a model, given its vectors as the file is to have them."""
    sign = libsvm_sign(fitted.n_classes)
    prob_a, prob_b = (None, None) if fitted.sigmoids is None else to_platt(fitted.sigmoids)
    return LibsvmModel(
        svm_type=svm_type,
        **kernel_fields(fitted.kernel),
        vectors=vectors,
        coefficients=sign * fitted.coefficients + 0.0,
        rho=-sign * fitted.intercepts + 0.0,
        labels=labels,
        class_sizes=None if labels is None else fitted.counts,
        prob_a=prob_a,
        prob_b=prob_b,
    )


def kernel_fields(kernel: Kernel) -> dict[str, Any]:
    parameters = kernel.get_params()
    standard = type(kernel) in (Linear, Polynomial, RBF, Sigmoid, Precomputed)
    if not standard or any(map(np.ndim, parameters.values())):
        raise ValueError(
            f"LIBSVM has no kernel like {kernel!r}. Store the model with widemargin.save, or fit "
            'it with kernel="precomputed".'
        )
    return {"kernel_type": type(kernel).__name__.lower(), **parameters}


def row_references(numbers: Floats | Indices) -> SparseRows:
    """Return the vectors `0:number` of a model with a precomputed kernel."""
    return SparseRows(numbers, np.zeros(len(numbers)), np.arange(len(numbers) + 1), 1)


def reordered(fitted: Model, order: Indices) -> Model:
    """Return the same classifier with its class `order[c]` as class c."""
    k = fitted.n_classes
    assert fitted.counts is not None
    earlier, later = (order[side] for side in class_pairs(k))
    pairs = pairs_of_classes(k)[earlier, later - (later > earlier)]
    signs = np.where(earlier < later, 1.0, -1.0)
    owners = np.argsort(order)[np.repeat(np.arange(k), fitted.counts)]
    moved = np.argsort(owners, kind="stable")
    # For each coefficient: its own class and the opposing one, by new number and then by old.
    own, rank = owners[moved], np.arange(k - 1)[:, None]
    other = rank + (rank >= own)
    was_own, was_other = order[own], order[other]
    coefficients = fitted.coefficients[was_other - (was_other > was_own), moved]
    coefficients[(own < other) != (was_own < was_other)] *= -1
    sigmoids, weights = fitted.sigmoids, fitted.weights
    if sigmoids is not None:
        sigmoids = np.column_stack([sigmoids[pairs, 0], signs * sigmoids[pairs, 1]])
    return replace(
        fitted,
        basis=fitted.basis.take(moved) if len(fitted.basis) else fitted.basis,
        support=fitted.support[moved],
        counts=fitted.counts[order],
        coefficients=coefficients,
        intercepts=signs * fitted.intercepts[pairs],
        squared_norms=fitted.squared_norms[pairs],
        iterations=fitted.iterations[pairs],
        weights=None if weights is None else signs[:, None] * weights[pairs],
        sigmoids=sigmoids,
    )
