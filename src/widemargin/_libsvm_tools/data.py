"""From the lines of a file to the rows that a model takes."""

import numpy as np

from widemargin._data import DenseRows, NumericRows, SparseRows
from widemargin._formats.libsvm_layout import dense_if_cheap
from widemargin._formats.packing import FormatError
from widemargin._formats.svmlight import Records
from widemargin._libsvm_tools.command import warn
from widemargin._types import Indices

# Asymmetry up to this share of the largest value is taken for the rounding of printed numbers.
_ROUNDING = 1e-4


def on_shared_columns(*batches: SparseRows) -> list[NumericRows]:
    """Drop the columns that no batch uses, so that memory does not grow with the largest index."""
    width = max(rows.width for rows in batches)
    if width <= sum(len(rows.values) for rows in batches):
        used = sum(np.bincount(rows.columns, minlength=width) for rows in batches)
        numbers = np.cumsum(np.greater(used, 0)) - 1
        columns = [numbers[rows.columns] for rows in batches]
    else:
        indices = np.unique(np.concatenate([rows.columns for rows in batches]))
        columns = [np.searchsorted(indices, rows.columns) for rows in batches]
    width = 1 + max(int(own.max(initial=0)) for own in columns)
    return [
        dense_if_cheap(SparseRows(rows.values, own, rows.starts, width))
        for rows, own in zip(batches, columns, strict=True)
    ]


def row_numbers(data: Records) -> Indices:
    """Return the N of each row's `0:N`, which names its column in a precomputed kernel."""
    rows, numbers = data.rows, np.zeros(len(data.rows))
    numbers[rows.entry_rows()[rows.columns == 0]] = rows.values[rows.columns == 0]
    wrong = (numbers % 1 != 0) | (numbers < 1) | (numbers >= rows.width)
    if wrong.any():
        raise data.fault_in_row(
            wrong.argmax(),
            "with -t 4 the label is followed by 0:N, where N is the row's own column, from 1 to "
            f"{max(rows.width - 1, 1)}. Add or correct it.",
        )
    return numbers.astype(np.intp)


def kernel_columns(data: Records, numbers: Indices) -> DenseRows:
    """Return the kernel values of every row against the training rows with some numbers."""
    rows = data.rows
    if numbers.max(initial=0) >= max(rows.width, 1):
        raise FormatError(
            f"{data.name} has no index {numbers.max()}, which the model's precomputed kernel "
            "needs. Give each row its kernel values against all training rows."
        )
    indices, places = np.unique(numbers, return_inverse=True)
    columns = np.searchsorted(indices, rows.columns)
    wanted = np.append(indices, -1)[columns] == rows.columns
    table = np.zeros((len(rows), len(indices)))
    table[rows.entry_rows()[wanted], columns[wanted]] = rows.values[wanted]
    return DenseRows(table.take(places, axis=1))


def kernel_matrix(data: Records) -> DenseRows:
    """Return the precomputed kernel between the rows of a training file."""
    matrix = kernel_columns(data, row_numbers(data)).values
    skew = np.abs(matrix - matrix.T).max()
    if skew > _ROUNDING * np.abs(matrix).max():
        warn(
            f"the kernel in {data.name} is not symmetric (mirrored values differ by {skew:.3g}), "
            "so their mean is used. Check each row's 0:N."
        )
    return DenseRows((matrix + matrix.T) / 2)
