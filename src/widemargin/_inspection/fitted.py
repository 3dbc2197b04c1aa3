"""The binary problems of a fitted kernel model, rebuilt from its public attributes and its data."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import scipy.sparse as sp

from widemargin._data import NumericRows, Rows, as_rows, dense
from widemargin._estimators import inputs
from widemargin._types import Floats, Indices
from widemargin.kernels import RBF, Custom, Kernel, Linear, Polynomial, Sigmoid

# Rows and support vectors per block of kernel values.
_BLOCK = 1024


class NotTrainingData(ValueError):
    """The rows are not those to which a model's multipliers belong."""


@dataclass(frozen=True)
class BinaryProblem:
    """f = sums + intercept on `rows`, where sums = K @ coefficients.

    Attributes
    ----------
    targets : (n,) float
        -1 or +1 for classes, with +1 for the later one; 1 for one-class.
    weights : (n,) float
        Row weight times class weight.
    sizes : (n,) float
        abs(K) @ abs(coefficients), to which the rounding of `sums` is proportional.
    stray : float
        The size of the coefficients that the model puts on rows outside this problem.
    """

    rows: Indices
    targets: Floats
    weights: Floats
    coefficients: Floats
    sums: Floats
    sizes: Floats
    intercept: float
    stray: float


class Fitted:
    """One of our kernel models or scikit-learn's, with the data that it was fitted to."""

    def __init__(self, model: Any, X: Any, y: Any, sample_weight: Any) -> None:
        self.model = model
        self.rows = _as_float64(as_rows(X), model)
        self.weights = inputs.row_weights(sample_weight, len(self.rows))
        self.y = y
        self.kernel = _kernel_of(model, self.rows)
        self.support = find_support(model, self.rows, self.weights)

    def values(self, left: Indices, right: Indices) -> Floats:
        """Return the kernel values between some training rows."""
        if self.kernel is None:
            matrix = self.rows.data
            return (matrix[np.ix_(left, right)] + matrix[np.ix_(right, left)].T) / 2  # type: ignore[no-any-return]
        return self.kernel._values(self.rows.take(left).data, self.rows.take(right).data)

    def problems(self) -> list[BinaryProblem]:
        coefficients = self._coefficients()
        intercepts = np.asarray(self.model.intercept_, np.float64) * self._sign
        sums, sizes, intercepts = self._sums(coefficients, intercepts)
        problems = []
        for number, (targets, weights) in enumerate(self._targets_and_weights()):
            own = np.zeros(len(self.rows))
            own[self.support] = coefficients[:, number]
            rows = np.flatnonzero(weights)
            problem = BinaryProblem(
                rows=rows,
                targets=targets[rows],
                weights=weights[rows],
                coefficients=own[rows],
                sums=sums[rows, number],
                sizes=sizes[rows, number],
                intercept=float(intercepts[number]),
                stray=float(np.abs(own[weights == 0]).sum()),
            )
            problems.append(problem)
        return problems

    @property
    def _sign(self) -> float:
        return -1.0 if len(getattr(self.model, "classes_", ())) > 2 else 1.0

    def _coefficients(self) -> Floats:
        """Return one column per problem, positive for the later class."""
        layout = dense(self.model.dual_coef_) * self._sign
        if len(layout) == 1:
            return layout.T
        owners = np.repeat(np.arange(len(layout) + 1), self.model.n_support_)
        pairs = combinations(range(len(layout) + 1), 2)
        return np.column_stack(
            [layout[j - 1] * (owners == i) + layout[i] * (owners == j) for i, j in pairs]
        )

    def _sums(self, coefficients: Floats, intercepts: Floats) -> tuple[Floats, Floats, Floats]:
        """Return K @ coefficients, the sizes of its terms, and the intercepts that go with it."""
        data = self.rows.data
        if isinstance(self.kernel, Linear):
            balanced = getattr(self.model, "fit_intercept", True) and not hasattr(
                self.model, "offset_"
            )
            if balanced and not sp.issparse(data):
                # The coefficients sum to zero, so the origin can move to where rounding is least.
                mean = np.average(data, axis=0, weights=self.weights)
                data, intercepts = (
                    data - mean,
                    intercepts + self._sign * dense(self.model.coef_) @ mean,
                )
            sums = dense(data @ (data[self.support].T @ coefficients))
            spans = abs(data[self.support]).T @ np.abs(coefficients)
            return sums, dense((abs(data) + abs(self.rows.data)) @ spans), intercepts
        everything = np.arange(len(self.rows))
        sums, sizes = np.zeros((2, len(everything), coefficients.shape[1]))
        for first in range(0, len(self.support), _BLOCK):
            vectors, block = (
                self.support[first : first + _BLOCK],
                coefficients[first : first + _BLOCK],
            )
            used = np.flatnonzero(block.any(axis=0))
            for start in range(0, len(everything), _BLOCK):
                some = slice(start, start + _BLOCK)
                values = self.values(everything[some], vectors)
                sums[some, used] += values @ block[:, used]
                sizes[some, used] += np.abs(values, out=values) @ np.abs(block[:, used])
        return sums, sizes, intercepts

    def _targets_and_weights(self) -> list[tuple[Floats, Floats]]:
        model, n = self.model, len(self.rows)
        if hasattr(model, "offset_"):
            return [(np.ones(n), self.weights)]
        if not hasattr(model, "classes_"):
            return [(inputs.targets(model, self.y, n), self.weights)]
        labels, codes = inputs.class_labels(model, self.y, n)
        members = [labels[codes] == label for label in model.classes_]
        if not all(member.any() for member in members):
            raise ValueError(
                f"y has the classes {labels}, but the model has {model.classes_}. "
                "Pass the data that the model was fitted to."
            )
        # scikit-learn's NuSVC takes class weights and then ignores them.
        ignored = "nu" in model.get_params() and not hasattr(model, "kernel_")
        factors = np.ones(len(members)) if ignored else model.class_weight_
        return [
            (
                2.0 * members[j] - 1,
                self.weights * (factors[i] * members[i] + factors[j] * members[j]),
            )
            for i, j in combinations(range(len(members)), 2)
        ]


def find_support(model: Any, rows: Rows, weights: Floats) -> Indices:
    """Return the support vectors' rows, having checked that X holds them."""
    support, used = np.asarray(model.support_, np.intp), np.flatnonzero(weights)
    n = getattr(model, "shape_fit_", (len(rows),))[0]
    if not hasattr(model, "kernel_") and support.max(initial=0) < len(used):
        support = used[support]  # scikit-learn counts only rows that have weight
    if n != len(rows) or support.max(initial=0) >= n or not _holds_vectors(model, rows, support):
        raise NotTrainingData(
            f"X ({len(rows)} rows) is not the model's training data ({n} rows): "
            "it lacks the support vectors at support_. Pass the training rows, in order."
        )
    return support


def _holds_vectors(model: Any, rows: Rows, support: Indices) -> bool:
    vectors = as_rows(model.support_vectors_)
    if not (isinstance(rows, NumericRows) and isinstance(vectors, NumericRows) and len(vectors)):
        return True
    if vectors.width != rows.width or len(vectors) != len(support):
        return False
    given, stored = rows.take(support).data, vectors.data
    if sp.issparse(given) != sp.issparse(stored):
        given, stored = sp.csr_matrix(given), sp.csr_matrix(stored)
    # Loose enough for a library that keeps its vectors in float32.
    return bool(abs(given - stored).max() <= 1e-6 * abs(given).max())


def _as_float64(rows: Rows, model: Any) -> Rows:
    vectors = as_rows(model.support_vectors_)
    if isinstance(vectors, NumericRows) and len(vectors) and not isinstance(rows, NumericRows):
        return as_rows(np.asarray(rows.data, np.float64))  # such as a frame of flags and floats
    single = isinstance(rows, NumericRows) and rows.values.dtype != np.float64
    return as_rows(rows.data.astype(np.float64)) if single else rows


def _kernel_of(model: Any, rows: Rows) -> Kernel | None:
    """Return the model's kernel with its gamma as a number, or None if it is precomputed."""
    kernel = getattr(model, "kernel_", model.kernel)
    if not isinstance(kernel, str):
        return kernel if isinstance(kernel, Kernel) else Custom(kernel)
    if kernel in ("precomputed", "linear"):
        return Linear() if kernel == "linear" else None
    X, gamma = rows.data, model.gamma
    if gamma == "scale":
        variance = X.multiply(X).mean() - X.mean() ** 2 if sp.issparse(X) else X.var()
        gamma = 1 / (X.shape[1] * variance) if variance else 1.0
    elif gamma == "auto":
        gamma = 1 / X.shape[1]
    if kernel == "poly":
        return Polynomial(model.degree, gamma, model.coef0)
    return RBF(gamma) if kernel == "rbf" else Sigmoid(gamma, model.coef0)
