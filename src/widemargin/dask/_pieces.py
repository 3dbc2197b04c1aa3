"""What a worker makes of one partition: checked rows, and a summary for the client."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from widemargin._data import DenseRows, NumericRows, SparseRows, as_rows
from widemargin._data.finite import first_non_finite
from widemargin._data.storage import float_type


@dataclass(frozen=True)
class Summary:
    """`flaw` is the row, column and value of the first entry that is not finite."""

    length: int
    width: int
    sparse: bool
    single: bool
    stored: int
    checksum: int
    flaw: tuple[int, int, float] | None


def read(number: int, blocks: Sequence[Any]) -> Any:
    """Return a partition, given as its blocks from left to right, as a table of floats."""
    try:
        tables = [_table(block) for block in blocks]
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Partition {number} of X is not a table of numbers: {error}. Encode it as numbers."
        ) from None
    if len(tables) == 1:
        return tables[0]
    if any(map(sp.issparse, tables)):
        return sp.hstack([sp.csr_matrix(table) for table in tables], "csr")
    return np.hstack(tables)


def summarise(table: Any) -> Summary:
    rows = as_numbers(table)
    sparse, single = isinstance(rows, SparseRows), rows.values.dtype == np.float32
    flaw = first_non_finite(rows)
    return Summary(len(rows), rows.width, sparse, single, rows.values.size, _checksum(rows), flaw)


def cut(table: Any, number: int, checksum: int, start: int, stop: int) -> Any:
    """Return some rows of a partition, which must be what it was when the fit began."""
    if _checksum(as_numbers(table)) != checksum:
        raise RuntimeError(
            f"Partition {number} of X came out differently when it was computed again after a "
            "worker was lost, so the fit cannot go on. Seed whatever is random in X, or write X "
            "to files and read those."
        )
    return table if stop - start == table.shape[0] else table[start:stop].copy()


def stack(tables: Sequence[Any], *, sparse: bool, single: bool) -> NumericRows:
    """Join tables from top to bottom, in the storage that all shards share."""
    dtype = np.float32 if single else np.float64
    if sparse:
        return SparseRows.from_scipy(sp.vstack([sp.csr_matrix(t) for t in tables], "csr", dtype))
    if len(tables) == 1:
        return DenseRows(tables[0].astype(dtype, copy=False))
    return DenseRows(np.concatenate(tables, dtype=dtype))


def joined(tables: list[Any]) -> NumericRows:
    """Join tables that share their storage."""
    first = tables[0]
    return stack(tables, sparse=not isinstance(first, np.ndarray), single=first.dtype == np.float32)


def as_numbers(table: Any) -> NumericRows:
    rows = as_rows(table)
    assert isinstance(rows, NumericRows)
    return rows


def _table(block: Any) -> Any:
    if hasattr(block, "tocsr"):
        block = block.tocsr()
    elif hasattr(block, "columns"):
        block = block.to_numpy(float_type(block), na_value=np.nan)
    if block.ndim != 2 or block.dtype.kind not in "biufO":
        raise TypeError(f"it is {block.ndim}-D and holds {block.dtype}")
    if np.ma.isMaskedArray(block):
        block = np.ma.filled(block.astype(np.float64), np.nan)
    return (SparseRows.from_scipy(block) if sp.issparse(block) else DenseRows(block)).data


def _checksum(rows: NumericRows) -> int:
    checksum = zlib.crc32(rows.values.reshape(-1).data)
    if isinstance(rows, SparseRows):
        checksum = zlib.crc32(rows.starts.data, zlib.crc32(rows.columns.data, checksum))
    return checksum
