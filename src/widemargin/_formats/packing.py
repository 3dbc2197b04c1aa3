"""Compressed data: which kind it is, and its contents up to a limit that the caller sets."""

import re
import zlib
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

# The bytes that `packing_of` needs.
START_BYTES = 10

# Small enough to stay in cache between reading and scanning.
CHUNK_BYTES = 2**20

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bzip2": rb"BZh\d(1AY&SY|\x17rE8P\x90)",  # A block or the end follows, as in no text.
    "xz": rb"\xfd7zXZ",
    "zip": rb"PK\x03\x04",
    "zstd": rb"\x28\xb5\x2f\xfd",
}
_MODULES = {"gzip": "gzip", "bzip2": "bz2", "xz": "lzma"}


class TooLarge(Exception):
    """The contents have passed the limit."""


class Damaged(Exception):
    """The message is that of the library that unpacks."""


def packing_of(start: bytes) -> str | None:
    """Return the name of the format of data that starts so, if it is a compressed one."""
    return next(
        (name for name, signature in _SIGNATURES.items() if re.match(signature, start)), None
    )


def unpacked(stream: Any, packing: str, limit: Callable[[], int]) -> Iterator[bytes]:
    """Yield the contents of a gzip, bzip2 or xz stream. `limit` is asked after each chunk."""
    module, size = import_module(_MODULES[packing]), 0
    try:
        with module.open(stream, "rb") as contents:
            while chunk := contents.read(CHUNK_BYTES):
                size += len(chunk)
                if size > limit():
                    raise TooLarge
                yield chunk
    except (EOFError, OSError, zlib.error, getattr(module, "LZMAError", OSError)) as error:
        raise Damaged(error) from error
