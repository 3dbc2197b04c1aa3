"""The outputs of each kind of estimator."""

from functools import singledispatch
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_outlier_detector

from widemargin._estimators.kernel_model import KernelModel
from widemargin._estimators.linear_base import LinearEstimator
from widemargin._estimators.nystrom import NystromModel
from widemargin._estimators.polynomial import PolynomialRegressor
from widemargin._estimators.threshold import Threshold
from widemargin._types import Array, Floats
from widemargin.io._onnx import sums
from widemargin.io._onnx.graph import ROWS, Graph, refuse
from widemargin.io._onnx.kernels import landmark_sums


@singledispatch
def add_outputs(model: Any, graph: Graph, X: str) -> None:
    raise refuse(f"{type(model).__module__}.{type(model).__name__}")


@add_outputs.register(KernelModel)
def _kernel_model(model: Any, graph: Graph, X: str) -> None:
    scores, k = sums.scores(graph, model._functions(), X), model._model.n_classes
    if is_outlier_detector(model):
        _sign_outputs(graph, scores, np.array([-1, 1]), "GreaterOrEqual")
    elif k == 1:
        _column(graph, "prediction", scores)
    elif model._model.rule == "ovr":
        return _rest_outputs(graph, scores, model.classes_, model._model.sigmoids)
    elif k == 2:
        _sign_outputs(graph, scores, model.classes_, "GreaterOrEqual")
    else:
        _vote_outputs(model, graph, scores, k)
    if k > 1 and (sigmoids := model._model.sigmoids) is not None:
        _table(graph, "probabilities", sums.probabilities(graph, scores, sigmoids, k), k)
    return None


def _vote_outputs(model: Any, graph: Graph, scores: str, k: int) -> None:
    tally = sums.ranked_votes if model.break_ties else sums.votes
    _label(graph, graph("ArgMax", tally(graph, scores, k), axis=1, keepdims=0), model.classes_)
    if model.decision_function_shape == "ovo":
        _table(graph, "scores", graph("Neg", scores), k * (k - 1) // 2)
    else:
        _table(graph, "scores", sums.ranked_votes(graph, scores, k), k)


@add_outputs.register(NystromModel)
def _nystrom(model: Any, graph: Graph, X: str) -> None:
    scores = graph("Add", landmark_sums(graph, model, X), model.intercept_)
    if not is_classifier(model):
        _column(graph, "prediction", scores)
        return
    k = len(model.classes_)
    _best_outputs(graph, scores if k == 2 else sums.ranked_votes(graph, scores, k), model.classes_)
    if (sigmoids := model._sigmoids()) is not None:
        _table(graph, "probabilities", sums.probabilities(graph, scores, sigmoids, k), k)


@add_outputs.register(LinearEstimator)
def _linear(model: Any, graph: Graph, X: str) -> None:
    scores = sums.scores(graph, model._functions(), X)
    if not is_classifier(model):
        _column(graph, "prediction", scores)
        return
    _rest_outputs(graph, scores, model.classes_, model._sigmoids())


def _rest_outputs(graph: Graph, scores: str, classes: Array, sigmoids: Floats | None) -> None:
    _best_outputs(graph, scores, classes)
    if sigmoids is not None:
        logs = sums.log_sigmoids(graph, scores, sigmoids, both_sides=len(classes) == 2)
        _table(graph, "probabilities", graph("Softmax", logs, axis=1), len(classes))


@add_outputs.register(PolynomialRegressor)
def _polynomial(model: Any, graph: Graph, X: str) -> None:
    """The Chebyshev series that `predict` uses: plain powers would lose its digits."""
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


def _best_outputs(graph: Graph, scores: str, classes: Array) -> None:
    """The class with the highest score wins; of two, the later one has the only score."""
    if len(classes) == 2:
        _sign_outputs(graph, scores, classes, "Greater")
    else:
        _label(graph, graph("ArgMax", scores, axis=1, keepdims=0), classes)
        _table(graph, "scores", scores, len(classes))


def _sign_outputs(graph: Graph, scores: str, classes: Array, comparison: str) -> None:
    is_later = graph(comparison, graph.columns(scores, 0), 0.0)
    _label(graph, graph("Where", is_later, 1, 0), classes)
    _column(graph, "scores", scores)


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
