"""Give a column of text its type, or say which cell stands in the way."""

import re

import numpy as np
import polars as pl

from widemargin.io._tables.conventions import Cells, Conventions
from widemargin.io._tables.messages import counted, quoted
from widemargin.io._tables.text import are_typos
from widemargin.io._tables.times import are_spans

_TRUTHS = {"true": True, "false": False, "yes": True, "no": False, "1": True, "0": False}
# As pandas writes an embedding.
_VECTOR = r"^\[[-+\d.eE,\s]*\d[.\s]*\]$"


def read_column(cells: Cells, kind: str | None, file: Conventions) -> pl.Series:
    """Return a column as `kind`, or with None as whatever it holds.

    Text with numbers in it is marked as categories, so that nothing later takes it for numbers.
    """
    if kind is None:
        return _infer(cells, file)
    if kind == "text":
        return file.words(cells).cast(pl.Categorical)
    return _complete(cells, _parse(cells, kind, file), kind, file)


def _parse(cells: Cells, kind: str, file: Conventions) -> pl.Series:
    values = cells.facts["value"]
    if kind == "boolean":
        return values.str.to_lowercase().replace_strict(_TRUTHS, default=None).cast(pl.Boolean)
    if kind == "vector":
        words = values.str.extract(_VECTOR, 0).str.extract_all(r"[^\s,\[\]]+")
        return words.cast(pl.List(pl.Float64), strict=False)
    return {"number": file.numbers, "date": file.dates, "time": file.times}[kind](cells)


def _infer(cells: Cells, file: Conventions) -> pl.Series:
    if cells.counts["truth"] == cells.counts["text"]:
        return cells.facts["truth" if cells.counts["text"] else "plain"]
    values, half = cells.facts["value"], cells.counts["value"] / 2
    if not half or not cells.counts["digit"]:
        return file.words(cells)
    first = next(filter(None, values.slice(0, 20).to_list()), "")
    if re.fullmatch("[0-9]{19,}", first) and values.str.contains("^[0-9]{19,}$").all():
        whole = values.cast(pl.Int64, strict=False)  # A float would lose their last digits.
        return whole if whole.count() == values.count() else read_column(cells, "text", file)
    is_time = cells.counts["time"] >= half and are_spans(values)
    kind = "time" if is_time else "date" if cells.counts["date"] >= half else "number"
    kind = "vector" if re.match(_VECTOR, first) else kind
    parsed = _parse(cells, kind, file)
    good, bad = parsed.count(), values.count() - parsed.count()
    if not good:
        return file.words(cells)
    if not bad or are_typos(good, bad, parsed.n_unique(), _failures(cells, parsed).n_unique()):
        return _complete(cells, parsed, kind, file)
    if good >= half:
        text = f"mixes {kind}s with text such as {quoted(_failures(cells, parsed)[0])}"
        file.reading.note(f"Column {quoted(cells.name)} {text}, so it was read as categories.")
    return read_column(cells, "text", file)


def _failures(cells: Cells, parsed: pl.Series) -> pl.Series:
    return cells.facts["value"].filter(parsed.is_null()).drop_nulls()


def _complete(cells: Cells, parsed: pl.Series, kind: str, file: Conventions) -> pl.Series:
    """Return `parsed`, or raise an error that names the first cell that could not be parsed."""
    what = "true or false" if kind == "boolean" else f"a {kind}"
    if parsed.count() < cells.counts["value"]:
        at = (cells.facts["value"].is_not_null() & parsed.is_null()).arg_true()[0]
        if not file.reading.known:
            others = f"{counted(parsed.count(), 'other value')} here can be read as one"
            text = f"is not {what} ({others}). Correct it, or pass"
            raise file.error(cells, at, text, "categorical", [cells.name])
        text = f"is not {what}, as this column was in training. Correct it, or pass"
    elif parsed.dtype == pl.Float64 and (infinite := np.isinf(parsed.to_numpy())).any():
        at, text = int(infinite.argmax()), "is not a finite number. Correct it, or pass"
    else:
        return parsed
    raise file.error(cells, at, text, "missing", [cells.raw[at]])
