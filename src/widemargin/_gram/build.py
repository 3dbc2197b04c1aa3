"""From an expression to the fastest Gram that computes it."""

from functools import partial, singledispatch

from widemargin._data import DenseRows, NumericRows, Rows
from widemargin._data.design import on_columns, used_columns
from widemargin._data.storage import constant_column
from widemargin._gram import expression as ex
from widemargin._gram.combined import PowerGram, ProductGram, SumGram
from widemargin._gram.distance import distance_gram
from widemargin._gram.given import FunctionGram, MatrixGram
from widemargin._gram.gram import Gram
from widemargin._gram.integers import fastest_gram
from widemargin._gram.links import Power
from widemargin._gram.mapped import MappedGram, NarrowedGram, scaling
from widemargin._gram.tiled import LinearGram, TiledGram
from widemargin._native import Measure


@singledispatch
def gram_of(rows: Rows, expression: ex.Expression) -> Gram:
    """Return the square Gram over some rows. Another back end registers its own type of rows."""
    match expression:
        case ex.Dot() if (used := used_columns(rows)) is not None:
            return NarrowedGram(LinearGram(on_columns(used, rows)), partial(on_columns, used))
        case ex.Dot() if isinstance(rows, NumericRows):
            return LinearGram(rows)
        case ex.Tile(Measure.dot) if isinstance(rows, NumericRows):
            return fastest_gram(expression, rows, partial(TiledGram, expression, rows))
        case ex.Tile() if isinstance(rows, NumericRows):
            return distance_gram(expression, rows)
        case ex.Fixed(value):
            ones = gram_of(constant_column(rows), ex.Dot())
            return SumGram(MappedGram(ones, constant_column), factor=value)
        case ex.Add(left, right):
            return SumGram(gram_of(rows, left), gram_of(rows, right))
        case ex.Multiply(ex.Fixed(factor), other) | ex.Multiply(other, ex.Fixed(factor)):
            return SumGram(gram_of(rows, other), factor=factor)
        case ex.Multiply(left, right):
            return ProductGram(gram_of(rows, left), gram_of(rows, right))
        case ex.Raise(base, exponent):
            return _power_gram(rows, base, exponent)
        case ex.Scale(inner, factors) if isinstance(rows, NumericRows):
            scale = scaling(rows, factors)
            return MappedGram(gram_of(scale(rows), inner), scale)
        case ex.Select(inner, fit) | ex.Map(inner, fit):
            features, mapping = fit(rows)
            single = isinstance(expression, ex.Map) and expression.single
            return MappedGram(gram_of(features, inner), mapping, single)
        case ex.Call(function):
            return FunctionGram(function, rows)
        case ex.Given() if isinstance(rows, DenseRows):
            return MatrixGram(rows.values)
    raise ValueError("This kernel needs a 2-D table of numbers.")


def _power_gram(rows: Rows, base: ex.Expression, exponent: int) -> Gram:
    if exponent < 2:
        return gram_of(rows, base if exponent else ex.Fixed(1.0))
    slope, offset = _affine(base) or (0.0, 0.0)
    if slope > 0:
        return gram_of(rows, ex.Tile(Measure.dot, Power(exponent), slope, offset))
    return PowerGram(gram_of(rows, base), exponent)


def _affine(expression: ex.Expression) -> tuple[float, float] | None:
    """Return (a, c) if the expression is a <x, z> + c."""
    match expression:
        case ex.Dot():
            return 1.0, 0.0
        case ex.Fixed(value):
            return 0.0, value
        case ex.Add(x, y) | ex.Multiply(x, y) if (left := _affine(x)) and (right := _affine(y)):
            (a1, c1), (a2, c2) = left, right
            if isinstance(expression, ex.Add):
                return a1 + a2, c1 + c2
            if a1 == 0 or a2 == 0:
                return a1 * c2 + a2 * c1, c1 * c2
    return None
