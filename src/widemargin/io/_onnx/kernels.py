"""Kernel values between the input's rows and fixed vectors."""

from typing import Any

import numpy as np

from widemargin._data import NumericRows, Rows, as_rows, dense
from widemargin._gram import expression as ex
from widemargin._gram.links import OfDistance
from widemargin._native import Measure
from widemargin._types import Floats
from widemargin.io._onnx.graph import Graph, refuse
from widemargin.io._onnx.traced import traced

# Computing a squared distance as |x|^2 + |z|^2 - 2 <x, z> has an error of about gamma |z|^2 machine
# epsilons. Where gamma |z|^2 exceeds this, the columns are subtracted instead.
_EXPANSION_REACH = 1e3


def kernel_values(graph: Graph, kernel: Any, X: str, vectors: Rows) -> str:
    """Return the table of (rows, vectors)."""
    if not isinstance(vectors, NumericRows):
        raise refuse(f"The kernel {kernel!r}, whose rows are not numbers,")
    graph.reserve(8 * len(vectors) * vectors.width)
    return _values(graph, kernel._expression(), X, np.asarray(vectors.dense(), np.float64))


def landmark_sums(graph: Graph, model: Any, X: str) -> str:
    """Return the weighted sums of kernel values at a model's landmarks."""
    values = kernel_values(graph, model.kernel_, X, as_rows(model.landmarks_))
    return graph.affine(values, model.landmark_coef_.T)


def diagonal(graph: Graph, expression: ex.Expression, X: str) -> Any:
    """Return k(x, x) as a traced column, or as a number, for an expression that has values."""
    match expression:
        case ex.Dot():
            return traced(graph, _squared_norms(graph, X))
        case ex.Tile(Measure.dot, link, scale, offset):
            norms = scale * diagonal(graph, ex.Dot(), X)
            return link(norms + offset, 2 * norms)
        case ex.Fixed(value):
            return value
        case ex.Add(left, right):
            return diagonal(graph, left, X) + diagonal(graph, right, X)
        case ex.Multiply(left, right):
            return diagonal(graph, left, X) * diagonal(graph, right, X)
        case ex.Raise(base, exponent):
            return diagonal(graph, base, X) ** exponent
        case ex.Select(inner, columns=columns):
            return diagonal(graph, inner, graph.columns(X, columns))
        case ex.Scale(inner):
            return diagonal(graph, inner, X)
    return 1.0  # A function of a distance.


def _values(graph: Graph, expression: ex.Expression, X: str, Z: Floats) -> str:
    match expression:
        case ex.Dot():
            return graph.affine(X, Z.T)
        case ex.Tile():
            return _tile(graph, expression, X, Z)
        case ex.Fixed(value):
            return graph.filled(X, np.full(len(Z), value))
        case ex.Add(left, right):
            return graph("Add", _values(graph, left, X, Z), _values(graph, right, X, Z))
        case ex.Multiply(left, right):
            return graph("Mul", _values(graph, left, X, Z), _values(graph, right, X, Z))
        case ex.Raise(base, exponent):
            return graph("Pow", _values(graph, base, X, Z), float(exponent))
        case ex.Select(inner, columns=columns):
            return _values(graph, inner, graph.columns(X, columns), Z[:, columns])
        case ex.Scale(inner, factors):
            centre = Z.mean(axis=0)
            X, Z = graph("Sub", X, centre), Z - centre
            if factors.ndim == 1:
                return _values(graph, inner, graph("Mul", X, factors), Z * factors)
            graph.reserve(8 * factors.shape[0] * factors.shape[1])
            return _values(graph, inner, graph.affine(X, dense(factors)), Z @ factors)
        case ex.Map(name=name) | ex.Call(name=name):
            raise refuse(f"The kernel {name}")
    raise refuse("A precomputed kernel inside another")


def _tile(graph: Graph, tile: ex.Tile, X: str, Z: Floats) -> str:
    norms = None
    if tile.measure is Measure.dot:
        argument = graph("Add", graph.affine(X, tile.scale * Z.T), float(tile.offset))
    else:
        argument = graph("Mul", _distances(graph, tile, X, Z), float(tile.scale))
    if tile.link.with_norms:
        norms = tile.scale * (traced(graph, _squared_norms(graph, X)) + np.vecdot(Z, Z))
    return str(tile.link(traced(graph, argument), norms).value)


def _distances(graph: Graph, tile: ex.Tile, X: str, Z: Floats) -> str:
    if tile.measure is Measure.absolute:
        return _by_column(graph, X, Z, _absolute)
    centre = Z.mean(axis=0)
    centred = Z - centre
    norms = np.einsum("ij,ij->i", centred, centred)
    assert isinstance(tile.link, OfDistance)
    if tile.link.has_corner or -tile.scale * norms.max() > _EXPANSION_REACH:
        return _by_column(graph, X, Z, _square)
    X = graph("Sub", X, centre)
    expanded = graph("Add", graph.affine(X, -2 * centred.T, norms), _squared_norms(graph, X))
    return graph("Max", expanded, 0.0)


def _squared_norms(graph: Graph, X: str) -> str:
    return graph.row_sums(graph("Mul", X, X))


def _by_column(graph: Graph, X: str, Z: Floats, term: Any) -> str:
    """Add up a term of each column in a loop, which never holds rows x vectors x columns."""
    columns = graph("Unsqueeze", graph("Transpose", X), [2])
    return graph.summed(graph.filled(X, np.zeros(len(Z))), term, columns, Z.T)


def _absolute(graph: Graph, x: str, z: str) -> str:
    return graph("Abs", graph("Sub", x, z))


def _square(graph: Graph, x: str, z: str) -> str:
    difference = graph("Sub", x, z)
    return graph("Mul", difference, difference)
