"""The caller's rows: dense, CSR or arbitrary objects, decided once."""

from widemargin._data.storage import (
    DenseRows,
    NumericRows,
    ObjectRows,
    Rows,
    SparseRows,
    as_rows,
    dense,
    is_sparse,
)

__all__ = [
    "DenseRows",
    "NumericRows",
    "ObjectRows",
    "Rows",
    "SparseRows",
    "as_rows",
    "dense",
    "is_sparse",
]
