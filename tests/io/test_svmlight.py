import bz2
import contextlib
import gzip
import io
import locale
import lzma
import re
from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from widemargin._formats import text
from widemargin._formats.svmlight import is_svmlight
from widemargin.io import read_svmlight, write_svmlight

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)
finite = st.floats(allow_nan=False, allow_infinity=False, allow_subnormal=False)

CLEAN = b"1 1:0.5 3:-2\n-1\n2.5 2:1000\n"
TABLE, LABELS = [[0.5, 0, -2], [0, 0, 0], [0, 1000, 0]], [1, -1, 2.5]
SPELLINGS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace(b"\n", b"\r\n"),
    "cr": CLEAN.replace(b"\n", b"\r"),
    "no last break": CLEAN.strip(),
    "blank lines": b"\n \t\n" + CLEAN.replace(b"\n", b" \n\n"),
    "comments": b"# caf\xe9 4:1\n" + CLEAN.replace(b"\n", b"#a 9:9\n"),
    "bom": b"\xef\xbb\xbf" + CLEAN.replace(b"\n-1", b"\n\xef\xbb\xbf-1"),
    "utf-16": CLEAN.decode().encode("utf-16"),
    "loose": b" +1 qid:7\t3:-2.  1: .5\n-1.0 qid:x 2:0\n25E-1 +002:+1e+3\n",
    "gzip": gzip.compress(CLEAN[:9]) + gzip.compress(CLEAN[9:]),
    "bzip2": bz2.compress(CLEAN),
    "xz": lzma.compress(CLEAN),
}


def read(content, **options):
    return read_svmlight(io.BytesIO(content), **options)


class Trickle:
    def __init__(self, content):
        self.stream = io.BytesIO(content)

    def read(self, size):
        return self.stream.read(1)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_reads_the_same(spelling, tmp_path):
    content = SPELLINGS[spelling]
    (tmp_path / "data").write_bytes(content)
    for source in (tmp_path / "data", io.BytesIO(content), Trickle(content)):
        X, y = read_svmlight(source)
        assert (X.toarray().tolist(), y.tolist(), X.nnz) == (TABLE, LABELS, 3)


def test_text_streams_work_both_ways_and_stay_open():
    stream = io.StringIO()
    write_svmlight(TABLE, LABELS, stream)
    assert stream.getvalue() == CLEAN.decode()
    stream.seek(0)
    assert read_svmlight(stream)[0].toarray().tolist() == TABLE
    assert not stream.closed


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"1 2:4O", '"2:4O" is not a number'),
        (b"1 2:0,5", '"2:0,5" is not a number'),
        (b"1 2:1e", "is not a number"),
        (b"1 2:0x10", "is not a number"),
        (b"1 2:nan", "missing or infinite"),
        (b"1 2:", "missing or infinite"),
        (b"1 2: 3:1", "missing or infinite"),
        (b"1 2:1e999", "too large"),
        (b"1 2:1 5:1 2:3", 'index "2" occurs twice'),
        (b"1 -2:1", "not a whole number"),
        (b"1 0.5 0.7", "not an index:value pair"),
        (b"1 2147483647:1", "above the limit"),
        (b"1 " + b"9" * 5000 + b":1", "above the limit"),
        (b"1 0:1", "zero_based=True"),
        (b"1:1 2:1", "start with a label"),
        (b"1,2 1:1", "several labels"),
        (b"\x1b[0mcat 1:1", r'"\x1b[0mcat" is not a number'),
        (b"3, 7 1:1", "multilabel"),
        (b"6616 120 101", "a line of sizes"),
        (b"-1:0.5 2:1", "with no weight"),
        (b"1 |f a:1 b:2", "Vowpal Wabbit"),
        (b"1 0:3:1 1:9:1", "LIBFFM"),
        (b"1 cost:2 1:1", "cost: and sid:"),
        (b"1 height:2 mass:1", "the features have names"),
        (b"1,1:0.5,2:3", "not commas"),
        (b"1 1:0.5, 2:3", "not commas"),
        (b"cat 1:0.5", "the label is a word"),
        (b"\0\1\2", "not plain text"),
    ],
    ids=lambda value: repr(value[:20]),
)
@pytest.mark.parametrize("opened", [io.BytesIO, Trickle])
def test_errors_give_line_and_cause(line, cause, opened):
    with pytest.raises(ValueError, match=f"the input, line 4: .*{re.escape(cause)}"):
        read_svmlight(opened(b"# about\r\n1 1:1\r\n\r\n" + line + b"\n1 1:1\n"))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "has no rows"),
        (b"# nothing\n", "has no rows"),
        (gzip.compress(CLEAN)[:-6], "cut short"),
        (bz2.compress(CLEAN)[:-6], "cut short"),
        (b"PK\x03\x04....", "zip file"),
        (gzip.compress(b"#" * (2**20 - 1) + b"\n") * 4000, "limit of 67,108,864 bytes"),
    ],
    ids=range(6),
)
def test_unreadable_files_are_named(content, cause, tmp_path):
    (tmp_path / "data").write_bytes(content)
    with pytest.raises(ValueError, match=f"data .*{cause}"):
        read_svmlight(tmp_path / "data")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        *(
            (row * 9, True)
            for row in (b"1,3 1:0.5\n", b"cat 1:2 2:3\n", b" 4:1 9:1\n", b"1 0:3:1\n")
        ),
        *((row * 9, True) for row in (b"1 |f a:1 b:2\n", b"1,1:0.5,2:3\n", b"1\tqid:3\t1: 0.5\n")),
        (b"9 120 3\n" + b"0,2 1:1 7:1\n" * 9, True),
        (b"1\n-1\n1 1:10 2:35\n", True),
        (b"1 1:0,5 2:1,5\n", True),
        (b"y start\n" + b"1 10:30\n" * 9, False),
        (b"1 08:30\n0 9:15\n", False),
        (b"1,10:30\n0,9:15\n", False),
        (b"y\tscore\n" + b"1\t3:1\n" * 9, False),
        (b"1,2,3\n4,5,6\n", False),
        (b"id,place\n" + b"1,chr1:12345\n" * 9, False),
        (b"spam\tcall at 10:30 or 11:15\n" * 9, False),
    ],
)
def test_every_dialect_is_told_from_a_table(content, expected):
    assert is_svmlight(content) == expected


def test_libsvm_reads_what_is_written():
    X = sparse.csr_matrix(([1e-310, 0, 5e-324, 2.5e-308, 1], [0, 1, 2, 3, 0], [0, 4, 5]))
    write_svmlight(X, [1, 2], stream := io.StringIO())
    assert stream.getvalue() == "1 4:2.5e-308\n2 1:1\n"


def test_an_endless_line_is_refused(monkeypatch):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 1000)
    with pytest.raises(ValueError, match="has a line of over"):
        read(b"1" * 2000)


def test_columns_do_not_depend_on_which_indices_occur():
    for zero_based, expected in ((False, [0, 7, 0, 0]), (True, [0, 0, 7, 0])):
        X, _ = read(b"1 2:7\n", n_features=4, zero_based=zero_based)
        assert X.toarray().tolist() == [expected]
    with pytest.raises(ValueError, match=r"line 2: index 5 .* n_features=9"):
        read(b"1 4:1\n1 5:1 9:1\n", n_features=4)
    assert read(b"1 2147483646:1\n", zero_based=True)[0].shape == (1, 2**31 - 1)


@seeded
@given(st.text("0123456789", min_size=1, max_size=24), st.integers(0, 24), st.integers(-30, 30))
def test_numbers_round_as_python_does(digits, point, exponent):
    word = f"{digits[:point]}.{digits[point:]}e{exponent}"
    assert read(word.encode())[1][0].hex() == float(word).hex()


@seeded
@given(st.floats(0, 1e308), st.sampled_from([-1, 0, 1]))
def test_numbers_halfway_between_floats_round_correctly(value, nudge):
    with localcontext(prec=1200):
        middle = (Decimal(value) + Decimal(np.nextafter(value, np.inf))) / 2
        word = str(middle * (1 + nudge * Decimal("1e-900")))
    assert read(word.encode())[1][0] == float(word)


@pytest.mark.parametrize(
    "word", ["1e-400", "4.9e-324", "0e999999999999999999999", "9007199254740993", "1e23", "-0"]
)
def test_numbers_at_the_edges(word):
    assert read(word.encode())[1][0].hex() == float(word).hex()


def test_a_decimal_comma_locale_changes_nothing():
    before, stream = locale.setlocale(locale.LC_NUMERIC), io.BytesIO()
    try:
        locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
    except locale.Error:
        pytest.skip("no German locale")
    try:
        write_svmlight(*read(b"1.5e-320 1:0.12345678901234568\n"), stream)
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)
    assert stream.getvalue() == b"1.5e-320 1:0.12345678901234568\n"


@seeded
@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2), elements=finite | st.just(0.0)),
    st.sampled_from([np.asarray, np.asfortranarray, sparse.csr_array, sparse.coo_matrix]),
    st.booleans(),
)
def test_written_tables_read_back_exactly(table, container, zero_based):
    stream, labels = io.BytesIO(), table[:, 0]
    write_svmlight(container(table), labels, stream, zero_based=zero_based)
    for reader in (read_svmlight, load_svmlight_file):
        stream.seek(0)
        X, y = reader(stream, n_features=table.shape[1], zero_based=zero_based)
        assert np.array_equal(X.toarray(), table) and np.array_equal(y, labels)


@seeded
@given(st.lists(st.sampled_from([*b"0123 :.e-#\n\r", 0, 255]) | st.integers(0, 255)).map(bytes))
def test_any_bytes_give_sound_rows_or_a_format_error(noise):
    for content in (noise, b"1 1:" + noise, b"BZh" + noise, b"\x1f\x8b" + noise):
        with contextlib.suppress(text.FormatError):
            X, y = read(content)
            X.check_format(full_check=True)
            assert X.shape[0] == len(y) and np.isfinite(X.data).all()


@pytest.mark.parametrize("name", ["data.txt", "data.gz", "data.bz2"])
def test_files_agree_with_scikit_learn(name, tmp_path):
    rows = 7000 if name == "data.txt" else 50
    table = np.random.default_rng(0).normal(size=(rows, 50)).round(3).clip(0)
    labels, path = np.arange(rows) % 3, str(tmp_path / name)
    write_svmlight(table, labels, path)
    assert np.array_equal(load_svmlight_file(path)[0].toarray(), table)
    dump_svmlight_file(
        table, labels, path := str(tmp_path / "plain"), comment="about", query_id=labels
    )
    theirs, ours = load_svmlight_file(path), read_svmlight(path, zero_based=True)
    assert (theirs[0] != ours[0]).nnz == 0 and np.array_equal(theirs[1], ours[1])


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([[np.nan]], [1], "X holds NaN"),
        ([[1]], [np.inf], "y holds NaN"),
        ([[1]], ["cat"], "labels are numbers"),
        ([[1]], [1, 2], "needs 1 labels"),
        ([["a"]], [1], "table of numbers"),
    ],
)
def test_what_cannot_be_written_leaves_no_file(X, y, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        write_svmlight(X, y, tmp_path / "data")
    assert not list(tmp_path.iterdir())
