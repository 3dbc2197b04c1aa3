"""Text from a path or an open file, unpacked and cut into blocks of whole lines."""

import codecs
import io
import os
from collections.abc import Iterator
from contextlib import nullcontext
from typing import IO, Any, TypeAlias

from widemargin._formats import packing

Source: TypeAlias = str | os.PathLike[str] | IO[bytes] | IO[str]

# Room for a dense row of five million features.
MAX_LINE_BYTES = 2**27
# Real data packs 3 to 50 times. Small files are exempt, since repeated rows pack far better.
MAX_PACKING_RATIO = 500
ALWAYS_UNPACKED_BYTES = 2**26

_LONGEST_QUOTE = 40


class FormatError(ValueError):
    """A file that cannot be read. The message has the place, the cause and the remedy."""


def fault_at(name: str, line: int, message: str) -> FormatError:
    return FormatError(f"{name}, line {line}: {message}")


def quoted(word: bytes) -> str:
    """Return a word from a file, short and safe to show on a terminal."""
    text = word[:_LONGEST_QUOTE].decode(errors="replace")
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return f'"{shown}{"..." if len(word) > _LONGEST_QUOTE else ""}"'


def name_of(source: Source) -> str:
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fsdecode(name) if isinstance(name, str | os.PathLike) and name else "<input>"


def read_blocks(source: Source) -> Iterator[bytes]:
    """Yield a source's text as UTF-8, in blocks that end where lines do."""
    name = name_of(source)
    is_path = isinstance(source, str | os.PathLike)
    if not is_path and not hasattr(source, "read"):
        raise TypeError(f"Expected a path or an open file, but got {type(source).__name__}.")
    with open(source, "rb") if isinstance(source, str | os.PathLike) else nullcontext(source) as f:
        yield from _whole_lines(_as_utf8(_unpacked(_Replay(f), name)), name)


def read_lines(block: bytes) -> list[bytes]:
    """Split a block into its lines, with their ends."""
    return block.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)


class _Replay(io.RawIOBase):
    """A stream, perhaps a pipe or text, as bytes whose start can be seen before it is read."""

    def __init__(self, stream: IO[Any]) -> None:
        self._stream = stream
        self.bytes_read = 0
        self.start = b""
        while len(self.start) < packing.START_BYTES and (more := self._next(packing.START_BYTES)):
            self.start += more
        self._unread = self.start

    def read(self, size: int = -1, /) -> bytes:
        data = self._unread or self._next(size)
        data, self._unread = data[:size], data[size:]
        self.bytes_read += len(data)
        return data

    def readable(self) -> bool:
        return True

    def _next(self, size: int) -> bytes:
        data = self._stream.read(size)
        return data.encode(errors="replace") if isinstance(data, str) else bytes(data)


def _unpacked(raw: _Replay, name: str) -> Iterator[bytes]:
    kind = packing.packing_of(raw.start)
    if kind is None:
        return iter(lambda: raw.read(packing.CHUNK_BYTES), b"")
    if kind not in ("gzip", "bzip2"):
        raise FormatError(
            f"{name} is a {kind} file, and only text, gzip and bzip2 are read. Unpack it first."
        )
    return _guarded(raw, kind, name)


def _guarded(raw: _Replay, kind: str, name: str) -> Iterator[bytes]:
    try:
        yield from packing.unpacked(
            raw, kind, lambda: max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * raw.bytes_read)
        )
    except packing.TooLarge:
        raise FormatError(
            f"{name} unpacks to over {ALWAYS_UNPACKED_BYTES >> 20} MiB and over "
            f"{MAX_PACKING_RATIO} times its size, which is the limit. "
            "If it is really data, unpack it first."
        ) from None
    except packing.Damaged as error:
        raise FormatError(
            f"{name} is damaged or cut short ({error}). Copy or download it again."
        ) from None


def _as_utf8(chunks: Iterator[bytes]) -> Iterator[bytes]:
    first = next(chunks, b"")
    if not first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        yield first
        yield from chunks
        return
    decoder = codecs.getincrementaldecoder("utf-16")("replace")
    yield decoder.decode(first).encode()
    for chunk in chunks:
        yield decoder.decode(chunk).encode()
    yield decoder.decode(b"", final=True).encode()


def _whole_lines(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    pending = bytearray()
    for chunk in chunks:
        # A carriage return at the very end may be the first half of a line break.
        cut = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if cut:
            yield b"".join((pending, memoryview(chunk)[:cut]))
            pending.clear()
        pending += chunk[cut:]
        if len(pending) > MAX_LINE_BYTES:
            raise FormatError(
                f"{name} has a line of over {MAX_LINE_BYTES >> 20} MiB, which is the limit. "
                "Check that it is text, with a line break after each row."
            )
    if pending:
        yield bytes(pending)
