"""The bytes of a path or an open file, unpacked if they are compressed."""

import io
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from importlib import import_module
from typing import IO, Any, TypeAlias

Source: TypeAlias = str | os.PathLike[str] | IO[bytes] | IO[str]

# Small enough to stay in cache between reading and scanning.
CHUNK_BYTES = 2**20

# The first bytes of each compressed format, by the standard library's module that unpacks it.
_UNPACKERS = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d(1AY&SY|\x17rE8P\x90)", "lzma": rb"\xfd7zXZ"}
_START_BYTES = 10

_ARCHIVES = {
    "zip": rb"PK\x03\x04",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "7z": rb"7z\xbc\xaf",
    "tar": rb"(?s).{257}ustar[ \0]",
}


class FormatError(ValueError):
    """A file that cannot be read. The message has the place, the cause and the remedy."""


def name_of(source: Source) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fsdecode(name) if isinstance(name, str | os.PathLike) and name else "the input"


def unpacked(source: Source, limit: Callable[[int], int]) -> Iterator[bytes]:
    """Yield a source's bytes in chunks. Those of a text stream are UTF-8.

    `limit` gives the most bytes that a number of compressed ones may unpack to.
    """
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            raw = _Replay(stack.enter_context(open(os.path.expanduser(source), "rb")))
        elif hasattr(source, "read"):
            # The locale's encoding says nothing about what was piped in.
            is_piped = name_of(source) == "<stdin>"
            raw = _Replay(getattr(source, "buffer", source) if is_piped else source)
        else:
            raise TypeError(f"Expected a path or an open file, but got {type(source).__name__}.")
        if module := _kind(raw.start, _UNPACKERS):
            yield from _contents(raw, import_module(module), limit, name_of(source))
        else:
            yield from iter(lambda: raw.read(CHUNK_BYTES), b"")


def refuse_archive(start: bytes, name: str) -> None:
    if kind := _kind(start, _ARCHIVES):
        raise FormatError(
            f"{name} is a {kind} file, and only gzip, bzip2 and xz are unpacked. Unpack it first."
        )


def _kind(start: bytes, signatures: dict[str, bytes]) -> str | None:
    return next((kind for kind, mark in signatures.items() if re.match(mark, start)), None)


def _contents(
    raw: "_Replay", module: Any, limit: Callable[[int], int], name: str
) -> Iterator[bytes]:
    size = 0
    try:
        with module.open(raw, "rb") as contents:
            while chunk := contents.read(CHUNK_BYTES):
                if (size := size + len(chunk)) > (most := limit(raw.bytes_read)):
                    raise FormatError(
                        f"{name} unpacks to more than the limit of {most:,} bytes for a file of "
                        "its size. If it is really data, unpack it first."
                    )
                yield chunk
    except (EOFError, OSError, zlib.error, getattr(module, "LZMAError", OSError)) as error:
        raise FormatError(
            f"{name} is damaged or cut short ({error}). Copy or download it again."
        ) from None


class _Replay(io.RawIOBase):
    """Any stream as bytes, whose `start` can be examined without consuming it, even from a pipe."""

    def __init__(self, stream: IO[Any]) -> None:
        self._stream = stream
        self.bytes_read = 0
        self.start = b""
        while len(self.start) < _START_BYTES and (more := self._next(CHUNK_BYTES)):
            self.start += more
        self._unread = memoryview(self.start)

    def read(self, size: int = -1, /) -> bytes:
        data = self._unread or memoryview(self._next(size))
        data, self._unread = data[:size], data[size:]
        self.bytes_read += len(data)
        return bytes(data)

    def readable(self) -> bool:
        return True

    def _next(self, size: int) -> bytes:
        data = self._stream.read(size)
        return data.encode(errors="replace") if isinstance(data, str) else bytes(data)
