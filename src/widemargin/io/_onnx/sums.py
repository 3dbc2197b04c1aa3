"""A model's scores, votes and probabilities. Every table has one row per input row."""

import numpy as np

from widemargin._data import dense
from widemargin._model import pairs
from widemargin._model.model import Model
from widemargin._model.probabilities import CLIP
from widemargin._types import Floats
from widemargin.io._onnx.graph import Graph
from widemargin.io._onnx.kernels import diagonal, kernel_values
from widemargin.io._onnx.traced import traced
from widemargin.kernels._custom import Precomputed


def scores(graph: Graph, model: Model, X: str) -> str:
    """Return one column per score of the model."""
    sums = _sums(graph, model, X)
    if not model.diagonal_factor:
        return sums
    own = model.diagonal_factor * diagonal(graph, model.kernel._expression(), X)
    return str((traced(graph, sums) + own).value)


def _sums(graph: Graph, model: Model, X: str) -> str:
    if model.weights is not None:
        return graph.affine(X, dense(model.weights).T, model.intercepts)
    if len(model.support) == 0:
        return graph.filled(X, model.intercepts)
    if isinstance(model.kernel, Precomputed):
        values = graph.columns(X, model.support)
    else:
        values = kernel_values(graph, model.kernel, X, model.basis)
    if len(model.intercepts) == 1 or not model.by_pairs:
        return graph.affine(values, model.coefficients.T, model.intercepts)
    return graph("Add", _pair_sums(graph, model, values), model.intercepts)


def _pair_sums(graph: Graph, model: Model, values: str) -> str:
    """Each class's vectors give k - 1 sums, and a pair adds one from each of its two classes."""
    assert model.counts is not None
    k, ends = model.n_classes, np.cumsum(model.counts)
    sums = []
    for start, end in zip(ends - model.counts, ends, strict=True):
        if start == end:
            sums.append(graph.filled(values, np.zeros(k - 1)))
        else:
            own = graph("Slice", values, [start], [end], [1])
            sums.append(graph.affine(own, model.coefficients[:, start:end].T))
    table, (earlier, later) = graph("Concat", *sums, axis=1), pairs.class_pairs(k)
    sides = earlier * (k - 1) + later - 1, later * (k - 1) + earlier
    return graph("Add", *(graph.columns(table, side) for side in sides))


def votes(graph: Graph, scores: str, k: int) -> str:
    wins = graph.doubles(graph("GreaterOrEqual", scores, 0.0))
    return _tally(graph, graph("Sub", 1.0, wins), wins, k)


def ranked_votes(graph: Graph, scores: str, k: int) -> str:
    summed = _tally(graph, graph("Neg", scores), scores, k)
    size = graph("Mul", graph("Add", graph("Abs", summed), 1.0), 3.0)
    return graph("Add", votes(graph, scores, k), graph("Div", summed, size))


def _tally(graph: Graph, for_earlier: str, for_later: str, k: int) -> str:
    return graph.row_sums(_by_class(graph, for_earlier, for_later, k), 2, keep=False)


def _by_class(graph: Graph, for_earlier: str, for_later: str, k: int) -> str:
    """Return, at [row, i, j], what the pair of i and j gives to i. The diagonal is zero."""
    earlier, later = pairs.class_pairs(k)
    count = len(earlier)
    places = np.full((k, k), 2 * count)
    places[earlier, later], places[later, earlier] = np.arange(2 * count).reshape(2, count)
    zero = graph.filled(for_later, np.zeros(1))
    return graph.columns(graph("Concat", for_earlier, for_later, zero, axis=1), places)


def probabilities(graph: Graph, scores: str, sigmoids: Floats, k: int) -> str:
    """Return Wu, Lin and Weng's coupling of the pairs' probabilities."""
    logs = log_sigmoids(graph, scores, sigmoids, both_sides=k == 2)
    if k == 2:
        return graph("Exp", logs)
    share = graph("Min", graph("Max", graph("Exp", logs), CLIP), 1 - CLIP)
    r = _by_class(graph, graph("Sub", 1.0, share), share, k)
    products = graph("Mul", r, graph("Transpose", r, perm=[0, 2, 1]))
    diagonal = graph("Mul", graph.row_sums(graph("Mul", r, r)), np.eye(k))
    system = graph("Add", graph("Sub", 1.0, products), diagonal)
    p = graph("Max", _solve_for_ones(graph, system, k), 0.0)
    return graph("Div", p, graph.row_sums(p))


def log_sigmoids(graph: Graph, scores: str, sigmoids: Floats, *, both_sides: bool) -> str:
    """Return log sigmoid(slope x score + offset), after its complement if `both_sides`."""
    logits = graph("Add", graph("Mul", scores, sigmoids[:, 0]), sigmoids[:, 1])
    if both_sides:
        logits = graph("Concat", graph("Neg", logits), logits, axis=1)
    tail = graph("Exp", graph("Neg", graph("Abs", logits)))
    return graph("Sub", graph("Min", logits, 0.0), graph("Log", graph("Add", tail, 1.0)))


def _solve_for_ones(graph: Graph, system: str, k: int) -> str:
    """Gauss-Jordan elimination. The system is positive definite, so it needs no pivoting."""
    table = graph("Pad", system, [0, 0, 0, 0, 0, 1], 1.0)
    for j, unit in enumerate(np.eye(k)):
        row = graph.columns(table, [j])
        row = graph("Div", row, graph("Gather", row, [j], axis=2))
        factors = graph("Sub", graph("Gather", table, [j], axis=2), unit[:, None])
        table = graph("Sub", table, graph("Mul", factors, row))
    return graph("Gather", table, k, axis=2)
