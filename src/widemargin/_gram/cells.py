"""Cells of nearby rows, between most of which a narrow kernel is as good as zero."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from widemargin._data import NumericRows
from widemargin._gram.expression import Tile
from widemargin._native import Measure
from widemargin._types import EPSILON, Array, Indices, Precision

# Values below this share of an epsilon are left out. Rounding bounds allow as much for each.
NEGLIGIBLE = 1 / 1024

# Cells are worth their upkeep if at most this share of the pairs of rows is near.
NEAR_SHARE = 0.35

# A cell has at most this share of the rows, or this many. In smaller ones, tiles are part empty.
_CELL_SHARE, _CELL_ROWS = 1 / 128, 512

# Finding and loading a cell's sources costs as much as this many targets.
_UPKEEP = 256

# Cutting at midpoints can leave very many small cells, whose table of neighbours is quadratic.
_MOST_CELLS = 2048


@dataclass(frozen=True)
class Cells:
    """Leaves of a k-d tree: the cell `of_row`, and for each precision which cells are `near`."""

    of_row: Array
    near: dict[Precision, Array]

    @classmethod
    def of(cls, tile: Tile, rows: NumericRows) -> Self | None:
        """Return the cells for a tile of distances, unless too few pairs are far enough apart."""
        from scipy.spatial import cKDTree

        table = rows.dense()
        size = max(_CELL_ROWS, int(_CELL_SHARE * len(rows)))
        tree = cKDTree(table, leafsize=size, balanced_tree=False)
        members = _leaves(tree.tree)
        if len(members) > _MOST_CELLS:
            return None
        of_row, (low, high) = np.empty(len(rows), np.int32), np.empty((2, len(members), rows.width))
        for cell, own in enumerate(members):
            part = table[own]
            of_row[own], low[cell], high[cell] = cell, part.min(axis=0), part.max(axis=0)
        power = 1 if tile.measure is Measure.absolute else 2
        gaps = (
            np.maximum(0, np.maximum(low - b, a - high)) for a, b in zip(low, high, strict=True)
        )
        with np.errstate(over="ignore", invalid="ignore"):
            most = tile.link(tile.scale * np.array([(gap**power).sum(axis=1) for gap in gaps]))
        near: dict[Precision, Array] = {
            t: ~(most < NEGLIGIBLE * EPSILON[t]) for t in (np.float32, np.float64)
        }
        firsts = _merged(near[np.float32], np.bincount(of_row))
        of_row = (np.searchsorted(firsts, of_row, "right") - 1).astype(np.int32)
        for dtype, pairs in near.items():
            pairs = np.logical_or.reduceat(np.logical_or.reduceat(pairs, firsts), firsts, axis=1)
            near[dtype] = np.ascontiguousarray(pairs)
        shares = np.bincount(of_row) / len(rows)
        few = (near[np.float32] * np.outer(shares, shares)).sum() <= NEAR_SHARE
        return cls(of_row, near) if few else None


def _merged(near: Array, sizes: Indices) -> Indices:
    """Return the first leaf of each cell. Leaves join while they have about the same neighbours."""

    def work(neighbours: Array, rows: int) -> int:
        return int(sizes[neighbours].sum()) * (rows + _UPKEEP)

    firsts, neighbours, rows = [0], near[0], int(sizes[0])
    for leaf, (own, size) in enumerate(zip(near[1:], sizes[1:].tolist(), strict=True), 1):
        if work(neighbours | own, rows + size) <= work(neighbours, rows) + work(own, size):
            neighbours, rows = neighbours | own, rows + size
        else:
            firsts.append(leaf)
            neighbours, rows = own, size
    return np.array(firsts)


def _leaves(root: Any) -> list[Array]:
    waiting, leaves = [root], []
    while waiting:
        if (node := waiting.pop()).split_dim < 0:
            leaves.append(node.indices)
        else:
            waiting += [node.greater, node.lesser]
    return leaves
