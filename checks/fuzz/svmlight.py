"""Data files: what is read agrees with a reader in plain Python, and survives being written."""

import bz2
import codecs
import gzip
import io
import re
import sys

from widemargin._formats.packing import FormatError
from widemargin._formats.text import read_blocks
from widemargin.io import read_svmlight, write_svmlight


def seeds() -> list[bytes]:
    text = "+1 1:0.5 3:-2e-3 # note\n-1 qid:4 7:1 2:.25\r\n\n0\n"
    numbers = b"1e308 0:4.9e-324 2147483646:9007199254740993 5:1.00000000000000011102230246252\n"
    plain = text.encode()
    packed = [gzip.compress(plain, mtime=0), bz2.compress(plain)]
    return [
        plain,
        numbers,
        text.encode("utf-16"),
        text.encode("utf-8-sig"),
        *packed,
    ]


def check(data: bytes) -> bool:
    try:
        X, y = read_svmlight(io.BytesIO(data), zero_based=True)
    except FormatError:
        return False
    X.check_format()
    rows = as_lists(X, y)
    assert rows == plainly_read(b"".join(read_blocks(io.BytesIO(data))))
    write_svmlight(X, y, written := io.BytesIO(), zero_based=True)
    rows = [(y, [x for x in pairs if abs(x[1]) >= sys.float_info.min]) for y, pairs in rows]
    assert rows == as_lists(*read_svmlight(io.BytesIO(written.getvalue()), zero_based=True))
    return True


def as_lists(X, y) -> list:
    pairs = list(zip(X.indices.tolist(), X.data.tolist(), strict=True))
    return [(label, pairs[X.indptr[row] : X.indptr[row + 1]]) for row, label in enumerate(y)]


def plainly_read(text: bytes) -> list:
    rows = []
    for line in text.splitlines():
        content = line.removeprefix(codecs.BOM_UTF8).partition(b"#")[0]
        content = re.sub(rb"(?<=\s)\+?qid:\S*", b"", content)
        if words := content.replace(b":", b" ").split():
            numbers = [float(word) for word in words]
            pairs = zip(numbers[1::2], numbers[2::2], strict=True)
            rows.append((numbers[0], sorted(pair for pair in pairs if pair[1])))
    return rows
