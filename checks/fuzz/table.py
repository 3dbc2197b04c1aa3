"""Tables: one that is read can be encoded, and reads the same again as a file to predict on."""

import gzip
import io

import numpy as np

from widemargin.io import TableEncoder
from widemargin.io._tables.messages import TableError
from widemargin.io._tables.reader import load_table
from widemargin.io._tables.records import Options
from widemargin.io._tables.text import match_names

# The first byte of an input chooses one.
OPTIONS = (
    *[Options()] * 8,
    *(Options(separator=separator) for separator in ", \t"),
    *(Options(header=header) for header in (True, False, 2)),
    Options(decimal=",", day_first=True),
    Options(missing=["x"], encoding="cp1252"),
)

TEXTS = (
    'name,size,when,ok\n"a, ""b""",1.5,2024-01-31,true\n"c\nd",NA,2024-02-01 10:30,false\n',
    "sep=;\nTitle;;\n\nprice;mass;day\n[€];[kg];\n1.234,5 €;3 kg;31.01.24\n(2,5);4 kg;1.2.2024\n",
    "a\tb\tc\n1\t12%\t1/31/2024 1:05 PM\n2\t-\tJan 5, 2024\na\tb\tc\n3\t7%\t5 Feb 24\nSum\t19\t\n",
    "# x y z\n1.0  2e3   -3\n4.0  5     6\n",
    "city        n   share\nNew York    12  0.5\nRome            0.25\n",
    '"a" "b"\n"1" 0.5 "x y"\n"2" 1.5 "z"\n',
    "| a | b |\n|---|---|\n| 1 | x |\n| 2 | y |\n",
    'id,id,^a$,\n1,5" disk, "x" ,\n2,y,z,\n# note\n',
    "n,2020,2021,2022\n7,1,2,3\n8,4,,6\n",
    "value\n1,5\n2,25\n",
    "% note\n@relation r\n@attribute 'a b' numeric\n@attribute c {x,y}\n@data\n1.5,'x'\n?,y\n2,y\n",
    "lap,wait,at\n1:02:03,1 day 2h,9:30 pm\n4:13,PT90M,23:59:59.5\n0:59:01,45 min,0:00\n",
    'v,n,say\n"[0.5, 1e-3]",1.5D+03,"a \\"b\\""\n"[2, -1]",2x10^3,c\n',
)


def seeds() -> list[bytes]:
    files = [text.encode() for text in TEXTS]
    files += [TEXTS[1].encode(encoding) for encoding in ("utf-16", "utf-16-be", "cp1252")]
    return [b"\0" + file for file in (*files, gzip.compress(files[0], mtime=0))]


def check(data: bytes) -> bool:
    options, content = OPTIONS[sum(data[:1]) % len(OPTIONS)], data[1:]
    try:
        table = load_table(io.BytesIO(content), options)
    except TableError:
        return False
    assert table.frame.shape == table.written.shape
    assert table.frame.height == len(table.lines) > 0
    assert (np.diff(table.lines) > 0).all()
    try:
        matrix = (encoder := TableEncoder()).fit_transform(table.frame)
    except TableError:
        return False
    assert np.isfinite(matrix).all()
    first_line = content.splitlines()[0].decode("cp1252", "replace").strip('"')
    if table.frame.width > 1 and (
        match_names(table.frame.columns, [first_line]) or one_short(table)
    ):
        return True  # By design, a later file that starts with a lone name has just that column.
    again = load_table(io.BytesIO(content), options, known=table.schema)
    np.testing.assert_array_equal(encoder.transform(again.frame), matrix)
    return True


def one_short(table) -> bool:
    """Tell whether the header is one name, above rows that each start with a name of their own."""
    return table.frame.width == 2 and any("one short" in str(x) for x in table.notices)
