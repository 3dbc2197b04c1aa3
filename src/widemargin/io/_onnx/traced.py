"""A value in a graph that acts as an array, so that a formula in NumPy writes its own nodes."""

from functools import partial
from typing import Any

import numpy as np

from widemargin._gram.traced import Traced
from widemargin.io._onnx.graph import Graph

_OPERATORS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "power": "Pow",
    "negative": "Neg",
    "exp": "Exp",
    "sqrt": "Sqrt",
    "absolute": "Abs",
    "floor": "Floor",
    "maximum": "Max",
    "minimum": "Min",
}


def traced(graph: Graph, name: str) -> Any:
    """Return a table of float64, whose `value` is its name. A comparison gives 0 or 1."""
    return Traced(name, partial(_node, graph))


def _node(graph: Graph, ufunc: str, *operands: Any) -> str:
    names = [x if isinstance(x, str) else np.asarray(x, np.float64) for x in operands]
    if ufunc == "equal":
        return graph.doubles(graph("LessOrEqual", graph("Abs", graph("Sub", *names)), 0.0))
    if ufunc == "tanh":  # Older runtimes have no Tanh in float64.
        doubled = 2 * traced(graph, operands[0])
        growth = traced(graph, graph("Exp", graph("Clip", doubled.value, -80.0, 80.0)))
        return str(((growth - 1) / (growth + 1)).value)
    return graph(_OPERATORS[ufunc], *names)
