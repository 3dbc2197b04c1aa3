"""Choose the columns of a training table to learn from, and say what was chosen."""

import polars as pl

from widemargin._cli import sequences
from widemargin._cli.console import CommandError, note, relay
from widemargin.io._encoder.frames import Columns
from widemargin.io._encoder.public import TableEncoder
from widemargin.io._tables.messages import TableError, counted, listed, quoted


def text_column(frame: pl.DataFrame, stated: set[str], kernel: str | None) -> str | None:
    """Return the column for a spectrum kernel, if there is one. `stated` ones are categories."""
    texts = [name for name in sequences.text_columns(frame) if name not in stated]
    if kernel == "spectrum":
        found = sequences.likeliest(frame, texts)
        if len(found) != 1 and not (found and sequences.holds_sequences(frame[found[0]])):
            among = f"{listed(found)} hold text. Leave out all but one with --ignore"
            lack = among if found else "there is none. Choose another kernel"
            raise CommandError(f"--kernel spectrum needs one column of text, but {lack}.")
    else:
        found = [name for name in texts if sequences.holds_sequences(frame[name])]
        if found and kernel is not None:
            note(f"{quoted(found[0])} holds sequences, which only --kernel spectrum can use.")
            return None
        if not found and kernel is None and not _has_measurements(frame, stated):
            found = [name for name in texts if sequences.holds_prose(frame[name])]
            found.sort(key=lambda name: -frame[name].cast(pl.String).str.len_chars().sum())
    if found:
        _note_text(frame, found[0], is_asked_for=kernel is not None)
    return found[0] if found else None


def _note_text(frame: pl.DataFrame, name: str, *, is_asked_for: bool) -> None:
    what = "sequences" if sequences.holds_sequences(frame[name]) else "text"
    note(f"  {quoted(name)} holds {what}, which a spectrum kernel will compare.")
    if others := [other for other in frame.columns if other != name]:
        remedy = "" if is_asked_for else f" To use them instead, --ignore the {what}."
        note(f"Set aside {listed(others)}.{remedy}")
    if gaps := frame[name].null_count():
        note(f"{counted(gaps, 'missing value')} there will count as empty.")


def _prose(frame: pl.DataFrame, stated: set[str]) -> list[str]:
    texts = sequences.text_columns(frame)
    return [name for name in texts if name not in stated and sequences.holds_prose(frame[name])]


def _has_measurements(frame: pl.DataFrame, stated: set[str]) -> bool:
    """Tell whether a table has more to learn from than free text and identifiers."""
    if not (prose := _prose(frame, stated)) or stated.intersection(frame.columns):
        return True
    # Two columns, since the encoder takes no lone column for an identifier.
    rest = frame.with_columns(pl.lit(None, pl.Float64).alias(name) for name in prose)
    try:
        TableEncoder()._learn(Columns(rest))
    except TableError:
        return False
    return True


def settled_encoder(
    frame: pl.DataFrame, keep: list[str], categorical: list[str], *, scale: bool
) -> TableEncoder:
    """Return an unfitted encoder that makes the same choices on any subset of the rows."""
    if prose := _prose(frame, stated := {*keep, *categorical}):
        if not _has_measurements(frame, stated):
            raise CommandError(f"{listed(prose)} is free text, which needs --kernel spectrum.")
        note(f"Set aside {listed(prose)} as free text. To use it instead, pass --kernel spectrum.")
    trial = TableEncoder(keep=keep, ignore=prose, scale=scale)
    try:
        trial._learn(Columns(frame))
    except TableError as error:
        texts = sequences.text_columns(frame)
        if trial._codings_ or not any(frame[name].n_unique() > 1 for name in texts):
            raise
        raise CommandError(
            f"{error.message.with_flags()} To learn from the letters of a column of text, pass "
            "--kernel spectrum."
        ) from None
    for kind in ("number", "date", "boolean", "vector", "category"):
        if names := [name for name, found in trial.kinds_.items() if found == kind]:
            note(f"  {counted(len(names), f'{kind} column')}: {listed(names)}")
    relay(trial._notices())
    return TableEncoder(
        categorical=[name for name, kind in trial.kinds_.items() if kind == "category"],
        ignore=list(trial.set_aside_),
        keep=list(trial.kinds_),
        scale=scale,
    )
