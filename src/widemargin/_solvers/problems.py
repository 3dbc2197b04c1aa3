"""The one problem that every kernel model poses, in batches, and its solutions."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from widemargin._data.ragged import Ragged
from widemargin._solvers.tolerance import STOPPED, Measures, Tolerance
from widemargin._types import Array, Floats, Indices, Mask

OVERFLOW = (
    "The dual coefficients or intercepts are not finite: sums of kernel values overflow. Scale the "
    "data, or lower C, gamma or degree."
)


@dataclass(frozen=True, kw_only=True)
class Problems:
    """For each subset: minimise x'Kx / 2 + linear'x, with every x between 0 and its `bound`.

    A row has one variable, or two adjacent ones (alpha and -alpha*) that add up to its
    coefficient. Then f = K coefficients + b, whatever the formulation.

    Attributes
    ----------
    subsets : Ragged
        The Gram's rows.
    linear, bound : (variables,) float
    totals : (problems, 0, 1 or 2) float
        The sums that are fixed: none, that of all variables, or those of the positive and of the
        negative ones. A bound of -0.0 counts as negative.
    lowest_level : bool
        Take b from the lowest gradient in I_up, rather than from the free variables' mean.
    ranking : (variables,) float, optional
        If x = 0 misses the totals, the variables are filled in this order.
    constants : (problems,) float, optional
        What is added to minus the minimum, to give the objective by which a gap is judged.
    """

    subsets: Ragged
    linear: Floats
    bound: Floats
    totals: Floats
    tolerance: Tolerance
    lowest_level: bool = False
    ranking: Floats | None = None
    constants: Floats | None = None

    @property
    def copies(self) -> int:
        """The variables to a row."""
        return len(self.bound) // len(self.subsets.values)


@dataclass(kw_only=True)
class Solutions(Measures):
    """For each subset, f = sum_i coefficients[i] k(., row i) + intercept, and its measures.

    Attributes
    ----------
    coefficients, sums : (entries,) float
        `sums` is f less its intercept, on the subset's rows.
    rho : (problems,) float
        With two totals, half the difference of their equality multipliers.
    squared_norms : (problems,) float
        Of w, in the kernel's space.
    rounding : (problems,) float
        A bound on the float64 rounding of a free support vector's sum.
    step_length : (problems,) float
        0 if the sums are float64 values. Otherwise the accumulated length of the steps whose
        float32 rounding they carry, or infinity if they are not K times the coefficients.
    exact : (entries,) bool, optional
        Which of the sums are float64 values even so.
    weights : (problems, columns) float, optional
        w itself where it was solved for, and otherwise NaN.
    residual_shares : callable, optional
        Of a factorised linear system. It computes each row's residual as a share of that which it
        has in the fit without it: 1 less its leverage.
    """

    subsets: Ragged
    coefficients: Floats
    sums: Floats
    intercepts: Floats
    rho: Floats
    squared_norms: Floats
    rounding: Floats
    step_length: Floats
    status: Indices
    steps: Indices
    exact: Mask | None = None
    weights: Floats | None = None
    residual_shares: Callable[[], Floats] | None = None

    @classmethod
    def guess(cls, subsets: Ragged, coefficients: Floats, **known: Any) -> Self:
        """Return some coefficients, with a blank for whatever else is not `known`."""
        blanks: dict[str, Any] = dict.fromkeys(_PER_PROBLEM, 0.0)
        blanks |= {"step_length": np.inf, "indefinite": False, "status": STOPPED, "steps": 0}
        count = len(subsets)
        arrays: dict[str, Any] = {
            n: _filled(count, known.pop(n, blank)) for n, blank in blanks.items()
        }
        known.setdefault("sums", np.zeros(len(coefficients)))
        return cls(subsets=subsets, coefficients=coefficients, **arrays, **known)

    @property
    def scores(self) -> Floats:
        return self.sums + self.subsets.spread(self.intercepts)

    def take(self, which: Any) -> Self:
        """Return a copy of some solutions, which may repeat."""
        subsets, entries = self.subsets.take(which)
        return type(self)(
            subsets=subsets,
            coefficients=self.coefficients[entries],
            sums=self.sums[entries],
            weights=None if self.weights is None else self.weights[which],
            **{name: getattr(self, name)[which] for name in _PER_PROBLEM},
        )

    def put(self, number: int, one: "Solutions") -> None:
        """Replace a solution."""
        span = self.subsets.span(number)
        self.coefficients[span], self.sums[span] = one.coefficients, one.sums
        self.exact = None
        self.put_figures([number], one)

    def put_figures(self, which: Any, others: "Solutions") -> None:
        """Replace all of some solutions but their entries."""
        for name in _PER_PROBLEM:
            getattr(self, name)[which] = getattr(others, name)
        if self.weights is None and others.weights is not None:
            self.weights = np.full((len(self.subsets), others.weights.shape[1]), np.nan)
        if self.weights is not None:
            self.weights[which] = np.nan if others.weights is None else others.weights

    def measured_as(self, found: Measures) -> Self:
        """Return the same solutions with other measures."""
        known: dict[str, Any] = {n: np.full(len(self.subsets), v) for n, v in vars(found).items()}
        return replace(self, **known)

    def scaled(self, factors: Array) -> Self:
        """Multiply each function by a factor. Its sums follow, without any kernel value."""
        each = self.subsets.spread(factors)
        return replace(
            self,
            coefficients=each * self.coefficients,
            sums=each * self.sums,
            intercepts=factors * self.intercepts,
            squared_norms=factors**2 * self.squared_norms,
            step_length=np.where(factors > 0, factors, 1) * self.step_length,
            weights=None if self.weights is None else factors[:, None] * self.weights,
        )


def _filled(count: int, value: Any) -> Array:
    array = np.array(value)
    return array.repeat(count) if array.ndim == 0 else np.full(count, array)


_PER_PROBLEM = [
    field.name
    for field in fields(Solutions)
    if field.name not in ("subsets", "coefficients", "sums", "exact", "weights", "residual_shares")
]
