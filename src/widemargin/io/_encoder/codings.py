"""How one column becomes numbers. A coding is a dict of plain values, so that it can be saved."""

import re
from itertools import chain, takewhile
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from widemargin._types import Floats, Indices
from widemargin.io._encoder.expansions import CYCLES
from widemargin.io._tables.messages import TableError, quoted
from widemargin.io._tables.text import find_spellings

Coding: TypeAlias = dict[str, Any]

# Each category is a dense output column; far fewer than this already overwhelm a kernel.
MAX_CATEGORIES = 10_000
# In fewer rows than this, all values may differ by chance.
_FEWEST_ROWS_FOR_IDENTIFIERS = 20
# Up to this many leading unnamed columns are taken for the levels of an index, and more for data.
_MOST_LEVELS = 3
_IDENTIFIER_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|guid)$|^id[\W_]|^(?:index|level_0|row_?names?)$)|[a-z]I[dD]$"
)
# What this reader, pandas, polars and R call a column that had no name.
_NO_NAME = re.compile(r"column_\d+|Unnamed: [\d.]+|__index_level_\d+__|__UNNAMED__\d+|\.\.\.\d+|")


class Block(NamedTuple):
    """Output columns that belong together, with the suffix that each adds to its source's name.

    "numbers" are independent columns, "pieces" are the ramps of one number, "levels" are one-hot
    categories or points of a calendar cycle, and "ngrams" are TF-IDF values.
    """

    kind: Literal["numbers", "pieces", "levels", "ngrams"]
    names: list[str]


def code_numbers(values: Floats, weights: Floats | None, *, scale: bool) -> Coding:
    if values.ndim == 2:
        positions = [code_numbers(column, weights, scale=scale) for column in values.T]
        return {key: [coding[key] for coding in positions] for key in positions[0]}
    present = values[~np.isnan(values)]
    # The median adds two values, whose halves cannot overflow.
    fill = 2 * float(np.median(present / 2)) if len(present) else 0.0
    center, spread = 0.0, 1.0
    if scale and len(present):
        # Dividing by a power of two is exact, and keeps the squares from overflowing.
        unit = np.ldexp(1.0, np.frexp(np.abs(present).max())[1] - 1)
        filled = np.where(np.isnan(values), fill, values) / unit
        mean = np.average(filled, weights=weights)
        deviation = np.sqrt(np.average(np.square(filled - mean), weights=weights))
        center = float(mean * unit)
        spread = float(deviation * unit) if present.min() < present.max() else 1.0
    return {"fill": fill, "center": center, "spread": spread or 1.0}


def code_categories(name: str, groups: list[list[str]], *, has_missing: bool) -> Coding:
    if len(groups) > MAX_CATEGORIES:
        raise TableError(
            f"Column {quoted(name)} has {len(groups):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Group them, or pass",
            "ignore",
            [name],
        )
    return {"categories": [group[0] for group in groups] + [None] * has_missing}


def positions(coding: Coding, spellings: list[str | None]) -> Indices:
    """Return the position of each value among the categories, or -1."""
    known = {name: index for index, name in enumerate(coding["categories"])}
    same = find_spellings(filter(None, spellings), [name for name in known if name])
    found = {text: known[name] for text, name in same.items()}
    # One file's NA is read as a gap, and another's as a code.
    gaps = dict.fromkeys((None, "NA"), known.get(None, -1))
    return np.array([found.get(text or "", gaps.get(text, -1)) for text in spellings], np.intp)


def likely_spellings(coding: Coding) -> list[str]:
    """Return each spelling of training in its usual letter cases, for an export to list."""
    seen = [name for name in chain(coding["categories"], *coding["merged"]) if name]
    cases = (str, str.lower, str.upper, str.capitalize, str.title)
    return [case(name) for name in seen for case in cases]


def blocks(coding: Coding) -> list[Block]:
    if coding["kind"] == "vector":
        return [Block("numbers", [f"[{position}]" for position in range(len(coding["fill"]))])]
    if coding["kind"] == "category":
        names = ["(missing)" if name is None else name for name in coding["categories"]]
        return [Block("levels", [f"={name}" for name in names])]
    if coding["kind"] == "text":
        parts = coding["ngrams"].items()
        return [Block("ngrams", [f":{part[:4]}={x}" for x in ngrams]) for part, ngrams in parts]
    found = [Block("numbers", [""])]
    if "knots" in coding:
        found = [Block("pieces", [f":piece={n}" for n in range(1, len(coding["knots"]))])]
    for name in coding.get("cycles", ()):
        found.append(Block("levels", [f":{name}={point}" for point in CYCLES[name].points]))
    return found + [Block("levels", ["=(missing)"])] * coding.get("marked", False)


def output_names(coding: Coding) -> list[str]:
    """Return what each output column adds to the name of its source."""
    return [name for block in blocks(coding) for name in block.names]


def is_named_as_identifier(name: str) -> bool:
    return bool(_IDENTIFIER_NAME.search(name))


def text_identifies(name: str, distinct: int, present: int) -> bool:
    """Tell whether a column of text has so many distinct values that it is an identifier."""
    share = 0.5 if is_named_as_identifier(name) else 0.9
    return present >= _FEWEST_ROWS_FOR_IDENTIFIERS and distinct > share * present


def numbers_identify(name: str, present: Floats) -> bool:
    """Tell whether whole numbers are named like an identifier, or number the rows."""
    if len(present) < _FEWEST_ROWS_FOR_IDENTIFIERS or (present % 1).any():
        return False
    count, low, high = len(np.unique(present)), present.min(), present.max()
    if is_named_as_identifier(name):
        return text_identifies(name, count, len(present))
    if name in ("column_1", "_c0", "X") and (np.diff(present) > 0).all() and low < count:
        return bool(high < 10 * count)  # Some were filtered out.
    return bool(count == len(present) == high - low + 1 and low in (0, 1))


def unnamed_columns(names: list[str]) -> tuple[set[str], set[str]]:
    """Return the unnamed columns of a table that has names, and those that may be its index."""
    unnamed = set(filter(_NO_NAME.fullmatch, names))
    if len(unnamed) == len(names) or "column_0" in unnamed:  # As polars names an array's columns.
        return set(), set()
    leading = list(takewhile(unnamed.__contains__, names))
    index = {name for name in unnamed if name.startswith(("__index", "Unnamed: 0"))}
    return unnamed, index.union(leading if len(leading) <= _MOST_LEVELS else ())
