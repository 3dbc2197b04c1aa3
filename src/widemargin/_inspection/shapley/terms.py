"""A kernel as a sum of products, in which each factor depends on one source column."""

from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from widemargin._data import DenseRows, NumericRows, Rows, SparseRows, dense
from widemargin._gram import expression as ex
from widemargin._gram.build import gram_of
from widemargin._gram.gram import Gram
from widemargin._gram.links import Exp, Power
from widemargin._gram.mapped import scaling
from widemargin._native import Measure
from widemargin._types import Indices

# With more products than this, sampling is the faster way.
_MOST_TERMS = 256

# The source of the columns in which all the points agree, and which therefore have no effect.
NO_SOURCE = -1


class NotAProduct(Exception):
    """The kernel is not a sum of products over columns, or that sum has too many terms."""


@dataclass(frozen=True)
class Space:
    """The `points` to explain and to compare with, the model's `vectors`, and their `sources`."""

    points: Rows
    vectors: Rows
    sources: Indices

    def gram(self, expression: ex.Expression) -> Gram:
        return gram_of(self.points, expression).against(self.vectors)


@dataclass(frozen=True)
class Term:
    """A `constant` times either some `factors`, keyed by source, or a `linear` inner product."""

    constant: float = 1.0
    factors: dict[int, list[Gram]] = field(default_factory=dict)
    linear: Space | None = None


def terms_of(expression: ex.Expression, space: Space) -> list[Term]:
    match expression:
        case ex.Fixed(value):
            return [Term(value)]
        case ex.Dot():
            return [Term(linear=space)]
        case _ if np.ptp(space.sources) == 0:
            return [Term(factors={int(space.sources[0]): [space.gram(expression)]})]
        case ex.Tile(link=Exp()):
            return [Term(factors={source: [gram] for source, gram in _split(expression, space)})]
        case ex.Tile(Measure.dot, Power(1), scale, offset):
            return [Term(scale, linear=space), Term(offset)]
        case ex.Add(left, right):
            return terms_of(left, space) + terms_of(right, space)
        case ex.Multiply(left, right):
            return _times(terms_of(left, space), terms_of(right, space))
        case ex.Raise(base, exponent) if exponent <= _MOST_TERMS:
            return reduce(_times, [terms_of(base, space)] * exponent, [Term()])
        case ex.Select(inner, fit, columns):
            points, pick = fit(space.points)
            return terms_of(inner, Space(points, pick(space.vectors), space.sources[columns]))
        case ex.Scale(inner, factors) if factors.ndim == 1 and isinstance(
            space.points, NumericRows
        ):
            scaled = scaling(space.points, factors)
            return terms_of(
                inner, Space(scaled(space.points), scaled(space.vectors), space.sources)
            )
    raise NotAProduct


def _times(left: list[Term], right: list[Term]) -> list[Term]:
    terms = list[Term]()
    for a, b in ((a, b) for a in left for b in right):
        if not (a.factors or a.linear) or not (b.factors or b.linear):
            terms.append(
                replace(a if a.factors or a.linear else b, constant=a.constant * b.constant)
            )
        elif a.linear or b.linear:
            terms += _times(_by_source(a), _by_source(b))
        else:
            both = {s: a.factors.get(s, []) + b.factors.get(s, []) for s in a.factors | b.factors}
            terms.append(Term(a.constant * b.constant, both))
        if len(terms) > _MOST_TERMS:
            raise NotAProduct
    return terms


def _by_source(term: Term) -> list[Term]:
    """An inner product is the sum of those over each source's columns."""
    if term.linear is None:
        return [term]
    return [Term(term.constant, {source: [gram]}) for source, gram in _split(ex.Dot(), term.linear)]


def _split(expression: ex.Expression, space: Space) -> list[tuple[int, Gram]]:
    """Return the expression on each source's columns. Those without effect stay together."""
    points, vectors = space.points, space.vectors
    assert isinstance(points, NumericRows) and isinstance(vectors, NumericRows)
    varies = dense(points.data.max(axis=0)).ravel() > dense(points.data.min(axis=0)).ravel()
    live, grams = np.flatnonzero(varies), []
    left, right = (dense(rows.data[:, live]) for rows in (points, vectors))
    for source in np.unique(space.sources[live]).tolist():
        own = space.sources[live] == source
        gram = gram_of(DenseRows(left[:, own]), expression).against(DenseRows(right[:, own]))
        grams.append((source, gram))
    if not varies.all():
        a, b = (_columns(rows, np.flatnonzero(~varies)) for rows in (points, vectors))
        grams.append((NO_SOURCE, gram_of(a, expression).against(b)))
    return grams


def _columns(rows: NumericRows, columns: Indices) -> NumericRows:
    kind = SparseRows.from_scipy if isinstance(rows, SparseRows) else DenseRows
    return kind(rows.data[:, columns])
