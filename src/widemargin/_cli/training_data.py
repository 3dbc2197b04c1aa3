"""Read a training file: which rows and columns to use, and for which task."""

from collections import Counter
from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl

from widemargin._cli import features, files, rows, suspects, targets
from widemargin._cli.console import CommandError, Exit, note, relay
from widemargin._cli.flags import TrainFlags, refuse
from widemargin._cli.recipe import Recipe
from widemargin._types import Array
from widemargin._workflow import sequences
from widemargin._workflow.examples import Examples
from widemargin._workflow.job import Task
from widemargin.io._encoder.public import TableEncoder
from widemargin.io._tables.messages import Message, counted, listed, quoted
from widemargin.io._tables.records import Table
from widemargin.io._tables.text import find_columns, match_names


@dataclass(frozen=True)
class TrainingData:
    """The rows to train on, and how they were read.

    `survey` is an encoder fitted to the whole table. `kept` and `time` are from --keep and --time.
    """

    rows: Examples
    recipe: Recipe
    survey: TableEncoder | None = None
    kept: tuple[str, ...] = ()
    time: str | None = None

    @property
    def task(self) -> Task:
        if self.recipe.normal is not None:
            return "anomaly"
        return "classification" if self.recipe.labels else "regression"


def read_training_data(file: files.DataFile, flags: TrainFlags) -> TrainingData:
    is_sparse = flags.file.separator is None and file.is_svmlight()
    found = _from_svmlight(file, flags) if is_sparse else _from_table(file, flags)
    note(_task_line(found))
    return found


def _from_table(file: files.DataFile, flags: TrainFlags) -> TrainingData:
    table = files.read_table(file, flags.file, as_text=_as_text(flags))
    names, columns = table.frame.columns, flags.columns
    target, weight, group, time = _roles(names, flags, file.name)
    note(f"Read {counted(table.frame.height, 'row')} of {len(names):,} columns from {file.name}.")
    if target is not None:
        suspects.note_markers(table, target)
    table, weights = rows.usable_rows(table, target, weight, file.name)
    if target and table.schema.kinds[target] == "time" and target in table.written.columns:
        table.schema.kinds[target] = "text"  # Shifts, say.
        table = replace(table, frame=table.frame.with_columns(table.written[target]))
    recipe = Recipe(schema=asdict(table.schema), target=target, weight=weight, group=group)
    y = _answers_of(table, flags, recipe)
    unused = {target, weight, *find_columns(columns.ignore, names)}
    keep = [name for name in find_columns(columns.keep, names) if name not in unused]
    unused |= {group}.difference(keep)
    categorical = [name for name in find_columns(columns.categorical, names) if name not in unused]
    if index := [name for name in table.index if name not in {*unused, *keep, *categorical}]:
        relay([Message(f"Set aside the index {listed(index)}. To use it, pass", "keep", (index,))])
        unused.update(index)
    X = pl.DataFrame([column for column in table.frame if column.name not in unused])
    if not X.width:
        text = f"{file.name} has no column to learn from beside {listed(names)}, which flags name."
        raise CommandError(text)
    found = Examples(
        X=X,
        y=y,
        weights=weights,
        lines=table.lines,
        table=pl.DataFrame([column for column in table.frame if column.name != target]),
        groups=None if group is None else rows.groups(table, group, file.name),
        times=None if time is None else rows.times(table, time, file.name),
    )
    recipe.sequence = features.sequence_column(X, {*keep, *categorical}, flags.model.kernel)
    if recipe.sequence is not None:
        recipe.case = sequences.case_of(column := X[recipe.sequence])
        return TrainingData(replace(found, X=sequences.as_sequences(column, recipe.case)), recipe)
    X, survey = features.surveyed(X, keep, categorical)
    used = list(survey.kinds_)
    suspects.note_codes(table, used)
    suspects.note_sentinels(table, [*used, target] if target and y.dtype.kind == "f" else used)
    return TrainingData(replace(found, X=X), recipe, survey, tuple(keep), time)


def _as_text(flags: TrainFlags) -> list[str]:
    """Return the columns to read as text, so that no value in them is an error."""
    group, time = flags.validation.group, flags.validation.time
    ignored = [name for name in flags.columns.ignore if not match_names([time or ""], [name])]
    is_only_a_name = group and not group.isdecimal() and group != time
    return [*flags.columns.categorical, *ignored, *([str(group)] if is_only_a_name else [])]


def _roles(names: list[str], flags: TrainFlags, file: str) -> list[str | None]:
    """Return the columns of the target, the weights, the groups and the times."""
    columns, validation = flags.columns, flags.validation
    if columns.target is None and columns.task != "anomaly":
        text = f"Name the column to predict with --target. {file} has {listed(names, 30)}."
        raise CommandError(text, Exit.USAGE)
    target, reason = columns.target, "without labels to score on; name them with --target"
    if target is None:
        refuse(validation, ("test", "time", "group"), reason)
        refuse(flags.decisions, ("normal",), reason)
    elif columns.task == "anomaly" and validation.test and not target.isdecimal():
        target = match_names([target], names).get(target)  # Only the test rows need labels.
    given = target, columns.sample_weight, validation.group, validation.time
    found = [None if name is None else files.find_column(name, names) for name in given]
    for flag, name in zip(("sample-weight", "group", "time"), found[1:], strict=True):
        if name is not None and name == found[0]:
            raise CommandError(f"--{flag} and --target name the same column.", Exit.USAGE)
    return found


def _from_svmlight(file: files.DataFile, flags: TrainFlags) -> TrainingData:
    reason = f"on {file.name}, an svmlight file, whose lines start with their labels"
    refuse(flags.columns, ("target", "sample_weight", "ignore", "keep", "categorical"), reason)
    refuse(flags.validation, ("group", "time"), reason)
    if flags.model.kernel == "spectrum":
        raise CommandError(f"--kernel spectrum needs sequences, not {file.name}.", Exit.USAGE)
    sparse = files.read_sparse(file)
    X, (count, width) = sparse.X, sparse.X.shape
    note(
        f"Read {counted(count, 'row')} of {counted(width, 'column')} from {file.name} "
        f"(svmlight, indices from {sparse.first_index})."
    )
    if not sparse.first_index and count == width - 1 and X[:, [0]].sum() == count * width / 2:
        raise CommandError(
            f"{file.name} holds a precomputed kernel: index 0 numbers the rows. Train on it with "
            "widemargin-svm-train -t 4."
        )
    recipe, values = Recipe(first_index=sparse.first_index), pl.Series("label", sparse.labels)
    if flags.columns.task == "anomaly" and not flags.decisions.normal:
        recipe.normal = []
        return TrainingData(replace(Examples.unlabelled(X), lines=sparse.lines), recipe)
    y = _answers(values, targets.keys(values), flags, recipe)
    return TrainingData(Examples(X, y, lines=sparse.lines), recipe)


def _answers_of(table: Table, flags: TrainFlags, recipe: Recipe) -> Array:
    if recipe.target is None:
        recipe.normal = []
        return Examples.unlabelled(table.frame).y
    written = table.written.get_column(recipe.target, default=None)
    if written is None:
        raise CommandError(f"The target {quoted(recipe.target)} holds neither numbers nor labels.")
    return _answers(table.frame[recipe.target], written.to_list(), flags, recipe)


def _answers(values: pl.Series, written: list[str], flags: TrainFlags, recipe: Recipe) -> Array:
    if flags.columns.task == "anomaly":
        recipe.normal = targets.normal_labels(values, flags.decisions.normal)
        return targets.as_anomalies(values, recipe.normal)
    if targets.is_classification(values, flags.columns.task):
        recipe.labels = targets.choose_labels(values, written)
        return targets.as_labels(values, recipe.labels)
    if np.ptp(y := targets.amounts(values)) == 0:
        raise CommandError("Every row has the same target, so there is nothing to learn.")
    return y


def _task_line(found: TrainingData) -> str:
    y, name = found.rows.y, quoted(found.recipe.target or "label")
    if found.task == "regression":
        return f"Regression of {name}, from {y.min():g} to {y.max():g}."
    if found.recipe.normal == []:
        return "Anomalies: the model learns what is usual among the rows."
    sizes = Counter(y.tolist()).most_common()
    shown = ", ".join(f"{quoted(label)} ({size:,})" for label, size in sizes[:8])
    more = f" and {len(sizes) - 8:,} more" if len(sizes) > 8 else ""
    if found.task == "anomaly":
        return f"Anomalies: the model does not see {name}, which only scores it: {shown}."
    return f"Classification of {name}: {shown}{more}."
