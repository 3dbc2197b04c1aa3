"""The cells of a file as text, and what each could be.

Cells are kept in one long series, and examined many columns at a time, since polars takes as long
to start on a column as to read thousands of cells.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from widemargin._types import Array
from widemargin.io._tables import numbers, times
from widemargin.io._tables.text import AMONG_VALUES

Row = tuple[str | None, ...]

_PADDING = " \t\n\x00\xa0\u2009\u200b\u202f\u3000\ufeff"
_TRUTHS = {"true": True, "false": False}
# No number or date is longer.
_LONGEST_VALUE = 60


@dataclass(frozen=True)
class Grid:
    """Rows that are not empty, each with its line and its number of fields."""

    texts: pl.Series  # The first is null.
    places: Array  # (rows, columns): of each cell in `texts`, and 0 where it is empty
    lines: Array
    widths: Array
    separator: str | None  # None for a worksheet

    @classmethod
    def of(cls, cells: pl.Series, lines: Array, widths: Array, separator: str | None) -> "Grid":
        """Take the cells of all rows, one row after another."""
        cells = cells.str.strip_chars(_PADDING)
        places = np.arange(1, len(cells) + 1, dtype=np.uint32) * (cells != "").to_numpy()
        # One runaway line must not widen every row; the layout refuses it by its count of fields.
        across = np.arange(min(widths.max(initial=1), 2 * widths.sum() // max(1, len(lines)) + 100))
        sources = np.add.outer(np.cumsum(widths) - widths, across, dtype=np.int32)
        places = places.take(sources, mode="clip") * (across < widths[:, None])
        texts = pl.concat([cells.clear(1), cells])
        return cls(texts, places, lines, widths, separator).where(places.any(axis=1))

    def where(self, keep: Array) -> "Grid":
        return replace(
            self, places=self.places[keep], lines=self.lines[keep], widths=self.widths[keep]
        )

    def row(self, index: int) -> Row:
        return tuple(self.texts.gather(self.places[index]).to_list())

    def column(self, index: int) -> pl.Series:
        return self.texts.gather(self.places[:, index])


def without_markers(cells: pl.Series, markers: list[str]) -> pl.Series:
    """Blank the markers. One that is a number stands for every spelling of it."""
    is_marker = (text := cells.cast(pl.String)).is_in(markers)
    values = pl.Series(markers, dtype=pl.String).cast(pl.Float64, strict=False).fill_nan(None)
    if values.count():
        is_marker |= text.cast(pl.Float64, strict=False).is_in(values.drop_nulls().to_list())
    return cells.zip_with(~is_marker.fill_null(False), cells.clear(len(cells)))


def describe(cells: pl.Series) -> pl.DataFrame:
    """Return what each cell could be. Every column is null where it does not apply.

    `value` is the cell unless it marks a gap among numbers. It may be a `plain` number, one with a
    decimal `point` or `comma` (respelled plainly) and a `unit`, a `date`, a `time`, or a `truth`.
    """
    plain = cells.cast(pl.Float64, strict=False).fill_nan(None)
    is_usual = plain.is_finite().fill_null(False) & ~cells.str.contains(numbers.AMBIGUOUS)
    others = cells.set(is_usual.fill_null(False), None)
    text, odd, bare = pl.col("other"), pl.col("odd"), pl.col("bare")
    is_infinite = text.cast(pl.Float64, strict=False).is_infinite()
    # The few spellings that are not plain numbers are each examined once.
    examined = (
        pl.LazyFrame({"other": others.drop_nulls().unique()})
        .with_columns(
            value=pl.when(~text.str.contains(AMONG_VALUES)).then(text),
            word=text.str.normalize("NFC"),
            truth=text.str.to_lowercase().replace_strict(_TRUTHS, default=None),
            digit=pl.when(text.str.contains(r"\d")).then(True),
        )
        .with_columns(odd=pl.when("digit", text.str.len_bytes() <= _LONGEST_VALUE).then("value"))
        .with_columns(unit=numbers.unit(odd), bare=numbers.bare(odd))
        .with_columns(
            point=pl.when(is_infinite).then(text).otherwise(numbers.plainly(bare, ".")),
            comma=pl.when(is_infinite).then(text).otherwise(numbers.plainly(bare, ",")),
            ambiguous=pl.when(bare.str.contains(numbers.AMBIGUOUS)).then(True),
            date=pl.when(odd.str.contains(times.DATE)).then(True),
            time=pl.when(odd.str.contains(times.TIME)).then(True),
        )
        .drop("odd", "bare")
    )
    usual = pl.when(pl.col("other").is_null()).then("text")
    return (
        pl.LazyFrame({"text": cells, "plain": plain, "other": others})
        .join(examined, on="other", how="left", maintain_order="left")
        .with_columns(
            pl.col("value", "word", "point").fill_null(usual),
            pl.col("comma").fill_null(pl.when(~usual.str.contains(".", literal=True)).then("text")),
            pl.col("digit").fill_null(pl.when(usual.is_not_null()).then(True)),
        )
        .with_columns(number=pl.when(pl.coalesce("point", "comma").is_not_null()).then(True))
        .collect()
    )


def kinds_of(cells: Iterable[str | None]) -> dict[str | None, str]:
    """Return the kind of each cell that is a value, and no name: "900 nm" may well be one."""
    found = describe(pl.Series(list(set(cells)), dtype=pl.String))
    found = found.filter(pl.col("unit").str.contains(f"^{numbers.SYMBOL}$").fill_null(True))
    kinds = ("time", "date", "number")
    return {cell: kind for kind in kinds for cell in found.filter(kind)["text"].to_list()}
