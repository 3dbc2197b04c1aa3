"""From the bytes of a text file to a grid."""

import re
from dataclasses import replace

import chardet
import numpy as np
import polars as pl

from widemargin._formats.svmlight import is_svmlight
from widemargin.io._tables.aligned import split_aligned
from widemargin.io._tables.dialect import NAMES, NONE, SPACES, find_dialect
from widemargin.io._tables.grid import Grid
from widemargin.io._tables.quoting import split_fields
from widemargin.io._tables.records import Reading
from widemargin.io._tables.text import match_names

MAX_COLUMNS = 100_000

_UNICODE = [f"utf-{size}{order}" for size in (16, 32) for order in ("", "-le", "-be")]
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", *_UNICODE, "cp1252"]
# Fences and rules, as in Markdown and in what databases print.
_DECORATION = rf"^[ \t]*(?:```\w*|[-=+|: {NONE}]*[-=]{{3}}[-=+|: {NONE}]*)[ \t]*$"
_ATTRIBUTE = re.compile(r"""(?im)^\s*@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(\S)""")


_UNKNOWN_FORMAT = "this is not text, an Excel workbook or a Parquet file. Save the table as CSV."


def decode(content: bytes, encoding: str | None, reading: Reading) -> str:
    """Return the text, with Unix line ends."""
    guess, size = None, len(content) + 1
    if encoding is None:
        guess = chardet.detect(content, include_encodings=_ENCODINGS, max_bytes=size)["encoding"]
    try:
        text = content.decode(encoding or guess or "utf-8")
    except UnicodeDecodeError as error:
        text = f"the text is not valid {encoding or guess}. Name its encoding, as in"
        if not (encoding or guess):
            raise reading.error(_UNKNOWN_FORMAT) from None
        line = content.count(b"\n", 0, error.start) + 1
        raise reading.error(text, "encoding", "cp1251", "shift_jis", line=line) from None
    except (LookupError, ValueError):
        text = f"the encoding {encoding!r} is unknown. Pass one such as"
        raise reading.error(text, "encoding", "utf-8", "cp1252") from None
    if guess and guess.endswith("1252") and not text.isascii():
        _check_western(text, reading)
    text = text.removeprefix("\ufeff").removesuffix("\x1a").replace(NONE, " ")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _check_western(text: str, reading: Reading) -> None:
    """Warn of text that was read as cp1252, or refuse it if it is plainly in another encoding.

    Any bytes decode as cp1252, but no Western word consists only of several accented letters.
    """
    for word in re.finditer(r"(?<![A-Za-z])[^\x00-\x7f]{4,}+(?![A-Za-z])", text):
        if len(set(filter(str.isalpha, word[0]))) > 2:
            cause = "the text is neither UTF-8 nor Western European. Name its encoding, as in"
            line = text.count("\n", 0, word.start()) + 1
            raise reading.error(cause, "encoding", "cp1251", "gb18030", "shift_jis", line=line)
    text = "The text is not UTF-8, so it was read as cp1252. If letters look wrong, try"
    reading.note(text, "encoding", "cp1250")


def split_text(text: str, reading: Reading) -> Grid:
    separator, known = reading.options.separator, reading.known
    if hint := re.match(r'"?sep=([ -~\t])"?[,;\t]*(?=\n)', text):
        separator, text = separator or hint[1], text[hint.end() :]
    if not text.strip():
        raise reading.error("the file is empty.")
    if not separator and is_svmlight(text[:100_000].encode()):
        raise reading.error("this is svmlight data, not a table. Read it with read_svmlight.")
    if re.match(r'(?i)\s*(?:\[\s*)?\{\s*"|\s*<(?:\?xml|!doctype|html)', text[:200]):
        raise reading.error("this is JSON, XML or HTML. Save the table as CSV, Excel or Parquet.")
    if known and match_names(known.kinds, [text[:200].partition("\n")[0].strip('"')]):
        separator = separator or NONE
    if re.match(r"(?i)(?:\s|%.*\n)*+@relation\b", text):
        text, separator = _arff_as_csv(text, reading), ","
    else:
        skipped = 0 if isinstance(header := reading.options.header, bool | str) else header - 1
        separator, quote = find_dialect(text.split("\n", skipped)[-1], separator)
        reading.found.quote = quote if not known or known.quote == quote else '"'
    if '="' in text:  # How a code such as 007 is kept from becoming a number in Excel.
        text = re.sub(rf'(?<![^\n{re.escape(separator)}])=(?="[^"\n]+"(?!"))', "", text)
    if separator not in (",", NONE):
        reading.inform(f"Fields are separated by {NAMES.get(separator, repr(separator))}.")
    if separator == SPACES:
        rows = split_aligned(
            re.sub(f"(?m){_DECORATION}", "", text).split("\n"), reading.found.quote
        )
    else:
        rows = split_fields(text, separator, reading)
    fields = pl.Series(rows).str.replace(_DECORATION, "").str.split(NONE)
    del text, rows
    widths = fields.list.len().to_numpy().astype(np.int64)
    if widths.max() > MAX_COLUMNS:
        text = f"{widths.max():,} fields exceed the limit of {MAX_COLUMNS:,} columns."
        raise reading.error(text, line=int(widths.argmax()) + 1)
    return Grid.of(fields.explode(), np.arange(1, len(widths) + 1), widths, separator)


def _arff_as_csv(text: str, reading: Reading) -> str:
    """Put the names in place of Weka's header, and leave every row on its line."""
    text = re.sub(r"(?m)^[ \t]*%.*$", "", text)
    head, *data = re.split(r"(?im)^[ \t]*@data\b.*$", text, maxsplit=1)
    attributes = [("".join(name), kind) for *name, kind in _ATTRIBUTE.findall(head)]
    if not attributes or not data or re.search(r"(?m)^\s*\{|,\s*\{[\d.]+\}$", data[0]):
        raise reading.error("this ARFF file is sparse, weighted or cut short. Save it as CSV.")
    line = head.count("\n") + 1
    nominal = [name for name, kind in attributes if kind == "{"]
    stated = [*(reading.options.categorical or ()), *nominal]
    reading.options = replace(reading.options, header=line, categorical=stated)
    opened = re.findall(r"(?m)(?:^|,) ?(['\"])", data[0])
    reading.found.quote = quote = max("\"'", key=opened.count)
    names = ",".join(quote + name.replace(quote, 2 * quote) + quote for name, _ in attributes)
    return "\n" * (line - 1) + names + data[0]
