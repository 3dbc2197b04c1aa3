"""The text of LIBSVM's files, cut into blocks of whole lines."""

import codecs
from collections.abc import Iterator
from itertools import chain

from widemargin._formats.packing import FormatError, Source, name_of, refuse_archive, unpacked

# Room for a dense row of five million features.
MAX_LINE_BYTES = 2**27
# A guard against decompression bombs: real data compresses 3 to 50 times. Small files are exempt,
# since repeated rows compress far better.
MAX_PACKING_RATIO = 500
ALWAYS_UNPACKED_BYTES = 2**26

_LONGEST_QUOTE = 40


def fault_at(name: str, line: int, message: str) -> FormatError:
    return FormatError(f"{name}, line {line}: {message}")


def escaped(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def quoted(word: bytes) -> str:
    """Return a word from a file, short and safe to show on a terminal."""
    shown = escaped(word[:_LONGEST_QUOTE].decode(errors="replace"))
    return f'"{shown}{"..." if len(word) > _LONGEST_QUOTE else ""}"'


def read_blocks(source: Source) -> Iterator[bytes]:
    """Yield a source's text as UTF-8, in blocks that end where lines do."""
    chunks = unpacked(source, lambda size: max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * size))
    start = next(chunks, b"")
    refuse_archive(start, name_of(source))
    chunks = chain([start], chunks)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # As PowerShell writes.
        chunks = map(str.encode, codecs.iterdecode(chunks, "utf-16", "replace"))
    yield from _whole_lines(chunks, name_of(source))


def read_lines(block: bytes) -> list[bytes]:
    """Split a block into its lines, with their ends."""
    return block.removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)


def ending_cleanly(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Yield the blocks, but refuse a file cut inside its last line, which would be misread."""
    for block in blocks:
        if not block.rstrip(b" \t").endswith((b"\n", b"\r")) and block.strip():
            raise FormatError(
                f"{name} stops in the middle of a line, so it was probably cut short. "
                "Copy it again or, if it is whole, end it with a line break."
            )
        yield block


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
