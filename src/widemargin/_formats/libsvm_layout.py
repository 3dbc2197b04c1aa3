"""Between LIBSVM's layout, whose scores speak for the earlier class of a pair, and a `Model`."""

from dataclasses import replace
from typing import Any

import numpy as np

from widemargin._data import DenseRows, NumericRows, SparseRows
from widemargin._formats.libsvm_model import CLASSIFIERS, LibsvmModel
from widemargin._model.model import Model
from widemargin._model.pairs import class_pairs, pairs_of_classes
from widemargin._types import Floats, Indices, Mask
from widemargin.kernels import RBF, Kernel, Linear, Polynomial, Sigmoid
from widemargin.kernels._custom import Precomputed

# Up to this many cells per stored value, a table costs little more memory than sparse rows.
_CELLS_PER_VALUE = 4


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
    sign = -1.0 if model.svm_type in CLASSIFIERS else 1.0
    support = np.arange(len(model.vectors))
    if model.kernel_type == "precomputed":
        support, vectors = model.vectors.values.astype(np.intp) - 1, DenseRows(np.empty((0, 0)))
    sigmoids = None
    if model.prob_a is not None and model.prob_b is not None:
        sigmoids = np.column_stack([-model.prob_a, model.prob_b])
    return Model(
        kernel=kernel_of(model.kernel_type, model.degree, model.gamma, model.coef0),
        basis=vectors,
        support=support,
        n_classes=1 if model.class_sizes is None else len(model.class_sizes),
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
    sign, sigmoids = 1.0 if labels is None else -1.0, fitted.sigmoids
    return LibsvmModel(
        svm_type=svm_type,
        **kernel_fields(fitted.kernel),
        vectors=vectors,
        coefficients=sign * fitted.coefficients + 0.0,
        rho=-sign * fitted.intercepts + 0.0,
        labels=labels,
        class_sizes=None if labels is None else fitted.counts,
        prob_a=None if sigmoids is None else -sigmoids[:, 0],
        prob_b=None if sigmoids is None else sigmoids[:, 1],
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
