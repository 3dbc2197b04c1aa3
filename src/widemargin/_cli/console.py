"""Results go to stdout; notices and errors go to stderr."""

import json
import math
import os
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any, TextIO

from widemargin._formats.text import escaped
from widemargin.io._tables.messages import Message

# Both the list of commands and that command's own help show it.
RUN_SUMMARY = "Run a Python program with scikit-learn's support vector machines accelerated."


class Exit(IntEnum):
    OK = 0
    BAD_INPUT = 1
    USAGE = 2
    NOT_OPTIMAL = 3
    NOT_SEPARABLE = 4
    INTERRUPTED = 130
    CLOSED_PIPE = 141


class CommandError(Exception):
    def __init__(self, text: str, code: Exit = Exit.BAD_INPUT) -> None:
        super().__init__(text)
        self.code = code


def say(*lines: str, stream: TextIO | None = None) -> None:
    """Print lines that may hold users' text, which must not drive the terminal."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"
    for line in lines:
        plain = escaped(line).encode(encoding, "backslashreplace").decode(encoding)
        print(plain, file=stream, flush=True)


def show(result: Any, lines: Sequence[str], *, json: bool) -> None:
    """Print a command's result, as JSON or as its lines."""
    say(*(as_json(result).split("\n") if json else lines))


def note(text: str) -> None:
    say(*text.split("\n"), stream=sys.stderr)


def relay(notices: Iterable[Message]) -> None:
    for notice in notices:
        note(notice.with_flags())


def complain(text: str, code: Exit = Exit.BAD_INPUT) -> int:
    note(f"widemargin: {text}")
    return code


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lay out a table with its first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(["", row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
        for row in rows
    ]


def as_json(value: Any) -> str:
    return json.dumps(_finite(value), indent=2)


def _finite(value: Any) -> Any:
    """Replace NaN and infinity, which JSON lacks, by null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def check_destination(path: Path, *others: str | Path) -> None:
    """Refuse, before any work, an output that cannot be written or would replace an input."""
    if str(path) == "-":
        raise CommandError("This output needs the name of a file, not -.", Exit.USAGE)
    if path.is_dir():
        raise CommandError(f"{path} is a folder. Name a file to write.")
    if not path.parent.is_dir():
        raise CommandError(f"{path} cannot be written, since there is no folder {path.parent}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise CommandError(f"{path} cannot be written: permission denied.")
    for other in others:
        if os.path.realpath(path) == os.path.realpath(other):
            raise CommandError(f"Writing {path} would replace {other}. Choose another name.")
