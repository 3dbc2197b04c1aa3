"""A kernel model as the arrays in which scikit-learn's classes keep theirs."""

from typing import Any, NamedTuple

import numpy as np

from widemargin._data import SparseRows, as_rows
from widemargin._estimators.base import public_sparse
from widemargin._model.model import Model
from widemargin._types import Array, Floats
from widemargin.kernels import Kernel


class Arrays(NamedTuple):
    """In the order of `libsvm.fit`'s results. A score speaks for the earlier class of a pair."""

    support: Array
    vectors: Any
    counts: Array
    coefficients: Floats
    intercepts: Floats
    prob_a: Floats
    prob_b: Floats

    @classmethod
    def of(cls, model: Model) -> "Arrays":
        """Return copies, of the types and the order that the compiled calls insist on."""
        sign, basis = their_sign(model.n_classes), model.basis
        slopes, offsets = np.empty((2, 0)) if model.sigmoids is None else model.sigmoids.T
        if isinstance(basis, SparseRows):
            vectors = public_sparse(basis.data).sorted_indices()
            vectors.indices = vectors.indices.astype(np.int32, copy=False)
            vectors.indptr = vectors.indptr.astype(np.int32, copy=False)
        else:
            vectors = np.array(basis.data, np.float64, order="C")
        counts = model.counts if model.n_classes > 1 else [len(model.support)] * 2
        return cls(
            support=model.support.astype(np.int32),
            vectors=vectors,
            counts=np.array(counts, np.int32),
            coefficients=np.ascontiguousarray(sign * model.coefficients + 0.0),
            intercepts=sign * model.intercepts + 0.0,
            prob_a=-slopes,
            prob_b=offsets.copy(),
        )

    def model(self, kernel: Kernel, n_classes: int) -> Model:
        """Return as much of the model as predicts."""
        sign = their_sign(n_classes)
        return Model(
            kernel=kernel,
            basis=as_rows(self.vectors),
            support=self.support.astype(np.intp),
            n_classes=n_classes,
            counts=self.counts.astype(np.intp) if n_classes > 1 else np.array([len(self.support)]),
            coefficients=sign * self.coefficients,
            intercepts=sign * self.intercepts,
            sigmoids=np.column_stack([-self.prob_a, self.prob_b]) if len(self.prob_a) else None,
        )


def their_sign(n_classes: int) -> float:
    """Return the factor between our scores and those of the compiled calls."""
    return -1.0 if n_classes > 1 else 1.0
