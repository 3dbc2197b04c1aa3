"""Reading ambiguous cells, such as 1.250 or 01/02/2024.

The other cells of the column decide first, then the rest of the file, and then the training file.
"""

import datetime as dt
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from widemargin._runtime.properties import cached_property
from widemargin.io._tables import numbers, times
from widemargin.io._tables.grid import Grid, describe, without_markers
from widemargin.io._tables.messages import TableError, quoted
from widemargin.io._tables.records import Reading
from widemargin.io._tables.text import MARKERS

# Cells examined at a time: enough to hide polars' fixed cost, and few enough to stay in cache.
_BLOCK_CELLS = 200_000
_PLURAL = r"(...)s$"
# The day to which a worksheet adds its times.
_DAY_ZERO = dt.datetime(1899, 12, 31)


@dataclass(frozen=True)
class Cells:
    """A column: the `facts` that `describe` gives, their `counts`, and its `raw` text."""

    name: str
    facts: pl.DataFrame
    counts: dict[str, int]
    raw: pl.Series


class Conventions:
    """Reads the columns of one file, and records in its schema the conventions that they show."""

    def __init__(self, body: Grid, names: list[str], reading: Reading) -> None:
        self._body, self._names, self.reading, self._found = body, names, reading, reading.found

    def columns(self) -> Iterator[Cells]:
        """Yield the columns. Short ones are examined several at a time, which is faster."""
        height, markers = len(self._body.lines), self._found.missing
        step = 1 + _BLOCK_CELLS // height
        for first in range(0, len(self._names), step):
            raw = self._body.texts.gather(self._body.places[:, first : first + step].T.ravel())
            facts = describe(without_markers(raw, list(MARKERS) if markers is None else markers))
            marks = {x.name: x.is_not_null() for x in facts} | {"NA": raw.eq_missing("NA")}
            sums = [mark.to_numpy().reshape(-1, height).sum(axis=1) for mark in marks.values()]
            for at, counts in enumerate(np.transpose(sums).tolist()):
                rows, tally = (at * height, height), dict(zip(marks, counts, strict=True))
                yield Cells(self._names[first + at], facts.slice(*rows), tally, raw.slice(*rows))

    def error(self, cells: Cells, at: int, text: str, option: str, *values: object) -> TableError:
        text, line = f"{quoted(cells.raw[at])} {text}", int(self._body.lines[at])
        return self.reading.error(text, option, *values, line=line, column=cells.name)

    def words(self, cells: Cells) -> pl.Series:
        """Return a column as text.

        Among codes such as EU, "NA" is a code too, unless the file's numeric columns also have it.
        """
        words, found = cells.facts["word"], self._found
        if found.missing is not None or not cells.counts["NA"]:
            return words
        codes = sorted(filter(None, set(words.to_list())))
        are_codes = codes and all(re.fullmatch("(?!YES|MALE)[A-Z]{2,5}", code) for code in codes)
        if are_codes and not self.reading.known and not self._in_numbers["NA"]:
            found.with_na.append(cells.name)
            text = f"Took NA in {quoted(cells.name)} for a code like {codes[0]}. If it is a gap,"
            self.reading.note(f"{text} pass", "missing", ["NA"])
        return words.set(cells.raw.eq_missing("NA"), "NA") if cells.name in found.with_na else words

    def numbers(self, cells: Cells) -> pl.Series:
        if has_units := cells.counts["unit"]:
            facts = self._in_one_unit(cells)
            counts = cells.counts | {x: facts[x].count() for x in ("number", "point", "comma")}
            cells = Cells(cells.name, facts, counts, cells.raw)
        parsed = numbers.parse(cells.facts["point" if self._decimal(cells) == "." else "comma"])
        return numbers.as_shares(parsed, cells.facts["unit"]) if has_units else parsed

    def _in_one_unit(self, cells: Cells) -> pl.DataFrame:
        """Return a column's facts, without the cells whose unit is not the column's.

        That unit is the commonest symbol, such as $, or a word that nearly all cells have, such as
        kg.
        """
        usual = cells.facts["unit"].drop_nulls().mode().sort()[0]
        units = cells.facts["unit"].str.replace(_PLURAL, "$1")
        is_sign = re.match(numbers.SYMBOL, usual)
        count = ((units == re.sub(_PLURAL, r"\1", usual)) & cells.facts["number"]).sum()
        if count > 0.9 * cells.counts["value"] and not is_sign and not self.reading.known:
            self._found.units[cells.name] = usual
            self.reading.inform(f"Column {quoted(cells.name)} holds numbers in {quoted(usual)}.")
        unit = usual if is_sign else re.sub(_PLURAL, r"\1", self._found.units.get(cells.name, ""))
        fits = (units == unit).fill_null(True)
        return cells.facts.select(pl.when(fits).then(pl.all()).name.keep())

    def _decimal(self, cells: Cells) -> str:
        """Return a column's decimal mark, or raise an error if nothing settles it."""
        own, ambiguous = _votes(cells.counts), cells.counts["ambiguous"]
        is_plain, separator = cells.counts["plain"] == cells.counts["value"], self._body.separator
        # A worksheet's numeric cells never end as 1.250 does; its text may.
        is_stored = separator is None and not cells.raw.str.contains(r"\.[0-9]{2}0$").any()
        if self.reading.options.decimal or (is_plain and is_stored):
            return "." if is_plain and is_stored else str(self.reading.options.decimal)
        # One stray "2,5" must not multiply a column of "1.234" by a thousand.
        if max(own.values()) > min(1, ambiguous) or (is_plain and own["."]):
            return self._settle(max(own, key=own.__getitem__))
        if not ambiguous or 2 * cells.counts["number"] < cells.counts["value"]:
            return "."
        at, known = cells.facts["ambiguous"].arg_true()[0], self.reading.known
        mark = "," if "," in cells.raw[at] else "."
        votes = _votes(self._in_numbers)
        for decimal, other in (".,", ",."):
            if votes[decimal] > (decimal != mark) and not votes[other]:
                return self._settle(decimal)
        if known and known.decimal and not any(votes.values()):
            return known.decimal
        if separator == "," or (mark == "." and (separator not in (";", None) or is_stored)):
            if mark == ",":
                text = f"Took the comma in {quoted(cells.raw[at])} to mark thousands. If not, pass"
                self.reading.note(text, "decimal", ",")
            return self._settle(".")
        text = "could have a decimal mark or a thousands mark. Name the decimal mark with"
        raise self.error(cells, at, text, "decimal", ".", ",")

    def _settle(self, decimal: str) -> str:
        if self._found.decimal != ",":
            self._found.decimal = decimal
            if decimal == ",":
                self.reading.inform("Numbers have decimal commas.")
        return decimal

    def times(self, cells: Cells) -> pl.Series:
        if not self.reading.known and times.are_minutes(cells.facts["value"]):
            self._found.units[cells.name] = "minutes"
            self.reading.note(f"In {quoted(cells.name)}, took 4:13 and the like for minutes.")
        return times.spans(cells.facts["value"], in_minutes=cells.name in self._found.units)

    def dates(self, cells: Cells) -> pl.Series:
        values, known = cells.facts["value"], self.reading.known
        if known and self._body.separator is None and cells.counts["time"]:
            # The first release took a worksheet's times for dates, and so do its models.
            return times.spans(values, in_minutes=False).cast(pl.Duration("us")) + _DAY_ZERO
        has_order = values.str.contains(times.YEAR_LAST).any()
        if (stated := self.reading.options.day_first) is not None or not has_order:
            return times.moments(values, bool(stated))
        day, month = (times.moments(values, first) for first in (True, False))
        if day.count() != month.count():
            self._found.day_first = day.count() > month.count()
            return day if self._found.day_first else month
        # Nobody writes the month first with points.
        if values.filter(day != month).str.contains(r"^[0-9]+\.").all():
            return day
        for order in (self._evident_order, known.day_first if known else None):
            if order is not None:
                return day if order else month
        text = "could have the day or the month first. Say which with"
        raise self.error(cells, (day != month).arg_true()[0], text, "day_first", True, False)

    @cached_property
    def _evident_order(self) -> bool | None:
        dates = self._body.texts.filter(self._body.texts.str.contains(times.YEAR_LAST))
        day, month = (times.moments(dates, first).count() for first in (True, False))
        return None if day == month else day > month

    @cached_property
    def _in_numbers(self) -> Counter[str]:
        """The counts of all the columns that hold mostly numbers."""
        every = (Counter(cells.counts) for cells in self.columns())
        return sum((n for n in every if 2 * n["number"] > n["value"]), Counter())


def _votes(counts: dict[str, int]) -> dict[str, int]:
    """Count the numbers that can have only the one decimal mark."""
    return {".": counts["number"] - counts["comma"], ",": counts["number"] - counts["point"]}
