"""A kernel's value between a row and the j-th of some vectors, as a C expression."""

from functools import partial
from typing import Any

import numpy as np

from widemargin._data import NumericRows, Rows, as_rows, is_sparse
from widemargin._data.storage import plain
from widemargin._gram import expression as ex
from widemargin._gram.links import Link
from widemargin._native import Measure
from widemargin.io._c.formulas import Term, mapped, spelled, traced
from widemargin.io._c.literals import number
from widemargin.io._c.matrices import Matrix, affine
from widemargin.io._c.source import Row, Source, refuse
from widemargin.kernels._standard import squared_norms


def value(source: Source, kernel: ex.Expression, x: Row, vectors: Rows | None) -> str:
    """Return k(x, vectors[j]), or without vectors k(x, x).

    What depends on x alone is added to the source, and so is computed once.
    """
    match kernel:
        case ex.Fixed(constant):
            return number(constant)
        case ex.Add(left, right):
            return f"({value(source, left, x, vectors)} + {value(source, right, x, vectors)})"
        case ex.Multiply(left, right):
            return f"({value(source, left, x, vectors)} * {value(source, right, x, vectors)})"
        case ex.Raise(base, exponent):
            return f"pow({value(source, base, x, vectors)}, {number(exponent)})"
        case ex.Select(inner, fit, columns):
            chosen = None if vectors is None else fit(vectors)[0]
            return value(source, inner, source.picked(x, columns), chosen)
        case ex.Scale(inner, factors):
            if vectors is not None:
                x, vectors = _scaled(source, x, _table(vectors), factors)
            return value(source, inner, x, vectors)
        case ex.Dot():
            return _measure(source, Measure.dot, x, vectors)
        case ex.Tile():
            return _tile(source, kernel, x, vectors)
        case ex.Map(name=name) | ex.Call(name=name):
            cause = "it needs text or a Python function"
            raise refuse(f"The kernel {name}", cause, "Fit a kernel on numbers, such as RBF")
    raise refuse("A precomputed kernel inside another", "its values have no place in the row")


def _table(vectors: Rows) -> Any:
    assert isinstance(vectors, NumericRows)
    return plain(vectors)


def _scaled(source: Source, x: Row, table: Any, factors: Any) -> tuple[Row, Rows]:
    """Return the row and the vectors after a kernel's scaling of the columns.

    Dense rows are centred first, which keeps their differences accurate. Centring on the median
    leaves most zeros in place.
    """
    source.require_finite(x)
    if not is_sparse(table):
        centre = np.median(table, axis=0)
        x, table = mapped(source, x, lambda entries: entries - centre), table - centre
    if factors.ndim == 2:
        return affine(source, factors.T, x), as_rows(table @ factors)
    table = table.multiply(factors) if is_sparse(table) else table * factors
    return mapped(source, x, lambda entries: entries * factors), as_rows(table)


def _tile(source: Source, tile: ex.Tile, x: Row, vectors: Rows | None) -> str:
    scale, norms = number(tile.scale), "0.0"
    argument = f"{scale} * {_measure(source, tile.measure, x, vectors)}"
    if tile.offset:
        argument += f" + {number(tile.offset)}"
    if tile.link.with_norms:
        own = _total(source, x, squared=True)
        norms = f"{scale} * ({own} + {own if vectors is None else _norms(source, vectors)})"
    return f"{_link(source, tile.link)}({argument}, {norms})"


def _link(source: Source, link: Link) -> str:
    a, n = (traced(Term(letter), partial(spelled, source)) for letter in "an")
    name, formula = source.name("@link"), link(a, n).value.text
    source.definitions.append(
        f"static double {name}(double a, double n) {{\n    (void)n;\n    return {formula};\n}}"
    )
    return name


def _measure(source: Source, measure: Measure, x: Row, vectors: Rows | None) -> str:
    source.require_finite(x)
    if vectors is None:
        return _total(source, x, squared=True) if measure is Measure.dot else "0.0"
    matrix = Matrix.of(source, "vectors", _table(vectors))
    if measure is Measure.dot:
        return matrix.call("dot", x)
    squared = {Measure.square: True, Measure.absolute: False}[measure]
    whole = (x.width, _total(source, x, squared=squared)) if matrix.storage == "sparse" else ()
    return matrix.call("distance", x, *whole, int(squared))


def _total(source: Source, x: Row, *, squared: bool) -> str:
    """Return a variable that has the sum of the squared or the absolute entries of x."""
    name = source.name("total")
    source.add(f"const double {name} = @total({x}, {x.width}, {int(squared)});")
    return name


def _norms(source: Source, vectors: Rows) -> str:
    return f"{source.doubles('norms', squared_norms(_table(vectors)))}[j]"
