"""A Dask array or data frame as partitions on the workers, and its columns on the client."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any
from uuid import uuid4

import numpy as np
from dask.base import is_dask_collection
from dask.delayed import delayed

from widemargin._types import Array
from widemargin.dask import _pieces
from widemargin.dask._pairing import blocks_of


class Partitions:
    """The checked partitions of X. They are in the workers' memory until `release`.

    `vectors` holds the others, such as y, in the client's. All come from one computation, so that
    whatever they share is done once.
    """

    def __init__(self, client: Any, X: Any, others: Sequence[Any], cleanup: ExitStack) -> None:
        self._client = client
        for other in filter(is_dask_collection, others):
            _require_column(other)
        self.names, (self._blocks, *blocks) = _column_names(X), blocks_of(X, *others)
        self._futures: dict[int, Any] = {}
        cleanup.callback(self.release)
        columns = [[row[0] for row in rows] for rows in blocks]
        tables = [self._table(number) for number in range(len(self._blocks))]
        small = [delayed(_pieces.summarise)(table) for table in tables]
        futures = client.compute([*tables, *small, *(part for c in columns for part in c)])
        self._futures.update(enumerate(futures[: len(tables)]))
        try:
            results = iter(client.gather(futures[len(tables) :]))
        finally:
            for future in futures[len(tables) :]:
                future.release()
        self.summaries: list[_pieces.Summary] = [next(results) for _ in tables]
        self.vectors = [
            _joined([next(results) for _ in parts]) if parts else other
            for other, parts in zip(others, columns, strict=True)
        ]
        self.starts = np.cumsum([0, *(summary.length for summary in self.summaries)])
        filled = [summary for summary in self.summaries if summary.length]
        if not filled or not filled[0].width:
            raise ValueError("X has no rows or no columns. Pass at least one of each.")
        self.width = filled[0].width
        self.sparse = any(summary.sparse for summary in filled)
        self.single = all(summary.single for summary in filled)
        self._check()

    def __len__(self) -> int:
        return int(self.starts[-1])

    def between(self, start: int, stop: int) -> list[Any]:
        """Return the futures of the tables that make up some rows, computing them if need be."""
        first, last = np.searchsorted(self.starts, [start, stop - 1], side="right") - 1
        numbers = [n for n in range(first, last + 1) if self.summaries[n].length]
        if missing := [number for number in numbers if number not in self._futures]:
            futures = self._client.compute([self._table(number) for number in missing])
            self._futures.update(zip(missing, futures, strict=True))
        return [self._cut(n, start - self.starts[n], stop - self.starts[n]) for n in numbers]

    def release(self) -> None:
        while self._futures:
            self._futures.popitem()[1].release()

    def _table(self, number: int) -> Any:
        key = f"widemargin-partition-{uuid4().hex}"
        return delayed(_pieces.read)(number, self._blocks[number], dask_key_name=key)

    def _cut(self, number: int, start: int, stop: int) -> Any:
        summary = self.summaries[number]
        limits = int(max(start, 0)), int(min(stop, summary.length))
        table = self._futures[number]
        return self._client.submit(
            _pieces.cut, table, number, summary.checksum, *limits, pure=False
        )

    def _check(self) -> None:
        for number, summary in enumerate(self.summaries):
            if summary.length and summary.width != self.width:
                raise ValueError(
                    f"Partition {number} of X has {summary.width} columns, and those before it "
                    f"have {self.width}. Give all partitions the same columns."
                )
            if summary.flaw is not None:
                row, column, value = summary.flaw
                raise ValueError(
                    f"Input X contains {'NaN' if np.isnan(value) else 'infinity'}, first at row "
                    f"{self.starts[number] + row} (row {row} of partition {number}), column "
                    f"{column if self.names is None else repr(self.names[column])}. Drop such "
                    "rows, or fill them in."
                )


def require_table(X: Any) -> None:
    if not (is_dask_collection(X) and hasattr(X, "ndim")):
        raise TypeError(
            f"X must be a Dask array or data frame, not {type(X).__name__}. Use the estimator's "
            "own method for data in memory, or wrap it with dask.array.from_array."
        )
    if X.ndim != 2:
        raise ValueError(f"X must have rows and columns, but it is {X.ndim}-D. Reshape it.")


def _column_names(X: Any) -> tuple[str, ...] | None:
    if not hasattr(X, "columns"):
        return None
    for name, dtype in X.dtypes.items():
        # Python objects may yet be numbers; the workers will tell.
        if dtype.kind not in "biuf" and dtype != np.object_:
            raise ValueError(
                f"Column {name!r} of X holds {dtype}, not numbers. Encode it (as with "
                "dask.dataframe.get_dummies), or drop it."
            )
    names = tuple(X.columns)
    return names if all(isinstance(name, str) for name in names) else None


def _require_column(vector: Any) -> None:
    if vector.ndim == 0 or (vector.ndim > 1 and vector.shape[1:] != (1,)):
        raise ValueError("y and sample_weight must each be one column, with a value per row of X.")


def _joined(parts: Sequence[Any]) -> Array:
    arrays = [np.asarray(part).reshape(-1) for part in parts]
    # The type of an empty partition is only Dask's guess.
    return np.concatenate([array for array in arrays if len(array)] or arrays)
