"""A kernel model as the arrays in which scikit-learn's classes keep theirs."""

from typing import Any, NamedTuple

import numpy as np

from widemargin._data import SparseRows, as_rows
from widemargin._estimators.base import public_sparse
from widemargin._formats.libsvm_layout import from_platt, libsvm_sign, to_platt
from widemargin._model.model import Model
from widemargin._types import Array, Floats
from widemargin.kernels import Kernel


class Arrays(NamedTuple):
    """The results of scikit-learn's `libsvm.fit`, in their order and with LIBSVM's signs."""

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
        sign, basis = libsvm_sign(model.n_classes), model.basis
        prob_a, prob_b = to_platt(np.empty((0, 2)) if model.sigmoids is None else model.sigmoids)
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
            prob_a=prob_a,
            prob_b=prob_b,
        )

    def model(self, kernel: Kernel, n_classes: int) -> Model:
        """Return a model with just the parts that prediction needs."""
        sign = libsvm_sign(n_classes)
        return Model(
            kernel=kernel,
            basis=as_rows(self.vectors),
            support=self.support.astype(np.intp),
            n_classes=n_classes,
            counts=self.counts.astype(np.intp) if n_classes > 1 else np.array([len(self.support)]),
            coefficients=sign * self.coefficients,
            intercepts=sign * self.intercepts,
            sigmoids=from_platt(self.prob_a, self.prob_b) if len(self.prob_a) else None,
        )
