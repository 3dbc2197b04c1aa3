"""From JSON and arrays back to a model."""

import datetime as dt
from collections.abc import Callable, Mapping
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from widemargin._formats.svmlight import MAX_INDEX
from widemargin._types import Array
from widemargin.io._store import classes
from widemargin.io._store.archive import MAX_RANGE, Archive
from widemargin.io._store.checks import check
from widemargin.io._store.faults import need
from widemargin.io._store.shapes import expect, is_count

# The length of the Mersenne Twister's state.
_TWISTER_WORDS = 624


def decode(node: Any, archive: Archive) -> Any:
    """Rebuild a value. Each object is checked before the one that holds it is built."""
    if isinstance(node, list):
        return [decode(item, archive) for item in node]
    if not isinstance(node, dict):
        return node
    need(len(node) == 1, "a value has no tag, or several")
    [(tag, content)] = node.items()
    if tag == "array":
        return archive.array(content)
    if tag == "dict":
        return {key: decode(item, archive) for key, item in content.items()}
    need(tag in _BUILDERS, f"it holds a value of the unknown kind {tag[:40]!r}")
    need(isinstance(content, list | str) or tag == "element", f"a {tag} is malformed")
    return _BUILDERS[tag](decode(content, archive))


def _object(parts: list[Any]) -> Any:
    value = classes.build(*parts)
    check(value)
    return value


def _scalar(parts: list[Any]) -> Any:
    name, value = parts
    kind = np.dtype(str(name))
    need(kind.kind in "biufUS", f"a number has the type {kind}")
    need(
        isinstance(value, str | bytes if kind.kind in "US" else int | float), "a number is not one"
    )
    return kind.type(value)


def _objects(parts: list[Any]) -> Array:
    shape, items = parts
    return np.fromiter(items, object, len(items)).reshape(shape)


def _range(parts: list[Any]) -> range:
    numbers = range(*parts)
    need(not numbers[MAX_RANGE:], f"a range has over {MAX_RANGE:,} numbers")
    return numbers


def _masked(parts: list[Any]) -> Array:
    values, mask = parts
    expect("a mask", mask, "b", values.shape)
    return np.ma.MaskedArray(values, mask)


def _sparse(kind: type, parts: list[Any]) -> Any:
    (height, width), values, columns, starts = parts
    need(is_count(width) and width <= MAX_INDEX + 1, f"a sparse matrix has {width} columns")
    expect("the values of a sparse matrix", values, "biuf", (None,))
    expect("the columns of a sparse matrix", columns, "i", values.shape, within=(0, width))
    expect("the rows of a sparse matrix", starts, "i", (height + 1,), within=(0, len(values) + 1))
    in_order = starts[0] == 0 and starts[-1] == len(values) and (np.diff(starts) >= 0).all()
    need(in_order, "the rows of a sparse matrix are out of order")
    drops = np.flatnonzero(np.diff(columns) <= 0) + 1
    need(np.isin(drops, starts).all(), "the columns of a sparse matrix are out of order")
    return kind((values, columns, starts), shape=(height, width))


def _random_state(parts: list[Any]) -> np.random.RandomState:
    words, position, has_spare, spare = parts
    expect("a RandomState", words, "u", (_TWISTER_WORDS,))
    # NumPy would follow any position, and never leaves a state of zeros.
    need(0 <= position <= _TWISTER_WORDS and words[1:].any(), "a RandomState is impossible")
    generator = np.random.RandomState(0)
    generator.set_state(("MT19937", words, position, has_spare, spare))
    return generator


_BUILDERS: Mapping[str, Callable[[Any], Any]] = {
    "bytes": bytes.fromhex,
    "csr_array": partial(_sparse, sp.csr_array),
    "csr_matrix": partial(_sparse, sp.csr_matrix),
    "date": dt.date.fromisoformat,
    "datetime": dt.datetime.fromisoformat,
    "decimal": Decimal,
    "element": lambda array: array[0],
    "float": float,
    "masked": _masked,
    "object": _object,
    "objects": _objects,
    "pairs": dict,
    "random_state": _random_state,
    "range": _range,
    "scalar": _scalar,
    "set": set,
    "slice": lambda parts: slice(*parts),
    "time": dt.time.fromisoformat,
    "timedelta": lambda parts: dt.timedelta(*parts),
    "tuple": tuple,
}
