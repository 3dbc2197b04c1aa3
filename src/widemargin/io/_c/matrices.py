"""A constant matrix, kept dense or as compressed sparse rows, and what is done with its rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from widemargin._data import dense, is_sparse
from widemargin.io._c.source import Row, Source

# A matrix with a smaller share of non-zeros is stored sparse, where an entry takes 12 bytes in
# place of 8 and is slower to reach.
_DENSEST_SPARSE = 1 / 3


@dataclass(frozen=True)
class Matrix:
    """`storage` is "dense" or "sparse". `row` has the C arguments that pass row j to a helper."""

    storage: str
    row: str

    @classmethod
    def of(cls, source: Source, stem: str, values: Any) -> Self:
        height, width = values.shape
        count = values.count_nonzero() if is_sparse(values) else np.count_nonzero(values)
        if count >= _DENSEST_SPARSE * height * width:
            return cls("dense", f"{source.doubles(stem, dense(values))} + {width} * j, {width}")
        return cls.compressed(source, stem, values)

    @classmethod
    def compressed(cls, source: Source, stem: str, values: Any) -> Self:
        rows = sparse.csr_array(values, dtype=np.float64, copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        entries, columns = source.doubles(stem, rows.data), source.integers("columns", rows.indices)
        return cls("sparse", f"{entries}, {columns}, {source.integers('starts', rows.indptr)} + j")

    def call(self, operation: str, *arguments: object) -> str:
        return f"@{self.storage}_{operation}({', '.join([self.row, *map(str, arguments)])})"


def affine(source: Source, matrix: Any, x: Row, offsets: Any = None) -> Row:
    """Return matrix @ x + offsets."""
    source.require_finite(x)
    formula = Matrix.of(source, "weights", matrix).call("dot", x)
    if offsets is not None:
        formula += f" + {source.doubles('offsets', offsets)}[j]"
    return source.each("sums", matrix.shape[0], formula)


def products(source: Source, powers: Any, x: Row, basis: str) -> Row:
    """Return, for each row of `powers`, the product over its columns of basis(x, power)."""
    source.require_finite(x)
    formula = Matrix.compressed(source, "powers", powers).call("product", x, basis)
    return source.each("terms", len(powers), formula)
