"""Find where the table starts, and whether its first row holds names."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np

from widemargin.io._tables import missing
from widemargin.io._tables.dates import looks_like_date
from widemargin.io._tables.messages import quoted
from widemargin.io._tables.numbers import looks_numeric
from widemargin.io._tables.records import Grid, Reading
from widemargin.io._tables.text import match_names

Row = tuple[str | None, ...]

# Enough rows to tell the columns' types beneath any preamble; fewer when they are very wide.
_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 100_000
# A line that looks like a row is a title if column names follow within this many.
_LOOKAHEAD = 6


def is_value(cell: str) -> bool:
    return looks_numeric(cell) or looks_like_date(cell)


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell is not None]


@dataclass(frozen=True)
class Sample:
    """The first rows, their usual width and fill, and the columns of numbers or dates."""

    rows: list[Row]
    width: int
    fill: float
    typed: list[int]
    markers: frozenset[str]

    @classmethod
    def of(cls, grid: Grid, reading: Reading) -> "Sample":
        rows = grid.cells.head(max(20, min(_SAMPLE_ROWS, _SAMPLE_CELLS // grid.cells.width))).rows()
        markers = frozenset(
            (*missing.MARKERS, *missing.AMONG_VALUES, *(reading.options.missing or ()))
        )
        lower = rows[len(rows) // 2 :]
        typed = []
        for index, column in enumerate(zip(*lower, strict=True)):
            cells = [cell for cell in filled(column) if cell not in markers]
            if cells and 2 * sum(map(is_value, cells)) >= len(cells):
                typed.append(index)
        tally = np.bincount(grid.widths)
        width = len(tally) - 1 - int(tally[::-1].argmax())
        return cls(rows, width, median(len(filled(row)) for row in lower), typed, markers)

    def among_values(self, row: Row) -> tuple[list[str], list[str]]:
        """Return the values and the words that a row has in the typed columns."""
        cells = [c for c in filled(tuple(row[i] for i in self.typed)) if c not in self.markers]
        return [c for c in cells if is_value(c)], [c for c in cells if not is_value(c)]

    def has_names(self, row: Row) -> bool:
        values, words = self.among_values(row)
        return sum(not word[0].isdigit() for word in words) > len(values)


def find_start(grid: Grid, sample: Sample, reading: Reading) -> tuple[int, bool]:
    """Return the index of the table's first row, and whether that is a header."""
    header = reading.options.header
    if not isinstance(header, bool | str):
        if header not in grid.lines:
            raise reading.error("there are no column names here.", line=header)
        return int(np.searchsorted(grid.lines, header)), True
    known = reading.known
    if known and known.has_header and header is not False:
        matches = [len(match_names(known.kinds, filled(row))) for row in sample.rows[:50]]
        if max(matches):
            return matches.index(max(matches)), True
    rows = range(len(sample.rows) - 1)
    top = next((i for i in rows if not _is_title(i, int(grid.widths[i]), sample)), len(rows))
    if top == len(rows) and not sample.among_values(sample.rows[top])[0]:
        top = 0
    if isinstance(header, bool):
        return top, header
    if known and not known.has_header:
        return top, sample.has_names(sample.rows[top])
    return top, _is_header(top, sample, reading, int(grid.lines[top]))


def _is_title(index: int, width: int, sample: Sample) -> bool:
    row, below = sample.rows[index], sample.rows[index + 1]
    cells = filled(row)
    if sample.width == 1 or is_value(cells[0]) or cells[0] in sample.markers:
        return False
    later_names = [r for r in sample.rows[index + 1 : index + _LOOKAHEAD] if sample.has_names(r)]
    if cells[0].startswith("#") and cells[0] != "#" and (width != sample.width or later_names):
        return True
    if width == 1 or (cells[0].endswith(":") and len(cells) <= 2 < sample.width):
        return True
    if len(cells) < len(filled(below)) and sample.has_names(below):
        return True
    values, words = sample.among_values(row)
    if values and not words and width == sample.width:
        return any(len(filled(names)) > len(cells) for names in later_names)
    return 2 * len(cells) <= sample.fill and not (row[0] is None and sample.width == 2)


def _is_header(top: int, sample: Sample, reading: Reading, line: int) -> bool:
    row, below = sample.rows[top], sample.rows[top + 1 :]
    values, words = sample.among_values(row)
    recurs = any(
        cell is not None and index not in sample.typed and any(r[index] == cell for r in below)
        for index, cell in enumerate(row[:100])
    )
    if not values and not words:
        return not sample.typed and (not recurs or _only_repeats_whole(row, below))
    if not values or sum(not word[0].isdigit() for word in words) >= len(values):
        return True
    if values == [str(i) for i in range(len(values))] and (words or len(values) > 2):
        return bool(words) or not any(sample.among_values(r)[0][:2] == ["0", "1"] for r in below)
    series = _is_series(values) and not any(_is_series(sample.among_values(r)[0]) for r in below)
    if series and words:
        return True
    if words or (series and below and not recurs):
        example = quoted((words or values)[0])
        text = f"this could be column names or data (see {example}). Say which with"
        raise reading.error(text, "header", True, False, line=line)
    return False


def _only_repeats_whole(row: Row, below: list[Row]) -> bool:
    """Tell a header that joined files repeat from a row of common categories."""
    alike = [other for other in below if any(a == b for a, b in zip(row, other, strict=True))]
    return len(row) > 1 and all(other == row for other in alike) and 10 * len(alike) < len(below)


def _is_series(values: list[str]) -> bool:
    """Tell whether numbers rise as years or wavelengths do, which can be names of columns."""
    try:
        numbers = [float(value.replace(",", ".")) for value in values]
    except ValueError:
        return False
    years = all(1900 <= number <= 2100 and number.is_integer() for number in numbers)
    return len(numbers) >= (2 if years else 6) and all(a < b for a, b in pairwise(numbers))
