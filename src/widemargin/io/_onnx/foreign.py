"""scikit-learn's pipeline steps: converted by skl2onnx, corrected where needed, and checked."""

import warnings
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsTransformer
from sklearn.preprocessing import Binarizer, MaxAbsScaler, Normalizer, PolynomialFeatures

from widemargin._data import dense
from widemargin._extras import require
from widemargin._types import Floats
from widemargin.io._onnx.graph import ML, ML_OPSET, OPSET, Graph, onnx, refuse

SPLIT = "Export the steps after it, and apply it to the data first"

# Of the ai.onnx.ml operators that skl2onnx uses, only this one keeps float64.
_SELECTS_COLUMNS = "ArrayFeatureExtractor"
# How many of a graph's constants are tried as inputs, since thresholds and knots are among them.
_CONSTANTS_TRIED = 20
# A graph's values may differ from its step's by this share, which allows for rounding.
_TOLERANCE = 1e-7
_CORRECTED = (Binarizer, MaxAbsScaler, Normalizer)


def converted(step: Any) -> Any:
    name = type(step).__name__
    skl2onnx = require("skl2onnx", extra="onnx", purpose=f"Exporting {name} to ONNX")
    try:
        columns = skl2onnx.common.data_types.DoubleTensorType([None, int(step.n_features_in_)])
        model = skl2onnx.convert_sklearn(
            step,
            initial_types=[("X", columns)],
            target_opset={"": OPSET, ML: ML_OPSET},
            custom_conversion_functions=dict.fromkeys(_CORRECTED, _corrected)
            | {KNeighborsTransformer: _decline},
        )
        if isinstance(step, PolynomialFeatures):
            _widen_ones(model.graph)
        onnx.checker.check_model(model, full_check=True)
        fault = (
            _difference(step, model) if _keeps_float64(model.graph) else "computes it in float32"
        )
    except Exception as error:  # Its converters raise errors of every kind.
        cause = str(error).partition("\n")[0][:200].rstrip(". ")
        raise refuse(f"The step {name}", f"skl2onnx says: {cause}. {SPLIT}") from error
    if fault:
        raise refuse(f"The step {name}", f"skl2onnx {fault}. {SPLIT}")
    return model


def _corrected(scope: Any, operator: Any, container: Any) -> None:
    """Convert a step that skl2onnx gets wrong at a threshold, out of range or on a row of zeros."""
    step, X, graph = operator.raw_operator, operator.inputs[0].full_name, Graph()
    graph.name = scope.get_unique_variable_name  # type: ignore[method-assign]
    if isinstance(step, Binarizer):
        result = graph.doubles(graph("Greater", X, float(step.threshold)))
    elif isinstance(step, MaxAbsScaler):
        result = graph("Div", X, step.scale_)
        result = graph("Clip", result, -1.0, 1.0) if getattr(step, "clip", False) else result
    else:
        sizes = graph("Mul", X, X) if step.norm == "l2" else graph("Abs", X)
        norms = graph("ReduceMax", sizes, axes=[1]) if step.norm == "max" else graph.row_sums(sizes)
        norms = graph("Sqrt", norms) if step.norm == "l2" else norms
        is_zero = graph("Less", norms, 10 * np.finfo(np.float64).eps)
        result = graph("Div", X, graph("Where", is_zero, 1.0, norms))
    hand_over(graph, {operator.outputs[0].full_name: result}, scope, container)


def hand_over(graph: Graph, outputs: dict[str, str], scope: Any, container: Any) -> None:
    """Add a graph to a conversion by skl2onnx, with some of its values under the given names."""
    graph.nodes += [onnx.helper.make_node("Identity", [v], [name]) for name, v in outputs.items()]
    for constant in graph.constants:
        values = onnx.numpy_helper.to_array(constant)
        container.add_initializer(constant.name, constant.data_type, values.shape, values.ravel())
    for node in graph.nodes:
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        name = scope.get_unique_operator_name(node.op_type)
        domain = node.domain, ML_OPSET if node.domain == ML else OPSET
        container.add_node(node.op_type, [*node.input], [*node.output], *domain, name, **attributes)


def _decline(scope: Any, operator: Any, container: Any) -> None:
    raise NotImplementedError("KNeighborsTransformer would choose otherwise among equal distances")


def _widen_ones(graph: Any) -> None:
    """skl2onnx writes the constant term in float32, whatever the type of the others."""
    for node in graph.node:
        if node.op_type == "ConstantOfShape":
            node.attribute[0].t.CopyFrom(onnx.numpy_helper.from_array(np.ones(1)))


def _keeps_float64(graph: Any) -> bool:
    single, double = onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE
    casts = [a.i for node in graph.node for a in node.attribute if a.name == "to"]
    return (
        [output.type.tensor_type.elem_type for output in graph.output] == [double]
        and single not in [*casts, *(constant.data_type for constant in graph.initializer)]
        and all(node.domain == "" or node.op_type == _SELECTS_COLUMNS for node in graph.node)
    )


def _difference(step: Any, model: Any) -> str | None:
    """Compare a graph with its step on edge cases, and describe the first disagreement."""
    from onnx.reference import ReferenceEvaluator

    evaluator = ReferenceEvaluator(model)
    for row in _edge_rows(model.graph, step.n_features_in_):
        with warnings.catch_warnings(action="ignore"):
            try:
                expected = dense(step.transform(_as_in_fit(step, row[None].copy())))
            except ValueError:  # The step itself has no answer here.
                continue
            (found,) = evaluator.run(None, {"X": row[None]})
        room = _TOLERANCE * (1 + np.abs(expected).max(initial=0))
        if not np.allclose(np.ravel(found), expected.ravel(), rtol=0, atol=room, equal_nan=True):
            start = ", ".join(f"{value:g}" for value in row[:4])
            return f"gives other values than it does, as for a row that starts with {start}"
    return None


def _edge_rows(graph: Any, width: int) -> Floats:
    random = np.random.default_rng(0)
    arrays = [onnx.numpy_helper.to_array(constant).ravel() for constant in graph.initializer]
    constants = [a for a in arrays if a.dtype == np.float64 and a.size and np.isfinite(a).all()]
    levels = [np.resize(a, width) for a in constants[:_CONSTANTS_TRIED]]
    flat = [np.full(width, value) for value in (0.0, 1.0, -1.0)]
    spread = [size * random.normal(size=width) for size in (1e-9, 1, 1, 1, 30, 1e4)]
    return np.array([*flat, *spread, *np.abs(spread), np.eye(1, width)[0], *levels])


def _as_in_fit(step: Any, rows: Floats) -> Any:
    """Return the rows as a data frame if the step picks its columns by name."""
    if (names := getattr(step, "feature_names_in_", None)) is None or not hasattr(
        step, "transformers_"
    ):
        return rows
    library = require(
        "pandas" if find_spec("pandas") else "polars", extra="cli", purpose="This export"
    )
    return library.DataFrame(dict(zip(names, rows.T, strict=True)))
