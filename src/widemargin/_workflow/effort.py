"""How many rows a model can score in a few seconds, so that a look at it stays quick."""

from typing import Any

import numpy as np

from widemargin._data import is_sparse
from widemargin._inspection.model_of import is_svm, model_of
from widemargin._inspection.unwrap import unwrap

# Multiply-adds.
_WORK = 6e10

# A kernel value costs as much as so many columns on top, and so does the vote of a pair.
_OVERHEAD, _PAIR = 30, 100


def affordable_rows(model: Any, *, with_probabilities: bool = False) -> int:
    """The probabilities of pairs are coupled by solving a system with a row for each class."""
    if not is_svm(final := unwrap(model)[0]):
        return int(_WORK / _OVERHEAD**2)
    functions = model_of(final)
    vectors, count = functions.basis.data, len(functions.basis)
    values = vectors.nnz if is_sparse(vectors) else np.size(vectors)
    outputs = len(functions.intercepts) * (_PAIR if functions.by_pairs else _OVERHEAD + count)
    if with_probabilities and functions.rule == "ovo":
        outputs += functions.n_classes**3 // 3
    return max(1, int(_WORK / (values + _OVERHEAD * (count + _OVERHEAD) + outputs)))
