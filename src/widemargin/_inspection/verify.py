"""Checking a fit without trusting the solver."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from widemargin._data import dense
from widemargin._data.dataset import Dataset
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.expression import Definiteness
from widemargin._gram.gram import slices
from widemargin._inspection.features import BLOCK_VALUES, Features
from widemargin._inspection.model_of import has_multipliers
from widemargin._inspection.posed import Posed
from widemargin._inspection.unwrap import unwrap
from widemargin._model.pairs import own_sums
from widemargin._runtime.properties import cached_property
from widemargin._solvers.certificate import ASSUMPTION, Certificate, certificate_of
from widemargin._solvers.tolerance import STOPPED, Measures
from widemargin._types import Array, Floats, Indices
from widemargin.kernels._custom import Precomputed

# A user's kernel is checked for negative eigenvalues on up to this many support vectors.
_SPECTRUM_ROWS = 400

# An eigenvalue counts as negative beyond this share of the largest, which float32 rounding is not.
_NEGATIVE = 1e-5


def verify(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Certificate:
    """Recompute a model's certificate in plain float64 NumPy, from its public attributes.

    It shares no code with the solvers, and costs rows x support vectors kernel values: twice that
    for a model that misses its `tol`.

    Parameters
    ----------
    model : fitted estimator
        One of ours, a kernel model of `sklearn.svm`, or a pipeline or search that ends in one.
    X, y, sample_weight
        What the model was fitted to. A one-class model needs no y.

    Returns
    -------
    Certificate
        Its status is "optimal" if the model meets its own `tol`, "precision" if it misses by no
        more than rounding could explain, and otherwise "stopped".
    """
    estimator, X = unwrap(model, X)
    if not has_multipliers(estimator):
        raise TypeError(
            f"{type(estimator).__name__} has no dual_coef_, so there is nothing to verify it by. "
            "Pass a support vector machine of widemargin, or a kernel model of sklearn.svm."
        )
    posed = Posed(estimator, X, y, sample_weight)
    kept = posed.weights > 0
    kept[posed.support] = True
    data, (indefinite, caveat) = posed.dataset(kept), _premises(posed)
    source = Features.of(posed) or _KernelSums(posed, data)
    # A joint problem is checked whole, and other tasks a few at a time.
    numbers, size = posed.numbers(data), BLOCK_VALUES // source.values_per_task
    batches = slices(len(numbers), len(numbers) if posed.formulation.joint else size)
    judged = [_judge(posed, source, data, numbers[some], indefinite) for some in batches]
    *figures, status = map(np.concatenate, zip(*judged, strict=True))
    names = "primal", "dual", "gap", "violation"
    found = Measures(**dict(zip(names, figures, strict=True)), indefinite=indefinite)
    return certificate_of(found, status, caveat)


class _KernelSums:
    """Each row's sums in its own tasks, from the plain form of the kernel."""

    def __init__(self, posed: Posed, data: Dataset) -> None:
        self.posed, self.members = posed, data.members
        # A check holds about eight arrays over the rows of two classes.
        self.values_per_task = 16 * int(data.members.sizes.max())
        if posed.against_the_rest:
            self.values_per_task = 8 * len(data.rows)
        self.sums = self._sums(partial(_values, posed), posed.table)

    def answers(self, tasks: Tasks, numbers: Indices) -> Answers:
        places, posed = self.posed.places(tasks, numbers), self.posed
        return Answers(posed.table[places], self.sums[places], posed.model.intercepts[numbers])

    @cached_property
    def sizes(self) -> Floats:
        """The sums of the terms' absolute values, which bound the rounding.

        They take a second pass over the kernel, so they are computed only if a model misses `tol`.
        """
        table = np.abs(self.posed.table)
        return self._sums(lambda *rows: np.abs(_values(self.posed, *rows)), table)

    def _sums(self, values: Callable[[Indices, Indices], Floats], table: Floats) -> Floats:
        if not self.posed.against_the_rest:
            return own_sums(values, table, self.members)
        sums, rows = np.zeros(table.shape), self.members.values
        coefficients = table[:, rows]
        for part in slices(len(rows), max(64, BLOCK_VALUES // len(rows))):
            sums[:, rows[part]] = coefficients @ values(rows, rows[part])
        return sums


def _judge(
    posed: Posed, source: Features | _KernelSums, data: Dataset, numbers: Indices, indefinite: bool
) -> tuple[Array, ...]:
    """Return the primal, dual, gap, violation and status of some tasks."""
    formulation, tasks = posed.formulation, posed.tasks(data, numbers)
    tolerance = formulation.tolerance(tasks, float(posed.estimator.tol))

    def judged(answers: Answers) -> tuple[Array, ...]:
        found = formulation.check(tasks, answers)
        # Infeasible multipliers are not stationary, whatever the kernel.
        found.indefinite = indefinite & (found.dual > -np.inf)
        return found.primal, found.dual, found.gap, found.violation, tolerance.verdict(found)

    figures = judged(answers := source.answers(tasks, numbers))
    if STOPPED in figures[-1] and isinstance(source, _KernelSums):
        return judged(replace(answers, sizes=source.sizes[posed.places(tasks, numbers)]))
    return figures


def _values(posed: Posed, left: Indices, right: Indices) -> Floats:
    """Return the kernel values between some training rows."""
    kernel, rows = posed.model.kernel, posed.rows
    if isinstance(kernel, Precomputed):
        return (dense(rows.data[np.ix_(left, right)]) + rows.data[np.ix_(right, left)].T) / 2  # type: ignore[no-any-return]
    return kernel._between(rows.take(left), rows.take(right))


def _premises(posed: Posed) -> tuple[bool, str]:
    """Return whether the kernel is indefinite, and any assumption on which the verdict rests."""
    model, support = posed.model, posed.support
    if model.multipliers is not None and model.certificate is not None:
        return False, model.certificate.caveat
    if model.kernel._definiteness is not Definiteness.ASSUMED:
        return model.kernel._definiteness is Definiteness.INDEFINITE, ""
    some = support[:: 1 + len(support) // _SPECTRUM_ROWS]
    eigenvalues = np.linalg.eigvalsh(_values(posed, some, some)) if len(some) else np.zeros(1)
    indefinite = bool(eigenvalues[0] < -_NEGATIVE * np.abs(eigenvalues).max())
    return indefinite, "" if indefinite else ASSUMPTION
