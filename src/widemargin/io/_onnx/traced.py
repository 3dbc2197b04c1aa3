"""A value in a graph that acts as an array, so that a formula in NumPy writes its own nodes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from widemargin.io._onnx.graph import Graph

_OPERATORS = {
    np.add: "Add",
    np.subtract: "Sub",
    np.multiply: "Mul",
    np.divide: "Div",
    np.power: "Pow",
    np.negative: "Neg",
    np.exp: "Exp",
    np.sqrt: "Sqrt",
    np.absolute: "Abs",
    np.floor: "Floor",
    np.maximum: "Max",
    np.minimum: "Min",
}


@dataclass(frozen=True, eq=False)
class Traced(NDArrayOperatorsMixin):
    """A table of float64. A comparison gives 0 or 1."""

    graph: Graph
    name: str

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        graph = self.graph
        names = [x.name if isinstance(x, Traced) else np.asarray(x, np.float64) for x in inputs]
        if ufunc is np.equal:
            return Traced(
                graph, graph.doubles(graph("LessOrEqual", graph("Abs", graph("Sub", *names)), 0.0))
            )
        if ufunc is np.tanh:  # Older runtimes have no Tanh in float64.
            growth: Any = Traced(graph, graph("Exp", graph("Clip", (2 * self).name, -80.0, 80.0)))
            return (growth - 1) / (growth + 1)
        return Traced(graph, graph(_OPERATORS[ufunc], *names))
