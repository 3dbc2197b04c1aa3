"""A file for the writers and readers that take only a path."""

import tempfile
from functools import cache
from pathlib import Path


@cache
def _folder() -> tempfile.TemporaryDirectory:
    return tempfile.TemporaryDirectory(prefix="widemargin-fuzz-")


def scratch_file() -> Path:
    return Path(_folder().name, "file")
