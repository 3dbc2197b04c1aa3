"""The input of a model, and the steps of a pipeline before its last."""

from collections.abc import Callable
from typing import Any

import numpy as np

from widemargin._estimators.base import warn
from widemargin._estimators.mercer import MercerFeatures
from widemargin.io._encoder.codings import Coding, likely_spellings, positions
from widemargin.io._encoder.expansions import expanded
from widemargin.io._encoder.public import TableEncoder
from widemargin.io._onnx.estimators import add_outputs
from widemargin.io._onnx.foreign import SPLIT, converted
from widemargin.io._onnx.graph import ML, ROWS, Graph, onnx, refuse
from widemargin.io._onnx.kernels import landmark_sums
from widemargin.io._onnx.traced import traced
from widemargin.io._tables.messages import listed


def matrix_input(graph: Graph, step: Any) -> str:
    if not hasattr(step, "n_features_in_"):
        raise refuse(f"{step!r}, whose rows are not a table of numbers,")
    return graph.input("X", np.float64, [ROWS, int(step.n_features_in_)])


def column_input(graph: Graph, coding: Coding) -> str:
    """Return a new input for one column of a table, with its rows on the first of two axes."""
    name, dtype = coding["name"] or " ", object if coding["kind"] == "category" else np.float64
    if coding["kind"] == "vector":
        return graph.input(name, dtype, [ROWS, len(coding["fill"])])
    return graph("Unsqueeze", graph.input(name, dtype, [ROWS]), [1])


def add_chain(graph: Graph, chain: list[Any], X: str) -> None:
    """Add the outputs of some steps. If the first is a `TableEncoder`, X is its encoded table."""
    last, rest = chain[-1], chain[isinstance(chain[0], TableEncoder) :]
    transforms = hasattr(last, "transform")
    for step in rest if transforms else rest[:-1]:
        X = _transformed(graph, step, X)
    if transforms:
        graph.output("features", X, np.float64, [ROWS, len(last.get_feature_names_out())])
    else:
        add_outputs(last, graph, X)


def encoded_table(graph: Graph, encoder: TableEncoder, column: Callable[[Coding], str]) -> str:
    """Return the encoded table, given where each column that the encoder uses comes from."""
    if texts := [name for name, kind in encoder.kinds_.items() if kind == "text"]:
        remedy = "Fit without it, or store the model with widemargin.save"
        raise refuse(f"The free text in {listed(texts)}", remedy)
    if names := [name for name, kind in encoder.kinds_.items() if kind == "category"]:
        warn(
            f"The ONNX graph knows the categories of {listed(names)} as spelled in training, and "
            "in lower, upper and title case. It takes any other spelling for an unseen category, "
            "even one that TableEncoder forgives. Strip spare spaces from the text that you give "
            "it, and put that in lower case."
        )
    blocks = [_encoded(graph, coding, column(coding)) for coding in encoder._codings_]
    return graph("Concat", *blocks, axis=1)


def _encoded(graph: Graph, coding: Coding, column: str) -> str:
    if coding["kind"] != "category":
        gaps = graph("Not", graph("LessOrEqual", column, np.inf))
        filled = traced(graph, graph("Where", gaps, coding["fill"], column))
        blocks = expanded(coding, filled, traced(graph, graph.doubles(gaps)))
        return graph("Concat", *(block.value for block in blocks), axis=1)
    # They are listed, since ONNX can change the case of text only in a locale that may be missing.
    spellings = [None, *sorted({"NA", *likely_spellings(coding)})]
    keys = [spelling or "" for spelling in spellings]
    found = positions(coding, spellings).tolist()
    codes = graph("LabelEncoder", column, domain=ML, keys_strings=keys, values_int64s=found)
    return graph.doubles(graph("Equal", codes, np.arange(len(coding["categories"]))))


def _transformed(graph: Graph, step: Any, X: str) -> str:
    """Return a step's transform of X."""
    if isinstance(step, TableEncoder):
        raise refuse("A TableEncoder that is not the first step", SPLIT)
    if isinstance(step, MercerFeatures):
        return landmark_sums(graph, step, X)
    return _spliced(graph, converted(step), X)


def _spliced(graph: Graph, model: Any, X: str) -> str:
    part = onnx.compose.add_prefix_graph(model.graph, graph.name("step") + "/")
    graph.nodes += [onnx.helper.make_node("Identity", [X], [part.input[0].name]), *part.node]
    graph.constants += part.initializer
    return str(part.output[0].name)
