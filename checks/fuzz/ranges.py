"""Range files: what is read is in order, and survives being written."""

import io

import numpy as np

from checks.fuzz.scratch import scratch_file
from widemargin._formats.packing import FormatError
from widemargin._formats.ranges import read_ranges, write_ranges


def seeds() -> list[bytes]:
    features = b"x\n-1 1\n1 0.5 7\n4 -1e-3 2e300 # note\r\n2 3 3\n"
    return [features, b"y\n0 1\n-20 35.5\n" + features, features.decode().encode("utf-16")]


def check(data: bytes) -> bool:
    try:
        ranges = read_ranges(io.BytesIO(data))
    except FormatError:
        return False
    assert ranges.target[0] < ranges.target[1]
    assert (np.diff(ranges.indices) > 0).all()
    assert (ranges.least <= ranges.greatest).all()
    assert np.isfinite([ranges.least, ranges.greatest]).all()
    write_ranges(ranges, scratch_file())
    np.testing.assert_equal(vars(read_ranges(scratch_file())), vars(ranges))
    return True
