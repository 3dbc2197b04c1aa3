"""Products with a model's features, where it has finitely many, in plain float64 NumPy."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, sparse

from widemargin._data import DenseRows, NumericRows, dense
from widemargin._data.design import on_columns, used_columns
from widemargin._data.storage import plain
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.gram import slices
from widemargin._inspection.posed import Posed
from widemargin._runtime import blas
from widemargin._types import Floats, Indices
from widemargin.kernels import Linear

# Values held at a time: 16 MiB.
BLOCK_VALUES = 1 << 21


class Features:
    """Explicit features: the columns for a linear kernel, or the Nystrom features of landmarks.

    With K = L L' the landmarks' kernel matrix, coefficients c on the landmarks have w = L' c, and a
    row has the features L^-1 k(landmarks, x).
    """

    def __init__(self, posed: Posed) -> None:
        self.posed, model, rows = posed, posed.model, posed.rows
        self.rows, self.weights, self.origin, self.factor = rows, model.weights, None, None
        if model.multipliers is not None:
            # On several threads, OpenBLAS can crash on symmetric products of about 16,000 rows.
            with blas.single_threaded():
                gram = model.kernel._between(model.basis, model.basis)
                # Only a kernel that is zero on X has a singular matrix here. Then every w is zero.
                self.factor = linalg.cholesky(gram if gram.any() else [[1.0]], lower=True)
            self.whitener = linalg.solve_triangular(self.factor, np.eye(len(gram)), lower=True)
            self.width = self.stored = len(gram)
        else:
            assert isinstance(rows, NumericRows)
            if (used := used_columns(rows)) is not None:
                if model.weights is not None:  # A weight on an empty column still has its price.
                    used = np.union1d(used, model.weights.nonzero()[1])
                    self.weights = model.weights[:, used]
                self.rows = rows = on_columns(used, rows)
            self.width, self.stored = rows.width, 1 + rows.values.size // len(rows)
            if isinstance(rows, DenseRows) and posed.formulation.moves_with_the_origin:
                # The multipliers sum to zero, so the origin can move to where rounding is least.
                self.origin = posed.weights @ rows.values / posed.weights.sum()
        self.values_per_task = max(len(rows), self.width)

    @classmethod
    def of(cls, posed: Posed) -> "Features | None":
        finite = posed.model.multipliers is not None or isinstance(posed.model.kernel, Linear)
        return cls(posed) if finite else None

    def with_w(self, tasks: Tasks, numbers: Indices, answers: Answers) -> Answers:
        """Add the model's own w to its answers."""
        model, pull = self.posed.model, partial(self._pull, tasks)
        if self.factor is not None:
            return replace(answers, w=model.coefficients[numbers] @ self.factor, pull=pull)
        w = pull(answers.coefficients)[0] if self.weights is None else self.weights[numbers]
        return replace(answers, w=w, pull=pull)

    def answers(self, tasks: Tasks, numbers: Indices) -> Answers:
        """Compute the sums from w, or from the multipliers if those are what was solved for."""
        model, x = self.posed.model, self.posed.multipliers(tasks, numbers)
        found = self.with_w(tasks, numbers, Answers(x, 0 * x, model.intercepts[numbers]))
        w = found.w
        assert w is not None
        coefficients = w if self.factor is None else model.coefficients[numbers]
        spans, intercepts = np.abs(coefficients), found.intercepts
        if self.origin is not None:
            intercepts = intercepts + w @ self.origin
        if model.counts is not None:
            summed, spans = self._pull(tasks, x)
            if not self.posed.formulation.solved_for_w:
                w = coefficients = summed
        used, places = np.unique(tasks.rows, return_inverse=True)
        table = np.empty((2, len(used), len(tasks)))
        for part, block in self._blocks(used):
            table[:, part] = block @ coefficients.T, abs(block) @ spans.T
        sums, sizes = table[:, places, tasks.subsets.spread(np.arange(len(tasks)))]
        if self.origin is not None:
            sizes += tasks.subsets.spread(spans @ np.abs(self.origin))
        return Answers(x, sums, intercepts, sizes, w, found.pull)

    def _pull(self, tasks: Tasks, x: Floats) -> Floats:
        """Return each task's sum of multipliers times features, and that of its terms' sizes."""
        used, places = np.unique(tasks.rows[x != 0], return_inverse=True)
        owners = tasks.subsets.spread(np.arange(len(tasks)))[x != 0]
        table = sparse.csc_array((x[x != 0], (owners, places)), (len(tasks), len(used)))
        sums = np.zeros((2, len(tasks), self.width))
        for part, block in self._blocks(used):
            sums += dense(table[:, part] @ block), dense(abs(table[:, part]) @ abs(block))
        if self.factor is None:
            return sums
        return np.stack([sums[0] @ self.whitener.T, sums[1] @ np.abs(self.whitener.T)])

    def _blocks(self, rows: Indices) -> Iterator[tuple[slice, Any]]:
        model = self.posed.model
        for part in slices(len(rows), BLOCK_VALUES // self.stored):
            some = self.rows.take(rows[part])
            block = plain(some) if self.factor is None else model.kernel._between(some, model.basis)
            yield part, block if self.origin is None else block - self.origin
