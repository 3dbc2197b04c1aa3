"""An encoded table in compact form, from which the matrix is built for any range of rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin._estimators.base import public_sparse
from widemargin._types import Array, Floats
from widemargin.io._encoder import codings
from widemargin.io._encoder.codings import Coding
from widemargin.io._encoder.expansions import expanded
from widemargin.io._encoder.frames import Column
from widemargin.io._encoder.ngrams import encode_text
from widemargin.io._tables.messages import Message, TableError, counted, listed, quoted

# 16 GiB of float64. A larger output most likely means that free text was taken for categories.
MAX_OUTPUT_VALUES = 1 << 31

# Most values lying this many standard deviations from the training mean suggests other units. Dates
# are spread evenly, so those of training lie within two.
_FAR, _FAR_DATE = 10, 3

# Fewer rows may all be extreme by chance.
_FEWEST_ROWS = 5

_HELD = (
    "Values of {} lie beyond those of training, and count as the nearest of those. So the model "
    "carries on no trend."
)
_BEYOND = "Most values of {} lie beyond those of training, so these predictions are guesses."
_OTHER_UNITS = (
    f"Most values of {{}} lie over {_FAR} standard deviations from the mean in training, so these "
    "predictions are guesses. Are the units the same?"
)


@dataclass(frozen=True)
class Encoded:
    """`numbers` has the scaled numeric columns, and `places` their positions in the output.

    `ones` has, for each row and column of categories, the output column that is 1, or else -1.
    `texts` has a sparse matrix for each column of free text, keyed by its first output column.
    `widest` names the input column with the most output columns.
    """

    width: int
    numbers: Floats  # (rows, places)
    places: Array
    ones: Array  # (rows, columns of categories)
    texts: dict[int, Any]
    widest: str
    notices: list[Message]

    @classmethod
    def of(cls, used: list[Coding], columns: Iterable[Column]) -> "Encoded":
        numbers, places, ones, notices = [], list[int](), [], []
        texts, n_missing, widths, at = {}, {}, {}, 0
        strays: dict[str, list[str]] = {}
        for coding, column in zip(used, columns, strict=True):
            name, width = column.name, len(codings.output_names(coding))
            if coding["kind"] == "category":
                spellings = column.spellings()
                found = codings.positions(coding, spellings)
                ones.append(np.where(found < 0, -1, at + found).astype(np.int32))
                unseen = [text for i in np.flatnonzero(found < 0) if (text := spellings[i])]
                notices += [] if coding.get("capped") else _unseen_notice(name, unseen)
                n_missing[name] = spellings.count(None)
            elif coding["kind"] == "text":
                texts[at] = encode_text(coding, column.spellings())
            else:
                values = _positions(column, coding["kind"], np.size(coding["fill"]))
                gaps = np.isnan(values)
                numbers += expanded(coding, np.where(gaps, coding["fill"], values), gaps)
                places += range(at, at + width)
                n_missing[name] = int(gaps.sum())
                if how := _how_far(coding, values):
                    strays.setdefault(how, []).append(name)
            widths[name], at = width, at + width
        notices += [
            Message(text.format(listed(names)), is_warning=text == _HELD)
            for text, names in strays.items()
        ]
        empty = np.empty((len(column.values), 0), np.int32)
        return cls(
            width=at,
            numbers=np.hstack([empty, *numbers], dtype=np.float64),
            places=np.array(places, np.intp),
            ones=np.column_stack([empty, *ones]),
            texts=texts,
            widest=max(widths, key=widths.__getitem__),
            notices=notices + missing_notice(n_missing),
        )

    def matrix(self, rows: slice = slice(None)) -> Any:
        """Return an array, or with free text a CSR matrix."""
        numbers, ones = self.numbers[rows], self.ones[rows]
        if self.texts:
            return self._sparse(numbers, ones, {at: x[rows] for at, x in self.texts.items()})
        if not ones.shape[1]:
            return numbers
        is_mostly_zeros = self.width > 2 * (numbers.shape[1] + ones.shape[1])
        if len(ones) * self.width > MAX_OUTPUT_VALUES and is_mostly_zeros:
            raise TableError(
                f"{len(ones):,} rows of {self.width:,} encoded columns exceed the limit of "
                f"{MAX_OUTPUT_VALUES:,} values. Encode fewer rows at a time, or pass",
                "ignore",
                [self.widest],
            )
        matrix = np.zeros((len(ones), self.width))
        matrix[:, self.places] = numbers
        matrix[np.nonzero(ones >= 0)[0], ones[ones >= 0]] = 1
        return matrix

    def _sparse(self, numbers: Floats, ones: Array, texts: dict[int, Any]) -> Any:
        from scipy import sparse

        row, place = numbers.nonzero()
        entries = [(numbers[row, place], row, self.places[place])]
        entries.append((np.ones(len(row := np.nonzero(ones >= 0)[0])), row, ones[ones >= 0]))
        entries += [(x.data, x.tocoo().row, at + x.indices) for at, x in texts.items()]
        values, row, column = map(np.concatenate, zip(*entries, strict=True))
        return public_sparse(sparse.coo_matrix((values, (row, column)), (len(ones), self.width)))


def _positions(column: Column, kind: str, width: int) -> Floats:
    values = column.numbers(kind)
    values = values if values.ndim == 2 else values[:, None]
    if values.shape[1] != width and not np.isnan(values).all():
        raise TableError(
            f"Column {quoted(column.name)} holds lists of {counted(values.shape[1], 'number')}, "
            f"but in training they had {width:,}. Give each list that many."
        )
    return values if values.shape[1] == width else np.full((len(values), width), np.nan)


def _how_far(coding: Coding, values: Floats) -> str | None:
    """Return the notice for a column whose values are unlike those of training."""
    low, high = coding.get("range", (-np.inf, np.inf))
    is_outside, is_date = (values < low) | (values > high), coding["kind"] == "date"
    if coding.get("clipped"):
        return _HELD if is_outside.any() else None
    is_scaled = (coding["center"], coding["spread"]) != (0, 1) and coding["kind"] != "vector"
    distances = np.abs(values - coding["center"]) / coding["spread"] * is_scaled
    if _most(distances > (_FAR_DATE if is_date else _FAR)):
        return _BEYOND if is_date else _OTHER_UNITS
    return _BEYOND if len(values) >= _FEWEST_ROWS and _most(is_outside) else None


def _most(holds: Array) -> bool:
    return bool(2 * holds.sum() > holds.size)


def _unseen_notice(name: str, unseen: list[str]) -> list[Message]:
    text = (
        f"Column {quoted(name)} has categories not seen in training, in "
        f"{counted(len(unseen), 'row')}: {listed(sorted(set(unseen)))}. They count as none of the "
        "known ones."
    )
    return [Message(text)] if unseen else []


def missing_notice(n_missing: dict[str, int]) -> list[Message]:
    names = [name for name, count in n_missing.items() if count]
    text = f"Filled {counted(sum(n_missing.values()), 'missing value')} in {listed(names)}."
    return [Message(text, is_warning=False)] if names else []
