"""How one column becomes numbers. A coding is a dict of plain values, so that it can be saved."""

import re
from collections import Counter
from typing import Any, TypeAlias

import numpy as np

from widemargin._types import Floats, Indices
from widemargin.io._tables.messages import TableError, quoted
from widemargin.io._tables.text import fold

Coding: TypeAlias = dict[str, Any]

# Each category is a dense output column; far fewer than this already overwhelm a kernel.
MAX_CATEGORIES = 10_000
# Among fewer rows, values differ by chance.
_FEWEST_ROWS_FOR_IDENTIFIERS = 20
_IDENTIFIER_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uuid|guid)$|^id[\W_]|^unnamed: 0$)|[a-z]I[dD]$"
)


def code_numbers(values: Floats, *, scale: bool) -> Coding:
    present = values[~np.isnan(values)]
    fill = float(np.median(present)) if len(present) else 0.0
    center, spread = 0.0, 1.0
    if scale and len(present):
        # Dividing by a power of two is exact, and keeps the squares from overflowing.
        unit = np.ldexp(1.0, np.frexp(np.abs(present).max())[1] - 1)
        filled = np.where(np.isnan(values), fill, values) / unit
        center = float(filled.mean() * unit)
        spread = float(filled.std() * unit) if present.min() < present.max() else 1.0
    return {"fill": fill, "center": center, "spread": spread or 1.0}


def group_spellings(spellings: list[str | None]) -> dict[str, list[str]]:
    """Group the spellings of each category, the commonest first."""
    counts = Counter(spelling for spelling in spellings if spelling is not None)
    groups: dict[str, list[str]] = {}
    for spelling in sorted(counts, key=lambda text: (-counts[text], text)):
        groups.setdefault(fold(spelling), []).append(spelling)
    return groups


def code_categories(name: str, groups: dict[str, list[str]], *, has_missing: bool) -> Coding:
    if len(groups) > MAX_CATEGORIES:
        raise TableError(
            f"Column {quoted(name)} has {len(groups):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Group them, or pass",
            "ignore",
            [name],
        )
    return {"categories": [groups[key][0] for key in sorted(groups)] + [None] * has_missing}


def positions(coding: Coding, spellings: list[str | None]) -> Indices:
    """Return the position of each value among the categories, or -1."""
    known = {name and fold(name): index for index, name in enumerate(coding["categories"])}
    found = {name: known.get(name and fold(name), -1) for name in set(spellings)}
    return np.array([found[name] for name in spellings], dtype=np.intp)


def output_names(coding: Coding) -> list[str]:
    """Return what each output column adds to the name of its source."""
    if "categories" not in coding:
        return [""]
    return ["=" + ("(missing)" if name is None else name) for name in coding["categories"]]


def text_identifies(name: str, distinct: int, present: int) -> bool:
    share = 0.5 if _IDENTIFIER_NAME.search(name) else 0.9
    return present >= _FEWEST_ROWS_FOR_IDENTIFIERS and distinct > share * present


def numbers_identify(name: str, distinct: Floats, present: int) -> bool:
    """Tell whether whole numbers are named like an identifier, or count the rows."""
    if present < _FEWEST_ROWS_FOR_IDENTIFIERS or (distinct % 1).any():
        return False
    if _IDENTIFIER_NAME.search(name):
        return text_identifies(name, len(distinct), present)
    return len(distinct) == present == distinct[-1] - distinct[0] + 1 and distinct[0] in (0, 1)
