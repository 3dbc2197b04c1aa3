"""The features that landmarks give to a batch of rows."""

from functools import partial

import numpy as np

from widemargin._data import Rows
from widemargin._fit.landmarks import Landmarks
from widemargin._gram.gram import Gram, slices
from widemargin._runtime import threads
from widemargin._runtime.memory import aligned_rows
from widemargin._runtime.properties import cached_property
from widemargin._types import Array, Floats, Indices

# Rows whose kernel values are in hand at a time, and those that one thread whitens in one go.
_BLOCK_ROWS, _JOB_ROWS = 4096, 512
# The whitener is triangular, so taking its rows in panels skips nearly half of the work.
_PANEL = 192


class LandmarkFeatures:
    """H = k(rows, landmarks) W'. Products with H move W to the vector, so only `fill` pays for it.

    Rows that are split into shards need one of these each: `times` joins, and `sum` adds up.
    """

    def __init__(self, landmarks: Landmarks, rows: Rows) -> None:
        self._landmarks, self._rows, self._whitener = landmarks, rows, landmarks.whitener
        self.count, self.rank = len(rows), len(landmarks.rows)
        self._all = np.arange(self.rank)
        self._forward = landmarks.kernel._gram(landmarks.rows).against(rows)

    @cached_property
    def _backward(self) -> Gram:
        return self._landmarks.kernel._gram(self._rows).against(self._landmarks.rows)

    def times(self, rows: Indices, weights: Floats) -> Floats:
        if len(rows) == 0 or not weights.any():
            return np.zeros(len(rows))
        return self._forward.apply(rows, self._all, weights @ self._whitener)

    def sum(self, rows: Indices, factors: Floats) -> Floats:
        if len(rows) == 0:
            return np.zeros(self.rank)
        return self._whitener @ self._backward.apply(self._all, rows, factors)

    def fill(self, rows: Indices, out: Array, places: Indices) -> None:
        step = min(len(rows), _BLOCK_ROWS)
        buffer = aligned_rows(self.rank, step, np.float64)
        for part in slices(len(rows), step):
            self._forward.fill(self._all, rows[part], buffer)
            values = buffer[:, : len(rows[part])].T
            whiten = partial(self._whiten, values, out, places[part])
            threads.map_jobs(whiten, slices(len(values), _JOB_ROWS))

    def _whiten(self, values: Floats, out: Array, places: Indices, job: slice) -> None:
        for panel in slices(self.rank, _PANEL):
            reach = slice(panel.stop)
            out[places[job], panel] = values[job, reach] @ self._whitener[panel, reach].T
