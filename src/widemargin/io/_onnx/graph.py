"""A small builder of ONNX graphs, in which a value is its name."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from widemargin import __version__
from widemargin._extras import require
from widemargin._types import Array

onnx: Any = require("onnx", extra="onnx", purpose="Exporting to ONNX")

# Old enough for any runtime since 2022.
OPSET, ML_OPSET, IR_VERSION = 17, 2, 8
ML = "ai.onnx.ml"

# Protocol Buffers stop at 2 GiB; the rest is for the nodes.
MAX_BYTES = (1 << 31) - (1 << 26)

ROWS = "rows"


class Graph:
    def __init__(self, numbers: Iterator[int] | None = None) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._inputs: list[Any] = []
        self._outputs: dict[str, tuple[Any, str]] = {}
        self._numbers = numbers or itertools.count()
        self._bytes = 0

    def name(self, stem: str) -> str:
        return f"widemargin/{stem}{next(self._numbers)}"

    def input(self, name: str, dtype: Any, shape: Sequence[int | str] | None) -> str:
        self._inputs.append(_described(name, dtype, shape))
        return name

    def output(self, name: str, value: str, dtype: Any, shape: Sequence[int | str] | None) -> None:
        """Name an output, in place of any earlier one of that name."""
        is_taken = any(name == known.name for known in self._inputs)
        self._outputs[name] = _described("widemargin/" * is_taken + name, dtype, shape), value

    def value_of(self, output: str) -> str:
        return self._outputs[output][1]

    def reserve(self, size: int) -> None:
        """Refuse a constant of `size` bytes that would not fit, before it is made."""
        if self._bytes + size > MAX_BYTES:
            raise ValueError(
                f"This model needs over {self._bytes + size:,} bytes as dense float64, and an ONNX "
                "file holds 2 GiB. Export a linear or Nystrom model, or use widemargin.save."
            )

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        if array.dtype.kind in "fi":
            array = array.astype(np.float64 if array.dtype.kind == "f" else np.int64, copy=False)
        self.reserve(array.nbytes)
        self._bytes += array.nbytes
        self.constants.append(onnx.numpy_helper.from_array(array, name := self.name("constant")))
        return name

    def __call__(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node. Inputs that are not names become constants."""
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        output = self.name(operator)
        self.nodes.append(onnx.helper.make_node(operator, names, [output], **attributes))
        return output

    def affine(self, rows: str, matrix: Array, offsets: Array | None = None) -> str:
        """Return rows @ matrix + offsets."""
        # Not MatMul: onnxruntime folds a neighbouring scalar into it, rounded to float32.
        product = self("Gemm", rows, matrix)
        return product if offsets is None else self("Add", product, offsets)

    def columns(self, table: str, indices: Any) -> str:
        return self("Gather", table, np.asarray(indices, np.int64), axis=1)

    def row_sums(self, table: str, axis: int = 1, *, keep: bool = True) -> str:
        return self("ReduceSum", table, [axis], keepdims=int(keep))

    def filled(self, rows: str, values: Array) -> str:
        """Return a table that repeats `values` once for each of `rows`."""
        shape = self("Concat", self("Shape", rows, end=1), [len(values)], axis=0)
        return self("Expand", values, shape)

    def doubles(self, value: str) -> str:
        return self("Cast", value, to=onnx.TensorProto.DOUBLE)

    def summed(self, start: str, term: Callable[["Graph", str, str], str], A: str, B: Any) -> str:
        """Return start + the sum of term(a, b) over the first axis, one term at a time."""
        body = Graph(self._numbers)
        total, a, b = (body.input(self.name("step"), np.float64, None) for _ in range(3))
        body.output(self.name("total"), body("Add", total, term(body, a, b)), np.float64, None)
        return self("Scan", start, A, B, body=body._graph(self.name("loop")), num_scan_inputs=2)

    def model(self, name: str) -> Any:
        opsets = [onnx.helper.make_opsetid("", OPSET)]
        if any(node.domain == ML for node in self.nodes):
            opsets.append(onnx.helper.make_opsetid(ML, ML_OPSET))
        return onnx.helper.make_model(
            self._graph(name),
            opset_imports=opsets,
            ir_version=IR_VERSION,
            producer_name="widemargin",
            producer_version=__version__,
        )

    def _graph(self, name: str) -> Any:
        outputs, values = zip(*self._outputs.values(), strict=True)
        ends = [
            onnx.helper.make_node("Identity", [value], [output.name])
            for output, value in zip(outputs, values, strict=True)
        ]
        return onnx.helper.make_graph(
            self.nodes + ends, name, self._inputs, outputs, self.constants
        )


def _described(name: str, dtype: Any, shape: Sequence[int | str] | None) -> Any:
    kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return onnx.helper.make_tensor_value_info(name, kind, shape)


def refuse(what: str, remedy: str = "Store the model with widemargin.save or pickle") -> TypeError:
    return TypeError(f"{what} cannot be exported to ONNX. {remedy}.")
