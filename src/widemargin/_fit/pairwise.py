"""The solutions of all pairs of classes, gathered batch by batch."""

import threading

import numpy as np

from widemargin._data.dataset import Dataset
from widemargin._data.ragged import Ragged
from widemargin._fit.batches import Batch, for_each_batch
from widemargin._fit.calibration import fit_sigmoids, held_out_scores
from widemargin._fit.warm import Start
from widemargin._formulations.formulation import Formulation
from widemargin._gram.gram import Gram
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Solutions
from widemargin._types import Indices, Mask


class Pairwise:
    """One function per pair of classes, or a single one. Given `folds`, each gets a sigmoid.

    Attributes
    ----------
    table : (other classes, rows) float
        At [r, row], the row's coefficient against the r-th of the other classes.
    figures : Solutions
        Without entries. A pair that has not been solved has an infinite `primal`.
    """

    def __init__(self, formulation: Formulation, data: Dataset, folds: Indices | None) -> None:
        self.formulation, self.data, self.folds = formulation, data, folds
        self.table = np.zeros((max(1, data.n_classes - 1), len(data.rows)))
        empty = Ragged(np.empty(0, np.intp), np.zeros(data.n_pairs + 1, np.intp))
        self.figures = Solutions.guess(empty, np.empty(0), primal=np.inf)
        self.score_ranges = np.full(data.n_pairs, np.inf)
        self.sigmoids = None if folds is None else np.zeros((data.n_pairs, 2))
        self._lock = threading.Lock()

    def solve(
        self, gram: Gram, settings: Settings, start: Start | None, wanted: Mask | None = None
    ) -> None:
        """Solve the pairs. Of several, those that have nothing to start from may miss the time."""

        def work(batch: Batch) -> None:
            found = self.formulation.solve(
                batch.tasks, batch.gram, batch.settings, start and start(batch)
            )
            self._add(batch, found)

        skip = settings.control.ended if start is None and self.data.n_pairs > 1 else bool
        for_each_batch(self.data, gram, settings, work, wanted, skip)

    def _add(self, batch: Batch, found: Solutions) -> None:
        tasks, each = batch.tasks, batch.tasks.subsets
        self.table[batch.rivals, tasks.rows] = found.coefficients
        self.score_ranges[batch.pairs] = each.max(found.sums) - each.min(found.sums)
        with self._lock:
            self.figures.put_figures(batch.pairs, found)
        if self.sigmoids is not None and self.folds is not None:
            folds = self.folds[tasks.rows]
            scores = held_out_scores(
                self.formulation, tasks, batch.gram, batch.settings, folds, found
            )
            # Class weights would bias the probabilities.
            plain = tasks.weighted(self.data.weights[tasks.rows])
            self.sigmoids[batch.pairs] = fit_sigmoids(plain, scores)
