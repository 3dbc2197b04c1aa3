"""The C of a model as it is gathered: tables, and the statements that take a row to its scores.

In all of this package's C, ``$`` stands for the prefix of public names and ``@`` for that of
private ones. A function of `helpers.c.in` is included if it is mentioned.
"""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.resources import files
from textwrap import dedent
from typing import Any

import numpy as np

from widemargin.io._c import literals


@dataclass(frozen=True)
class Row:
    """A C pointer to `width` doubles."""

    name: str
    width: int

    def __str__(self) -> str:
        return self.name


class Source:
    """The definitions and statements so far.

    The statements may read `x`, write to `work`, and refuse the row by returning NULL.
    """

    def __init__(self) -> None:
        self.definitions: list[str] = []
        self.statements: list[str] = []
        self.work = 0
        self._numbers = itertools.count(1)
        self._checked: set[Row] = set()

    def name(self, stem: str) -> str:
        return f"{stem}{next(self._numbers)}"

    def add(self, statements: str) -> None:
        self.statements.append(dedent(statements).strip("\n"))

    def reserve(self, count: int) -> str:
        """Return a pointer to doubles that nothing else uses."""
        self.work += count
        return f"work + {self.work - count}"

    def row(self, stem: str, width: int) -> Row:
        row = Row(self.name(stem), width)
        self.add(f"double *const {row} = {self.reserve(width)};")
        return row

    def each(self, stem: str, width: int, formula: str) -> Row:
        """Return a new row, which has at each j the value of a formula in j."""
        row = self.row(stem, width)
        self.add(f"for (long j = 0; j < {width}; j++)\n    {row}[j] = {formula};")
        return row

    def picked(self, x: Row, columns: Any) -> Row:
        return self.each("picked", len(columns), f"{x}[{self.integers('columns', columns)}[j]]")

    def joined(self, parts: list[Row]) -> Row:
        row, at = self.row("joined", sum(part.width for part in parts)), 0
        for part in parts:
            self.add(f"for (long j = 0; j < {part.width}; j++)\n    {row}[{at} + j] = {part}[j];")
            at += part.width
        return row

    def require_finite(self, x: Row) -> None:
        if x not in self._checked:
            self._checked.add(x)
            self.add(f"if (!@all_finite({x}, {x.width})) return NULL;")

    def doubles(self, stem: str, values: Any) -> str:
        items = map(literals.number, np.asarray(values, np.float64).ravel().tolist())
        return self._table("double", stem, list(items), 4)

    def integers(self, stem: str, values: Any) -> str:
        items = map(str, np.asarray(values, np.int64).ravel().tolist())
        return self._table("int32_t", stem, list(items), 12)

    def texts(self, texts: Iterable[str | bytes]) -> str:
        """Return the initialiser of an array of strings, in UTF-8."""
        raw = (x if isinstance(x, bytes) else x.encode("utf-8", "surrogatepass") for x in texts)
        return literals.braced([self._text(text) for text in raw], 1)

    def _text(self, text: bytes) -> str:
        if len(text) <= literals.LONGEST_LITERAL:
            return literals.quoted(text)
        return self._table("char", "text", literals.characters(text), 12)

    def _table(self, kind: str, stem: str, items: list[str], per_line: int) -> str:
        name, values = self.name(f"@{stem}"), literals.braced(items or ["0"], per_line)
        self.definitions.append(f"static const {kind} {name}[] = {values};")
        return name


def template(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def helpers_of(code: str) -> list[str]:
    """Return the helpers that some code needs, and no others, as those would draw warnings."""
    needed: list[str] = []
    mentioned = set(re.findall(r"@\w+", code))
    for helper in reversed(template("helpers.c.in").strip().split("\n\n")[1:]):
        own, *called = re.findall(r"@\w+", helper)
        if own in mentioned:
            needed.insert(0, helper)
            mentioned.update(called)
    return needed


def refuse(what: str, cause: str, remedy: str = "Fit without it") -> TypeError:
    return TypeError(
        f"{what} cannot be exported to C, since {cause}. {remedy}, or keep the model in Python "
        "with widemargin.save or pickle."
    )
