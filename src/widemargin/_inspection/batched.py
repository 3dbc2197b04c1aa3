"""Rows that are far larger in the form that a model takes, and so reach it a few at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin._gram.gram import slices
from widemargin._types import Array, Floats

# 32 MiB, which is enough for a call's fixed cost to vanish.
_BATCH_VALUES = 1 << 22


@dataclass(frozen=True)
class Batched:
    shape: tuple[int, int]
    matrix: Callable[[slice], Floats]


def apply(method: Callable[[Any], Array], X: Any) -> Array:
    """Return what a method such as `predict` gives for rows, which may be `Batched`."""
    if not isinstance(X, Batched):
        return method(X)
    size = _BATCH_VALUES // X.shape[1]
    return np.concatenate([method(X.matrix(rows)) for rows in slices(X.shape[0], size)])


def whole(X: Any) -> Any:
    return X.matrix(slice(None)) if isinstance(X, Batched) else X
