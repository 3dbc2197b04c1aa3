"""Give each column of text its type, or say which cell stands in the way."""

from collections import Counter

import polars as pl

from widemargin._runtime.properties import cached_property
from widemargin.io._tables import dates, missing, numbers
from widemargin.io._tables.messages import TableError, counted, quoted
from widemargin.io._tables.records import Grid, Reading
from widemargin.io._tables.text import are_slips

_BOOLEANS = {"true": True, "false": False}
_KNOWN_BOOLEANS = {**_BOOLEANS, "yes": True, "no": False, "1": True, "0": False}
# The decimal mark is usually plain from this many rows.
_SAMPLE_ROWS = 1000
# A float would lose the last digits of these.
_SERIAL = "^[0-9]{19,}$"


def kind_of(column: pl.Series) -> str:
    if column.dtype == pl.Boolean:
        return "boolean"
    if column.dtype in (pl.Date, pl.Datetime):
        return "date"
    return "number" if column.dtype.is_numeric() else "text"


def as_categories(cells: pl.Series) -> pl.Series:
    """Mark text as categories, so that nothing later takes its digits for numbers."""
    return cells.cast(pl.String).str.normalize("NFC").cast(pl.Categorical)


def _words(cells: pl.Series) -> pl.Series:
    lower = cells.str.to_lowercase()
    if lower.drop_nulls().is_in(list(_BOOLEANS)).all():
        return lower == "true"
    return cells.str.normalize("NFC")


class ColumnReader:
    """Types the columns of one file, and remembers the conventions that they showed."""

    def __init__(self, body: Grid, reading: Reading) -> None:
        self._body, self._reading = body, reading
        options, known = reading.options, reading.known
        self.markers = known.missing if known and options.missing is None else options.missing
        self.day_first = options.day_first
        self.decimal = options.decimal
        self.units = dict(known.units) if known else {}
        markers = list(missing.MARKERS if self.markers is None else self.markers)
        self.written = body.cells.select(
            pl.when(~pl.all().is_in(markers)).then(pl.all()).name.keep()
        )

    def read(self, name: str, kind: str | None) -> pl.Series:
        """Return a column as `kind`, or with None as whatever it holds."""
        cells = self.written.get_column(name)
        if kind == "text":
            return as_categories(cells)
        if kind == "boolean":
            parsed = cells.str.to_lowercase().replace_strict(_KNOWN_BOOLEANS, default=None)
            return self._complete(cells, parsed.cast(pl.Boolean), "true or false")
        if kind == "date":
            return self._complete(values := self._values(cells), self._dates(values), "a date")
        if kind is None and cells.count() and not cells.str.contains(r"\d").any():
            return _words(cells)
        values, parsed = self._numbers(cells)
        if kind == "number":
            return self._complete(values, parsed, "a number")
        return self._infer(cells, values, parsed)

    def _infer(self, cells: pl.Series, values: pl.Series, parsed: pl.Series) -> pl.Series:
        if not cells.count():
            return cells.cast(pl.Float64)
        if parsed.dtype == pl.Float64 and cells.drop_nulls().head().str.contains(_SERIAL).all():
            return as_categories(cells)
        if self._holds(values, parsed):
            return self._complete(values, parsed, "a number")
        if 2 * values.str.contains(dates.ANY_SHAPE).sum() >= max(1, values.count()):
            moments = self._dates(values)
            if self._holds(values, moments):
                return self._complete(values, moments, "a date")
        if 2 * parsed.count() >= max(1, values.count()):
            at = self._first_failure(values, parsed)
            self._reading.note(
                f"Column {quoted(cells.name)} mixes numbers with text such as {quoted(cells[at])} "
                f"({self._reading.unit} {self._body.lines[at]}), so it was read as categories."
            )
        return as_categories(cells) if parsed.count() else cells.str.normalize("NFC")

    @staticmethod
    def _holds(cells: pl.Series, parsed: pl.Series) -> bool:
        """Tell whether the column is of the parsed type, but for a few slips."""
        good, bad = parsed.count(), cells.count() - parsed.count()
        if not good or not bad:
            return good > 0
        return are_slips(good, bad, parsed.n_unique(), cells.filter(parsed.is_null()).n_unique())

    @staticmethod
    def _first_failure(cells: pl.Series, parsed: pl.Series) -> int:
        return int((cells.is_not_null() & parsed.is_null()).arg_true()[0])

    def _error(self, name: str, at: int, text: str, *remedy: object) -> TableError:
        option, *values = remedy or (None,)
        return self._reading.error(
            f"{quoted(self.written[at, name])} {text}",
            None if option is None else str(option),
            *values,
            line=int(self._body.lines[at]),
            column=name,
        )

    def _complete(self, cells: pl.Series, parsed: pl.Series, what: str) -> pl.Series:
        """Return `parsed` if no cell was lost in it."""
        name = cells.name
        if parsed.count() < cells.count():
            at = self._first_failure(cells, parsed)
            if self._reading.known:
                text = f"is not {what}, as this column was in training. Correct it, or pass"
                raise self._error(name, at, text, "missing", [cells[at]])
            text = f"is not {what} ({counted(parsed.count(), 'other value')} here can be read as"
            text += " one). Correct it, or pass"
            raise self._error(name, at, text, "categorical", [name])
        if parsed.dtype == pl.Float64 and (infinite := parsed.is_infinite()).any():
            at = infinite.arg_true()[0]
            text = "is not a finite number. Correct it, or pass"
            raise self._error(name, at, text, "missing", [cells[at]])
        return parsed.alias(name)

    def _values(self, cells: pl.Series) -> pl.Series:
        """Blank the markers that mean "missing" only among numbers and dates."""
        return cells.set(
            cells.str.to_lowercase().is_in(missing.AMONG_VALUES).fill_null(False), None
        )

    def _numbers(self, cells: pl.Series) -> tuple[pl.Series, pl.Series]:
        """Return the cells that should be numbers, and the numbers that they are."""
        plain = numbers.parse_plain(cells)
        if plain.count() == cells.count():
            if plain.dtype == pl.Int64:
                return cells, plain
            if self._has_decimal_points(cells) and not plain.is_nan().any():
                return cells, plain
        values = self._values(cells)
        bare = numbers.bare(self._without_unit(values))
        parsed = numbers.as_shares(numbers.parse(bare, self._decimal_of(bare)), values)
        if plain.dtype == pl.Float64 and plain.is_infinite().any():
            parsed = plain.zip_with(plain.is_infinite().fill_null(False), parsed.cast(pl.Float64))
        return values, parsed

    def _without_unit(self, cells: pl.Series) -> pl.Series:
        if not self._reading.known and (found := numbers.unit_of(cells)):
            self.units[cells.name] = found
            self._reading.inform(f"Column {quoted(cells.name)} holds numbers in {quoted(found)}.")
        unit = self.units.get(cells.name)
        return cells.str.strip_suffix(unit).str.strip_chars_end() if unit else cells

    def _is_stored_as_numbers(self, cells: pl.Series) -> bool:
        """Tell a worksheet's numeric cells, which never end as 1.250 does, from its text."""
        return self._body.separator is None and not cells.str.contains(r"\.[0-9]{2}0$").any()

    def _has_decimal_points(self, cells: pl.Series) -> bool:
        """Tell whether the points in plain numbers cannot be thousands marks."""
        if self._is_stored_as_numbers(cells):
            return True
        if self._reading.options.decimal:
            return self._reading.options.decimal == "."
        sure = cells.head(_SAMPLE_ROWS)
        if (sure.str.contains(".", literal=True) & ~sure.str.contains(numbers.AMBIGUOUS)).any():
            self.decimal = self.decimal or "."
            return True
        return False

    @cached_property
    def _votes(self) -> Counter[str]:
        """Count the numbers of the whole file that show their decimal mark."""
        tally: Counter[str] = Counter()
        for column in self.written.head(_SAMPLE_ROWS):
            tally.update(numbers.votes(numbers.bare(column)))
        return tally

    def _decimal_of(self, cells: pl.Series) -> str:
        if self._reading.options.decimal:
            return self._reading.options.decimal
        own = numbers.votes(cells)
        ambiguous = cells.str.contains(numbers.AMBIGUOUS)
        # One stray "2,5" must not multiply a column of "1.234" by a thousand.
        if max(own.values()) > min(1, ambiguous.sum()):
            return self._settle(max(own, key=own.__getitem__))
        either = cells.str.contains("|".join(numbers.PATTERNS.values()))
        if not ambiguous.any() or 2 * either.sum() < cells.count():
            return "."
        at = ambiguous.arg_true()[0]
        mark = "," if "," in cells[at] else "."
        for decimal, other in (".,", ",."):
            if self._votes[decimal] > (decimal != mark) and not self._votes[other]:
                return self._settle(decimal)
        if self._reading.known and self._reading.known.decimal and not self._votes.total():
            return self._reading.known.decimal
        is_point_usual = self._body.separator not in (";", None) or self._is_stored_as_numbers(
            cells
        )
        if self._body.separator == "," or (mark == "." and is_point_usual):
            if mark == ",":
                text = f"Took the comma in {quoted(cells[at])} to mark thousands. If not, pass"
                self._reading.note(text, "decimal", ",")
            return self._settle(".")
        text = "could have a decimal mark or a thousands mark. Name the decimal mark with"
        raise self._error(cells.name, at, text, "decimal", ".", ",")

    def _settle(self, decimal: str) -> str:
        if decimal == "," and self.decimal != ",":
            self._reading.inform("Numbers have decimal commas.")
        self.decimal = "," if "," in (decimal, self.decimal) else "."
        return decimal

    def _dates(self, cells: pl.Series) -> pl.Series:
        stated = self._reading.options.day_first
        if stated is not None or not dates.order_matters(cells):
            return dates.parse(cells, bool(stated))
        by_order = {first: dates.parse(cells, first) for first in (True, False)}
        if by_order[True].count() != by_order[False].count():
            self.day_first = by_order[True].count() > by_order[False].count()
            return by_order[self.day_first]
        differ = by_order[True] != by_order[False]
        # Nobody writes the month first with points.
        if cells.filter(differ).str.contains(r"^[0-9]+\.").all():
            return by_order[True]
        known = self._reading.known
        for order in (self._evident_order, known.day_first if known else None):
            if order is not None:
                return by_order[order]
        text = "could have the day or the month first. Say which with"
        raise self._error(cells.name, differ.arg_true()[0], text, "day_first", True, False)

    @cached_property
    def _evident_order(self) -> bool | None:
        """Tell whether the day comes first, if any column of the file shows it."""
        for column in self.written:
            if dates.order_matters(column):
                day, month = (dates.parse(column, first).count() for first in (True, False))
                if day != month:
                    return day > month
        return None
