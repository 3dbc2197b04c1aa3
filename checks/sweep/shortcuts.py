"""Rows on which kernel values are skipped, or computed from integers.

Both shortcuts begin at sizes that clarabel cannot afford, so those are lowered during the fit.
"""

from contextlib import contextmanager
from unittest import mock

import numpy as np

from widemargin._gram import cells, integers, tiled


@contextmanager
def at_any_size():
    with (
        mock.patch.object(integers, "_FEWEST_VALUES", 0),
        mock.patch.object(tiled, "_CELLS_FROM", 0),
        mock.patch.multiple(cells, _CELL_ROWS=64, _UPKEEP=16),
    ):
        yield


def far_apart(rng):
    """Return plain rows, the same in tight clusters, and their unit of length.

    The values between neighbouring clusters range from well above what is skipped to far below.
    """
    n, count = rng.integers(2100, 2400), rng.integers(8, 13)
    plain, places = rng.normal(size=(n, 1)), np.cumsum(rng.uniform(3, 9, count))
    rows = rng.pick(0.03, 0.1) * plain + places[rng.integers(count, size=n), None]
    unit = rng.factor(0.25)
    return plain, unit * (rows + rng.pick(0, 0, 1000)), unit


def on_a_grid(rng):
    """Return plain rows, and wide ones of small integers in some disguise. Many are repeated."""
    n, width = rng.pick(30, 60, 300, 1100), rng.integers(48, 70)
    levels, kinds = rng.pick(2, 5, 17, 256), min(n, rng.pick(20, 50))
    counts = rng.integers(levels, size=(kinds, width))[rng.integers(kinds, size=n)]
    rows = (counts - rng.pick(0, 0, 0, levels // 2)) / rng.pick(1, 255, levels - 1, rng.factor(1))
    plain = (counts - counts.mean(axis=0)) / counts.std()
    return plain, rows.astype(rng.pick(np.float64, np.float64, np.float32))
