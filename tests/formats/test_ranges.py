import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from widemargin._formats.packing import FormatError
from widemargin._formats.ranges import LabelRange, Ranges, read_ranges, write_ranges

finite = st.floats(allow_nan=False, allow_infinity=False)
intervals = st.lists(finite, min_size=2, max_size=2, unique=True).map(sorted).map(tuple)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(
    intervals,
    st.dictionaries(st.integers(0, 2**31 - 2), intervals),
    st.none() | st.builds(LabelRange, intervals, intervals),
)
def test_ranges_read_back_exactly(tmp_path_factory, target, features, labels):
    path, indices = tmp_path_factory.getbasetemp() / "ranges", sorted(features)
    least, greatest = (np.array([features[i][end] for i in indices]) for end in (0, 1))
    write_ranges(Ranges(target, np.array(indices), least, greatest, labels), path)
    back = read_ranges(path)
    assert (back.target, back.labels, back.indices.tolist()) == (target, labels, indices)
    assert np.array_equal(back.least, least) and np.array_equal(back.greatest, greatest)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "ends before"),
        ("y\n0 1\n2 3\n", "ends before"),
        ("1 1:0.5\n", "line 1: .* not one of x, y"),
        ("x\n-1 1\n1 0 25", "cut short"),
        ("x\n1 -1\n", "line 2: the lower limit"),
        ("x\n-1 1\n\n1 0\n", "line 4: expected 3"),
        ("x\n-1 1\n1 0 nan\n", 'line 3: "nan" is not a finite'),
        ("x\n-1 1\n1.5 0 1\n", "line 3: 1.5 is not a whole"),
        ("x\n-1 1\n1 2 1\n", "line 3: the least value"),
        ("x\n-1 1\n1 0 1\n1 0 2\n", "line 4: index 1 has a range already"),
    ],
)
def test_faults_are_placed(content, message):
    with pytest.raises(FormatError, match=message):
        read_ranges(io.StringIO(content))
