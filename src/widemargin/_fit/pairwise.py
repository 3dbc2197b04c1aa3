"""The solutions of all pairs of classes, gathered batch by batch."""

import threading
from contextlib import suppress

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._data.ragged import Ragged
from widemargin._fit.batches import Batch, for_each_batch
from widemargin._fit.calibration import fit_sigmoids, held_out_scores
from widemargin._fit.warm import Start
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.tasks import Tasks
from widemargin._gram.gram import Gram, slices
from widemargin._model.pairs import class_pairs
from widemargin._runtime import threads
from widemargin._solvers.control import OutOfTime, Settings
from widemargin._solvers.problems import Solutions
from widemargin._solvers.tolerance import OPTIMAL
from widemargin._types import Indices, Mask

# Held-out scores whose sigmoids are fitted together: their arrays stay in the cache.
_ENTRIES = 1 << 16

# The slope at which a score of 1 leaves the other class no probability.
_SURE = 40.0


class Pairwise:
    """One function per pair of classes, or a single one. Given `folds`, each gets a sigmoid.

    Attributes
    ----------
    table, held_out : (other classes, rows) float
        At [r, row], the row's coefficient and held-out score against the r-th other class.
    figures : Solutions
        Without entries. A pair that has not been solved has an infinite `primal`.
    solutions : dict
        With their entries, those of the pairs that were solved alone.
    """

    def __init__(self, formulation: Formulation, data: Dataset, folds: Indices | None) -> None:
        self.formulation, self.data, self.folds = formulation, data, folds
        self.table = np.zeros((max(1, data.n_classes - 1), len(data.rows)))
        empty = Ragged(np.empty(0, np.intp), np.zeros(data.n_pairs + 1, np.intp))
        self.figures = Solutions.guess(empty, np.empty(0), primal=np.inf)
        self.score_ranges = np.full(data.n_pairs, np.inf)
        self.held_out, self.sigmoids = np.zeros(self.table.shape), np.zeros((data.n_pairs, 2))
        self.solutions: dict[int, Solutions] = {}
        self._lock = threading.Lock()

    @property
    def solved(self) -> Mask:
        """Whether each pair has a function, however rough."""
        return self.score_ranges < np.inf

    def solve(
        self, gram: Gram, settings: Settings, start: Start | None, wanted: Mask | None = None
    ) -> None:
        """Solve the pairs. Those that have nothing to start from may miss the time."""

        def work(batch: Batch) -> None:
            with suppress(OutOfTime):
                found = self.formulation.solve(
                    batch.tasks, batch.gram, batch.settings, start and start(batch)
                )
                self._add(batch, found)

        skip = settings.control.ended if start is None and self.data.n_pairs > 1 else bool
        for_each_batch(self.data, gram, settings, work, wanted, skip)
        if self.folds is not None:
            pairs = np.flatnonzero(self.solved)
            parts = slices(len(pairs), _ENTRIES // (2 * self.data.members.sizes.max()))
            threads.map_jobs(self._calibrate, [pairs[part] for part in parts])

    def settle_empty(self, pairs: Mask) -> None:
        """Settle pairs in which a class has no rows: w = 0, and the other wins if it has any."""
        earlier, later = (side[pairs] for side in class_pairs(self.data.n_classes))
        has_rows, figures = np.sign(self.data.members.sizes), self.figures
        figures.intercepts[pairs] = has_rows[later] - has_rows[earlier]
        figures.primal[pairs], figures.status[pairs] = 0, OPTIMAL
        self.sigmoids[pairs, 0] = _SURE

    def _add(self, batch: Batch, found: Solutions) -> None:
        tasks, each = batch.tasks, batch.tasks.subsets
        self.table[batch.rivals, tasks.rows] = found.coefficients
        self.score_ranges[batch.pairs] = each.max(found.sums) - each.min(found.sums)
        if len(tasks) == 1:
            self.solutions[int(batch.pairs[0])] = found
        with self._lock:
            self.figures.put_figures(batch.pairs, found)
        if self.folds is not None:
            scores = held_out_scores(
                self.formulation, tasks, batch.gram, batch.settings, self.folds[tasks.rows], found
            )
            self.held_out[batch.rivals, tasks.rows] = scores

    def _calibrate(self, pairs: Indices) -> None:
        classes = [side[pairs] for side in class_pairs(self.data.n_classes)]
        tasks = Tasks.of(self.data, *classes)
        scores = self.held_out[tasks.rivals(*classes), tasks.rows]
        weights = self.data.weights[tasks.rows]  # Class weights would bias the probabilities.
        weights = weights if self.data.weighs_sigmoids else np.sign(weights)
        self.sigmoids[pairs] = fit_sigmoids(tasks.weighted(weights), scores)
