"""What goes into the reader, what passes between its stages, and what comes out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from widemargin import _arguments as rules
from widemargin.io._tables.messages import Message, TableError, quoted

if TYPE_CHECKING:
    import polars as pl

    from widemargin._types import Array

TEXTS = rules.NONE | rules.Rule(
    "a list of strings",
    lambda value: isinstance(value, list | tuple) and all(isinstance(v, str) for v in value),
)
_RULES = {
    "separator": rules.NONE
    | rules.Rule(
        "one ASCII character other than a quotation mark",
        lambda v: isinstance(v, str) and len(v) == 1 and v.isascii() and v not in '"\r\n',
    ),
    "decimal": rules.NONE | rules.one_of(".", ","),
    "encoding": rules.NONE | rules.instance("a name", str),
    "header": rules.one_of("auto") | rules.BOOLEAN | rules.integer(1),
    "sheet": rules.NONE | rules.instance("a name", str) | rules.integer(1),
    "categorical": TEXTS,
    "missing": TEXTS,
    "day_first": rules.NONE | rules.BOOLEAN,
}


@dataclass(frozen=True)
class Options:
    """The arguments of `read_table`."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | int | Literal["auto"] = "auto"
    sheet: str | int | None = None
    categorical: Sequence[str] | None = None
    missing: Sequence[str] | None = None
    day_first: bool | None = None

    def __post_init__(self) -> None:
        for name, rule in _RULES.items():
            rule.check("read_table", name, getattr(self, name))


@dataclass
class Schema:
    """How a training file was read, in plain values: `Schema(**dataclasses.asdict(schema))`.

    `kinds` maps each column, in the file's order, to "number", "date", "time", "boolean", "vector"
    or "text". In the columns `with_na`, NA is a word. The defaults suit every stored model.
    """

    kinds: dict[str, str]
    has_header: bool = True
    decimal: str | None = None
    day_first: bool | None = None
    missing: list[str] | None = None
    units: dict[str, str] = field(default_factory=dict)
    quote: str = '"'
    with_na: list[str] = field(default_factory=list)


@dataclass
class Reading:
    """The state of reading one file.

    `known` is the schema of the training file, if there is one, and `labels` are its columns that
    this file may lack. `found` gathers the schema of this file.
    """

    name: str
    options: Options
    known: Schema | None = None
    labels: Sequence[str] = ()
    notices: list[Message] = field(default_factory=list)
    unit: str = "line"

    def __post_init__(self) -> None:
        known, given = self.known or Schema({}), self.options
        gaps = known.missing if given.missing is None else list(given.missing)
        self.found = replace(known, decimal=given.decimal, day_first=given.day_first, missing=gaps)

    def note(self, text: str, option: str | None = None, *values: object) -> None:
        self.notices.append(Message(text, option, values))

    def inform(self, text: str) -> None:
        """Record something that the file showed beyond doubt."""
        self.notices.append(Message(text, is_warning=False))

    def error(
        self,
        text: str,
        option: str | None = None,
        *values: object,
        line: int | None = None,
        column: str | None = None,
    ) -> TableError:
        place = self.name if line is None else f"{self.name}, {self.unit} {line}"
        place += "" if column is None else f", column {quoted(column)}"
        return TableError(f"{place}: {text}", option, *values)


@dataclass(frozen=True)
class Table:
    """A typed `frame`, its cells as they were `written`, and the source line of each row.

    `raw` has the cells before markers of missing values were blanked. `index` names the columns
    that pandas stored as its index.
    """

    frame: pl.DataFrame
    written: pl.DataFrame
    lines: Array
    notices: list[Message]
    schema: Schema
    raw: dict[str, pl.Series] = field(default_factory=dict)
    index: Sequence[str] = ()
