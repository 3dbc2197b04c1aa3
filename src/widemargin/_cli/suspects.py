"""Notices about values that are probably misread: sentinels such as -999, and numeric codes."""

import re

import numpy as np
import polars as pl

from widemargin._cli.console import note, relay
from widemargin._types import Floats
from widemargin.io._tables.messages import Message, counted, listed, quoted
from widemargin.io._tables.records import Table

# Nines, the limits of short integers, and the fill values of scientific formats.
_SENTINEL = re.compile(r"-?9{2,}(\.9+)?|-999\.25|-?3276[78]|65535|-?[\d.]+e\+[2-9]\d+")
# A recurring value is a sentinel if its distance from the others is this many times their range.
_FAR = 5
# Fewer different values than this are codes, whose gaps mean little.
_FEWEST_VALUES = 10
# Nobody would read more notices than this.
_MOST_NOTICES = 5


def note_sentinels(table: Table, names: list[str]) -> None:
    """Name columns in which a value such as -999 probably stands for a gap."""
    found: dict[str, list[str]] = {}
    for name in names:
        if (column := table.frame[name]).dtype.is_numeric():
            for value in _sentinels(column.drop_nulls().cast(pl.Float64).to_numpy()):
                found.setdefault(f"{value:.15g}", []).append(name)
    for marker, columns in list(found.items())[:_MOST_NOTICES]:
        text = (
            f"In {listed(columns)}, {marker} lies far from the other values. If it is a gap, pass"
        )
        relay([Message(text, "missing", ([marker],))])


def _sentinels(values: Floats) -> list[float]:
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    found = []
    for end in (0, -1) if len(distinct) > 2 else ():
        value = float(distinct[end])
        # One sentinel must not hide another.
        rest = distinct[(distinct != value) & (np.abs(distinct - value) > 0.01 * abs(value))]
        rest = rest[np.isin(rest, distinct[[0, -1]], invert=True) | (len(rest) < _FEWEST_VALUES)]
        if len(rest) < 2:
            continue
        distance = np.abs(rest - value).min() / np.ptp(rest)
        is_named, is_common = _SENTINEL.fullmatch(f"{value:.15g}"), counts[end] > 2
        if len(rest) < _FEWEST_VALUES:  # Prices may be 99, 199 and 999.
            is_sentinel = is_named and distance > _FAR
        else:
            is_lone_negative = value in (-1, -9, -99, -999) and rest.min() >= 0
            is_sentinel = (is_named and distance > (1 if counts[end] > 1 else _FAR)) or (
                is_common and (is_lone_negative or (distance > _FAR and value != 0))
            )
        found += [value] * bool(is_sentinel)
    return found


def note_codes(table: Table, names: list[str]) -> None:
    """Point out numbers with leading zeros, such as postcodes, whose size means nothing."""
    whole = [name for name in names if table.frame[name].dtype.is_integer()]
    written = pl.concat([table.written[name] for name in whole]) if whole else pl.Series([""])
    padded = written.str.contains(r"^0[0-9]{2}").arg_true().to_numpy()
    columns, firsts = np.unique(padded // table.frame.height, return_index=True)
    for column, first in zip(columns[:_MOST_NOTICES], padded[firsts].tolist(), strict=False):
        text = (
            f"Took {quoted(whole[column])} for amounts. If {quoted(written[first])} is a code, pass"
        )
        relay([Message(text, "categorical", ([whole[column]],))])


def note_markers(table: Table, target: str) -> None:
    """Say which words left rows without a class, since one may be a class itself."""
    gaps = table.frame[target].is_null()
    raw = table.raw.get(target) if table.schema.kinds[target] == "text" else None
    if raw is not None and (markers := sorted(raw.filter(gaps).drop_nulls().unique())):
        rows = counted(int(gaps.sum()), "row")
        note(
            f"{quoted(target)} is missing in {rows}, counting {listed(markers)} as missing. To "
            "keep such a word as a class, name only the true markers, or none: --missing ''"
        )
