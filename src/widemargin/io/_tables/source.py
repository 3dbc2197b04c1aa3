"""From a path or a stream to unpacked bytes, and from those to UTF-8."""

import codecs
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from widemargin._formats import packing
from widemargin._formats.text import Source
from widemargin.io._tables.messages import TableError
from widemargin.io._tables.records import Reading

# Some twenty million rows of twenty numbers; anything larger belongs in Parquet.
MAX_UNPACKED_BYTES = 2 << 30

_PACKINGS = ("gzip", "bzip2", "xz")
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}


def name_of(source: Source) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    if not hasattr(source, "read"):
        raise TypeError(f"A table is read from a path or an open file, not {type(source)}.")
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "the input"


def content_of(source: Source, reading: Reading) -> bytes | str:
    """Return the unpacked bytes, or the text of a stream that has decoded them."""
    if isinstance(source, str | os.PathLike):
        content: bytes | str = Path(source).expanduser().read_bytes()
    elif getattr(source, "name", None) == "<stdin>":
        # The locale's encoding says nothing about what was piped in.
        content = getattr(source, "buffer", source).read()
    else:
        content = source.read()
    if isinstance(content, bytes) and (kind := packing.packing_of(content)) in _PACKINGS:
        return _unpack(content, kind, reading)
    return content


def check_unpacked_size(size: int, reading: Reading) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise _too_large(reading)


def _too_large(reading: Reading) -> TableError:
    return reading.error(
        f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes. "
        "Save it as plain CSV or as Parquet."
    )


def _unpack(content: bytes, kind: str, reading: Reading) -> bytes:
    def chunks() -> Iterator[bytes]:
        return packing.unpacked(io.BytesIO(content), kind, lambda: MAX_UNPACKED_BYTES)

    try:
        for _ in chunks():  # Measured before it is kept, so that refusing takes no memory.
            pass
        return b"".join(chunks())
    except packing.TooLarge:
        raise _too_large(reading) from None
    except packing.Damaged as error:
        raise reading.error(f"the compressed data is damaged or cut short ({error}).") from error


def as_utf8(content: bytes | str, reading: Reading) -> bytes:
    """Return the text in UTF-8, with no byte-order mark and with Unix line ends."""
    if isinstance(content, str):
        data = content.encode(errors="replace")
    elif encoding := reading.options.encoding or _evident_encoding(content):
        data = _recode(content, encoding, reading)
    else:
        data = content if content.isascii() else _utf8_or_western(content, reading)
    if len(re.findall(rb"[\x00-\x08\x0e-\x19]", data[:2000])) > 0.05 * len(data[:2000]) + 2:
        raise reading.error("this is not text, an Excel workbook or a Parquet file.")
    data = data.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a")
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _evident_encoding(content: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if content.startswith(mark):
            return encoding
    even, odd = content[:2000:2], content[1:2000:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if high.count(0) > len(high) / 2 and low.count(0) < len(low) / 10:
            return encoding
    return None


def _recode(content: bytes, encoding: str, reading: Reading) -> bytes:
    try:
        return content.decode(encoding).encode()
    except LookupError:
        text = f"the encoding {encoding!r} is unknown. Pass one such as"
        raise reading.error(text, "encoding", "utf-8", "cp1252") from None
    except UnicodeDecodeError as error:
        line = content[: error.start].decode(encoding, "replace").count("\n") + 1
        text = f"the text is not valid {encoding}. Name its encoding, as in"
        raise reading.error(text, "encoding", "cp1251", "shift_jis", line=line) from None


def _utf8_or_western(content: bytes, reading: Reading) -> bytes:
    try:
        content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
    else:
        return content
    # Western words seldom hold four accented letters in a row; other scripts hold little else.
    if re.search(rb"[\x80-\xff]{4}", content):
        text = "the text is neither UTF-8 nor Western European. Name its encoding, as in"
        raise reading.error(text, "encoding", "cp1251", "gb18030", "shift_jis", line=line)
    text = f"Line {line} is not UTF-8, so the text was read as cp1252. If letters look wrong, try"
    reading.note(text, "encoding", "cp1250")
    return _recode(content, "cp1252", reading)
