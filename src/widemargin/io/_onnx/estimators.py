"""The outputs of each kind of estimator."""

from functools import singledispatch
from typing import Any

import numpy as np

from widemargin._estimators.modelled import Certified
from widemargin._estimators.polynomial import PolynomialRegressor
from widemargin._estimators.threshold import Threshold
from widemargin._types import Array, Floats
from widemargin.io._export import Answers
from widemargin.io._onnx import sums
from widemargin.io._onnx.graph import ROWS, Graph, refuse


@singledispatch
def add_outputs(model: Any, graph: Graph, X: str) -> None:
    raise refuse(f"{type(model).__module__}.{type(model).__name__}")


@add_outputs.register(Certified)
def _machine(estimator: Any, graph: Graph, X: str) -> None:
    answers = Answers.of(estimator)
    model, labels = answers.model, answers.labels
    scores, k = sums.scores(graph, model, X), model.n_classes
    if labels is None:
        _column(graph, "prediction", scores)
    elif k <= 2:
        comparison = "GreaterOrEqual" if answers.by_votes else "Greater"
        is_later = graph(comparison, graph.columns(scores, 0), 0.0)
        _label(graph, graph("Where", is_later, 1, 0), labels)
        _column(graph, "scores", scores)
    else:
        _many_classes(graph, answers, labels, scores)
    if model.sigmoids is None:
        return
    if model.rule == "ovr":
        logs = sums.log_sigmoids(graph, scores, model.sigmoids, both_sides=k == 2)
        _table(graph, "probabilities", graph("Softmax", logs, axis=1), k)
    else:
        _table(graph, "probabilities", sums.probabilities(graph, scores, model.sigmoids, k), k)


def _many_classes(graph: Graph, answers: Answers, labels: Array, scores: str) -> None:
    k, ranks = len(labels), scores
    if answers.shown == "ranked votes" or (answers.shown == "pairs" and not answers.by_votes):
        ranks = sums.ranked_votes(graph, scores, k)
    tally = sums.votes(graph, scores, k) if answers.by_votes else ranks
    _label(graph, graph("ArgMax", tally, axis=1, keepdims=0), labels)
    if answers.shown == "pairs":
        _table(graph, "scores", graph("Neg", scores), len(answers.model.intercepts))
    else:
        _table(graph, "scores", ranks, k)


@add_outputs.register(PolynomialRegressor)
def _polynomial(model: Any, graph: Graph, X: str) -> None:
    """Evaluate the Chebyshev series that `predict` uses. Plain powers would be less accurate."""
    level: Floats = np.array([model._level_])
    if len(model.powers_) == 0:
        _column(graph, "prediction", graph.filled(X, level))
        return
    t = graph("Div", graph("Sub", X, model._centres_), model._radii_)
    orders, twice = [graph.filled(X, np.ones(model.n_features_in_)), t], graph("Add", t, t)
    while len(orders) <= model.powers_.max():
        orders.append(graph("Sub", graph("Mul", twice, orders[-1]), orders[-2]))
    table = graph("Concat", *orders, axis=1)
    design, *factors = (graph.columns(table, places) for places in _factor_places(model.powers_))
    for factor in factors:
        design = graph("Mul", design, factor)
    _column(graph, "prediction", graph.affine(design, model._series_[:, None], level))


def _factor_places(powers: Array) -> Array:
    """Return, at [i, term], where the term's i-th factor is among all orders of all variables."""
    most = np.count_nonzero(powers, axis=1).max()
    variables = np.argsort(powers == 0, axis=1, kind="stable")[:, :most]
    places: Array = np.take_along_axis(powers, variables, axis=1) * powers.shape[1] + variables
    return places.T


def relabel(graph: Graph, threshold: Threshold, classes: Array) -> None:
    """Have the label follow a threshold on one of the other outputs."""
    place = classes.tolist().index(threshold.label)
    if threshold.method == "predict_proba":
        values = graph.columns(graph.value_of("probabilities"), place)
    else:
        values = graph("Mul", graph.value_of("scores"), 2.0 * place - 1)
    reached = graph("GreaterOrEqual", values, threshold.level)
    _label(graph, graph("Where", reached, place, 1 - place), classes)


def _label(graph: Graph, positions: str, classes: Array) -> None:
    if classes.dtype.kind == "O":
        classes = np.array(classes.tolist())
    match classes.dtype.kind:
        case "i" | "f":
            classes = classes.astype(f"{classes.dtype.kind}8")
        case "b" | "u":
            pass
        case _:
            classes = classes.astype(str).astype(object)
    graph.output("label", graph("Gather", classes, positions), classes.dtype, [ROWS])


def _column(graph: Graph, name: str, table: str) -> None:
    graph.output(name, graph.columns(table, 0), np.float64, [ROWS])


def _table(graph: Graph, name: str, table: str, width: int) -> None:
    graph.output(name, table, np.float64, [ROWS, width])
