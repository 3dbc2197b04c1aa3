"""How many rows a model can score in a few seconds, which bounds the work of a report."""

from typing import Any

import numpy as np

from widemargin._data import is_sparse
from widemargin._inspection.model_of import is_svm, model_of
from widemargin._inspection.unwrap import unwrap

# The multiply-adds that take a few seconds.
_WORK = 6e10

# The fixed cost of a kernel value, and that of a pair's vote, in multiply-adds.
_OVERHEAD, _PAIR = 30, 100


def affordable_rows(model: Any, *, with_probabilities: bool = False) -> int:
    """Return how many rows a model can score within `_WORK`.

    Coupling the probabilities of pairs also solves a linear system, with a row for each class.
    """
    if not is_svm(final := unwrap(model)[0]):
        return int(_WORK / _OVERHEAD**2)
    functions = model_of(final)
    vectors, count = functions.basis.data, len(functions.basis)
    values = vectors.nnz if is_sparse(vectors) else np.size(vectors)
    outputs = len(functions.intercepts) * (_PAIR if functions.by_pairs else _OVERHEAD + count)
    if with_probabilities and functions.rule == "ovo":
        outputs += functions.n_classes**3 // 3
    return max(1, int(_WORK / (values + _OVERHEAD * (count + _OVERHEAD) + outputs)))
