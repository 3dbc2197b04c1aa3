"""Kernel values between the input's rows and fixed vectors."""

from typing import Any

import numpy as np

from widemargin import kernels
from widemargin._data import NumericRows, Rows, as_rows
from widemargin._types import Floats
from widemargin.io._onnx.graph import Graph, refuse

# |x|^2 + |z|^2 - 2 <x, z> loses about gamma |z|^2 epsilons. Past this, differences are taken.
_EXPANSION_REACH = 1e3


def kernel_values(graph: Graph, kernel: Any, X: str, vectors: Rows) -> str:
    """Return the table of (rows, vectors)."""
    if not isinstance(vectors, NumericRows):
        raise refuse(f"The kernel {kernel!r}, whose rows are not numbers,")
    graph.reserve(8 * len(vectors) * vectors.width)
    return _values(graph, kernel, X, np.asarray(vectors.dense(), np.float64))


def landmark_sums(graph: Graph, model: Any, X: str) -> str:
    """Return the weighted sums of kernel values at a model's landmarks."""
    values = kernel_values(graph, model.kernel_, X, as_rows(model.landmarks_))
    return graph.affine(values, model.landmark_coef_.T)


def _values(graph: Graph, kernel: Any, X: str, Z: Floats) -> str:
    match type(kernel):
        case kernels.Linear:
            return graph.affine(X, Z.T)
        case kernels.Polynomial:
            return _power(graph, _line(graph, kernel, X, Z), kernel.degree)
        case kernels.Sigmoid:
            return graph("Tanh", _line(graph, kernel, X, Z))
        case kernels.RBF if np.ndim(kernel.gamma):
            centre, factors = Z.mean(axis=0), np.sqrt(kernel.gamma)
            stretched = graph("Mul", graph("Sub", X, centre), factors)
            return _values(graph, kernels.RBF(1.0), stretched, (Z - centre) * factors)
        case kernels.RBF:
            return _decay(graph, _squared_distances(graph, X, Z, kernel.gamma), kernel.gamma)
        case kernels.Laplacian:
            return _decay(graph, _by_column(graph, X, Z, _absolute), kernel.gamma)
        case kernels.Constant:
            return graph.filled(X, np.full(len(Z), float(kernel.value)))
        case kernels.Sum | kernels.Product:
            parts = (_values(graph, part, X, Z) for part in (kernel.k1, kernel.k2))
            return graph("Add" if isinstance(kernel, kernels.Sum) else "Mul", *parts)
        case kernels.Power:
            return _power(graph, _values(graph, kernel.kernel, X, Z), kernel.exponent)
        case kernels.OnColumns:
            columns = np.atleast_1d(kernel.columns)
            return _values(graph, kernel.kernel, graph.columns(X, columns), Z[:, columns])
    raise refuse(f"The kernel {kernel!r}")


def _line(graph: Graph, kernel: Any, X: str, Z: Floats) -> str:
    return graph("Add", graph.affine(X, float(kernel.gamma) * Z.T), float(kernel.coef0))


def _power(graph: Graph, values: str, exponent: int) -> str:
    return graph("Pow", values, float(exponent))


def _decay(graph: Graph, distances: str, gamma: float) -> str:
    return graph("Exp", graph("Mul", distances, -float(gamma)))


def _squared_distances(graph: Graph, X: str, Z: Floats, gamma: float) -> str:
    centre = Z.mean(axis=0)
    centred = Z - centre
    norms = np.einsum("ij,ij->i", centred, centred)
    if gamma * norms.max() > _EXPANSION_REACH:
        return _by_column(graph, X, Z, _square)
    X = graph("Sub", X, centre)
    own = graph.row_sums(graph("Mul", X, X))
    return graph("Max", graph("Add", graph.affine(X, -2 * centred.T, norms), own), 0.0)


def _by_column(graph: Graph, X: str, Z: Floats, term: Any) -> str:
    """Add up a term of each column in a loop, which never holds rows x vectors x columns."""
    columns = graph("Unsqueeze", graph("Transpose", X), [2])
    return graph.summed(graph.filled(X, np.zeros(len(Z))), term, columns, Z.T)


def _absolute(graph: Graph, x: str, z: str) -> str:
    return graph("Abs", graph("Sub", x, z))


def _square(graph: Graph, x: str, z: str) -> str:
    difference = graph("Sub", x, z)
    return graph("Mul", difference, difference)
