"""Dates, with or without a time of day."""

import re

import polars as pl

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_END = r"(?:[ T]+[0-9]{1,2}:.*)?$"
_PAIR = "^[0-9]{1,2}[-/.][0-9]{1,2}[-/.]"

# Each shape with its format, once marks are dashes. {} stands for day and month in either order.
_SHAPES = {
    rf"^[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}{_END}": "%Y-%m-%d",
    rf"{_PAIR}[0-9]{{4}}{_END}": "{}-%Y",
    rf"^(?:[0-9]{{1,2}}/[0-9]{{1,2}}/|[0-9]{{2}}\.[0-9]{{2}}\.)[0-9]{{2}}{_END}": "{}-%y",
    rf"^[0-9]{{1,2}}[- ]{_MONTH}[- ][0-9]{{4}}{_END}": "%d-%B-%Y",
    rf"^[0-9]{{1,2}}[- ]{_MONTH}[- ][0-9]{{2}}{_END}": "%d-%B-%y",
    rf"^{_MONTH} [0-9]{{1,2}},? [0-9]{{4}}{_END}": "%B-%d-%Y",
}
_TIMES = ("", " %H:%M:%S%.f", " %H:%M", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S%.f%#z")
_PARTS = r"^([0-9]+|[a-zA-Z]+)[-/. ]([0-9]+|[a-zA-Z]+)[-/., ]+([0-9]+)[ T]*"

ANY_SHAPE = "|".join(_SHAPES)
_ANY_SHAPE = re.compile(ANY_SHAPE)


def looks_like_date(cell: str) -> bool:
    return bool(_ANY_SHAPE.match(cell))


def order_matters(cells: pl.Series) -> bool:
    return bool(cells.str.contains(_PAIR).any())


def parse(cells: pl.Series, day_first: bool) -> pl.Series:
    """Return the moments, in UTC where a zone is given, with null for each cell that is not one."""
    moments = pl.Series(cells.name, dtype=pl.Datetime("us")).extend_constant(None, len(cells))
    dashed = cells.str.replace(_PARTS, "${1}-${2}-${3} ").str.strip_chars_end()
    for shape, form in _SHAPES.items():
        fits = cells.str.contains(shape).fill_null(False)
        for time in _TIMES:
            todo = fits & moments.is_null()
            if not todo.any():
                break
            pattern = form.format("%d-%m" if day_first else "%m-%d") + time
            parsed = dashed.set(~todo, None).str.to_datetime(pattern, time_unit="us", strict=False)
            moments = moments.fill_null(parsed.dt.replace_time_zone(None))
    return moments.dt.date() if (moments.dt.truncate("1d") == moments).all() else moments
