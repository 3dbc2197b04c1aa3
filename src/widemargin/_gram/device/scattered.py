"""Sums with a sparse matrix of coefficients, by dense products alone.

A support vector counts only in the pairs of its own class, and vectors are grouped by class. So a
run of them has few columns in use, and those make a dense matrix. The standard cannot add to
scattered places, so each column then fetches its terms from the runs' results.
"""

from collections.abc import Callable

import numpy as np

from widemargin._data import SparseRows
from widemargin._data.device import spans
from widemargin._runtime.device import Device, DeviceArray

# The fewest sources in a run.
_SHORTEST = 32


class Scattered:
    """A `matrix` of (sources, columns). Its sums take `height` values for each target."""

    def __init__(self, matrix: SparseRows, device: Device) -> None:
        self.matrix, self._device, self._runs, columns = matrix, device, [], []
        sources, rows = device.put_indices(np.arange(len(matrix))), matrix.entry_rows()
        for run in spans(len(matrix), max(_SHORTEST, 4 * len(rows) // matrix.width)):
            own = slice(matrix.starts[run.start], matrix.starts[run.stop])
            used, places = np.unique(matrix.columns[own], return_inverse=True)
            lines = np.zeros((len(used), run.stop - run.start), device.widest)
            lines[places, rows[own] - run.start] = matrix.values[own]
            self._runs.append((sources[run], device.put(lines)))
            columns.append(used)
        order = np.argsort(owners := np.concatenate(columns), kind="stable")
        ranks = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
        # A column with fewer terms than the most takes a line of zeros for the rest.
        terms = np.full((ranks.max(initial=0) + 1, matrix.width), len(order))
        terms[ranks, owners[order]] = order
        self._terms = [device.put_indices(line) for line in terms]
        self.height = max(len(order) + 1, matrix.width)

    def sums(self, of_lines: Callable[..., DeviceArray], targets: DeviceArray) -> DeviceArray:
        """Return (columns, targets), given a function of sources, targets and dense lines."""
        device = self._device
        results = [of_lines(sources, targets, lines) for sources, lines in self._runs]
        results = device.join([*results, device.zeros((1, targets.shape[0]), device.widest)])
        terms = (device.take(results, line) for line in self._terms)
        return sum(terms, next(terms))
