"""Read a training file: which rows and columns to use, how, and for which task."""

from collections import Counter
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl

from widemargin._cli import features, files, sequences, suspects, targets
from widemargin._cli.console import CommandError, Exit, note, relay
from widemargin._cli.dataset import Dataset, amounts, answered_rows
from widemargin._cli.flags import ColumnFlags, FileFlags, refuse
from widemargin._cli.recipe import Recipe
from widemargin._types import Array
from widemargin.io._encoder.public import TableEncoder
from widemargin.io._tables.messages import Message, counted, listed, quoted
from widemargin.io._tables.text import find_columns

# Scaling makes an svmlight file dense, which is cheap up to these sizes (1 GiB of values).
_MOST_DENSE_COLUMNS, _MOST_DENSE_VALUES = 2000, 2**27


@dataclass(frozen=True)
class Understood:
    """`encoder` is unfitted, with the choice of columns settled for every subset of the rows."""

    data: Dataset
    recipe: Recipe
    encoder: TableEncoder | None

    @property
    def is_classification(self) -> bool:
        return bool(self.recipe.labels)


def understand(
    file: files.DataFile, columns: ColumnFlags, reading: FileFlags, kernel: str | None
) -> Understood:
    if reading.separator is None and file.is_svmlight():
        found = _from_svmlight(file, columns, kernel)
    else:
        found = _from_table(file, columns, reading, kernel)
    note(_task_line(found))
    return found


def _from_table(
    file: files.DataFile, flags: ColumnFlags, reading: FileFlags, kernel: str | None
) -> Understood:
    table = files.read_table(file, reading, as_text=(*flags.categorical, *flags.ignore))
    names = table.frame.columns
    if flags.target is None:
        text = f"Name the column to predict with --target. {file.name} has {listed(names, 30)}."
        raise CommandError(text, Exit.USAGE)
    target = files.find_column(flags.target, names)
    weight = None if flags.sample_weight is None else files.find_column(flags.sample_weight, names)
    if weight == target:
        raise CommandError("--sample-weight and --target name the same column.", Exit.USAGE)
    note(f"Read {counted(table.frame.height, 'row')} of {len(names):,} columns from {file.name}.")
    suspects.note_markers(table, target)
    table, weights = answered_rows(table, target, weight, file.name)
    if table.schema.kinds[target] == "time" and target in table.written.columns:  # Shifts, say.
        table.schema.kinds[target] = "text"
        table = replace(table, frame=table.frame.with_columns(table.written[target]))
    recipe = Recipe(schema=asdict(table.schema), target=target, weight=weight)
    written = table.written.get_column(target, default=None)
    if written is None:
        raise CommandError(f"The target {quoted(target)} holds neither numbers nor labels.")
    y = _answers(table.frame[target], written.to_list(), flags.task, recipe)
    unused = {target, weight, *find_columns(flags.ignore, names)}
    keep = [name for name in find_columns(flags.keep, names) if name not in unused]
    categorical = find_columns(flags.categorical, names)
    if index := [name for name in table.index if name not in {*unused, *keep, *categorical}]:
        relay([Message(f"Set aside the index {listed(index)}. To use it, pass", "keep", (index,))])
        unused.update(index)
    frame = pl.DataFrame([column for column in table.frame if column.name not in unused])
    if not frame.width:
        raise CommandError(f"{file.name} has no column to learn from beside {quoted(target)}.")
    recipe.sequence = features.text_column(frame, {*keep, *categorical}, kernel)
    if recipe.sequence is not None:
        recipe.case = sequences.case_of(frame[recipe.sequence])
        X = sequences.as_sequences(frame[recipe.sequence], recipe.case)
        return Understood(Dataset(X, y, weights, table.lines), recipe, None)
    encoder = features.settled_encoder(frame, keep, categorical, scale=flags.scale)
    used, are_classes = list(encoder.keep or ()), bool(recipe.labels)
    suspects.note_codes(table, used)
    suspects.note_sentinels(table, used if are_classes else [*used, target])
    suspects.note_leaks(frame[used], y, is_classification=are_classes)
    return Understood(Dataset(frame, y, weights, table.lines), recipe, encoder)


def _from_svmlight(file: files.DataFile, flags: ColumnFlags, kernel: str | None) -> Understood:
    reason = f"on {file.name}, an svmlight file, whose lines start with their labels"
    refuse(flags, ("target", "sample_weight", "ignore", "keep", "categorical"), reason)
    if kernel == "spectrum":
        raise CommandError(f"--kernel spectrum needs sequences, not {file.name}.", Exit.USAGE)
    sparse = files.read_sparse(file)
    X, (rows, width) = sparse.X, sparse.X.shape
    note(
        f"Read {counted(rows, 'row')} of {counted(width, 'column')} from {file.name} "
        f"(svmlight, indices from {sparse.first_index})."
    )
    if not sparse.first_index and rows == width - 1 and X[:, [0]].sum() == rows * width / 2:
        raise CommandError(
            f"{file.name} holds a precomputed kernel: index 0 numbers the rows. Train on it with "
            "widemargin-svm-train -t 4."
        )
    recipe, values = Recipe(first_index=sparse.first_index), pl.Series("label", sparse.labels)
    y = _answers(values, targets.keys(values), flags.task, recipe)
    encoder = None
    if flags.scale and np.abs(X.data).max(initial=0) > 1:
        if width <= _MOST_DENSE_COLUMNS and rows * width <= _MOST_DENSE_VALUES:
            note("The columns will be standardised. To use them as they are, pass --no-scale.")
            X, encoder = X.toarray(), TableEncoder(keep=[f"x{i}" for i in range(width)])
        else:
            note("This is too large to standardise. If the units differ, use widemargin-svm-scale.")
    return Understood(Dataset(X, y, None, sparse.lines), recipe, encoder)


def _answers(values: pl.Series, written: list[str], task: str | None, recipe: Recipe) -> Array:
    if not targets.is_classification(values, task):
        return amounts(values)
    recipe.labels = targets.choose_labels(values, written)
    return targets.as_labels(values, recipe.labels)


def _task_line(found: Understood) -> str:
    y, name = found.data.y, quoted(found.recipe.target or "label")
    if not found.is_classification:
        return f"Regression of {name}, from {y.min():g} to {y.max():g}."
    sizes = Counter(y.tolist()).most_common()
    shown = ", ".join(f"{quoted(label)} ({size:,})" for label, size in sizes[:8])
    more = f" and {len(sizes) - 8} more" if len(sizes) > 8 else ""
    return f"Classification of {name}: {shown}{more}."
