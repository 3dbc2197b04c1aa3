"""The solutions of all classes against the rest, which are found together, and their sigmoids."""

from contextlib import suppress
from dataclasses import replace
from functools import cache

import numpy as np

from widemargin._data import NumericRows
from widemargin._data.dataset import Dataset
from widemargin._data.design import design_of
from widemargin._fit.batches import Batch
from widemargin._fit.calibration import fit_softmax, for_folds
from widemargin._fit.warm import Start
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.tasks import Tasks
from widemargin._gram.gram import Gram
from widemargin._solvers.control import OutOfTime, Settings
from widemargin._solvers.problems import Solutions
from widemargin._types import Floats, Indices

# Held-out rows that settle a slope which all classes share.
_ENOUGH_HELD_OUT = 2000


class AgainstTheRest:
    """Like `Pairwise`, with a line of the `table` for each class, or a single one."""

    figures: Solutions
    score_ranges: Floats
    sigmoids: Floats

    def __init__(self, formulation: Formulation, data: Dataset, folds: Indices | None) -> None:
        self.formulation, self.data, self.folds = formulation, data, folds
        self.table = np.zeros((data.n_classes if data.n_classes > 2 else 1, len(data.rows)))
        self.solutions: dict[int, Solutions] = {}

    def solve(self, gram: Gram, settings: Settings, start: Start | None) -> None:
        tasks, numbers = Tasks.against_the_rest(self.data), np.arange(len(self.table))
        batch = Batch(numbers, tasks, tasks.subsets.spread(numbers), gram, settings)
        found = self.formulation.solve(tasks, gram, settings, start and start(batch))
        found.residual_shares = found.residual_shares and cache(found.residual_shares)
        self.figures = self.solutions[0] = found
        self.table[batch.rivals, tasks.rows] = found.coefficients
        self.score_ranges = tasks.subsets.max(found.sums) - tasks.subsets.min(found.sums)
        if self.folds is not None:
            self.sigmoids = self._sigmoids(*self._held_out(tasks, gram, settings, self.folds))

    def _held_out(
        self, tasks: Tasks, gram: Gram, settings: Settings, folds: Indices
    ) -> tuple[Indices, Floats]:
        """Return some rows and their scores in fits without them: in closed form, or by folds."""
        found, data, rows = self.figures, self.data, tasks.rows[tasks.subsets.span(0)]
        with suppress(OutOfTime):
            if found.residual_shares is not None:
                shares = _with_copies(found.residual_shares(), data, rows)
                residuals = (tasks.targets - found.scores).reshape(-1, len(rows))
                return rows, tasks.targets.reshape(residuals.shape) - residuals / shares
        rough = for_folds(settings)
        held, scores = list[Indices](), []
        for fold in np.unique(folds[rows]):
            out = folds == fold
            if not (rest := data.weights * ~out).any():
                continue
            others = Tasks.against_the_rest(replace(data, weights=rest))
            fit = self.formulation.solve(others, gram, rough, None)
            held.append(rows[out[rows]])
            table = fit.coefficients.reshape(len(others), -1)
            sums = [gram.apply(held[-1], np.flatnonzero(rest), line) for line in table]
            scores.append(sums + fit.intercepts[:, None])
            if sum(map(len, held)) >= _ENOUGH_HELD_OUT:
                break
        return np.concatenate([rows[:0], *held]), np.hstack([self.table[:, :0], *scores])

    def _sigmoids(self, rows: Indices, scores: Floats) -> Floats:
        """Unless classes are weighted, they get no offsets, so the best score is the likeliest."""
        data, weighted = self.data, np.ptp(np.asarray(self.data.class_factors)) > 0
        if len(rows) == 0:
            return np.tile([1.0, 0.0], (len(scores), 1))
        return fit_softmax(scores, data.codes[rows], data.weights[rows], with_offsets=weighted)


def _with_copies(shares: Floats, data: Dataset, rows: Indices) -> Floats:
    """Return the residuals' shares when a row's copies are left out with it, as its weight is."""
    if isinstance(data.rows, NumericRows):
        probe = np.random.default_rng(0).normal(size=data.rows.width + 1)
        keys = design_of(data.rows, 0.0, rows).times(probe) + 1j * data.codes[rows]
        groups, leverages = np.unique(keys, return_inverse=True)[1], 1 - shares
        shares = shares - (np.bincount(groups, leverages)[groups] - leverages)
    return np.copysign(np.maximum(np.abs(shares), 1e-12), shares)
