"""Short lines of words and numbers, as model files and range files have them."""

import math
from dataclasses import dataclass

import numpy as np

from widemargin._formats.packing import FormatError
from widemargin._formats.text import fault_at, quoted
from widemargin._types import Array, Floats, Indices


@dataclass(frozen=True)
class Line:
    """The words of one line, with its place and the remedy to report if they are wrong."""

    name: str
    number: int
    words: list[bytes]
    remedy: str

    def fault(self, cause: str) -> FormatError:
        return fault_at(self.name, self.number, f"{cause}. {self.remedy}")

    def floats(self, count: int) -> Floats:
        if len(self.words) != count:
            raise self.fault(f"expected {count} number(s) but found {len(self.words)}")
        return np.array([self._finite(word) for word in self.words], np.float64)

    def integers(self, count: int, least: int, most: int = 2**31 - 1) -> Indices:
        return np.array([self.whole(x, least, most) for x in self.floats(count)], np.intp)

    def whole(self, value: float, least: int, most: int) -> int:
        if value % 1 or not least <= value <= most:
            raise self.fault(f"{value:.15g} is not a whole number from {least} to {most}")
        return int(value)

    def choice(self, names: tuple[str, ...]) -> str:
        word = b" ".join(self.words)
        if (name := word.decode(errors="replace")) not in names:
            raise self.fault(f"{quoted(word)} is not one of {', '.join(names)}")
        return name

    def _finite(self, word: bytes) -> float:
        try:
            value = float(word)
        except ValueError:
            value = math.nan
        if not math.isfinite(value) or b"_" in word:
            raise self.fault(f"{quoted(word)} is not a finite number")
        return value


def words_of(line: bytes) -> list[bytes]:
    return line.partition(b"#")[0].split()


def print_line(*items: str | float | Array) -> bytes:
    """Join words, and numbers in the 17 digits that LIBSVM gives them."""
    words: list[str] = []
    for item in items:
        words += [item] if isinstance(item, str) else [f"{x:.17g}" for x in np.ravel(item)]
    return " ".join(words).encode() + b"\n"
