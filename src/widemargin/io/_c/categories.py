"""Categories in C: the number that stands for each in x, and its look-up from text."""

import itertools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from widemargin.io._c.source import Row, Source
from widemargin.io._encoder.codings import Coding, likely_spellings, positions
from widemargin.io._tables.text import alike_but_for_case

_TRUTH = {"False": 0.0, "True": 1.0}


@dataclass(frozen=True)
class Codes:
    """The numbers that stand for a column's `known` categories, and for an `unseen` one.

    NaN stands for "missing". Categories that are all numbers stand for themselves, since a caller
    would pass them as they are. Any others are numbered `by_position`.
    """

    known: list[float]
    unseen: float
    by_position: bool

    @classmethod
    def of(cls, coding: Coding) -> Self:
        names = [name for name in coding["categories"] if name is not None]
        numbers = [_number(name) for name in names]
        by_position = any(map(math.isnan, numbers)) or len(set(numbers)) < len(numbers)
        known = list(map(float, range(len(names)))) if by_position else numbers
        unseen = next(code for code in itertools.count(-1.0, -1.0) if code not in known)
        return cls(known + [math.nan] * (None in coding["categories"]), unseen, by_position)


def _number(name: str) -> float:
    try:
        return float(name)
    except ValueError:
        return _TRUTH.get(name, math.nan)


def encode(
    source: Source, x: Row, out: Row, codings: dict[int, Coding], targets: dict[int, int]
) -> None:
    """Add statements that one-hot encode some columns of x into `out`.

    `codings` and `targets` are keyed by a column's place in x, and a target is its place in `out`.
    """
    codes = {at: Codes.of(coding) for at, coding in codings.items()}
    known = source.doubles("codes", np.concatenate([own.known for own in codes.values()]))
    rows = [(at, targets[at], len(own.known), own.by_position) for at, own in codes.items()]
    source.add(f"""
        for (long i = 0, first = 0; i < {len(rows)}; i++) {{
            const int32_t *c = {source.integers("categorical", rows)} + 4 * i;
            if (!@indicate({x}[c[0]], {known} + first, c[2], c[3], {out} + c[1])) return NULL;
            first += c[2];
        }}
    """)


def lookup(source: Source, codings: dict[int, Coding]) -> str:
    """Return the body of the public function from a column and a text to the code."""
    codes = {at: Codes.of(coding) for at, coding in codings.items()}
    found = [_spellings(codings[at], own) for at, own in codes.items()]
    texts, exact = zip(*itertools.chain(*found), strict=True)
    spellings = source.name("@spellings")
    source.definitions.append(f"static const char *const {spellings}[] = {source.texts(texts)};")
    columns = source.integers("columns", list(codes))
    starts = source.integers("starts", np.cumsum([0, *map(len, found)]))
    meanings = source.doubles("meanings", [code for own in found for code in own.values()])
    return f"""
        for (long i = 0; i < {len(codes)}; i++) {{
            if ({columns}[i] != column) continue;
            for (long s = {starts}[i]; s < {starts}[i + 1]; s++)
                if (@spells(text ? text : "", {spellings}[s], {source.integers("exact", exact)}[s]))
                    return {meanings}[s];
            return {source.doubles("unseen", [own.unseen for own in codes.values()])}[i];
        }}
        return HUGE_VAL;
    """


def _spellings(coding: Coding, codes: Codes) -> dict[tuple[bytes, bool], float]:
    """Return the code of each spelling, and whether its letter case must match. The first wins.

    C folds the case of ASCII alone, so the usual cases of other letters are listed.
    """
    names = coding["categories"]
    texts = [text for text in likely_spellings(coding) if "\0" not in text]
    exact, found = set(alike_but_for_case(filter(None, names))), {}
    for text, position in zip(texts, positions(coding, [*texts]).tolist(), strict=True):
        if position >= 0 and names[position] is not None:
            raw, is_exact = text.encode("utf-8", "surrogatepass"), names[position] in exact
            found[raw if is_exact else raw.lower(), is_exact] = codes.known[position]
    return found | {gap: math.nan for gap in [(b"", True), (b"NA", True)] if gap not in found}
