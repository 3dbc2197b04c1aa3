"""The columns of any data frame or array, as NumPy arrays of numbers or of text."""

import datetime as dt
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from widemargin._types import Array, Floats, Mask
from widemargin.io._encoder.records import columns_of_dicts, is_dicts, is_gap, is_list
from widemargin.io._tables.messages import TableError, quoted
from widemargin.io._tables.text import MARKERS, are_typos, fold

_EPOCH = np.datetime64(0, "us")
_DAY = np.timedelta64(1, "D")
_TRUTH = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class Column:
    """One column. Its `values` are floats with NaN for a missing one, or objects with None.

    `kind` is "number", "boolean", "date" (in days since 1970), "vector" (a row of numbers for
    each), "category", or "text" for objects that may still turn out to be any of those.
    """

    name: str
    kind: str
    values: Array

    def holds_dates_as_text(self) -> bool:
        """Tell whether every value that is present is an ISO 8601 date, such as 2024-02-29."""
        found = {text for text in self.spellings() if text and text not in MARKERS}
        are_dates = (text[4:5] == "-" and _number(text, "date") is not None for text in found)
        return bool(found) and all(are_dates)

    def inferred_kind(self) -> str:
        if self.kind != "text":
            return self.kind
        counts = Counter({x: n for x, n in Counter(self.values).items() if _spelling(x)})
        if counts and all(isinstance(value, dt.date) for value in counts):
            return "date"
        if counts and all(isinstance(value, bool | np.bool_) for value in counts):
            return "boolean"
        words = {value: n for value, n in counts.items() if _number(value, "number") is None}
        bad = sum(words.values())
        good = counts.total() - bad
        is_numeric = good and are_typos(good, bad, len(counts) - len(words), len(words))
        return "number" if is_numeric else "category"

    def numbers(self, kind: str, *, fitting: bool = False) -> Floats:
        what = "true or false" if kind == "boolean" else f"a {kind}"
        if self.values.dtype == object:
            parsed = {value: _number(value, kind) for value in set(self.values)}
            found = [parsed[value] for value in self.values]
            if None in found:
                row = found.index(None)
                text = f"{self._place(row)}: {quoted(self.values[row])} is not {what}. Correct it"
                if fitting:
                    raise TableError(f"{text}, or pass", "categorical", [self.name])
                raise TableError(f"{text}.")
            values = np.array(found, dtype=np.float64)
        else:
            values = self.values
            is_other = kind != self.kind and {kind, self.kind} != {"number", "boolean"}
            if is_other and not np.isnan(values).all():
                raise TableError(
                    f"Column {quoted(self.name)} must hold {what}, as in training. Convert it."
                )
        if (infinite := np.isinf(values)).any():
            place = self._place(int(np.argwhere(infinite)[0, 0]))
            raise TableError(f"{place}: the value is infinite. Correct it, or leave it missing.")
        return values

    def spellings(self) -> list[str | None]:
        """Return each value as the name of a category."""
        if self.kind in ("boolean", "date"):
            show = bool if self.kind == "boolean" else lambda day: _EPOCH + round(day * 864e8)
            return [None if np.isnan(value) else str(show(value)) for value in self.values]
        if self.kind == "vector":
            raise TableError(
                f"Column {quoted(self.name)} holds lists, which cannot be categories. "
                "Remove it from the arguments categorical and text."
            )
        values = self.values.tolist()
        names = {value: _spelling(value) for value in set(values)}
        return [names[value] for value in values]

    def _place(self, row: int) -> str:
        return f"Row {row + 1}, column {quoted(self.name)}"


def _spelling(value: Any) -> str | None:
    if isinstance(value, float | np.floating):
        return None if np.isnan(value) else str(int(value) if value.is_integer() else value)
    return None if value is None else " ".join(str(value).split()) or None


def _number(value: Any, kind: str) -> float | None:
    """Return a value as a float, NaN if it is missing, or None if it is not of that kind."""
    text = _spelling(value)
    if text is None or text in MARKERS:
        return np.nan
    if isinstance(value, dt.time):  # In days, as durations are.
        value = dt.datetime.combine(dt.date.min, value, None) - dt.datetime.min
    if isinstance(value, dt.timedelta):
        return value / dt.timedelta(days=1) if kind == "number" else None
    try:
        if kind == "date":
            moment = dt.datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or dt.UTC).timestamp() / 86400
        if kind == "boolean" and fold(text) in _TRUTH:
            return _TRUTH[fold(text)]
        return None if "_" in text or kind == "vector" else float(text)
    except ValueError:
        return None


class Columns:
    """A table whose columns are converted only when asked for.

    With `texts`, a plain batch of strings is a table of one column. `lists` names the columns that
    are known to hold lists.
    """

    def __init__(self, X: Any, *, texts: bool = False, lists: Collection[str] = ()) -> None:
        if sparse.issparse(X):
            raise TypeError("TableEncoder takes a data frame or a dense array, not sparse data.")
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        self.from_dicts, names = is_dicts(X), list[Any]()
        self._columns: list[Any]
        if self.from_dicts:
            dicts = columns_of_dicts(X, lists)
            self.has_names, names, self._columns = True, list(dicts), list(dicts.values())
            self.n_rows = max(map(len, self._columns), default=0)
        elif isinstance(frame, nw.DataFrame):
            self.has_names = all(isinstance(name, str) for name in frame.columns)
            names, self._columns, self.n_rows = frame.columns, [*frame.iter_columns()], len(frame)
        else:
            array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
            if texts and array.ndim == 1 and all(map(_is_text_or_gap, array)):
                array = np.array([[cell if isinstance(cell, str) else None] for cell in array], "O")
            if array.ndim != 2:
                raise ValueError(
                    f"Expected a data frame or a 2D array, got shape {array.shape}. Reshape your "
                    "data with reshape(-1, 1) for one column, or reshape(1, -1) for one row."
                )
            self.has_names, self._columns, self.n_rows = False, list(array.T), len(array)
        self.names = names if self.has_names else [f"x{i}" for i in range(len(self._columns))]

    def require_cells(self) -> None:
        if not self.n_rows or not self.names:
            raise ValueError(
                f"Found {self.n_rows} sample(s) and {len(self.names)} feature(s) (shape="
                f"({self.n_rows}, {len(self.names)})) while a minimum of 1 is required."
            )

    def cells(self, index: int) -> Any:
        return self._columns[index]

    def get(self, index: int, name: str) -> Column:
        column = self._columns[index]
        if isinstance(column, np.ndarray) and _holds_lists(column):
            present = np.array([cell is not None for cell in column])
            return Column(name, "vector", _vectors(column[present], present, name))
        convert = _from_array if isinstance(column, np.ndarray) else _from_series
        return Column(name, *convert(column, name))


def _holds_lists(cells: Array) -> bool:
    return cells.dtype == object and is_list(next((x for x in cells if x is not None), None))


def _is_text_or_gap(cell: Any) -> bool:
    return isinstance(cell, str) or is_gap(cell)


def _from_array(values: Array, name: str) -> tuple[str, Array]:
    code = values.dtype.kind
    if code == "c":
        raise ValueError(f"Complex data not supported, in column {quoted(name)}.")
    if code in "Mm":
        return ("date", (values - _EPOCH) / _DAY) if code == "M" else ("number", values / _DAY)
    if code in "biuf":
        return "boolean" if code == "b" else "number", values.astype(np.float64)
    objects = values.astype(object)
    try:
        set(objects)
    except TypeError as error:
        text = f"Each argument must be a string or a number, but column {quoted(name)} has: {error}"
        raise TypeError(text) from error
    return "text", objects


def _vectors(cells: Any, present: Mask, name: str) -> Floats:
    """Return a column of lists as a matrix, with NaN in the rows that are missing.

    `cells` has the lists of the rows that are `present`. It is None for a column of records.
    """
    try:
        rows = np.array([] if cells is None else list(cells), dtype=np.float64, ndmin=2)
    except (TypeError, ValueError):
        rows = np.empty(0)
    if cells is None or rows.ndim != 2 or (present.any() and not rows.size):
        text = f"Column {quoted(name)} holds records, or lists that are not all of numbers and of"
        raise TableError(f"{text} one length. Pass", "ignore", [name])
    values = np.full((len(present), rows.shape[1] or 1), np.nan)
    values[present] = rows if rows.size else np.nan
    return values


def _from_series(series: Any, name: str) -> tuple[str, Array]:
    dtype = series.dtype
    first = series.drop_nulls().head(1).to_list() if dtype == nw.Object else ()
    if dtype.is_nested() or any(isinstance(cell, list | tuple | np.ndarray) for cell in first):
        cells = None if dtype == nw.Struct else series.drop_nulls().to_numpy()
        return "vector", _vectors(cells, ~series.is_null().to_numpy(), name)
    if dtype.is_numeric() or dtype == nw.Boolean:
        values = np.asarray(series.cast(nw.Float64).to_numpy(), dtype=np.float64)
        return "boolean" if dtype == nw.Boolean else "number", values
    if dtype == nw.Datetime and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype == nw.Date:  # Not through Python's dates, which lack the year 0.
        series = series.cast(nw.Datetime("us"))
    if dtype in (nw.Date, nw.Datetime, nw.Duration):
        return _from_array(series.to_numpy(), name)
    objects = np.fromiter(series.to_list(), dtype=object, count=len(series))
    if not series.implementation.is_polars():  # pandas has gaps of several kinds.
        objects[series.is_null().to_numpy()] = None
    if dtype in (nw.Categorical, nw.Enum):
        return "category", objects
    return _from_array(objects, name)
