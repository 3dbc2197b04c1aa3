"""Warnings about a table's columns, worded for a user who did not build the encoder."""

import re
from collections.abc import Iterator
from typing import Any

from widemargin.io._encoder.public import TableEncoder
from widemargin.io._tables.messages import Message, quoted
from widemargin.io._tables.text import MOST_CODES

# Such as 03/14/2020 10:22, $5,120, 47% and 52.3 kg.
_QUANTITY = re.compile(r"\W{0,2}\d[\d\W]*[^\W\d]{0,4}")

# A column gets a warning if this share of its distinct values look like that.
_MOSTLY = 0.9

# By the encoder's option, what replaces the "pass OPTION=..." at the end of its message.
_REMEDIES = {
    "categorical": "give the column a categorical type",
    "ignore": "drop the column",
    "keep": "pass encoder=TableEncoder(keep={!r})",
}


def reworded(message: Message) -> str:
    if not message.values:
        return str(message)
    remedy = _REMEDIES[str(message.option)].format(message.values[0])
    start, verb = message.text.rsplit(" ", 1)
    return f"{start} {remedy.capitalize() if verb.istitle() else remedy}."


def warnings_of(encoder: TableEncoder, X: Any) -> Iterator[str]:
    table, kinds = encoder._table(X), encoder.kinds_ | encoder.set_aside_
    for index, name in enumerate(table.names):
        if kinds[name] in ("category", "text", "identifier"):
            column = table.get(index, name)
            values = set(filter(None, column.spellings())) if column.kind == "text" else set()
            found = list(filter(_QUANTITY.fullmatch, values))
            if len(found) > max(MOST_CODES, _MOSTLY * len(values)):
                yield (
                    f"Column {quoted(name)} seems to hold numbers or dates as text, such as "
                    f"{quoted(min(found))}, and their order is lost. Convert it, or read the file "
                    "with widemargin.io.read_table. For codes, give it a categorical type."
                )
    for coding in encoder._codings_:
        if coding.get("capped"):
            yield (
                f"Only the {encoder.max_categories:,} commonest categories of "
                f"{quoted(coding['name'])} are told apart. If the others matter, group them."
            )
    yield from (reworded(notice) for notice in encoder._notices() if notice.is_warning)
