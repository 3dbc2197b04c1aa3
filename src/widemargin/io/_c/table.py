"""A `TableEncoder`: where each raw column lies in x, and how it is encoded."""

from dataclasses import dataclass
from textwrap import indent
from typing import Self

import numpy as np

from widemargin._types import Floats
from widemargin.io._c import categories
from widemargin.io._c.formulas import Term, traced
from widemargin.io._c.source import Row, Source, refuse
from widemargin.io._encoder.codings import Coding, output_names
from widemargin.io._encoder.expansions import expanded
from widemargin.io._encoder.public import TableEncoder
from widemargin.io._tables.messages import listed


@dataclass(frozen=True)
class Table:
    """The name of each place in x, and the coding of each used column by its first place."""

    names: list[str]
    codings: dict[int, Coding]

    @classmethod
    def of(cls, encoder: TableEncoder) -> Self:
        if texts := [name for name, kind in encoder.kinds_.items() if kind == "text"]:
            raise refuse(f"The free text in {listed(texts)}", "the C takes a row of numbers")
        used = {coding["source"]: coding for coding in encoder._codings_}
        table = cls([], {})
        for column, name in enumerate(encoder._names()):
            if coding := used.get(column):
                table.codings[len(table.names)] = coding
            ends = output_names(coding) if coding and coding["kind"] == "vector" else [""]
            table.names.extend(name + end for end in ends)
        return table

    @property
    def categorical(self) -> dict[int, Coding]:
        return {at: coding for at, coding in self.codings.items() if coding["kind"] == "category"}


def encoded(source: Source, table: Table, x: Row) -> Row:
    """Return the encoded row. Columns that differ only in constants share one loop of C."""
    widths = [len(output_names(coding)) for coding in table.codings.values()]
    targets = dict(zip(table.codings, np.cumsum([0, *widths[:-1]]).tolist(), strict=True))
    out, categorical = source.row("encoded", sum(widths)), table.categorical
    alike: dict[str, dict[int, list[float]]] = {}
    for at, coding in table.codings.items():
        if at not in categorical:
            body, constants = _numeric(coding)
            alike.setdefault(body, {})[at] = constants
    for body, columns in alike.items():
        _loop(source, x, out, body, {(at, targets[at]): found for at, found in columns.items()})
    if categorical:
        categories.encode(source, x, out, categorical, targets)
    return out


def _numeric(coding: Coding) -> tuple[str, list[float]]:
    """Return statements from `in` to `out`, and the constants that they expect in `c`."""
    constants: list[float] = []

    def constant(values: Floats) -> str:
        start = len(constants)
        constants.extend(values.tolist())
        return f"c[{start}]" if len(values) == 1 else f"c[{start} + j]"

    fill = np.ravel(coding["fill"])
    raw = "in[0]" if len(fill) == 1 else "in[j]"
    filled = traced(Term(f"(isnan({raw}) ? {constant(fill)} : {raw})", len(fill)), constant)
    gaps = traced(Term(f"(isnan({raw}) ? 1.0 : 0.0)", len(fill)), constant)
    lines = [f"for (long j = 0; j < {len(fill)}; j++)\n    if (isinf(in[j])) return NULL;"]
    for block in expanded(coding, filled, gaps):
        term = block.value
        lines.append(f"for (long j = 0; j < {term.width}; j++)\n    *out++ = {term.text};")
    return "\n".join(lines), constants


def _loop(
    source: Source, x: Row, out: Row, body: str, columns: dict[tuple[int, int], list[float]]
) -> None:
    """Add a loop that runs `body` for some columns.

    `columns` maps a column's first places, in x and in `out`, to its constants.
    """
    constants = np.array(list(columns.values()))
    table, places = source.doubles("constants", constants), source.integers("places", list(columns))
    source.add(
        f"for (long i = 0; i < {len(columns)}; i++) {{\n"
        f"    const double *c = {table} + {constants.shape[1]} * i;\n"
        f"    const double *in = {x} + {places}[2 * i];\n"
        f"    double *out = {out} + {places}[2 * i + 1];\n"
        f"{indent(body, '    ')}\n"
        "}"
    )
