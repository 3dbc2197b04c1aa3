"""Numbers as people and programs write them: with either decimal mark, and perhaps a unit."""

import polars as pl

SYMBOL = r"(?:(?:US|[ACR])?\$|[€£¥₹%\uff05])"
# Valid with either decimal mark, and a thousand times larger with one than with the other.
AMBIGUOUS = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"

_BEFORE = rf"^([-+(\u2212]?)({SYMBOL}|USD|EUR|GBP|CHF) ?"
# A single letter needs a space before it, since 5G and 2B are names.
_AFTER = rf"([\d.)])(?:\s?({SYMBOL}|°\p{{L}}?|\p{{L}}[\p{{L}}/²³]+)|\s(\p{{L}}))$"
_RESPELLINGS = {
    "\u2212": "-",
    r"^\(([0-9.,' ]+)\)$|^([0-9.,' ]+)-$": "-${1}${2}",  # Accounts
    r"(\.[0-9]*)[dD]([-+]?[0-9]+)$|(\.[0-9]{4,})([-+][0-9]{3})$": "${1}${3}e${2}${4}",  # Fortran
    r" ?(?:[x\u00d7*\u00b7] ?10\^?|\*\^)([-+]?[0-9]+)$": "e${1}",
}


def unit(cells: pl.Expr) -> pl.Expr:
    found = ((_BEFORE, 2), (_AFTER, 2), (_AFTER, 3))
    return pl.coalesce(cells.str.extract(pattern, group) for pattern, group in found)


def bare(cells: pl.Expr) -> pl.Expr:
    """Strip one unit, and write digits, signs and exponents in the usual way."""
    cells = cells.str.replace(f"{_BEFORE}|{_AFTER}", "${1}${3}").str.normalize("NFKC")
    for pattern, usual in _RESPELLINGS.items():
        cells = cells.str.replace_all(pattern, usual)
    return cells


def plainly(cells: pl.Expr, decimal: str) -> pl.Expr:
    """Return each bare number with a decimal point and no thousands marks, or else null."""
    other = "," if decimal == "." else r"\."
    grouped = rf"[1-9][0-9]{{0,2}}(?:(?:{other}[0-9]{{3}})+|(?:[ '\u2019][0-9]{{3}})+)"
    lakhs = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if decimal == "." else ""
    digits = rf"(?:(?:[0-9]+|{grouped}{lakhs})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    valid = pl.when(cells.str.contains(rf"^[-+]?{digits}(?:[eE][-+]?[0-9]+)?$")).then(cells)
    return valid.str.replace_all(f"[^-+0-9eE{decimal}]", "").str.replace(",", ".", literal=True)


def parse(plain: pl.Series) -> pl.Series:
    whole = plain.cast(pl.Int64, strict=False)
    return whole if whole.count() == plain.count() else plain.cast(pl.Float64, strict=False)


def as_shares(values: pl.Series, units: pl.Series) -> pl.Series:
    """Turn 12% into 0.12, which is what a worksheet holds for the same cell.

    Where most cells have the sign, a number beyond 1 without it has only lost it.
    """
    marked = units.str.contains("[%\uff05]").fill_null(False)
    if not marked.any():
        return values
    if 2 * marked.sum() >= values.count():
        marked |= (values.abs() > 1).fill_null(False)
    return values / (1 + 99 * marked.cast(pl.Float64))
