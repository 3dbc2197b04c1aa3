"""`TableEncoder`'s own reading of numbers, dates and booleans from text, as in a web form.

The first byte of an input chooses the options, and the rest are rows with commas between their
cells. A table that is fitted gives finite numbers, and the same ones a row at a time.
"""

import numpy as np

from widemargin._data import dense
from widemargin.io import TableEncoder
from widemargin.io._tables.messages import TableError

OPTIONS = (
    {},
    {"calendar": True, "mark_missing": True, "clip": "dates"},
    {"pieces": 3, "calendar": True, "max_categories": 2},
    {"text": ["x0"], "scale": False},
)

ROWS = (
    "red fox,1.5,2024-01-31,true,a\nRed  Fox,NA,2024-02-29T10:30+01:00,false,A\n"
    "grey owl,-2e3,2026-06-01 23:59:59,TRUE,\nnull,7,,false,b\n"
)


def seeds() -> list[bytes]:
    return [bytes([number]) + ROWS.encode() for number in range(len(OPTIONS))]


def check(data: bytes) -> bool:
    encoder = TableEncoder(**OPTIONS[sum(data[:1]) % len(OPTIONS)])
    lines = data[1:].decode(errors="replace").splitlines() or [""]
    rows = [{f"x{at}": cell for at, cell in enumerate(line.split(","))} for line in lines]
    try:
        matrix = dense(encoder.fit(rows).transform(rows))
    except TableError:
        return False
    assert matrix.shape == (len(rows), len(encoder.get_feature_names_out()))
    assert np.isfinite(matrix).all()
    last = dict.fromkeys(encoder.kinds_) | rows[-1]
    np.testing.assert_array_equal(dense(encoder.transform(last)), matrix[-1:])
    return True
