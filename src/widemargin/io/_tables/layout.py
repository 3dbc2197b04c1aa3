"""Cut the table out of a grid: no titles, units, footers or empty rows, and a name per column."""

import re
from dataclasses import replace

import numpy as np
import polars as pl

from widemargin._types import Array
from widemargin.io._tables.header import Row, Sample, filled, find_start, is_value
from widemargin.io._tables.messages import counted, quoted
from widemargin.io._tables.records import Grid, Reading
from widemargin.io._tables.separator import SPACES

_SUMMARY = re.compile(
    r"(?i)(?:grand |sub)?(?:totals?|totale|sum|summe|gesamt|average|mean|合計|合计|итого):?"
)
_PADDING = " \t\n\x00\xa0\u2009\u200b\u202f\u3000\ufeff"
# More closing lines than this are not a footer.
_FOOTER_ROWS = 20


def cut_table(grid: Grid, reading: Reading) -> tuple[Grid, bool]:
    """Return the data rows under their column names, and whether the file gave those names."""
    grid = _trimmed(grid, reading)
    sample = Sample.of(grid, reading)
    top, has_header = find_start(grid, sample, reading)
    header = grid.cells.row(top) if has_header else None
    keep = np.ones(len(grid.lines), dtype=bool)
    _skip(grid, keep, np.arange(top), "above the table", reading)
    if header is None:
        reading.inform("The table has no line of column names.")
    else:
        keep[top] = False
        _skip(grid, keep, _repeats(grid, top), "repeating the column names", reading)
        if top + 2 < len(keep) and _is_units(grid.cells.row(top + 1), sample):
            _skip(grid, keep, np.array([top + 1]), "of units", reading)
    _skip(grid, keep, _comments(grid, top, sample), "of comments", reading)
    _skip(grid, keep, _footer(grid, top + has_header, sample), "below the table", reading)
    if not keep.any():
        raise reading.error("there are column names but no rows of data.")
    body = grid.where(keep)
    _check_widths(body, int(grid.widths[top]), header, reading)
    return _named(body, header, reading), has_header


def _trimmed(grid: Grid, reading: Reading) -> Grid:
    stripped = pl.all().str.strip_chars(_PADDING)
    cells = grid.cells.select(stripped).select(pl.when(pl.all() != "").then(pl.all()).name.keep())
    used = cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
    if not used.any():
        raise reading.error("the file is empty.")
    return replace(grid, cells=cells).where(used)


def _skip(grid: Grid, keep: Array, rows: Array, what: str, reading: Reading) -> None:
    if len(rows := rows[keep[rows]]):
        keep[rows] = False
        first = int(rows[0])
        reading.note(
            f"Skipped {counted(len(rows), reading.unit)} {what}, from {reading.unit} "
            f"{grid.lines[first]}: {quoted(' '.join(filled(grid.cells.row(first))))}."
        )


def _repeats(grid: Grid, top: int) -> Array:
    header = grid.cells.row(top)
    if any(map(is_value, filled(header))):
        return np.arange(0)
    same = (pl.nth(index) == cell for index, cell in enumerate(header) if cell is not None)
    rows = np.flatnonzero(grid.cells.select(pl.all_horizontal(same).fill_null(False)).to_series())
    return rows[rows > top]


def _comments(grid: Grid, top: int, sample: Sample) -> Array:
    marked = grid.cells.to_series().str.starts_with("# ").fill_null(False).to_numpy()
    rows = np.flatnonzero(marked & (grid.widths < sample.width))
    return rows[rows > top]


def _is_units(row: Row, sample: Sample) -> bool:
    values, words = sample.among_values(row)
    if values or not sample.typed:
        return False
    if all(cell == "-" for cell in filled(row)):
        return True
    others = [c for i, c in enumerate(row) if i not in sample.typed and c not in (None, "-")]
    if len(words) > 1 or any(word[0] in "[(" for word in words):
        return True
    return bool(words) and not others and len(row) > 1 and not re.search(r"\d", words[0])


def _footer(grid: Grid, first: int, sample: Sample) -> Array:
    end = count = len(grid.lines)
    while end > max(first + 1, count - _FOOTER_ROWS) and _is_footer(grid, end - 1, sample):
        end -= 1
    return np.arange(end, count)


def _is_footer(grid: Grid, index: int, sample: Sample) -> bool:
    row = grid.cells.row(index)
    cells = filled(row)
    label, column = cells[0], row.index(cells[0])
    if is_value(label) or label in sample.markers:
        return False
    if (grid.cells.to_series(column) == label).sum() > 1:
        return False
    if _SUMMARY.fullmatch(label):
        return all(is_value(cell) or cell in sample.markers for cell in cells[1:])
    if grid.widths[index] < sample.width:
        sparse = len(cells) == 1 or 2 * len(cells) < sample.fill
        is_prose = grid.separator == SPACES and not is_value(cells[-1])
        return label.startswith("#") or label.endswith(":") or sparse or is_prose
    # A full-width row with one cell may be data whose other values are missing.
    is_note = column in sample.typed or (" " in label and sample.fill > 2)
    return len(cells) == 1 and sample.width > 1 and is_note


def _check_widths(body: Grid, first_width: int, header: Row | None, reading: Reading) -> None:
    """Refuse rows whose values may have slipped into the wrong columns."""
    usual = int(np.bincount(body.widths).argmax())
    named = 0 if header is None else max(i for i, c in enumerate(header) if c is not None) + 1
    width = usual if header is None else first_width
    spill = body.cells[:, width:]
    padded = usual > width and all(column.count() == 0 for column in spill)
    wrong = body.widths > (usual if padded else width)
    short = body.widths < (named or width)
    if short.any() and not wrong.any():
        # Some programs leave out empty fields at the end of a row, but then in many rows.
        last = body.cells.to_series((named or width) - 1)
        is_habit = short.sum() > max(1, len(short) / 50) or last.null_count() > short.sum()
        if is_habit and body.separator != SPACES:
            reading.note(
                f"Took the last values as missing in {counted(int(short.sum()), 'short line')}, "
                f"from line {body.lines[short.argmax()]}."
            )
        else:
            wrong = short
    if wrong.any():
        at = int(wrong.argmax())
        raise reading.error(
            f"it has {counted(int(body.widths[at]), 'field')}, but the table has {width}. "
            "Correct it, and put quotes around values that hold the separator. If the file was "
            "split at the wrong character, pass the right one, as in",
            "separator",
            "," if body.separator == ";" else ";",
            line=int(body.lines[at]),
        )


def _named(body: Grid, header: Row | None, reading: Reading) -> Grid:
    columns = body.cells.get_columns()
    given = header or (None,) * len(columns)
    used = [i for i, column in enumerate(columns) if given[i] is not None or column.count()]
    if header is None:
        # An empty column between others keeps its place, since places are all there is.
        names = _positional_names(used[-1] + 1, int(body.widths.max()), reading)
        used = list(range(len(names)))
    else:
        names = [" ".join((given[i] or f"column_{i + 1}").split()) for i in used]
        # Polars takes a name between these two signs for a pattern.
        names = [re.sub(r"^\^(.*)\$$", r"_\1$", name) for name in names]
    cells = body.cells[:, used]
    cells.columns = _distinct(names, reading)
    return replace(body, cells=cells)


def _positional_names(used: int, width: int, reading: Reading) -> list[str]:
    if reading.known is None:
        return [f"column_{index + 1}" for index in range(used)]
    every = list(reading.known.kinds)
    unlabelled = [name for name in every if name not in reading.labels]
    fitting = [names for names in (every, unlabelled) if used <= len(names) <= width]
    if not fitting:
        raise reading.error(
            f"it has {counted(used, 'column')} and none of the expected names, while the "
            f"training file had {len(every)}. Add a first line with the column names."
        )
    return fitting[0]


def _distinct(names: list[str], reading: Reading) -> list[str]:
    taken, result = set(names), dict[str, None]()
    for name in names:
        unique, copy = name, 1
        while unique in result or (copy > 1 and unique in taken):
            copy += 1
            unique = f"{name}_{copy}"
        if copy > 1:
            reading.note(f"Two columns are named {quoted(name)}; the later is {quoted(unique)}.")
        result[unique] = None
    return list(result)
