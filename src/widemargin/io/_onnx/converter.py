"""Our estimators within a conversion by skl2onnx, with the inputs and outputs that it expects."""

from functools import partial
from typing import Any

import numpy as np
from skl2onnx import _parse
from skl2onnx.common import data_types as types
from sklearn.base import is_classifier, is_outlier_detector

from widemargin.io._encoder.codings import Coding
from widemargin.io._encoder.public import TableEncoder
from widemargin.io._export import Answers, chain_of
from widemargin.io._onnx import steps
from widemargin.io._onnx.foreign import hand_over
from widemargin.io._onnx.graph import OPSET, Graph, refuse


def parse(scope: Any, model: Any, inputs: list[Any], custom_parsers: Any = None) -> Any:
    """Declare the outputs. As for scikit-learn's SVC, only probabilities become a map by class."""
    has_map = is_classifier(model) and hasattr(model, "predict_proba")
    parser = _parse._parse_sklearn_classifier if has_map else _parse._parse_sklearn_simple_model
    return parser(scope, model, inputs, custom_parsers=custom_parsers)


def set_shapes(operator: Any) -> None:
    last, rows = chain_of(operator.raw_operator)[-1], operator.inputs[0].get_first_dimension()
    *labels, values = operator.outputs
    is_single = isinstance(operator.inputs[0].type, types.FloatTensorType)
    if hasattr(last, "predict_proba"):  # ONNX has maps by class only in float32.
        is_single |= bool(_option(operator, "zipmap", True))
    kind = types.FloatTensorType if is_single else types.DoubleTensorType
    values.type = kind([rows, _width(last, _is_raw(operator))])
    if is_classifier(last):
        is_text = np.array(last.classes_.tolist()).dtype.kind not in "biuf"
        labels[0].type = (types.StringTensorType if is_text else types.Int64TensorType)([rows])
    elif labels:
        labels[0].type = types.Int64TensorType([rows, 1])


def convert(scope: Any, operator: Any, container: Any) -> None:
    """Add a model's nodes. They compute in float64, with casts from and to the outer types."""
    model, graph = operator.raw_operator, Graph()
    if container.target_opset < OPSET:
        raise refuse(f"With a target_opset below {OPSET}, {type(model).__name__}", "Raise it")
    graph.name = scope.get_unique_variable_name  # type: ignore[method-assign]
    chain = chain_of(model)
    if isinstance(encoder := chain[0], TableEncoder):
        X = steps.encoded_table(graph, encoder, partial(_column, graph, encoder, operator.inputs))
    else:
        X = graph("Concat", *(graph.doubles(each.full_name) for each in operator.inputs), axis=1)
    steps.add_chain(graph, chain, X)
    results = _results(graph, chain[-1], _is_raw(operator))
    named = {
        output.full_name: graph("Cast", result, to=output.type.to_onnx_type().tensor_type.elem_type)
        for output, result in zip(operator.outputs, results, strict=True)
    }
    hand_over(graph, named, scope, container)


def _option(operator: Any, name: str, default: bool) -> Any:
    return operator.scope_inst.get_options(operator.raw_operator, {name: default})[name]


def _is_raw(operator: Any) -> bool:
    """Tell whether a classifier's second output is its scores, and not its probabilities."""
    has_probabilities = hasattr(operator.raw_operator, "predict_proba")
    return bool(_option(operator, "raw_scores", False)) or not has_probabilities


def _results(graph: Graph, last: Any, raw: bool) -> list[str]:
    def column(name: str) -> str:
        return graph("Unsqueeze", graph.value_of(name), [1])

    if hasattr(last, "transform"):
        return [graph.value_of("features")]
    if is_outlier_detector(last):
        return [column("label"), column("scores")]
    if not is_classifier(last):
        return [column("prediction")]
    values = graph.value_of("scores" if raw else "probabilities")
    if raw and len(last.classes_) == 2:
        values = graph("Mul", column("scores"), [-1.0, 1.0])
    return [graph.value_of("label"), values]


def _width(last: Any, raw: bool) -> int:
    if hasattr(last, "transform"):
        return len(last.get_feature_names_out())
    if not is_classifier(last):
        return 1
    answers = Answers.of(last)
    return len(answers.model.intercepts if raw and answers.shown == "pairs" else last.classes_)


def _column(graph: Graph, encoder: TableEncoder, inputs: list[Any], coding: Coding) -> str:
    """Return a column of the table, which is one input or else has an input for each column."""
    name, is_text = coding["name"], coding["kind"] == "category"
    named = [each for each in inputs if each.raw_name == name]
    if not named and len(inputs) not in (1, encoder.n_features_in_):
        raise refuse(f"Without an input named {name!r}, TableEncoder", "Add it to initial_types")
    source = named[0] if named else inputs[coding["source"] * (len(inputs) > 1)]
    if is_text != isinstance(source.type, types.StringTensorType):
        wanted = "StringTensorType" if is_text else "DoubleTensorType"
        raise refuse(f"With this type for {name!r}, TableEncoder", f"Give it an input of {wanted}")
    column = source.full_name
    if not named and len(inputs) < encoder.n_features_in_:
        column = graph.columns(column, [coding["source"]])
    return column if is_text else graph.doubles(column)
