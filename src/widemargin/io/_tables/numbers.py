"""Numbers as people write them: either decimal mark, thousands marks, currency and per cent."""

import re
import unicodedata

import polars as pl

_SYMBOL = "[$€£¥₹%]"


def _pattern(decimal: str) -> str:
    other = "," if decimal == "." else r"\."
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{other}[0-9]{{3}})+|(?:[ '\u2019][0-9]{{3}})+)"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    digits = rf"(?:(?:[0-9]+|{grouped}{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return rf"[-+]?{digits}(?:[eE][-+]?[0-9]+)?"


PATTERNS = {decimal: f"^{_pattern(decimal)}$" for decimal in ".,"}
# Valid with either decimal mark, and a thousand times larger with one than with the other.
AMBIGUOUS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"

_EITHER = re.compile("|".join(PATTERNS.values()))
_ORNAMENT = re.compile(rf"{_SYMBOL}|[()\u2212]")


def looks_numeric(cell: str) -> bool:
    if _EITHER.match(cell):
        return True
    return bool(_EITHER.match(_ORNAMENT.sub("", unicodedata.normalize("NFKC", cell)).strip()))


def bare(cells: pl.Series) -> pl.Series:
    """Strip the symbol that most cells carry, and write digits and signs in ASCII."""
    cells = cells.str.normalize("NFKC").str.replace("\u2212", "-", literal=True)
    symbols = cells.str.extract(f"({_SYMBOL})").drop_nulls()
    if len(symbols):
        symbol = re.escape(symbols.mode().sort()[0])
        cells = cells.str.replace(rf"^([-+(]?){symbol} ?| ?{symbol}$", "${1}")
    return cells.str.replace(r"^\(([0-9.,]+)\)$|^([0-9.,]+)-$", "-${1}${2}")


def as_shares(values: pl.Series, cells: pl.Series) -> pl.Series:
    """Turn 12% into 0.12, which is what a worksheet holds for the same cell.

    Where most cells have the sign, a number beyond 1 without it has only lost it.
    """
    marked = cells.str.contains("[%\uff05]").fill_null(False)
    if not marked.any():
        return values
    if 2 * marked.sum() >= cells.count():
        marked |= (values.abs() > 1).fill_null(False)
    return values / (1 + 99 * marked.cast(pl.Float64))


def unit_of(cells: pl.Series) -> str | None:
    """Return the word that follows a number in nearly every cell, as in "39.1 mm"."""
    units = cells.str.extract(r"^[-+]?[0-9][0-9.,]*\s([\p{L}°][\p{L}/²³]*)$").drop_nulls()
    is_common = len(units) > 0.9 * cells.count() and units.n_unique() == 1
    return str(units[0]) if is_common else None


def votes(cells: pl.Series) -> dict[str, int]:
    """Count the cells that are numbers with just one of the marks, in a column of numbers."""
    point, comma = (cells.str.contains(PATTERNS[decimal]) for decimal in ".,")
    if 2 * (point | comma).sum() < cells.count():
        return {".": 0, ",": 0}
    return {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}


def parse(cells: pl.Series, decimal: str) -> pl.Series:
    """Return the numbers, with null for each cell that is not one."""
    valid = cells.str.contains(PATTERNS[decimal]).fill_null(False)
    plain = cells.str.replace_all(f"[^-+0-9eE{decimal}]", "").str.replace(",", ".", literal=True)
    return parse_plain(plain.set(~valid, None))


def parse_plain(cells: pl.Series) -> pl.Series:
    if cells.head(20).cast(pl.Int64, strict=False).count() == cells.head(20).count():
        whole = cells.cast(pl.Int64, strict=False)
        if whole.count() == cells.count():
            return whole
    return cells.cast(pl.Float64, strict=False)
