"""Put the reasons for each prediction into words, for `predict --explain`."""

from typing import Any

import polars as pl

from widemargin._cli import files
from widemargin._cli.answers import Answers
from widemargin._cli.console import CommandError, Exit, note
from widemargin._cli.recipe import Recipe
from widemargin._types import Array
from widemargin._workflow.prepared import support_vectors_of
from widemargin._workflow.reasons import REASONS, Reason, reasons
from widemargin._workflow.scores import shown_number
from widemargin.io._tables.text import match_names

_CELL_LENGTH = 40


def explanations(
    model: Any, X: Any, predicted: Array, recipe: Recipe, cells: pl.DataFrame | None
) -> Answers:
    if len(X.shape) != 2:
        raise CommandError("--explain names columns, and a sequence has none.", Exit.USAGE)
    names = [str(name) for name in getattr(model, "feature_names_in_", ())]
    first = 1 if recipe.first_index is None else recipe.first_index
    written = dict[str, list[str | None]]()
    if cells is not None:
        names = names or cells.columns
        present = match_names(names, cells.columns)
        written = {name: files.shown_cells(cells[there]) for name, there in present.items()}

    def worded(reason: Reason, row: int) -> str:
        name = names[reason.source] if names else f"column {reason.source + first}"
        if reason.word is not None:
            name += f' has "{reason.word}"'
        elif cells is None:
            name += f" = {X[row, reason.source]:.6g}"
        elif name in written:
            name += f" = {_short(cell)}" if (cell := written[name][row]) else " is missing"
        return f"{name} ({'+' * (reason.effect > 0)}{shown_number(float(f'{reason.effect:.3g}'))})"

    if recipe.background is None and support_vectors_of(model) is None:
        note("The model holds no training rows, so each row is set against the file's others.")
    found = reasons(model, X, predicted, recipe.background)
    return {
        f"reason_{place + 1}": [
            worded(each[place], row) if each[place:] else None for row, each in enumerate(found)
        ]
        for place in range(REASONS)
    }


def _short(cell: str) -> str:
    return cell if len(cell) <= _CELL_LENGTH else f"{cell[:_CELL_LENGTH]}..."
