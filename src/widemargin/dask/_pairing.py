"""Keeping each row with its own label, though Dask promises no order after a shuffle."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from dask.base import compute, is_dask_collection


def blocks_of(*inputs: Any) -> list[list[list[Any]]]:
    """Return the delayed blocks of each Dask collection, by rows and columns; none for the others.

    Dask optimises each collection alone, which turns a step that they share into two that need not
    agree: two shuffles give two orders. So several collections keep their graphs as written.
    """
    alone = sum(map(is_dask_collection, inputs)) == 1
    found = [_blocks(x, alone) if is_dask_collection(x) else [] for x in inputs]
    _warn_of_other_orders([parts for x, parts in zip(inputs, found, strict=True) if x is not None])
    return found


def _blocks(collection: Any, optimise: bool) -> list[list[Any]]:
    blocks = collection.to_delayed(optimize_graph=optimise)
    if isinstance(blocks, list):
        return [[block] for block in blocks]
    return list(blocks.reshape(len(blocks), -1).tolist())


def is_shuffled(blocks: list[list[Any]]) -> bool:
    return any("barrier" in name for name in _steps(blocks))


def _steps(blocks: list[list[Any]]) -> set[str]:
    keys = blocks[0][0].__dask_graph__() if blocks else ()
    return {str(key[0] if isinstance(key, tuple) else key) for key in keys}


def _warn_of_other_orders(inputs: Sequence[list[list[Any]]]) -> None:
    from widemargin._estimators.base import warn  # Not above: shards start without scikit-learn.

    shuffles = [{name for name in _steps(blocks) if "shuffle" in name} for blocks in inputs]
    if len(inputs) > 1 and any(map(is_shuffled, inputs)) and not set.intersection(*shuffles):
        warn(
            "X and y do not come from one and the same shuffle (a sort, set_index or merge), and "
            "each run of a shuffle may give another order, so rows may get other rows' labels. "
            "Pass columns of one Dask data frame, or persist the frame before you cut it up."
        )


def in_memory(client: Any, *inputs: Any) -> list[Any]:
    """Compute those that are Dask collections, all in one run."""
    blocks = blocks_of(*inputs)
    computed = compute(blocks, scheduler=client)[0] if any(blocks) else blocks
    return [_whole(parts) if parts else x for x, parts in zip(inputs, computed, strict=True)]


def _whole(blocks: list[list[Any]]) -> Any:
    # The type of an empty partition is only Dask's guess.
    blocks = [row for row in blocks if row[0].shape[0]] or blocks
    if hasattr(blocks[0][0], "iloc"):
        import pandas as pd

        return pd.concat([row[0] for row in blocks])
    if any(hasattr(block, "tocsr") for row in blocks for block in row):
        rows = [sp.hstack([_csr(block) for block in row]) for row in blocks]
        return sp.vstack(rows, "csr")
    return np.concatenate([np.concatenate(row, axis=-1) for row in blocks])


def _csr(block: Any) -> Any:
    return sp.csr_matrix(block.tocsr() if hasattr(block, "tocsr") else block)
