"""Dates, times of day and durations. The patterns say what may be one, and dateutil reads dates."""

import datetime as dt
from contextlib import suppress

import numpy as np
import polars as pl
from dateutil import parser

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*"
_NTH = r"\d\d?(?:st|nd|rd|th)?"
YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d+)"
DATE = (
    r"^(?:(?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<day>\d{4}[-/.]\d\d?[-/.]\d\d?"
    r"|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"
    rf"|{_NTH}[- ]?{_MONTH}[-, ]*(?:\d\d)?\d\d|{_MONTH}\.? {_NTH},? \d{{4}})"
    r"(?:[ T,:]+(?<clock>\d\d?:\d\d)(?::(?<seconds>[0-6]\d(?:\.\d+)?))?\s?(?<half>(?i:[ap]m))?"
    r" ?(?:Z|UTC|GMT)? ?(?<zone>[-+]\d\d(?::?\d\d)?)?)?$"
).replace(r"\d", "[0-9]")

_CLOCK = (
    r"^(?:(?<days>-?\d+) days?,? \+?)?(?<sign>-)?(?<first>\d+):(?<second>[0-5]\d)"
    r"(?::(?<third>[0-5]\d))?(?<fraction>\.\d+)?(?:\s?(?i:(?<half>[ap])\.?m\.?))?$"
)
_CLOCK_PARTS = ("days", "first", "second", "third", "fraction", "sign", "half")
_UNITS = {
    "d|days?": 86400,
    "h|hrs?|hours?": 3600,
    "m|mins?|minutes?": 60,
    "s|secs?|seconds?": 1,
    "ms": 1e-3,
}
_PART = rf"\d+(?:\.\d+)? ?(?:{'|'.join(_UNITS)})"
_AMOUNT = r"(\d[\d.]*) ?(?:%s)(?:$|[^a-z]|t)"
_ISO = r"P(?:\d+D)?T(?:\d+(?:\.\d+)?[HMS])+|P\d+D"
TIME = rf"{_CLOCK}|^(?:{_ISO}|{_PART}(?:,? ?{_PART})*)$".replace(r"\d", "[0-9]")

_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


class _Years(parser.parserinfo):
    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """Place a year of two digits in 1970 to 2069. dateutil would go by today's date."""
        return year if century_specified or year > 99 else 1970 + (year - 70) % 100


def moments(cells: pl.Series, day_first: bool) -> pl.Series:
    """Return the moments, in UTC where a zone is given, with null for each cell that is not one."""
    day, clock, seconds, half, zone = cells.str.extract_groups(DATE).struct.unnest()
    # dateutil takes an order as a mere hint unless the year is first. It is slow, but days recur.
    days = _parsed(day.str.replace(YEAR_LAST, "$3/$2/$1" if day_first else "$3/$1/$2"))
    minutes = _parsed(clock.fill_null("0:00") + half.fill_null("") + zone.fill_null(""))
    rest = (seconds.cast(pl.Float64).fill_null(0) * 1e6).round().cast(pl.Int64)
    found = ((days + minutes) * 10**6 + rest).cast(pl.Datetime("us"))
    return found.dt.date() if (found.dt.truncate("1d") == found).all() else found


def _parsed(texts: pl.Series) -> pl.Series:
    """Return seconds since 1970."""
    found, rules = {}, _Years()
    for text in texts.drop_nulls().unique():
        with suppress(ValueError, OverflowError):
            moment = parser.parse(text, rules, default=_EPOCH, yearfirst="/" in text)
            found[text] = int(moment.timestamp())
    return texts.replace_strict(found, default=None, return_dtype=pl.Int64)


def are_spans(cells: pl.Series) -> bool:
    """Tell whether cells are times or durations. "90s" or "5 m" alone may be a code or a length."""
    units = sum(cells.str.contains(_AMOUNT % unit).any() for unit in _UNITS)
    return units > 1 or cells.str.contains(":|^P").any()


def are_minutes(cells: pl.Series) -> bool:
    """Tell whether 4:13 is minutes and seconds, as it is beside 1:02:03 in a column of laps."""
    long, short = (cells.str.contains(rf"^\d+(?::\d\d){{{n}}}$") for n in (2, 1))
    return long.any() and short.any() and cells.filter(long).str.contains("^0?[0-5]:").all()


def spans(cells: pl.Series, *, in_minutes: bool) -> pl.Series:
    """Return times of day, or else durations, with null for each cell that is neither."""
    cells = cells.set(~cells.str.contains(TIME).fill_null(False), None)
    *parts, sign, half = cells.str.extract_groups(_CLOCK).struct.unnest().select(_CLOCK_PARTS)
    days, first, second, third, fraction = (x.cast(pl.Float64).to_numpy() for x in parts)
    is_late = half.is_in(["p", "P"]).cast(pl.Float64).to_numpy()
    first = np.where(np.isnan(is_late), first, first % 12 + 12 * is_late)
    size = np.where(np.isnan(third) & (in_minutes | ~np.isnan(fraction)), 1, 60)
    clock = (60 * first + second) * size + np.nansum([third, fraction], axis=0)
    clock = np.where(sign.is_null(), clock, -clock) + 86400 * np.nan_to_num(days)
    words = cells.str.to_lowercase()
    amounts = [words.str.extract(_AMOUNT % x).cast(pl.Float64) * n for x, n in _UNITS.items()]
    seconds = np.where(words.is_null() | ~pl.Series(np.isnan(clock)), clock, np.nansum(amounts, 0))
    found = pl.Series(np.rint(seconds * 1e6)).cast(pl.Int64, strict=False)
    is_clock = np.count_nonzero((clock >= 0) & (clock < 86400) & np.isnan(days)) == found.count()
    return (found * 1000).cast(pl.Time) if is_clock else found.cast(pl.Duration("us"))
