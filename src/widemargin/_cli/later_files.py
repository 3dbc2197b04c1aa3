"""Read a further file as the training file was read."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from widemargin._cli import files, rows, string_lists, targets
from widemargin._cli.console import CommandError, Exit
from widemargin._cli.files import DataFile
from widemargin._cli.flags import FileFlags
from widemargin._cli.recipe import Recipe
from widemargin._types import Array
from widemargin._workflow import sequences
from widemargin._workflow.examples import Examples
from widemargin._workflow.prepared import classes_of, encoder_of, support_vectors_of
from widemargin.io._tables.messages import TableError, listed, quoted
from widemargin.io._tables.records import Schema, Table
from widemargin.io._tables.text import find_columns, match_names


@dataclass(frozen=True)
class Reader:
    """Reads rows to predict or to score.

    `kinds` are those of the columns that the encoder uses, and `width` is the number of columns for
    an svmlight file. `bare` is the model if it has no encoder, and otherwise None.
    """

    recipe: Recipe
    flags: FileFlags
    kinds: dict[str, str]
    width: int | None
    is_one_class: bool
    bare: Any = None

    @classmethod
    def of(cls, model: Any, recipe: Recipe, flags: FileFlags) -> Self:
        encoder, classes = encoder_of(model), classes_of(model)
        is_one_class = classes is not None and not hasattr(model, "classes_")
        if classes is not None and not is_one_class and not recipe.labels:
            keys = targets.keys(pl.Series(classes.tolist()))
            recipe = replace(recipe, labels=dict(zip(keys, classes.tolist(), strict=True)))
        kinds, width = encoder.kinds_ if encoder else {}, getattr(model, "n_features_in_", None)
        return cls(recipe, flags, kinds, width, is_one_class, None if encoder else model)

    def questions(self, file: DataFile) -> tuple[Any, pl.DataFrame | None]:
        """Return the rows to predict, and any cells as written."""
        if self._is_sparse(file):
            return self._sparse(file).X, None
        is_text_alone = list(self.kinds.values()) == ["text"] and self.recipe.schema is not None
        column = next(iter(self.kinds)) if is_text_alone else self.recipe.sequence
        listing = None if column is None else string_lists.read_fasta(file, column)
        if listing is None:
            try:
                table = self._table(file, typed=[])
                if column is not None:
                    find_columns([column], table.frame.columns)
                return self._features(table.frame), table.written
            except TableError:
                if column is not None and self.flags == FileFlags():
                    listing = string_lists.read_one_to_a_line(file, column)
                if listing is None:
                    raise
        return self._features(listing), listing

    def examples(
        self, file: DataFile, target: str | None = None, normal: tuple[str, ...] = ()
    ) -> Examples:
        """Return rows with their answers."""
        recipe = self.recipe
        if self._is_sparse(file):
            sparse = self._sparse(file)
            y = self._answers(pl.Series("label", sparse.labels), normal)
            return Examples(sparse.X, y, lines=sparse.lines)
        table = self._table(file, [recipe.target, recipe.weight], alias=target)
        if (wanted := target or recipe.target) is None:
            raise CommandError("Name the column of answers with --target.", Exit.USAGE)
        target = files.find_column(wanted, table.frame.columns)
        found, table = self._rows(table, target, file)
        is_own = recipe.target is not None and bool(match_names([recipe.target], [target]))
        return replace(found, y=self._answers(table.frame[target], normal, is_own=is_own))

    def unlabelled(self, file: DataFile) -> Examples:
        """Return the rows that a one-class model would be trained on."""
        if self.recipe.schema is None or self._is_sparse(file):
            return Examples.unlabelled(self.questions(file)[0])
        table = self._table(file, [self.recipe.target, self.recipe.weight])
        target = self.recipe.target if self.recipe.target in table.frame.columns else None
        return self._rows(table, target, file)[0]

    def _rows(self, table: Table, target: str | None, file: DataFile) -> tuple[Examples, Table]:
        recipe, names = self.recipe, table.frame.columns
        weight = recipe.weight if recipe.weight in names else None
        table, weights = rows.usable_rows(table, target, weight, file.name)
        frame = pl.DataFrame([column for column in table.frame if column.name != target])
        group = recipe.group if recipe.group in names else None
        groups = None if group is None else rows.groups(table, group, file.name)
        found = Examples.unlabelled(self._features(frame))
        return replace(found, weights=weights, lines=table.lines, table=frame, groups=groups), table

    def _answers(self, values: pl.Series, normal: tuple[str, ...], *, is_own: bool = True) -> Array:
        if self.is_one_class:
            # A column that training lacked was read as text, in which 0 and 0.0 would differ.
            numbers = values.cast(pl.String).cast(pl.Float64, strict=False)
            values = values if numbers.has_nulls() or is_own else numbers
            known = self.recipe.normal if is_own and not normal else None
            return targets.as_anomalies(values, known or targets.normal_labels(values, normal))
        labels = self.recipe.labels
        return targets.as_labels(values, labels) if labels else targets.amounts(values)

    def _is_sparse(self, file: DataFile) -> bool:
        if self.recipe.schema is not None and file.is_svmlight():
            text = f"{file.name} is an svmlight file, but the model learnt from a table."
            raise CommandError(text)
        return self.recipe.first_index is not None or file.is_svmlight()

    def _sparse(self, file: DataFile) -> files.Sparse:
        first_index = self.recipe.first_index
        return files.read_sparse(file, 1 if first_index is None else first_index, self.width)

    def _table(self, file: DataFile, typed: list[str | None], alias: str | None = None) -> Table:
        """Read with the types of training. Columns that play no part may hold anything."""
        recipe = self.recipe
        if recipe.schema is None:
            return files.read_table(file, self.flags)
        schema, used = Schema(**recipe.schema), {*typed, *self.kinds}
        kinds = {name: kind if name in used else "text" for name, kind in schema.kinds.items()}
        if alias and schema.has_header and not match_names([alias], list(kinds)):
            kinds[alias] = schema.kinds.get(str(recipe.target), "text")
        optional = [name for name in (recipe.target, recipe.weight) if name is not None]
        known = replace(schema, kinds=kinds)
        return files.read_table(file, self.flags, known=known, optional=optional)

    def _features(self, frame: pl.DataFrame) -> Any:
        if self.recipe.sequence is not None:
            column = frame[find_columns([self.recipe.sequence], frame.columns)[0]]
            return sequences.as_sequences(column, self.recipe.case)
        return frame if self.bare is None else _unprepared(self.bare, frame)


def _unprepared(model: Any, frame: pl.DataFrame) -> Any:
    """Return the rows for a model that was saved from Python without a TableEncoder."""
    names = getattr(model, "feature_names_in_", None)
    vectors = support_vectors_of(model)
    takes_text = isinstance(vectors, np.ndarray | list) and np.asarray(vectors).dtype.kind in "OU"
    if takes_text and names is None and np.ndim(vectors) == 1:
        texts = sequences.likeliest(frame, sequences.text_columns(frame))
        if len(texts) != 1:
            raise CommandError(
                f"The model takes one column of text, but the file has {len(texts)}, among "
                f"{listed(frame.columns)}. Give it a file with just that column."
            )
        return sequences.as_sequences(frame[texts[0]], None)
    if names is not None:
        found = zip(find_columns(names, frame.columns), names, strict=True)
        frame = pl.DataFrame([frame[present].alias(name) for present, name in found])
    elif frame.width != getattr(model, "n_features_in_", frame.width):
        raise CommandError(
            f"The model takes {model.n_features_in_} columns by position, but the file has "
            f"{frame.width}: {listed(frame.columns)}."
        )
    for column in frame:
        if not (takes_text or column.dtype.is_numeric()) or column.has_nulls():
            what = "a value" if takes_text else "a number"
            raise CommandError(f"This model needs {what} in every row of {quoted(column.name)}.")
    if names is not None:
        return frame
    return np.asarray(frame.to_numpy(), dtype=object if takes_text else np.float64)
