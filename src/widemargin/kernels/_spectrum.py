"""Kernels on strings, as products of sparse rows that count substrings."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from widemargin import _arguments as rules
from widemargin._data import NumericRows, Rows, SparseRows, dense
from widemargin._gram.expression import Dot, Fitted, Map
from widemargin._lazy import public
from widemargin._types import Array, Floats
from widemargin.kernels._kernel import Kernel

# Every Unicode code point is below 2 ** 21.
_LETTER_BITS = 21


@public("widemargin.kernels")
class Spectrum(Kernel):
    """The number of pairs of equal substrings of length k, one from each of two strings.

    X is a list, array, series or one-column table of strings, of any lengths. They are compared
    code point by code point, so case matters.

    Parameters
    ----------
    k : int, default=3
    positional : bool, default=False
        Count instead the substrings of lengths 1 to k that are equal and start at the same place.
        This suits aligned sequences.
    normalize : bool, default=True
        Divide by sqrt(k(x, x) k(z, z)), so that long strings weigh no more than short ones. A
        string too short to hold a substring has the value 0 with every string.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        "k": rules.integer(1),
        "positional": rules.BOOLEAN,
        "normalize": rules.BOOLEAN,
    }
    _takes_objects = True

    def __init__(self, k: int = 3, positional: bool = False, normalize: bool = True) -> None:
        self.k = k
        self.positional = positional
        self.normalize = normalize

    def _expression(self) -> Map:
        # Unlike raw columns, counts share no large offset that float32 would drown in.
        return Map(Dot(), self._fit, repr(self), single=True)

    def _values(self, A: Any, B: Any) -> Floats:
        from scipy.sparse import csr_matrix

        texts = [text for batch in (A, B) for text in np.asarray(batch, object).ravel()]
        numbers: dict[Any, int] = {}
        rows, columns, values = [], [], []
        for row, text in enumerate(texts):
            counts = Counter(self._substrings(text))
            norm = sum(count**2 for count in counts.values()) ** 0.5 if self.normalize else 1.0
            rows += [row] * len(counts)
            columns += [numbers.setdefault(substring, len(numbers)) for substring in counts]
            values += [count / norm for count in counts.values()]
        table = csr_matrix((values, (rows, columns)), shape=(len(texts), len(numbers) + 1))
        return dense(table[: len(A)] @ table[len(A) :].T)

    def _substrings(self, text: str) -> list[Any]:
        if not self.positional:
            return [text[i : i + self.k] for i in range(len(text) - self.k + 1)]
        sizes = range(1, self.k + 1)
        return [(i, text[i : i + size]) for size in sizes for i in range(len(text) - size + 1)]

    def _faults(self, vectors: Rows) -> Iterator[str]:
        _strings(vectors)  # Raises an error that names the row.
        return iter(())

    def _fit(self, rows: Rows) -> Fitted:
        counter = _Counter(int(self.k), bool(self.positional), bool(self.normalize))
        return counter.count(rows, learn=True), counter.count


class _Counter:
    """Gives a column to each substring of the first batch, and counts those in any batch.

    A substring's key is the number of its prefix and its last letter, so keys fit 64 bits whatever
    k and the alphabet are. The empty prefix has the number 0, or its position if that matters.
    """

    def __init__(self, k: int, positional: bool, normalize: bool) -> None:
        self._k, self._positional, self._normalize = k, positional, normalize
        self._keys: list[Array] = []

    def count(self, rows: Rows, learn: bool = False) -> SparseRows:
        from scipy.sparse import csr_matrix, hstack

        texts = _strings(rows)
        blocks, squares = [], np.zeros(len(texts))
        for owners, numbers, known in self._substrings(texts, learn):
            shape = len(texts), max(known, int(numbers.max(initial=0)) + 1)
            counts = csr_matrix((np.ones(len(owners)), (owners, numbers)), shape=shape)
            # A substring that the first batch lacks matches nothing, but adds to its row's norm.
            squares += np.asarray(counts.power(2).sum(axis=1)).ravel()
            blocks.append(counts[:, :known])
        # The empty column keeps the table from having none.
        table = SparseRows.from_scipy(hstack([*blocks, csr_matrix((len(texts), 1))], format="csr"))
        if not self._normalize:
            return table
        values = table.values / np.sqrt(squares)[table.entry_rows()]
        return SparseRows(values, table.columns, table.starts, table.width)

    def _substrings(self, texts: list[str], learn: bool) -> Iterator[tuple[Array, Array, int]]:
        """For each length that counts: each substring's row and number, and how many are known."""
        lengths = np.fromiter(map(len, texts), np.int64, len(texts))
        letters = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")
        ends = np.cumsum(lengths)
        owners, starts = np.repeat(np.arange(len(texts)), lengths), np.arange(len(letters))
        numbers = starts - (ends - lengths)[owners] if self._positional else np.zeros_like(starts)
        for last in range(self._k):
            fits = starts + last < ends[owners]
            owners, starts = owners[fits], starts[fits]
            keys = numbers[fits] << _LETTER_BITS | letters[starts + last]
            distinct, inverse = np.unique(keys, return_inverse=True)
            if learn:
                self._keys.append(distinct)
            numbers = _numbered(distinct, self._keys[last])[inverse]
            if self._positional or last == self._k - 1:
                yield owners, numbers, len(self._keys[last])


def _numbered(keys: Array, known: Array) -> Array:
    """Return the place of each distinct key among the known ones, or a new number after them."""
    places = np.searchsorted(known, keys)
    new = np.append(known, -1)[places] != keys
    places[new] = len(known) + np.arange(new.sum())
    return places.astype(np.int64)


def _strings(rows: Rows) -> list[str]:
    if isinstance(rows, NumericRows):
        raise ValueError("Spectrum needs strings, but X is a table of numbers.")
    cells = np.asarray(rows.data, object)
    if cells.shape[1:] not in ((), (1,)):
        raise ValueError(
            f"Spectrum needs one string per row, but X has shape {cells.shape}. "
            "Choose the column, as in Spectrum().on(column)."
        )
    texts: list[str] = cells.ravel().tolist()
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise ValueError(
                f"Spectrum needs strings, but row {row} of X is {text!r:.60}. Decode bytes, and "
                'drop missing values or replace them by "".'
            )
    return texts
