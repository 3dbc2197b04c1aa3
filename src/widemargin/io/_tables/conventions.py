"""Settle what cells leave open, by their column, then their file, then the training file."""

import datetime as dt
import re
from dataclasses import dataclass

import polars as pl

from widemargin._runtime.properties import cached_property
from widemargin._types import Array
from widemargin.io._tables import numbers, times
from widemargin.io._tables.grid import Grid, describe, without_markers
from widemargin.io._tables.messages import TableError, quoted
from widemargin.io._tables.records import Reading
from widemargin.io._tables.text import MARKERS

_PLURAL = r"(...)s$"
# The day to which a worksheet adds its times.
_DAY_ZERO = dt.datetime(1899, 12, 31)


@dataclass(frozen=True)
class Cells:
    """A column as `describe` gives it, and with its markers in `raw`."""

    name: str
    facts: pl.DataFrame
    raw: pl.Series

    def count(self, fact: str) -> int:
        return self.facts.get_column(fact).count()


class Conventions:
    """Reads the columns of one file, and writes the conventions that they show in its schema."""

    def __init__(self, body: Grid, reading: Reading) -> None:
        self._body, self.reading, self._found = body, reading, reading.found
        self._raw = body.texts.gather(body.places.T.ravel())
        markers = list(MARKERS) if self._found.missing is None else self._found.missing
        self._facts = describe(without_markers(self._raw, markers))

    def cells(self, index: int, name: str) -> Cells:
        rows = index * len(self._body.lines), len(self._body.lines)
        return Cells(name, self._facts.slice(*rows), self._raw.slice(*rows))

    def error(self, cells: Cells, at: int, text: str, option: str, *values: object) -> TableError:
        text, line = f"{quoted(cells.raw[at])} {text}", int(self._body.lines[at])
        return self.reading.error(text, option, *values, line=line, column=cells.name)

    def words(self, cells: Cells) -> pl.Series:
        """NA among codes such as EU is one of them, unless the file's numbers have it too."""
        words, found = cells.facts["word"], self._found
        if found.missing is not None or words.count() == cells.raw.count() or "NA" not in cells.raw:
            return words
        codes = words.drop_nulls().unique().sort().to_list()
        are_codes = codes and all(re.fullmatch("(?!YES|MALE)[A-Z]{2,5}", code) for code in codes)
        if are_codes and not self.reading.known and not self._has_na_among_numbers:
            found.with_na.append(cells.name)
            text = f"Took NA in {quoted(cells.name)} for a code like {codes[0]}. If it is a gap,"
            self.reading.note(f"{text} pass", "missing", ["NA"])
        return words.set(cells.raw.eq_missing("NA"), "NA") if cells.name in found.with_na else words

    def numbers(self, cells: Cells) -> pl.Series:
        if has_units := cells.count("unit"):
            cells = Cells(cells.name, self._in_one_unit(cells), cells.raw)
        parsed = numbers.parse(cells.facts["point" if self._decimal(cells) == "." else "comma"])
        return numbers.as_shares(parsed, cells.facts["unit"]) if has_units else parsed

    def _in_one_unit(self, cells: Cells) -> pl.DataFrame:
        """Leave out cells with another sign than the commonest, or another word than nearly all."""
        usual = cells.facts["unit"].drop_nulls().mode().sort()[0]
        units, is_sign = (
            cells.facts["unit"].str.replace(_PLURAL, "$1"),
            re.match(numbers.SYMBOL, usual),
        )
        count = ((units == re.sub(_PLURAL, r"\1", usual)) & cells.facts["number"]).sum()
        if count > 0.9 * cells.count("value") and not is_sign and not self.reading.known:
            self._found.units[cells.name] = usual
            self.reading.inform(f"Column {quoted(cells.name)} holds numbers in {quoted(usual)}.")
        unit = usual if is_sign else re.sub(_PLURAL, r"\1", self._found.units.get(cells.name, ""))
        return cells.facts.select(
            pl.when((units == unit).fill_null(True)).then(pl.all()).name.keep()
        )

    def _decimal(self, cells: Cells) -> str:
        count, ambiguous, separator = (
            cells.count("number"),
            cells.count("ambiguous"),
            self._body.separator,
        )
        own = {".": count - cells.count("comma"), ",": count - cells.count("point")}
        is_plain = cells.count("plain") == cells.count("value")
        # A worksheet's numeric cells never end as 1.250 does; its text may.
        is_stored = separator is None and not cells.raw.str.contains(r"\.[0-9]{2}0$").any()
        if self.reading.options.decimal or (is_plain and is_stored):
            return "." if is_plain and is_stored else str(self.reading.options.decimal)
        # One stray "2,5" must not multiply a column of "1.234" by a thousand.
        if max(own.values()) > min(1, ambiguous) or (is_plain and own["."]):
            return self._settle(max(own, key=own.__getitem__))
        if not ambiguous or 2 * count < cells.count("value"):
            return "."
        at, known = cells.facts["ambiguous"].arg_true()[0], self.reading.known
        mark = "," if "," in cells.raw[at] else "."
        for decimal, other in (".,", ",."):
            if self._votes[decimal] > (decimal != mark) and not self._votes[other]:
                return self._settle(decimal)
        if known and known.decimal and not any(self._votes.values()):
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
        values, stated, known = (
            cells.facts["value"],
            self.reading.options.day_first,
            self.reading.known,
        )
        if known and self._body.separator is None and cells.count("time"):
            # The first release took a worksheet's times for dates, and so do its models.
            return times.spans(values, in_minutes=False).cast(pl.Duration("us")) + _DAY_ZERO
        if stated is not None or not values.str.contains(times.YEAR_LAST).any():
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
        dates = self._facts.filter("date")["value"]
        day, month = (times.moments(dates, first).count() for first in (True, False))
        return None if day == month else day > month

    @cached_property
    def _votes(self) -> dict[str, int]:
        """The numbers that show each decimal mark."""
        number, point, comma = (
            self._among_numbers(self._facts[x]) for x in ("number", "point", "comma")
        )
        return {".": number - comma, ",": number - point}

    @cached_property
    def _has_na_among_numbers(self) -> bool:
        return self._among_numbers(self._raw.set(self._raw != "NA", None)) > 0

    def _among_numbers(self, cells: pl.Series) -> int:
        """Count the cells that are not null, in the columns that hold mostly numbers."""

        def counts(cells: pl.Series) -> Array:
            return cells.is_not_null().to_numpy().reshape(-1, len(self._body.lines)).sum(axis=1)

        return int(
            counts(cells)[2 * counts(self._facts["number"]) > counts(self._facts["value"])].sum()
        )
