"""Split text whose fields are set apart by spaces, or by spaces and tabs."""

import re
from collections import Counter
from itertools import pairwise

from widemargin.io._tables.dialect import NONE

# Fortran leaves no gap before a minus sign.
_ANY_GAP = r"\s+|(?<=[eEdD][-+]\d\d)(?=-[\d.])"
_WIDE_GAP = r"\s{2,}|\t"


def split_aligned(lines: list[str], quote: str) -> list[str]:
    """Split at every gap, at wide gaps, or at fixed positions, whichever keeps rows even."""
    if any(quote in line for line in lines):
        word = re.compile(rf"{quote}((?:\\{quote}|[^{quote}]|{quote * 2})*+){quote}(?!\S)|(\S+)")
        rows = (NONE.join(quoted or bare for quoted, bare in word.findall(x)) for x in lines)
        return [re.sub(rf"[\\{quote}]{quote}", quote, row) for row in rows]
    table = [line for line in lines if line and not line.startswith(("#", "%"))] or [""]
    tallies = {
        gap: Counter(len(re.split(gap, line.strip())) for line in table)
        for gap in (_ANY_GAP, _WIDE_GAP)
    }
    usual = {gap: tally.most_common(1)[0] for gap, tally in tallies.items()}
    gap = max(usual, key=lambda gap: usual[gap][1] * (usual[gap][0] > 1))
    width, count = usual[gap]
    if count < len(table) or width == 1:
        starts = _column_starts(table)
        if len(starts) >= max(2, min(width, max(tallies[_WIDE_GAP]))):
            spans = list(pairwise([*starts, None]))
            cut = {line: NONE.join(line[a:b] for a, b in spans) for line in table}
            return [cut.get(line, line) for line in lines]
    return [re.sub(gap, NONE, line.strip()) for line in lines]


def _column_starts(lines: list[str]) -> list[int]:
    """Return where columns begin: after a position that is blank on every line."""
    inked = 0
    for line in lines:
        inked |= int(re.sub(r"\s", "0", re.sub(r"\S", "1", line))[::-1] or "0", 2)
    spans = [run.span() for run in re.finditer("1+", f"{inked:b}"[::-1])]
    # A run with nothing above it in the first line continues the values to its left.
    return [a for i, (a, b) in enumerate(spans) if i == 0 or lines[0][a:b].strip()]
