"""FASTA files and files of one string to a line: what is read survives being written."""

import contextlib
import gzip
import io

from checks.fuzz.scratch import scratch_file
from widemargin._cli.files import DataFile
from widemargin._cli.string_lists import read_fasta, read_one_to_a_line


def seeds() -> list[bytes]:
    fasta = b">one first\r\nACGT\r\nAC-GT*\r\n\r\n>two\r\nacgt\r\n>empty\r\n"
    prose = "A first sentence, with a comma.\n\n  Caf\xe9 au lait\n"
    return [fasta, gzip.compress(fasta, mtime=0), *map(prose.encode, ("utf-8", "utf-16", "cp1252"))]


def check(data: bytes) -> bool:
    with contextlib.redirect_stderr(io.StringIO()):
        if (frame := read_fasta(as_file(data), "text")) is not None:
            again = "".join(f">name\n{letters}\n" for letters in frame["text"])
            assert read_fasta(as_file(again.encode()), "text")["text"].equals(frame["text"])
        elif (frame := read_one_to_a_line(as_file(data), "text")) is not None:
            assert all(line and line == line.strip() and "\n" not in line for line in frame["text"])
    return frame is not None


def as_file(content: bytes) -> DataFile:
    (path := scratch_file().with_suffix(".txt")).write_bytes(content)
    return DataFile(str(path))
