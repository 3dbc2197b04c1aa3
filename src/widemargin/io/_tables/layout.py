"""Cut the table out of a grid: no titles, units, footers or empty rows, and a name per column."""

import re
from dataclasses import replace

import numpy as np

from widemargin._types import Array
from widemargin.io._tables.dialect import SPACES
from widemargin.io._tables.grid import Grid, Row
from widemargin.io._tables.header import FOOTER_ROWS, Sample, filled, find_start
from widemargin.io._tables.messages import counted, quoted
from widemargin.io._tables.records import Reading

_SUMMARY = re.compile(
    r"(?i)(?:grand |sub)?(?:totals?|totale|sum|summe|gesamt|average|mean|合計|合计|итого):?"
)


def cut_table(grid: Grid, reading: Reading) -> tuple[Grid, list[str], bool]:
    """Return the data rows, the names of their columns, and whether the file gave those names."""
    if not len(grid.lines):
        raise reading.error("the file is empty.")
    sample = Sample.of(grid, reading)
    top, has_header = find_start(grid, sample, reading)
    header, width = (grid.row(top) if has_header else None), int(grid.widths[top])
    may_have_names = not reading.known or reading.known.has_header
    if not has_header and top and reading.options.header == "auto" and may_have_names:
        header = _names_in_a_title(grid.row(top - 1), width, sample)
        top -= header is not None
    keep = np.ones(len(grid.lines), dtype=bool)
    _skip(grid, keep, np.arange(top), "above the table", reading)
    if header is None:
        reading.inform("The table has no line of column names.")
    else:
        keep[top] = False
        _skip(grid, keep, _repeats(grid, top, sample), "repeating the column names", reading)
        if top + 2 < len(keep) and _is_units(grid.row(top + 1), sample):
            _skip(grid, keep, np.array([top + 1]), "of units", reading)
    _skip(grid, keep, _comments(grid, top, sample), "of comments", reading)
    _skip(grid, keep, _footer(grid, top + bool(header), sample), "below the table", reading)
    if not keep.any():
        raise reading.error("there are column names but no rows of data.")
    body = grid.where(keep)
    if header and _has_row_names(body, width, sample):
        reading.note("The names are one short, so the first column was taken for row names.")
        header, width = (None, *header[:-1]), width + 1
    _check_widths(body, width, header, reading)
    return *_named(body, header, reading), header is not None


def _names_in_a_title(title: Row, width: int, sample: Sample) -> Row | None:
    """Return names that are written as a comment, as NumPy does, or with another separator."""
    text = " ".join(filled(title))
    for gap in (r"\s*[,;|\t]\s*", r"\s+"):
        names = re.split(gap, text.lstrip("#% "))
        is_marked = text[0] in "#%" or gap != r"\s+" or width > 4
        if len(names) == width > 1 and all(names) and is_marked and sample.typed:
            return (*(name.strip('"') for name in names), *[None] * (len(title) - width))
    return None


def _has_row_names(body: Grid, named: int, sample: Sample) -> bool:
    """Tell whether each row starts with a name that has no field in the header, as in R."""
    if not ((body.widths == named + 1).all() and body.places[:, named].any()):
        return False
    names = body.column(0)
    are_names = 0 not in sample.typed or names.str.contains(r"^\d+(?:\.\d)?$").all()
    return are_names and names.n_unique() == len(names) > 1


def _skip(grid: Grid, keep: Array, rows: Array, what: str, reading: Reading) -> None:
    if len(rows := rows[keep[rows]]):
        keep[rows] = False
        first = int(rows[0])
        reading.note(
            f"Skipped {counted(len(rows), reading.unit)} {what}, from {reading.unit} "
            f"{grid.lines[first]}: {quoted(' '.join(filled(grid.row(first))))}."
        )


def _repeats(grid: Grid, top: int, sample: Sample) -> Array:
    header = grid.row(top)
    if all(cell in sample.kinds for cell in filled(header)):
        return np.arange(0)
    first = header.index(filled(header)[0])
    rows = (grid.column(first) == header[first]).arg_true().to_list()
    return np.array([row for row in rows if row > top and grid.row(row) == header], dtype=np.intp)


def _comments(grid: Grid, top: int, sample: Sample) -> Array:
    marked = grid.column(0).str.contains("^[#%]" if grid.separator == SPACES else "^# ")
    is_apart = (grid.widths < sample.width) | (grid.separator == SPACES and 0 in sample.typed)
    rows = np.flatnonzero(marked.fill_null(False).to_numpy() & is_apart)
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
    while end > max(first + 1, count - FOOTER_ROWS) and _is_footer(grid, end - 1, sample):
        end -= 1
    return np.arange(end, count)


def _is_footer(grid: Grid, index: int, sample: Sample) -> bool:
    row = grid.row(index)
    cells = filled(row)
    label, column = cells[0], row.index(cells[0])
    if (
        grid.separator is None
        and len(cells) == 1 < sample.fill
        and grid.lines[index] > grid.lines[index - 1] + 1
    ):
        return True  # A stray cell
    if label in sample.kinds or label in sample.markers or (grid.column(column) == label).sum() > 1:
        return False
    if _SUMMARY.fullmatch(label):
        return all(cell in sample.kinds or cell in sample.markers for cell in cells[1:])
    if grid.widths[index] < sample.width:
        sparse = len(cells) == 1 or 2 * len(cells) < sample.fill
        is_prose = grid.separator == SPACES and cells[-1] not in sample.kinds
        is_note = label.startswith("#") or label.endswith(":") or sparse or is_prose
        return is_note and not _other_separator(row, sample.width)
    # A full-width row with one cell may be data whose other values are missing.
    is_note = column in sample.typed or (" " in label and sample.fill > 2)
    return len(cells) == 1 and sample.width > 1 and is_note


def _other_separator(row: Row, width: int) -> str | None:
    """Return the character at which a short row would split into as many fields as the others."""
    text = "".join(filled(row))
    has_cells = re.search(r"\d", text) and ", " not in text
    return next((mark for mark in ";\t|," if text.count(mark) + 1 == width and has_cells), None)


def _check_widths(body: Grid, first_width: int, header: Row | None, reading: Reading) -> None:
    """Refuse rows whose values may have slipped into the wrong columns."""
    usual = int(np.bincount(body.widths).argmax())
    width = usual if header is None else first_width
    named = max(i for i, cell in enumerate(header) if cell) + 1 if header else width
    padded = usual > width and not body.places[:, width:].any()
    wrong, short = body.widths > (usual if padded else width), body.widths < named
    for at in np.flatnonzero(short)[:FOOTER_ROWS].tolist():
        if other := _other_separator(body.row(at), width):
            text = f"the separator changes here, to {quoted(other)}. Use one in the whole file."
            raise reading.error(text, line=int(body.lines[at]))
    if short.any() and not wrong.any():
        # Some programs leave out empty fields at the end of a row, but then in many rows.
        gaps = np.count_nonzero(body.places[:, named - 1 : named] == 0)
        is_habit = short.sum() > max(1, len(short) / 50) or gaps > short.sum()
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
            "Correct it, and put quotes around values that hold the separator or a quotation "
            "mark. If the file was split at the wrong character, pass the right one, as in",
            "separator",
            "," if body.separator == ";" else ";",
            line=int(body.lines[at]),
        )


def _named(body: Grid, header: Row | None, reading: Reading) -> tuple[Grid, list[str]]:
    has_cells = np.count_nonzero(body.places, axis=0)
    if header is None:
        # An empty column between others keeps its place, since places are all there is.
        names = _positional_names(
            int(has_cells.nonzero()[0][-1]) + 1, int(body.widths.max()), reading
        )
        used = list(range(len(names)))
    else:
        used = [i for i, name in enumerate(header) if name is not None or has_cells[i]]
        names = [" ".join((header[i] or f"column_{i + 1}").split()) for i in used]
        # Polars takes a name between ^ and $ for a pattern, and NumPy starts its names with "# ".
        names = [re.sub(r"^\^(.*)\$$", r"_\1$", name) for name in names]
        names[0] = re.sub(r"^# ?(?=\w\S*$)", "", names[0])
    return replace(body, places=body.places[:, used]), _distinct(names, reading)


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
