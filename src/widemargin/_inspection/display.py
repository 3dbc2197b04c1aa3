"""A diagnosis as a few small tables, for a terminal or a notebook."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING

import numpy as np
from rich.cells import cell_len

if TYPE_CHECKING:
    from widemargin._inspection.diagnosis import Diagnosis

# Lines shown of the longer tables, so that the whole fits on a screen.
_WORST_ROWS, _WORST_PROBLEMS = 5, 10

_LONGEST_LABEL = 40


@dataclass(frozen=True)
class Table:
    """`sides` has one letter per column: l to align it left, r to align it right."""

    sides: str
    lines: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    caption: str = ""

    def text(self) -> str:
        lines = [[_printable(cell) for cell in line] for line in (self.header, *self.lines) if line]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        padded = [map(_pad, line, widths, self.sides) for line in lines]
        body = ["  " + "  ".join(line).rstrip() for line in padded]
        return "\n".join([self.caption, *body] if self.caption else body)

    def html(self) -> str:
        head = self._html_line("th", self.header) if self.header else ""
        body = "".join(self._html_line("td", line) for line in self.lines)
        caption = f"<p>{escape(self.caption)}</p>" if self.caption else ""
        # The classes stop notebooks from reading a label between dollar signs as mathematics.
        return (
            f'{caption}<table class="tex2jax_ignore mathjax_ignore">'
            f"<thead>{head}</thead><tbody>{body}</tbody></table>"
        )

    def _html_line(self, tag: str, cells: Sequence[str]) -> str:
        sides = ("left" if side == "l" else "right" for side in self.sides)
        inner = "".join(
            f'<{tag} style="text-align:{side}">{escape(_printable(cell))}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{inner}</tr>"


def as_text(diagnosis: "Diagnosis") -> str:
    return "\n\n".join([_title(diagnosis), *(table.text() for table in _tables(diagnosis))])


def as_html(diagnosis: "Diagnosis") -> str:
    tables = "".join(table.html() for table in _tables(diagnosis))
    return f"<div><p><strong>{escape(_title(diagnosis))}</strong></p>{tables}</div>"


def _title(d: "Diagnosis") -> str:
    scope = f" in {len(d.parts):,} binary problems" if len(d.parts) > 1 else ""
    return f"{_printable(d.name)}: {len(d.row):,} rows{scope}, {d.support.sum():,} support vectors"


def _tables(d: "Diagnosis") -> list[Table]:
    roles = [(role, f"{n:,}", f"{n / len(d.row):.1%}") for role, n in d.counts.items()]
    figures = [
        ("norm of w", f"{d.norm:.4g}"),
        *([] if d.epsilon is None else [("epsilon", f"{d.epsilon:.4g}")]),
        ("hinge risk", f"{d.hinge_risk:.4g}"),
        ("objective", f"{d.objective:.6g}"),
        ("leave-one-out bound", f"{d.leave_one_out_bound:.1%}"),
    ]
    tables = [Table("lrr", roles, ("role", "rows", "share")), Table("lr", figures)]
    if len(d.parts) > 1:
        tables.append(_problems(d))
    # The first two roles have no slack beyond the tolerance.
    violators = np.flatnonzero((d.slack > 0) & ~np.isin(d.role, list(d.counts)[:2]))
    return [*tables, _worst_rows(d, violators.tolist())] if len(violators) else tables


def _problems(d: "Diagnosis") -> Table:
    shown = sorted(d.parts, key=lambda part: -part.hinge_risk)[:_WORST_PROBLEMS]
    lines = [
        (
            part.name,
            f"{part.support.sum():,}",
            f"{part.counts['misclassified']:,}",
            f"{part.norm:.4g}",
            f"{part.hinge_risk:.4g}",
        )
        for part in shown
    ]
    header = ("problem", "vectors", "misclassified", "norm", "hinge risk")
    return Table("lrrrr", lines, header, "The hardest problems")


def _worst_rows(d: "Diagnosis", violators: list[int]) -> Table:
    worst = np.take(violators, np.argsort(-d.slack[violators], kind="stable")[:_WORST_ROWS])
    columns = {"row": ("r", [str(row) for row in d.row[worst]])}
    if d.target is not None:
        numeric = d.epsilon is not None and d.target.dtype.kind == "f"
        columns["target"] = "l", [f"{y:.6g}" if numeric else str(y) for y in d.target[worst]]
    if len(d.parts) > 1:
        columns["problem"] = "l", d.problem[worst].tolist()
    columns["role"] = "l", d.role[worst].tolist()
    for name in ("margin", "alpha"):
        columns[name] = "r", [f"{value:.4g}" for value in getattr(d, name)[worst]]
    sides, cells = zip(*columns.values(), strict=True)
    lines = list(zip(*cells, strict=True))
    return Table("".join(sides), lines, list(columns), "The rows with the most slack")


def _printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey, and shorten a long label."""
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 3] + "..."


def _pad(cell: str, width: int, side: str) -> str:
    space = " " * (width - cell_len(cell))
    return cell + space if side == "l" else space + cell
