"""From a model to JSON and arrays.

None, booleans, integers, finite floats, text and lists stand for themselves. Anything else is an
object with one key, its tag.
"""

import datetime as dt
import math
from decimal import Decimal
from typing import Any

import narwhals as nw
import numpy as np
from sklearn.base import BaseEstimator

from widemargin._data import is_sparse
from widemargin._types import Array
from widemargin.io._store import classes
from widemargin.io._store.archive import ARRAY_KINDS, MAX_RANGE
from widemargin.io._store.checks import check
from widemargin.kernels import Kernel

# Far beyond any composition of kernels, and well within Python's own limit on recursion.
MAX_DEPTH = 150

_PICKLE = "store the model with pickle, and load that only from a source you trust"


class Encoder:
    """Turns values into JSON, setting their arrays aside."""

    def __init__(self) -> None:
        self.arrays: list[Array] = []

    def encode(self, value: Any, place: str, depth: int = 0) -> Any:
        """`place` names the value in an error."""
        if depth > MAX_DEPTH:
            raise ValueError(f"{place[:80]} contains itself, or is nested over {MAX_DEPTH} deep.")
        if isinstance(value, np.generic) and value.dtype.kind in ARRAY_KINDS:
            return self._scalar(value)
        if type(value) in (bool, int, str):
            return value
        if value is None or type(value).__name__ in ("NAType", "NaTType"):
            return None
        if type(value) is float:
            return value if math.isfinite(value) else {"float": repr(value)}
        if type(value) is list:
            return [self.encode(item, place, depth + 1) for item in value]
        if isinstance(value, dict):
            return self._dict(value, place, depth + 1)
        if classes.class_at(path := classes.path_of(value)) is type(value):
            return self._object(path, value, place, depth)
        tag, content = _parts(value, place)
        return {tag: self._keep(content) if tag == "array" else self.encode(content, place, depth)}

    def _keep(self, array: Array) -> int:
        self.arrays.append(array)
        return len(self.arrays) - 1

    def _scalar(self, value: np.generic) -> Any:
        if value.dtype.kind in "Mm" or isinstance(value.item(), np.generic):
            return {"element": {"array": self._keep(np.array([value]))}}
        return {"scalar": [value.dtype.str, self.encode(value.item(), "")]}

    def _dict(self, value: dict[Any, Any], place: str, depth: int) -> Any:
        if not all(type(key) is str for key in value):
            return {"pairs": self.encode(list(map(list, value.items())), place, depth)}
        places = {
            key: place if key in ("params", "fitted", "other") else f"{place}.{key}"
            for key in value
        }
        return {"dict": {key: self.encode(item, places[key], depth) for key, item in value.items()}}

    def _object(self, path: str, value: Any, place: str, depth: int) -> Any:
        state = self.encode(classes.state_of(value), type(value).__name__, depth)
        check(value)
        return {"object": [path, state]}


def _parts(value: Any, place: str) -> tuple[str, Any]:
    """Return a value's tag, and simpler values from which it can be rebuilt."""
    match value:
        case np.ma.MaskedArray():
            return "masked", [value.data, np.ma.getmaskarray(value)]
        case np.ndarray() if value.dtype.kind in ARRAY_KINDS:
            return "array", np.asarray(value)
        case np.ndarray() if value.dtype.kind in "OT":
            return "objects", [list(value.shape), value.ravel().tolist()]
        case tuple() | set() | frozenset():
            return "tuple" if isinstance(value, tuple) else "set", list(value)
        case range() if value[MAX_RANGE:]:
            return "array", np.array(value)
        case slice() | range():
            return type(value).__name__, [value.start, value.stop, value.step]
        case bytes():
            return "bytes", value.hex()
        case dt.datetime():
            return "datetime", value.isoformat()
        case dt.date() | dt.time():
            return "date" if isinstance(value, dt.date) else "time", value.isoformat()
        case dt.timedelta():
            return "timedelta", [value.days, value.seconds, value.microseconds]
        case Decimal():
            return "decimal", str(value)
        case np.random.RandomState() if _is_twister(value):
            return "random_state", list(value.get_state())[1:]
    if is_sparse(value):
        matrix = value.tocsr(copy=True)
        matrix.sum_duplicates()
        parts = [list(matrix.shape), matrix.data, matrix.indices, matrix.indptr]
        return "csr_array" if type(matrix).__name__ == "csr_array" else "csr_matrix", parts
    if nw.dependencies.is_into_dataframe(value):
        # Support vectors of mixed types. A fitted kernel knows their columns by position.
        return _parts(np.asarray(value, object), place)
    if nw.dependencies.is_into_series(value):
        return _parts(nw.from_native(value, series_only=True).to_numpy(), place)
    if nw.dependencies.is_pandas_index(value):
        return _parts(np.asarray(value), place)
    raise TypeError(f"Cannot save {place}: {_refusal(value)}.")


def _is_twister(generator: np.random.RandomState) -> bool:
    return bool(generator.get_state(legacy=False)["bit_generator"] == "MT19937")


def _refusal(value: Any) -> str:
    path = classes.path_of(value)
    if hasattr(value, "best_estimator_"):
        return f"{path} is not one of widemargin's searches. Save its best_estimator_"
    if isinstance(value, BaseEstimator):
        return (
            f"{path} is not one of widemargin's own classes. Save widemargin's steps alone "
            f"(widemargin.io.TableEncoder scales and encodes), or {_PICKLE}"
        )
    if callable(value):
        name = path if isinstance(value, Kernel) else getattr(value, "__name__", path)
        return (
            f"it holds the Python function {name}, and a model file holds no code. Use a kernel "
            f"from widemargin.kernels or a PolynomialRegressor, or {_PICKLE}"
        )
    return f"a model file cannot hold a {path}. Use plain values and arrays, or {_PICKLE}"
