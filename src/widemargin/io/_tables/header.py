"""Find where the table starts, and whether its first row holds names."""

import re
from collections import Counter
from dataclasses import dataclass
from statistics import median

import numpy as np
import polars as pl

from widemargin._types import Floats
from widemargin.io._tables.grid import Grid, Row, kinds_of
from widemargin.io._tables.messages import quoted
from widemargin.io._tables.records import Reading
from widemargin.io._tables.text import AMONG_VALUES, MARKERS, match_names

# A footer has at most this many lines.
FOOTER_ROWS = 20
# Enough rows to tell the columns' types beneath any titles; fewer when they are very wide.
_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 100_000
# A line that looks like a row is a title if column names follow within this many.
_LOOKAHEAD = 6


def filled(row: Row) -> list[str]:
    return [cell for cell in row if cell is not None]


@dataclass(frozen=True)
class Sample:
    """The rows from `first` on, and the kinds of their values.

    `width` is the usual number of fields in a row, and `fill` the usual number that are not empty.
    """

    first: int
    rows: list[Row]
    width: int
    fill: float
    kinds: dict[str | None, str]
    typed: dict[int, str]  # The kind of each column of values
    markers: frozenset[str]

    @classmethod
    def of(cls, grid: Grid, reading: Reading) -> "Sample":
        tally = np.bincount(grid.widths)
        width = len(tally) - 1 - int(tally[::-1].argmax())
        # An instrument may list hundreds of settings above its table.
        first = int((grid.widths >= width).argmax())
        first = first - _LOOKAHEAD if first > _SAMPLE_ROWS / 4 else 0
        count, end = max(10, min(_SAMPLE_ROWS, _SAMPLE_CELLS // width)), len(grid.lines)
        rows = [grid.row(index) for index in range(first, min(end, first + count))]
        last = [grid.row(index) for index in range(max(0, end - min(count, FOOTER_ROWS)), end)]
        cells = {cell for row in rows + last for cell in filled(row)}
        gaps = pl.Series(list(cells), dtype=pl.String).str.extract(AMONG_VALUES, 0).drop_nulls()
        markers = {*MARKERS, *(reading.found.missing or ()), *gaps}
        kinds, lower, typed = kinds_of(cells - markers), rows[len(rows) // 2 :], {}
        for index, column in enumerate(zip(*lower, strict=True)):
            found = Counter(kinds.get(cell) for cell in filled(column) if cell not in markers)
            if found and found.pop(None, 0) <= found.total():
                typed[index] = str(found.most_common(1)[0][0])
        fill = median(len(filled(row)) for row in lower)
        return cls(first, rows, width, fill, kinds, typed, frozenset(markers))

    def among_values(self, row: Row) -> tuple[list[str], list[str]]:
        """Return the values and the words that a row has in the typed columns."""
        cells = [(row[i], kind) for i, kind in self.typed.items() if row[i] not in self.markers]
        values = [cell for cell, kind in cells if cell and self.kinds.get(cell) == kind]
        return values, [cell for cell, kind in cells if cell and self.kinds.get(cell) != kind]

    def has_names(self, row: Row) -> bool:
        values, words = self.among_values(row)
        return sum(not word[0].isdigit() for word in words) > len(values)


def find_start(grid: Grid, sample: Sample, reading: Reading) -> tuple[int, bool]:
    """Return the index of the table's first row, and whether that is a header."""
    header, known = reading.options.header, reading.known
    if not isinstance(header, bool | str):
        if header not in grid.lines:
            raise reading.error("there are no column names here.", line=header)
        return int(np.searchsorted(grid.lines, header)), True
    if known and known.has_header and header is not False:
        matches = [len(match_names(known.kinds, filled(row))) for row in sample.rows[:50]]
        at = int(np.argmax(matches))
        is_comment = (sample.rows[at][0] or " ")[0] in "#%"
        is_title = is_comment and grid.widths[sample.first + at] != sample.width
        # Where a comment holds the names, a row of data may well equal one of them.
        in_comments = (len(match_names(known.kinds, _comment_words(x))) for x in sample.rows[:at])
        if matches[at] and not is_title and max(in_comments, default=0) <= matches[at]:
            return sample.first + at, True
    rows, widths = range(len(sample.rows) - 1), grid.widths[sample.first :]
    is_spaced = grid.separator == " "
    top = next((i for i in rows if not _is_title(i, widths[i], sample, is_spaced)), len(rows))
    if top == len(rows) and not sample.among_values(sample.rows[top])[0]:
        top = 0
    if isinstance(header, bool):
        return sample.first + top, header
    if known and not known.has_header:
        return sample.first + top, sample.has_names(sample.rows[top])
    return sample.first + top, _is_header(top, sample, reading, int(grid.lines[sample.first + top]))


def _comment_words(row: Row) -> list[str]:
    text = " ".join(filled(row))
    return re.split(r"[\s,;|]+", text.lstrip("#% ")) if text.startswith(("#", "%")) else []


def _is_title(index: int, width: int, sample: Sample, is_spaced: bool) -> bool:
    row, below = sample.rows[index], sample.rows[index + 1]
    cells = filled(row)
    if sample.width == 1 or cells[0] in sample.kinds or (cells[0] in sample.markers and width > 1):
        return False
    later_names = [r for r in sample.rows[index + 1 : index + _LOOKAHEAD] if sample.has_names(r)]
    is_comment = cells[0][0] in "#%" and (is_spaced or cells[0] != "#")
    if is_comment and (later_names or width != sample.width):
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
    row, *below = sample.rows[top:]
    values, words = sample.among_values(row)
    texts = [(c, [r[i] for r in below]) for i, c in enumerate(row) if c and i not in sample.typed]
    recurs = any(cell in column for cell, column in texts[:100])
    if not values and not words:
        is_index = not any(row[: max(sample.typed, default=-1) + 1])  # Nothing stands above one.
        return is_index and (not recurs or _only_repeats_whole(row, below))
    if not values or sum(not word[0].isdigit() for word in words) >= len(values):
        return True
    if values == [str(i) for i in range(len(values))] and (words or len(values) > 2):
        return bool(words) or not any(sample.among_values(r)[0][:2] == ["0", "1"] for r in below)
    # Numbers can be names too: years, wavelengths, or any that are unlike the values below them.
    table = _numbers([row, *below], sample)
    is_series = _is_series(table[0])
    is_unlike = len(below) > 4 and _lies_apart(table[0], table[1:])
    is_series &= bool(words) or is_unlike or not any(map(_is_series, table[1:]))
    has_label = not recurs and any(2 * len(set(column)) <= len(column) for _, column in texts[:100])
    if is_series and (words or has_label or (row[0] is None and is_unlike)):
        return True
    is_odd = is_series or (is_unlike and (has_label or len(values) > 3))
    if words or (is_odd and below and not recurs):
        example = quoted((words or values)[0])
        text = f"this could be column names or data (see {example}). Say which with"
        raise reading.error(text, "header", True, False, line=line)
    return False


def _only_repeats_whole(row: Row, below: list[Row]) -> bool:
    """Tell a header that joined files repeat from a row of common categories."""
    alike = [other for other in below if any(a == b for a, b in zip(row, other, strict=True))]
    return len(row) > 1 and all(other == row for other in alike) and 10 * len(alike) < len(below)


def _numbers(rows: list[Row], sample: Sample) -> Floats:
    """Return the columns in which the first row has a number. NaN is any but a finite one."""
    used = [i for i in sample.typed if sample.kinds.get(rows[0][i]) == "number"][:500]
    cells = pl.Series([row[i] for row in rows for i in used], dtype=pl.String)
    values = cells.str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.abs(values) < 1e300, values, np.nan).reshape(len(rows), len(used))


def _is_series(numbers: Floats) -> bool:
    steps = np.diff(numbers)
    are_years = ((numbers >= 1900) & (numbers <= 2100) & (numbers % 1 == 0)).all()
    is_even = len(steps) > 1 and np.allclose(steps, steps[0], rtol=0.01)
    is_long = len(numbers) >= (2 if are_years else 3 if is_even else 6)
    return is_long and bool((steps > 0).all() or (steps < 0).all())


def _lies_apart(first: Floats, rest: Floats) -> bool:
    """Tell whether most of a row lies outside the others' range, by more than its width."""
    low, high = np.fmin.reduce(rest), np.fmax.reduce(rest)
    return bool(((first < 2 * low - high) | (first > 2 * high - low)).sum() > 0.75 * len(first))
