"""The container: one JSON document and its arrays in a zip."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Sequence
from typing import IO, Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from widemargin import __version__
from widemargin._formats.text import MAX_PACKING_RATIO
from widemargin._runtime.machine import usable_memory
from widemargin._types import Array
from widemargin.io._store.faults import Unreadable, need

FORMAT = "widemargin model"
VERSION = 2
DOCUMENT = "model.json"

# Text costs many times its size once parsed. Numbers are in the arrays, and do not count.
MAX_DOCUMENT_BYTES = 1 << 28

# Booleans, integers, floats, text, bytes, dates and durations: none holds a pointer.
ARRAY_KINDS = "biufUSMm"

# The longest stored `range`. It takes no room in a file, but iterating over it takes time.
MAX_RANGE = 1 << 20

_CHUNK = 1 << 22

# Enough of an array to tell whether packing it is worth the time.
_SAMPLE = 1 << 16


def write_archive(stream: BinaryIO, model: Any, arrays: Sequence[Array]) -> None:
    """Write an encoded model. Equal models give equal bytes."""
    header = {"format": FORMAT, "version": VERSION, "written_by": __version__}
    text = json.dumps({**header, "model": model}, allow_nan=False).encode()
    if len(text) > MAX_DOCUMENT_BYTES:
        raise ValueError(
            f"This model holds {len(text):,} bytes of text, and a model file takes "
            f"{MAX_DOCUMENT_BYTES:,}. Store it with pickle."
        )
    with zipfile.ZipFile(stream, "w") as archive:
        _add(archive, DOCUMENT, text)
        for number, array in enumerate(arrays):
            buffer = io.BytesIO()
            np.save(buffer, array, allow_pickle=False)
            _add(archive, _member(number), buffer.getvalue())


def _add(archive: zipfile.ZipFile, name: str, content: bytes) -> None:
    sample = content[:_SAMPLE]
    packs = 2 * len(zlib.compress(sample, 1)) < len(sample)
    entry = zipfile.ZipInfo(name)
    entry.external_attr = 0o644 << 16
    # Level 1 cannot reach MAX_PACKING_RATIO, even on zeros.
    archive.writestr(entry, content, zipfile.ZIP_DEFLATED if packs else zipfile.ZIP_STORED, 1)


def _member(number: int) -> str:
    return f"arrays/{number}.npy"


class Archive:
    """A model file being read. Every size is checked before memory is set aside for it."""

    def __init__(self, stream: BinaryIO) -> None:
        if not stream.seekable():
            stream = io.BytesIO(stream.read())
        _check_start(stream.read(16))
        self._size = stream.seek(0, io.SEEK_END)
        try:
            self._zip = zipfile.ZipFile(stream)
        except zipfile.BadZipFile:
            need(False, "it is cut short, or its table of contents is altered")
        entries = self._zip.infolist()
        self._unread = {entry.filename: entry for entry in entries}
        if DOCUMENT not in self._unread:
            raise Unreadable(f"is a zip without {DOCUMENT}, so it is not a widemargin model.")
        need(len(self._unread) == len(entries), "two of its members have the same name")
        _check_sizes(entries, self._size)

    def model(self) -> Any:
        """Return the encoded model."""
        size = self._unread[DOCUMENT].file_size
        _within(size, MAX_DOCUMENT_BYTES, f"a {DOCUMENT} of")
        with self._open(DOCUMENT) as member:
            document = json.loads(member.read(size))
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise Unreadable(f"has a {DOCUMENT} that does not describe a widemargin model.")
        version = document["version"]
        need(type(version) is int and version >= 1, "its version is not a whole number above 0")
        if version > VERSION:
            raise Unreadable(
                f"is in format {version}, and widemargin {__version__} reads formats up to "
                f"{VERSION}. Upgrade widemargin."
            )
        return document["model"]

    def array(self, number: int) -> Array:
        """Return an array. Each is read only once, so a small file cannot demand much memory."""
        name = _member(number)
        need(name in self._unread, f"{name} is missing or used twice")
        size = self._unread[name].file_size
        with self._open(name) as member:
            return _read_array(member, name, size)

    def _open(self, name: str) -> IO[bytes]:
        entry = self._unread.pop(name)
        plain = entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        need(plain and not entry.flag_bits & 1, f"{name} is encrypted or packed in an unknown way")
        need(0 <= entry.header_offset < self._size, f"{name} lies outside the file")
        return self._zip.open(entry)


def _check_start(start: bytes) -> None:
    if start.startswith(b"PK"):
        return
    advice = "Pass a file written by widemargin.save or widemargin train."
    if start.startswith(b"svm_type"):
        advice = "It is a LIBSVM model: use widemargin.io.read_libsvm_model."
    elif start.startswith(b"\x80"):
        advice = "It looks like a pickle, which can run code: use pickle.load if you trust it."
    raise Unreadable(f"is {'not' if start else 'empty, so it is not'} a widemargin model. {advice}")


def _check_sizes(entries: Sequence[zipfile.ZipInfo], size: int) -> None:
    unpacked = sum(entry.file_size for entry in entries)
    _within(unpacked, MAX_PACKING_RATIO * size, "contents of")
    if unpacked > usable_memory():
        raise MemoryError


def _within(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise Unreadable(
            f"declares {what} {size:,} bytes, above the limit of {limit:,}. "
            "widemargin writes no such file; get a fresh copy."
        )


def _read_array(member: IO[bytes], name: str, size: int) -> Array:
    need(npy.read_magic(member) == (1, 0), f"{name} is not in version 1 of NumPy's format")
    shape, by_column, dtype = npy.read_array_header_1_0(member)
    need(dtype.kind in ARRAY_KINDS and dtype.itemsize, f"{name} holds values of type {dtype}")
    length = math.prod(shape) * dtype.itemsize
    fits = min(shape, default=0) >= 0 and length == size - member.tell()
    need(fits, f"the shape of {name} does not match its size")
    raw = np.empty(length, np.uint8)
    for start in range(0, length, _CHUNK):
        part = raw[start : start + _CHUNK]
        part[:] = np.frombuffer(member.read(len(part)), np.uint8).reshape(len(part))
    array = raw.view(dtype).astype(dtype.newbyteorder("="), copy=False)
    if dtype.kind in "bU":
        codes, most = (raw, 1) if dtype.kind == "b" else (array.view(np.uint32), 0x10FFFF)
        need(codes.max(initial=0) <= most, f"{name} holds values that its type does not have")
    return array.reshape(shape, order="F" if by_column else "C")
