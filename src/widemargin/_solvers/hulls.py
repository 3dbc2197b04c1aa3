"""The widest band between two classes, from the nearest points of their convex hulls.

Signed weights x that sum to +1 and -1 over the classes give the difference of two such points, of
squared length x'Kx. Without an intercept the one hull is that of y_i psi(x_i), and the other point
is the origin.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from widemargin._data.ragged import Ragged
from widemargin._gram.gram import Gram, Wrapper
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Problems, Solutions
from widemargin._solvers.solve import solve
from widemargin._solvers.tolerance import INDEFINITE, OPTIMAL, PRECISION, Measures, Tolerance
from widemargin._types import Array, Floats, Indices, Mask, Precision

# The distance that sets the tolerance is known only at the end, so each stage asks this much more.
_STAGE_GAIN = 0.02


@dataclass(frozen=True)
class Overlap:
    """Convex weights on the rows, which show that any margin is below `bound`.

    The bound is NaN when they show instead that the kernel is indefinite.
    """

    weights: Floats
    bound: float


def convex(sizes: Floats, labels: Floats, fit_intercept: bool) -> Floats:
    """Scale non-negative numbers to sum to 1: within each class if there is an intercept."""
    hull = (labels > 0).astype(np.intp) * fit_intercept
    return np.asarray(sizes / np.bincount(hull, sizes)[hull])


def measure_band(
    labels: Floats, coefficients: Floats, scores: Floats, squared_norm: float, dual: float
) -> Measures:
    """Measure a band. Dividing f by its least margin makes it feasible."""
    least = float((labels * scores).min())
    primal = squared_norm / 2 / least**2 if least > 0 else math.inf
    residuals, held = scores - labels, coefficients != 0
    high = residuals[held | (labels < 0)].max(initial=0)
    low = residuals[held | (labels > 0)].min(initial=0)
    return Measures(primal=primal, dual=dual, gap=max(primal - dual, 0.0), violation=high - low)


@dataclass(frozen=True, kw_only=True)
class Hulls:
    """The classes `labels` of a Gram's `rows`. Rows that are not `used` are only scored."""

    rows: Indices
    labels: Floats
    used: Mask
    fit_intercept: bool

    def separate(self, gram: Gram, settings: Settings, guess: Floats | None) -> Solutions | Overlap:
        """Return the widest band, or the evidence that none can be found."""
        problem, found = self._problem(gram, guess)
        if not self.fit_intercept:
            gram = _Reflected(gram, self.rows, self.labels)
        steps = 0
        while True:
            stage = replace(settings, control=settings.control.after(steps), purpose="model")
            found = solve(problem, gram, stage, found)
            steps += int(found.steps[0])
            norm, rounding, status = found.squared_norms[0], found.rounding[0], found.status[0]
            if norm <= 4 * rounding:
                return self._overlap(found)
            band = self._band(found, steps)
            if band.violation[0] <= settings.tol / 2 or status > INDEFINITE:
                break
            reached = min(problem.tolerance.kkt, found.violation[0])
            tol = min(reached / 2, max(_STAGE_GAIN * reached, settings.tol * norm / 8))
            if not tol > 0:
                break
            problem = replace(problem, tolerance=Tolerance(kkt=tol))
        # What rounding may have done to a margin.
        error = rounding * float(np.abs(band.coefficients).sum()) / (1 + self.fit_intercept)
        if status == PRECISION and (self.labels * band.scores)[self.used].min() <= error:
            return self._overlap(found)
        sound = status <= INDEFINITE or error <= settings.tol
        met = sound & Tolerance.of(settings.tol).met_by(band)
        band.status = np.where(met, OPTIMAL + found.indefinite, max(status, PRECISION))
        return band

    def _problem(self, gram: Gram, guess: Floats | None) -> tuple[Problems, Solutions]:
        """Return the problem of the nearest points, and a start."""
        signs = self.labels if self.fit_intercept else np.ones(len(self.labels))
        sizes = np.zeros(len(signs)) if guess is None else np.maximum(guess * self.labels, 0)
        sizes *= self.used
        for side in np.unique(signs):
            if not sizes[signs == side].any():
                sizes[np.argmax(self.used & (signs == side))] = 1
        size = float(np.abs(gram.diagonal()[self.rows]).mean()) or 1.0
        problem = Problems(
            subsets=Ragged.of(self.rows),
            linear=np.zeros(len(signs)),
            bound=2 * signs * self.used,  # No weight can pass 1, so this never binds.
            totals=np.array([[1.0, -1.0][: 1 + self.fit_intercept]]),
            tolerance=Tolerance(kkt=_STAGE_GAIN * size),
        )
        start = signs * convex(sizes, self.labels, self.fit_intercept)
        return problem, Solutions.guess(problem.subsets, start)

    def _band(self, found: Solutions, steps: int) -> Solutions:
        """Scale the difference of the two points, so that they have margins of 1."""
        x, sums, middle = found.coefficients, found.sums, 0.0
        if self.fit_intercept:
            middle = float(np.abs(x) @ sums) / 2
        else:
            x, sums = x * self.labels, sums * self.labels
        scale = (1 + self.fit_intercept) / float(found.squared_norms[0])
        coefficients, scores = scale * x + 0.0, scale * (sums - middle)
        norm, used = scale * (1 + self.fit_intercept), self.used
        measures = measure_band(self.labels[used], coefficients[used], scores[used], norm, norm / 2)
        known = vars(measures) | {"indefinite": found.indefinite, "squared_norms": norm}
        known |= {"sums": scale * sums, "intercepts": 0.0 - scale * middle, "steps": steps}
        return Solutions.guess(found.subsets, coefficients, **known)

    def _overlap(self, found: Solutions) -> Overlap:
        weights = convex(np.abs(found.coefficients), self.labels, self.fit_intercept)
        norm, doubt = found.squared_norms[0], 4 * found.rounding[0]
        if found.indefinite[0] and norm < -doubt:
            return Overlap(weights, math.nan)
        return Overlap(weights, math.sqrt(max(norm, 0) + doubt) / (1 + self.fit_intercept))


class _Reflected(Wrapper):
    """The kernel between the points y_i psi(x_i)."""

    def __init__(self, inner: Gram, rows: Indices, labels: Floats) -> None:
        super().__init__(inner)
        self._signs = np.ones(inner.n_sources)
        self._signs[rows] = labels

    def fill(
        self, sources: Indices, targets: Indices, out: Array, places: Indices | None = None
    ) -> None:
        self._inner.fill(sources, targets, out, places)
        filled = slice(len(sources)) if places is None else places
        out[filled, : len(targets)] *= np.outer(self._signs[sources], self._signs[targets])

    def apply(
        self,
        targets: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Precision = np.float64,
    ) -> Floats:
        sums = self._inner.apply(targets, sources, coefficients * self._signs[sources], dtype)
        return sums * self._signs[targets]
