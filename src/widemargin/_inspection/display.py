"""Small tables, for a terminal, a notebook or a data frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from importlib.util import find_spec
from typing import Any

from rich.cells import cell_len

from widemargin._formats.text import escaped
from widemargin._types import Array

_LONGEST_LABEL = 40


@dataclass(frozen=True)
class Table:
    """`sides` has one letter per column: l to align it left, r to align it right."""

    sides: str
    lines: Sequence[Sequence[str]]
    header: Sequence[str] = ()
    caption: str = ""

    def text(self) -> str:
        lines = [[printable(cell) for cell in line] for line in (self.header, *self.lines) if line]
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
            f'<{tag} style="text-align:{side}">{escape(printable(cell))}</{tag}>'
            for cell, side in zip(cells, sides, strict=True)
        )
        return f"<tr>{inner}</tr>"


def frame_of(arrays: dict[str, Array], backend: str | None) -> Any:
    """Return columns as a data frame: by default, of the first library that is installed."""
    import narwhals

    library: Any = backend or next(filter(find_spec, ("pandas", "polars", "pyarrow")), None)
    if library is None:
        raise ImportError("A data frame needs pandas or polars: pip install pandas")
    columns = {k: v.tolist() if v.dtype == object else v for k, v in arrays.items()}
    return narwhals.from_dict(columns, backend=library).to_native()


def printable(text: str) -> str:
    """Escape a label's control characters, and shorten it if it is long."""
    text = escaped(text)
    return text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 3] + "..."


def _pad(cell: str, width: int, side: str) -> str:
    space = " " * (width - cell_len(cell))
    return cell + space if side == "l" else space + cell
