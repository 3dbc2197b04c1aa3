"""Files and folders for the writers, readers and commands that take only a path."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path


@cache
def _folder() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="widemargin-fuzz-")


def scratch_file() -> Path:
    return Path(_folder().name, "file")


@contextlib.contextmanager
def empty_folder() -> Iterator[None]:
    with tempfile.TemporaryDirectory(dir=_folder().name) as folder, contextlib.chdir(folder):
        yield


def command_and_file(data: bytes) -> tuple[list[str], bytes]:
    """Split an input into the words of its first line, and the rest.

    The words lose whatever could name a file outside the current folder.
    """
    line, _, content = data.partition(b"\n")
    return [os.fsdecode(word) for word in re.sub(rb"[/\\~\0]", b"", line).split()], content
