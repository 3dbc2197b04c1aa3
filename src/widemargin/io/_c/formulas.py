"""Formulas in NumPy as C expressions, by tracing them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from widemargin._gram.traced import C_OPERATORS, Traced
from widemargin._types import Floats
from widemargin.io._c.literals import number
from widemargin.io._c.source import Row, Source

# Any other ufunc has its own name in libm.
_FORMS = {
    **C_OPERATORS,
    "equal": "({} == {} ? 1.0 : 0.0)",
    "greater": "({} > {} ? 1.0 : 0.0)",
    "power": "pow({}, {})",
    "absolute": "fabs({})",
    "maximum": "@maximum({}, {})",
    "minimum": "@minimum({}, {})",
}


@dataclass(frozen=True)
class Term:
    """An expression, which takes `width` values as j counts up from 0."""

    text: str
    width: int = 1


def traced(term: Term, constant: Callable[[Floats], str]) -> Any:
    """Return a term that acts as an array. `constant` writes each other operand in C."""
    return Traced(term, partial(_applied, constant))


def _applied(constant: Callable[[Floats], str], ufunc: str, *operands: Any) -> Term:
    terms = [
        x if isinstance(x, Term) else Term(constant(np.ravel(x).astype(np.float64)), np.size(x))
        for x in operands
    ]
    texts = [term.text for term in terms]
    text = _FORMS[ufunc].format(*texts) if ufunc in _FORMS else f"{ufunc}({', '.join(texts)})"
    return Term(text, max(term.width for term in terms))


def spelled(source: Source, values: Floats) -> str:
    return number(values[0]) if len(values) == 1 else f"{source.doubles('constants', values)}[j]"


def mapped(source: Source, x: Row, formula: Callable[[Any], Any]) -> Row:
    """Return a formula's value for each entry of a row."""
    entries = traced(Term(f"{x}[j]", x.width), partial(spelled, source))
    return source.each("scaled", x.width, formula(entries).value.text)
