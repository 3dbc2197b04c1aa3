"""Choose the columns of a training table to learn from, and say what was chosen."""

import polars as pl

from widemargin._cli.console import CommandError, note, relay
from widemargin._workflow import columns, sequences
from widemargin.io._encoder.public import TableEncoder
from widemargin.io._tables.messages import TableError, counted, listed, quoted


def sequence_column(frame: pl.DataFrame, stated: set[str], kernel: str | None) -> str | None:
    """Return the column for a spectrum kernel, if any. The `stated` columns are not considered."""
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


def surveyed(
    frame: pl.DataFrame, keep: list[str], categorical: list[str]
) -> tuple[pl.DataFrame, TableEncoder]:
    """Return the model's table, and an encoder that has seen it.

    Where text is all that is used, it is the whole table, so that the model takes plain strings.
    """
    try:
        survey = columns.surveyed(frame, keep, categorical)
    except TableError as error:
        texts = sequences.text_columns(frame)
        if error.message.option != "keep" or not any(frame[x].n_unique() > 1 for x in texts):
            raise
        raise CommandError(
            f"{error.message.with_flags()} To learn from the letters of a column of text, pass "
            "--kernel spectrum."
        ) from None
    for kind in ("number", "date", "boolean", "vector", "category", "text"):
        if names := [name for name, found in survey.kinds_.items() if found == kind]:
            note(f"  {counted(len(names), f'{kind} column')}: {listed(names)}")
    relay(survey._notices())
    if list(survey.kinds_.values()) == ["text"] and frame.width > 1:
        frame = pl.DataFrame([frame[name] for name in survey.kinds_])
        survey = columns.surveyed(frame, frame.columns, [])
    return frame, survey
