"""`widemargin convert --compress`."""

from dataclasses import replace
from typing import Any

import numpy as np

import widemargin
from widemargin._cli import console
from widemargin._cli.console import CommandError, Exit, note
from widemargin._cli.files import DataFile
from widemargin._cli.flags import FileFlags
from widemargin._cli.later_files import Reader
from widemargin._cli.recipe import Recipe
from widemargin._estimators.linear_base import LinearEstimator
from widemargin._inspection.model_of import model_of
from widemargin._inspection.unwrap import unwrap, with_final
from widemargin._workflow.prepared import Prepared


def compressed(model: Any, recipe: Recipe, size: float, data: str | None) -> Any:
    """Return the smaller model, without the scores and the intervals that were the original's."""
    if size == 1 or (size > 1 and not size.is_integer()):
        raise CommandError(
            "--compress takes a whole number above 1, or a share below 1.", Exit.USAGE
        )
    if isinstance(whole := unwrap(model)[0], LinearEstimator):
        raise CommandError(
            f"This {type(whole).__name__} keeps one weight for each column, and has no vectors "
            "to drop. Leave out --compress, or train with --kernel rbf."
        )
    X = rows = None
    if data is not None:
        X = Reader.of(model, recipe, FileFlags()).questions(DataFile(data))[0]
        console.relay((before := Prepared(model, X)).notices)
        rows = unwrap(before.predictor, before.whole())[1]
    final = widemargin.compress(whole, rows, n_vectors=size if size < 1 else int(size))
    smaller = with_final(model, final)
    smaller.compression_error_ = final.compression_error_
    training = {name: value for name, value in recipe.training.items() if name != "held_out"}
    replace(recipe, errors=None, training=training).attach(smaller)
    kept, count = (len(model_of(each).support) for each in (final, whole))
    note(f"Kept {kept:,} of {count:,} vectors.")
    if data is None:
        note("See what that costs: pass --data, or run widemargin evaluate on a .wm file of it.")
    else:
        note(_change(before, Prepared(smaller, X)))
    return smaller


def _change(before: Prepared, after: Prepared) -> str:
    old, new = before.predictions(), after.predictions()
    if before.classes is not None:
        return f"The predictions of {np.sum(old != new):,} of {len(old):,} rows changed."
    changes = np.abs(new - old)
    return (
        f"Predictions changed by {changes.mean():.3g} on average, and {changes.max():.3g} at most."
    )
