"""What a replacement for one of scikit-learn's compiled calls consists of."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from widemargin._types import Floats

# The arguments of one call, by their names.
Call: TypeAlias = SimpleNamespace


class Declined(Exception):
    """We cannot reproduce this call. The message says why, in a sentence."""


class Replacement(NamedTuple):
    """Our substitute for one compiled function.

    `parameters` has the names in the function's signature, and `title` describes a call for the
    log. `answer` returns the function's result with a remark for the log, or raises `Declined`.
    """

    parameters: str
    title: Callable[[Call], str]
    answer: Callable[[Call], tuple[Any, object]]


def class_weights(codes: Floats, weights: Floats, factors: Floats) -> dict[int, float]:
    """Return the `class_weight` of the classes 0, 1 and so on, if each has some weight.

    scikit-learn's solvers drop a class that has none, and its estimators do not expect that.
    """
    totals = np.bincount(codes.astype(np.intp), np.maximum(weights, 0), len(factors))
    if not (totals * factors > 0).all():
        raise Declined("A class has no weight.")
    return dict(enumerate(factors.tolist()))
