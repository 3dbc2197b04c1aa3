"""Solve (K + diag(1 / costs)) x + b = y with sum x = 0, for several y at once.

An exact inverse gives x directly. Otherwise, and where its rounding is too large, it preconditions
conjugate gradients. With e = y - Kx - b - x / costs, the KKT violation is the largest abs(e) and
the duality gap is sum(costs e^2) / 2. Both are measured on fresh float64 kernel values.
"""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from widemargin._data import dense
from widemargin._data.ragged import Ragged
from widemargin._gram.expression import Definiteness
from widemargin._gram.gram import Gram, slices
from widemargin._gram.symmetric import apply_symmetric
from widemargin._runtime import blas, threads
from widemargin._runtime.properties import cached_property
from widemargin._solvers.control import Control, OutOfTime, Settings
from widemargin._solvers.problems import OVERFLOW, Solutions
from widemargin._solvers.ridge.cholesky import Cholesky, factor_bytes
from widemargin._solvers.ridge.inverses import Inverse, LowRank
from widemargin._solvers.tolerance import (
    MAX_ITER,
    PRECISION,
    STATUSES,
    STOPPED,
    Measures,
    Tolerance,
)
from widemargin._types import EPSILON, Floats, Indices, Precision

# Conjugate steps aim this far inside the tolerance, since their residuals drift.
_AIM = 0.5

# They start afresh from a float64 residual once theirs has fallen to this many epsilons.
_DEEPEST = 100

# They end after this many steps, and half of those so far, without a new lowest gap.
_PATIENCE = 100

# float32 is used while its errors stay below this share of the least curvature.
_TOO_ROUGH = 0.2

# The error of a sum, as a share of the root of its terms' squared allowances.
_NOISE = 0.25

# Up to this many sums are each faster in fused tiles than all together on stored blocks.
_FEW_SUMS = 2

# The rows whose sums go to one thread.
_STRIP = 512

# The most rows on which a fit that met a limit is solved exactly.
_SAMPLE = 1024


def solve_ridge(
    gram: Gram,
    rows: Indices,
    costs: Floats,
    targets: Floats,
    tolerance: Tolerance,
    settings: Settings,
    start: Floats | None = None,
) -> Solutions:
    """Solve for each row of `targets`, on some rising rows of a Gram, whose costs are above 0."""
    system = _System(gram, rows, costs, targets, tolerance, settings)
    with blas.single_threaded():
        found = system.solve(start)
        # Conjugate steps raise the dual, and a few of them can leave the primal far above w = 0.
        for number in np.flatnonzero(found.status >= MAX_ITER).tolist():
            if (rough := system.on_sample.take([number])).primal < found.primal[number]:
                own = found.take([number])
                found.put(number, replace(rough, status=own.status, steps=own.steps))
    return found


def exact_bytes(gram: Gram, size: int) -> float:
    """Return the least budget within which a system of so many rows is factorised."""
    through_features = _woodbury_bytes(gram.features.width, size) if gram.features else math.inf
    return min(through_features, factor_bytes(size))


def _woodbury_bytes(width: int, size: int) -> float:
    return 16 * width * size if 2 * width <= size else math.inf


class _System:
    def __init__(
        self,
        gram: Gram,
        rows: Indices,
        costs: Floats,
        targets: Floats,
        tolerance: Tolerance,
        settings: Settings,
    ) -> None:
        self._gram, self._rows, self._costs, self._targets = gram, rows, costs, targets
        self._tolerance, self._settings, self._control = tolerance, settings, settings.control
        self._u, self._v = gram.source_rounding()[rows], float(gram.target_rounding()[rows].max())
        self._subsets = Ragged.of(np.tile(rows, len(targets)), [len(rows)] * len(targets))
        self._indefinite, self._steps = settings.definiteness is Definiteness.INDEFINITE, 0

    def solve(self, start: Floats | None) -> Solutions:
        x = np.zeros(self._targets.shape) if start is None else start
        x = x - np.outer(x.sum(axis=1), self._costs / self._costs.sum())
        inverse, dtype = self._inverse(), self._first_precision()
        if inverse is not None and inverse.exact:
            x, dtype, self._steps = inverse(self._targets), np.float64, 1
            self._note_curvature(inverse.negative_curvature)
        found, halt = self._measured(x), self._halt(math.inf)
        while inverse is not None and not halt and STOPPED in found.status:
            better = self._measured(self._descend(found, inverse, dtype))
            halt, unsolved = self._halt(better.violation.max()), found.status == STOPPED
            if not (halt or (better.gap < found.gap / 4)[unsolved].all()):
                if dtype is np.float64:
                    halt = PRECISION
                dtype = np.float64
            found = better if halt != PRECISION or better.gap.sum() < found.gap.sum() else found
        found.status[found.status == STOPPED], found.steps[:] = halt or STOPPED, self._steps
        if inverse is not None and inverse.exact:
            found.residual_shares = inverse.residual_shares
        return found

    @cached_property
    def on_sample(self) -> Solutions:
        """The exact solution on a few rows that stand for all, as measured on all."""
        count = min(_SAMPLE, (len(self._rows) + 1) // 2)
        some = np.arange(count) * len(self._rows) // count
        costs = self._costs[some] * (self._costs.sum() / self._costs[some].sum())
        x = np.zeros(self._targets.shape)
        x[:, some] = Cholesky(self._gram, self._rows[some], costs, Control())(
            self._targets[:, some]
        )
        return self._measured(x)

    def _inverse(self) -> Inverse | None:
        """Return the best that the budget allows, or None if a limit comes first."""
        gram, rows, budget, control = self._gram, self._rows, self._settings.budget, self._control
        if self._halt(math.inf):
            return None
        features = gram.features
        if features and _woodbury_bytes(features.width, len(rows)) <= budget:
            return LowRank(self._costs, dense(features.take(rows).data).T.copy(), exact=True)
        with suppress(OutOfTime):
            if factor_bytes(len(rows)) <= budget:
                return Cholesky(gram, rows, self._costs, control)
            return LowRank.approximate(
                gram, rows, self._costs, budget * (not self._indefinite), control
            )
        return None

    def _first_precision(self) -> Precision:
        error = EPSILON[np.float32] * _NOISE * self._v * np.linalg.norm(self._u)
        sizes = float(self._costs.max()) * float(np.abs(self._targets).max())
        safe = error * self._costs.max() < _TOO_ROUGH and 1e-15 < sizes < 1e15
        return self._gram.fastest if safe else np.float64

    def _descend(self, start: Solutions, inverse: Inverse, dtype: Precision) -> Floats:
        """Take conjugate steps until their own residuals meet the tolerance, or mean nothing."""
        x = start.coefficients.reshape(self._targets.shape).copy()
        errors = self._targets - start.sums.reshape(x.shape) - x / self._costs
        errors -= start.intercepts[:, None]
        live, dual, floor = start.status == STOPPED, start.dual.copy(), _DEEPEST * EPSILON[dtype]
        direction, last = np.zeros(x.shape), np.full(len(x), np.inf)
        least, first, lowest_at = math.inf, self._steps, self._steps
        while live.any() and self._steps - lowest_at < _PATIENCE + (lowest_at - first) // 2:
            guess = inverse(errors[live])
            gain = np.vecdot(guess, errors[live])
            p = direction[live] = guess + (gain / last[live])[:, None] * direction[live]
            product = self._sums(p, dtype) + p / self._costs
            curvature = np.vecdot(p, product)
            self._note_curvature(bool((curvature < 0).any()))
            step = np.divide(gain, curvature, out=np.zeros(len(p)), where=curvature != 0)
            x[live] += step[:, None] * p
            errors[live] -= step[:, None] * product
            errors -= self._mean(errors)[:, None]
            dual[live] += step * gain / 2
            last[live], self._steps = gain, self._steps + 1
            gap, violation = errors**2 @ self._costs / 2, np.abs(errors).max(axis=1)
            aimed = Measures(
                primal=dual + gap,
                dual=dual,
                gap=gap / _AIM,
                violation=violation / _AIM,
                indefinite=self._indefinite,
            )
            live &= ~self._tolerance.met_by(aimed) & (violation > floor * start.violation)
            live &= last != 0
            if gap.sum() < least:
                least, lowest_at = gap.sum(), self._steps
            if self._halt(violation.max()):
                break
        return x

    def _measured(self, x: Floats) -> Solutions:
        sums = self._sums(x, np.float64)
        if not np.isfinite(sums).all():
            raise ValueError(OVERFLOW)
        errors = self._targets - sums - x / self._costs
        errors -= (intercepts := self._mean(errors))[:, None]
        squared_norms, gap = np.vecdot(x, sums), errors**2 @ self._costs / 2
        dual = np.vecdot(x, self._targets - x / self._costs / 2) - squared_norms / 2
        noise = _NOISE * EPSILON[np.float64] * self._v * np.linalg.norm(x * self._u, axis=1)
        found = Solutions.guess(
            self._subsets,
            x.ravel(),
            sums=sums.ravel(),
            intercepts=intercepts,
            squared_norms=squared_norms,
            primal=dual + gap,
            dual=dual,
            gap=gap,
            violation=np.abs(errors).max(axis=1),
            violation_error=4 * noise,
            gap_error=noise * (np.abs(errors) @ self._costs + noise * self._costs.sum() / 2),
            indefinite=self._indefinite,
        )
        found.status = self._tolerance.status(found)
        return found

    def _sums(self, x: Floats, dtype: Precision) -> Floats:
        """Return x @ K."""
        gram, rows, used = self._gram, self._rows, np.flatnonzero(x.any(axis=0))
        sources, x = rows[used], x.take(used, axis=1)
        if len(x) <= _FEW_SUMS or gram.features or not len(used):
            if dtype is np.float64:
                return np.array([apply_symmetric(gram, rows, sources, one) for one in x])
            return np.array([gram.apply(rows, sources, one, dtype) for one in x])
        # Where calls are expensive, the Gram divides the work itself.
        strips = [
            rows[part] for part in slices(len(rows), len(rows) if gram.working_set_size else _STRIP)
        ]
        expand = partial(gram.expand, sources=sources, lines=x, dtype=dtype)
        return np.hstack(threads.map_jobs(expand, strips))

    def _mean(self, values: Floats) -> Floats:
        return np.asarray(values @ (self._costs / self._costs.sum()))

    def _note_curvature(self, negative: bool) -> None:
        self._indefinite |= negative and self._settings.definiteness is Definiteness.ASSUMED

    def _halt(self, violation: float) -> int:
        """Report progress, and return the status with which to stop now, or else 0."""
        halt = self._control.check(self._steps, violation, float(np.min(self._tolerance.kkt)))
        return STATUSES.index(halt) if halt else 0
