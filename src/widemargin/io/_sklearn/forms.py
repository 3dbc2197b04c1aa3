"""Rewriting a model as scikit-learn's kernel classes store one: a sum over support vectors."""

from dataclasses import replace
from typing import Any

import numpy as np

from widemargin._data import SparseRows, dense
from widemargin._model.model import Model
from widemargin._model.pairs import class_pairs
from widemargin.kernels import RBF, Custom, Linear, Polynomial, Sigmoid
from widemargin.kernels._custom import Precomputed

_KERNELS: dict[type, str] = {
    Linear: "linear",
    Polynomial: "poly",
    RBF: "rbf",
    Sigmoid: "sigmoid",
    Precomputed: "precomputed",
}
_OTHER_WAYS = "Store the model with widemargin.save or pickle, or try widemargin.io.to_onnx or to_c"


def refusal(what: str, remedy: str = _OTHER_WAYS) -> TypeError:
    return TypeError(f"scikit-learn has no form for {what}. {remedy}.")


def kernel_arguments(model: Model) -> dict[str, Any]:
    kernel = model.kernel
    if isinstance(kernel, Custom):
        return {"kernel": kernel.function}
    if type(kernel) not in _KERNELS:
        raise refusal(f"the kernel {kernel!r}")
    if np.ndim(getattr(kernel, "gamma", 0)):
        raise refusal("a kernel with a gamma for each column")
    return {"kernel": _KERNELS[type(kernel)], **kernel.get_params()}


def in_their_form(model: Model) -> Model:
    """Return a sum over vectors that are grouped by class, given a score or one for each pair."""
    return _by_pairs(_without_diagonal(_over_vectors(model)))


def one_score(model: Model, code: int) -> Model:
    """Return the model of one class against the rest."""
    own = slice(code, code + 1)
    return replace(
        model,
        n_classes=2,
        counts=None,
        coefficients=model.coefficients[own],
        intercepts=model.intercepts[own],
        weights=None if model.weights is None else model.weights[own],
    )


def _over_vectors(model: Model) -> Model:
    """Turn a linear model's w into its one support vector: a sparse one, which suits any rows."""
    if model.weights is None or model.counts is not None or len(model.support):
        return model
    basis = SparseRows.from_dense(dense(model.weights))
    return replace(model, basis=basis, support=np.arange(1), coefficients=np.ones((1, 1)))


def _without_diagonal(model: Model) -> Model:
    if not model.diagonal_factor:
        return model
    if not isinstance(model.kernel, RBF):
        raise refusal("a ball under any kernel but RBF, since its score has a term in k(x, x)")
    return replace(model, intercepts=model.intercepts + model.diagonal_factor, diagonal_factor=0.0)


def _by_pairs(model: Model) -> Model:
    """Group the vectors by class, as LIBSVM does.

    Where all pairs share the same vectors, each class gets a copy for its pairs with later classes.
    """
    if model.by_pairs or (k := model.n_classes) == 1:
        return model
    size, (earlier, later) = len(model.support), class_pairs(k)
    copies, table = np.tile(np.arange(size), k - 1), np.zeros((k - 1, k - 1, size))
    table[later - 1, earlier] = model.coefficients
    return replace(
        model,
        rule="ovo",
        basis=model.basis.take(copies) if len(model.basis) else model.basis,
        support=model.support[copies],
        counts=np.append(np.full(k - 1, size), 0),
        coefficients=table.reshape(k - 1, -1),
    )
