"""Read a file for a model that is already trained."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import is_classifier

from widemargin._cli import files, sequences, string_lists, targets
from widemargin._cli.console import CommandError, Exit, note, relay
from widemargin._cli.dataset import Dataset, amounts, answered_rows
from widemargin._cli.flags import FileFlags
from widemargin._cli.recipe import Recipe, encoder_of
from widemargin._estimators.kernel_model import KernelModel
from widemargin._inspection.batched import Batched
from widemargin._inspection.unwrap import unwrap
from widemargin.io._encoder.encoded import Encoded
from widemargin.io._encoder.public import TableEncoder
from widemargin.io._tables.messages import TableError, listed, quoted
from widemargin.io._tables.records import Schema, Table
from widemargin.io._tables.text import find_columns, match_names

# Standard deviations from the mean. Typical rows come this far only through a change of units.
_FAR = 10


def questions(
    model: Any, recipe: Recipe, file: files.DataFile, flags: FileFlags
) -> tuple[Any, pl.DataFrame | None]:
    """Return the rows to predict, prepared for the last steps, and any cells as written."""
    if _is_sparse(recipe, file):
        return _sparse(model, recipe, file).X, None
    listing = None if recipe.sequence is None else string_lists.read_fasta(file, recipe.sequence)
    if listing is None:
        try:
            table = _table(model, recipe, file, flags, typed=[])
            return _features(model, recipe, table.frame), table.written
        except TableError:
            if recipe.sequence is not None and flags == FileFlags():
                listing = string_lists.read_one_to_a_line(file, recipe.sequence)
            if listing is None:
                raise
    return _features(model, recipe, listing), listing


def examples(
    model: Any, recipe: Recipe, file: files.DataFile, flags: FileFlags, target: str | None
) -> Dataset:
    """Return rows, prepared for the last steps, with their answers."""
    weights = None
    if _is_sparse(recipe, file):
        sparse = _sparse(model, recipe, file)
        X, values, lines = sparse.X, pl.Series("label", sparse.labels), sparse.lines
    else:
        table = _table(model, recipe, file, flags, [recipe.target, recipe.weight], alias=target)
        names = table.frame.columns
        if (wanted := target or recipe.target) is None:
            raise CommandError("Name the column of answers with --target.", Exit.USAGE)
        target = files.find_column(wanted, names)
        weight = recipe.weight if recipe.weight in names else None
        table, weights = answered_rows(table, target, weight, file.name)
        frame = pl.DataFrame([column for column in table.frame if column.name != target])
        X, values, lines = _features(model, recipe, frame), table.frame[target], table.lines
    if not is_classifier(model):
        return Dataset(X, amounts(values), weights, lines)
    classes = model.classes_.tolist()
    labels = recipe.labels or dict(zip(targets.keys(pl.Series(classes)), classes, strict=True))
    return Dataset(X, targets.as_labels(values, labels), weights, lines)


def after_preparation(model: Any) -> Any:
    """Return the part of a model that takes the rows which this module returns."""
    return model[1:] if encoder_of(model) else model


def _is_sparse(recipe: Recipe, file: files.DataFile) -> bool:
    if recipe.schema is not None and file.is_svmlight():
        raise CommandError(f"{file.name} is an svmlight file, but the model learnt from a table.")
    return recipe.first_index is not None or file.is_svmlight()


def _sparse(model: Any, recipe: Recipe, file: files.DataFile) -> files.Sparse:
    first_index = 1 if recipe.first_index is None else recipe.first_index
    sparse = files.read_sparse(file, first_index, model.n_features_in_)
    X = sparse.X
    if encoder := encoder_of(model):
        shape = (X.shape[0], max(X.shape[1], len(encoder.source_columns_)))
        return replace(sparse, X=Batched(shape, lambda r: encoder._encode(X[r].toarray()).matrix()))
    if isinstance(_support_vectors(model), np.ndarray):
        return replace(sparse, X=Batched(X.shape, lambda rows: X[rows].toarray()))
    return sparse


def _support_vectors(model: Any) -> Any:
    """Return those of a kernel model, which takes only rows of their kind."""
    final = unwrap(model)[0]
    return final.support_vectors_ if isinstance(final, KernelModel) else None


def _table(
    model: Any,
    recipe: Recipe,
    file: files.DataFile,
    flags: FileFlags,
    typed: list[str | None],
    alias: str | None = None,
) -> Table:
    """Read with the types of training. Columns that play no part may hold anything."""
    if recipe.schema is None:
        return files.read_table(file, flags)
    schema, encoder = Schema(**recipe.schema), encoder_of(model)
    used = {*typed, *(encoder.kinds_ if encoder else ())}
    kinds = {name: kind if name in used else "text" for name, kind in schema.kinds.items()}
    if alias and schema.has_header and not match_names([alias], list(kinds)):
        kinds[alias] = schema.kinds[str(recipe.target)]
    optional = [name for name in (recipe.target, recipe.weight) if name is not None]
    return files.read_table(file, flags, known=replace(schema, kinds=kinds), optional=optional)


def _features(model: Any, recipe: Recipe, frame: pl.DataFrame) -> Any:
    if recipe.sequence is not None:
        column = frame[find_columns([recipe.sequence], frame.columns)[0]]
        return sequences.as_sequences(column, recipe.case)
    if encoder := encoder_of(model):
        encoded = encoder._encode(frame)
        relay(encoded.notices)
        _note_other_units(encoder, encoded)
        return Batched((frame.height, encoded.width), encoded.matrix)
    return _unprepared(model, frame)


def _note_other_units(encoder: TableEncoder, encoded: Encoded) -> None:
    if not encoder.scale:
        return
    is_far = (np.abs(encoded.numbers) > _FAR).mean(axis=0) > 0.5
    if names := encoder.get_feature_names_out()[encoded.places[is_far]].tolist():
        note(
            f"Most values of {listed(names)} lie over {_FAR} standard deviations from the mean in "
            "training, so these predictions are guesses. Are the units the same?"
        )


def _unprepared(model: Any, frame: pl.DataFrame) -> Any:
    """Return the rows for a model that was saved from Python without a TableEncoder."""
    names = getattr(model, "feature_names_in_", None)
    vectors = _support_vectors(model)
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
