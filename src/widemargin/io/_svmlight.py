"""Data files in the svmlight format, as SciPy matrices."""

import bz2
import gzip
import io
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from widemargin._arguments import BOOLEAN, NONE, integer
from widemargin._data import NumericRows, SparseRows, as_rows
from widemargin._formats.atomic import atomic_write
from widemargin._formats.packing import Source
from widemargin._formats.svmlight import BATCH_NUMBERS, print_records, read_records
from widemargin._types import Floats


def read_svmlight(
    path: Source, *, n_features: int | None = None, zero_based: bool = False
) -> tuple[Any, Floats]:
    """Read a data file of LIBSVM, LIBLINEAR or SVMlight.

    Comments, blank lines and ``qid:`` fields are skipped, and indices may come in any order.

    Parameters
    ----------
    path : path or open file
        Text, which may be compressed with gzip, bzip2 or xz, whatever its name.
    n_features : int, optional
        The number of columns; by default as many as the largest index needs. For a test file,
        pass the width of the training data.
    zero_based : bool, default=False
        Whether the first column has index 0, as scikit-learn writes it, rather than 1. This is
        never guessed, because a guess can differ between a training file and its test file.

    Returns
    -------
    X : scipy.sparse.csr_matrix of shape (n_samples, n_features)
    y : ndarray of shape (n_samples,)

    Raises
    ------
    ValueError
        If the file is malformed. The message gives the line.
    """
    (NONE | integer(1)).check("read_svmlight", "n_features", n_features)
    BOOLEAN.check("read_svmlight", "zero_based", zero_based)
    records = read_records(path)
    rows, base = records.rows, 0 if zero_based else 1
    if rows.columns.min(initial=base) < base:
        raise records.fault_in_entry(
            rows.columns.argmin(),
            "index 0 occurs, but indices are taken to start at 1. "
            "Pass zero_based=True, for the training file and the test file alike.",
        )
    needed = max(rows.width - base, 0)
    width = needed if n_features is None else int(n_features)
    if width < needed:
        entry = np.argmax(rows.columns >= width + base)
        raise records.fault_in_entry(
            entry,
            f"index {rows.columns[entry]} does not fit n_features={width}. "
            f"Read the training file and the test file with n_features={needed}.",
        )
    rows.columns -= base
    X = SparseRows(rows.values, rows.columns, rows.starts, width).data
    X.eliminate_zeros()
    return X, records.labels


def write_svmlight(X: Any, y: Any, path: Source, *, zero_based: bool = False) -> None:
    """Write a data file for LIBSVM, LIBLINEAR or SVMlight, with numbers that read back exactly.

    Zeros are left out. So are values below 2.2e-308 in size, which LIBSVM refuses.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
        Numeric labels or targets.
    path : path or open file
        A path ending in ``.gz`` or ``.bz2`` is compressed. A file at that path is replaced only
        once the new one is complete.
    zero_based : bool, default=False
        Whether the first column gets index 0 rather than 1.
    """
    BOOLEAN.check("write_svmlight", "zero_based", zero_based)
    rows = _finite_rows(X)
    texts = _texts(rows, _finite_labels(y, len(rows)), 0 if zero_based else 1)
    if isinstance(path, str | os.PathLike):
        _write_file(texts, os.fsdecode(path))
        return
    stream: Any = path
    wants_text = isinstance(stream, io.TextIOBase) or hasattr(stream, "encoding")
    for text in texts:
        stream.write(text.decode() if wants_text else text)


def _finite_rows(X: Any) -> NumericRows:
    rows = as_rows(X)
    if not isinstance(rows, NumericRows):
        raise ValueError("X must be a 2-D table of numbers. Encode any text columns first.")
    if not np.isfinite(rows.values).all():
        raise ValueError("X holds NaN or infinity, which svmlight files cannot. Fill them in.")
    return rows


def _finite_labels(y: Any, count: int) -> Floats:
    try:
        labels = np.asarray(y, np.float64)
    except (TypeError, ValueError):
        raise ValueError(
            "svmlight labels are numbers. Encode y first, for example with LabelEncoder."
        ) from None
    if labels.shape not in ((count,), (count, 1)):
        raise ValueError(f"y has shape {labels.shape}, but X needs {count} labels, one per row.")
    if not np.isfinite(labels).all():
        raise ValueError("y holds NaN or infinity, which svmlight files cannot. Drop those rows.")
    return labels.reshape(count, 1)


def _texts(rows: NumericRows, labels: Floats, base: int) -> Iterator[bytes]:
    if isinstance(rows, SparseRows):
        yield from print_records(labels, rows, first_index=base)
        return
    step = BATCH_NUMBERS // (rows.width + 1) + 1
    for first in range(0, len(rows), step):
        batch = slice(first, first + step)
        yield from print_records(
            labels[batch], SparseRows.from_dense(rows.dense()[batch]), first_index=base
        )


def _write_file(texts: Iterable[bytes], path: str) -> None:
    with atomic_write(path) as stream:
        if path.lower().endswith(".gz"):
            # Without a name or a time, equal data gives equal bytes.
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=stream, mtime=0) as packer:
                packer.writelines(texts)
        elif path.lower().endswith(".bz2"):
            with bz2.BZ2File(stream, "wb") as packer:
                packer.writelines(texts)
        else:
            stream.writelines(texts)
