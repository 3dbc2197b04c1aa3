"""Strings to predict that come without a table around them: FASTA, or one to a line."""

import io
import re

import polars as pl

from widemargin._cli.console import note
from widemargin._cli.files import DataFile
from widemargin._formats.packing import FormatError
from widemargin._formats.text import read_blocks
from widemargin.io._tables.delimited import decode
from widemargin.io._tables.messages import TableError, counted
from widemargin.io._tables.records import Options, Reading
from widemargin.io._tables.text import match_names

_LETTERS = re.compile(r"[A-Za-z*-]+")
# A first line of letters that is shorter than this may be a column's name.
_LONGER_THAN_A_NAME = 15


def read_fasta(file: DataFile, column: str) -> pl.DataFrame | None:
    """Return the sequences, and their names under "id", if the file is FASTA."""
    lines = _lines(file)
    if not lines or not lines[0].startswith(">"):
        return None
    names: list[str] = []
    parts: list[list[str]] = []
    for line in lines:
        if line.startswith(">"):
            names.append(line[1:].strip().partition(" ")[0])
            parts.append([])
        elif _LETTERS.fullmatch(line):
            parts[-1].append(line)
        else:
            return None
    note(f"Read {counted(len(names), 'sequence')} from {file.name}, as FASTA.")
    return pl.DataFrame({"id": names, column: ["".join(part) for part in parts]})


def read_one_to_a_line(file: DataFile, column: str) -> pl.DataFrame | None:
    """Return each line as one string, or None if the file may have been meant as a table."""
    lines = _lines(file)
    if not lines or match_names([column], re.split(r'"?[,;|\t]"?|^"|"$', lines[0])):
        return None
    are_sequences = len(lines[0]) >= _LONGER_THAN_A_NAME and all(map(_LETTERS.fullmatch, lines))
    is_text = file.name.lower().endswith(".txt") and "\t" not in lines[0]
    if not (are_sequences or is_text):
        return None
    note(f"Took each of the {counted(len(lines), 'line')} of {file.name} for one string.")
    return pl.DataFrame({column: lines})


def _lines(file: DataFile) -> list[str]:
    """Return the lines that are not blank, or none if the file is not text."""
    reading = Reading(file.name, Options())
    try:
        text = decode(b"".join(read_blocks(io.BytesIO(file.getvalue()))), None, reading)
    except (FormatError, TableError):
        return []
    return [line for line in map(str.strip, text.split("\n")) if line]
