import bz2
import csv
import datetime as dt
import gzip
import io
import lzma
import pickle
import sys
from dataclasses import asdict

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from widemargin.io import read_table
from widemargin.io._tables import reader
from widemargin.io._tables.messages import TableError
from widemargin.io._tables.reader import load_table
from widemargin.io._tables.records import Options, Schema

CLEAN = "town,mass,count\nSão Paulo,1250.5,3\nOslo,,4\nOslo,-0.25,5\nNew York,7.0,6\n"
NAMES = ["town", "mass", "count"]
ROWS = [("São Paulo", 1250.5, 3), ("Oslo", None, 4), ("Oslo", -0.25, 5), ("New York", 7.0, 6)]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
HEAD, BODY = CLEAN.split("\n", 1)


def load(content, known=None, labels=(), **options):
    stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
    return load_table(stream, Options(**options), known=known, labels=labels)


def column(*cells, **options):
    text = "x;y\n" + "".join(f"{cell};1\n" for cell in cells)
    return load(text, **options).frame["x"].to_list()


def workbook(**sheets):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return stream.getvalue()


def parquet():
    stream = io.BytesIO()
    pl.DataFrame(ROWS, schema=NAMES, orient="row").write_parquet(stream)
    return stream.getvalue()


SAME_TABLE = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1250", "1.250"),
    "thousands spaces": EUROPEAN.replace("1250", "1\xa0250"),
    "thousands commas": CLEAN.replace("1250.5", '"1,250.5"'),
    "currency": CLEAN.replace("1250.5", "$1250.5").replace("-0.25", "($0.25)"),
    "separator line": "sep=;\n" + EUROPEAN,
    "padded title": "Report, 2024;;\n;;\n" + EUROPEAN,
    "details": "# by us, today, here\nRows:,4\n\n" + CLEAN,
    "group names": "Place,Values,\n" + CLEAN,
    "units": f"{HEAD}\n,kg,-\n{BODY}",
    "footer": CLEAN + "\nSource: our own survey\n",
    "total": CLEAN + "Total,1257.25,18\n,,\n",
    "joined files": CLEAN.replace("Oslo,-", HEAD + "\nOslo,-"),
    "empty rows": CLEAN.replace("\n", "\n  \n,,\n"),
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "stray spaces": CLEAN.replace(",", " , ").replace("New York", ' "New York"'),
    "markers": CLEAN.replace(",,", ",?,"),
    "dash": CLEAN.replace(",,", ",-,"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "decomposed": CLEAN.replace("ã", "a\u0303"),
    "markdown": "|town|mass|count|\n|---|--:|---|\n"
    + "".join(f"| {line.replace(',', ' | ')} |\n" for line in BODY.splitlines()),
    "aligned": "town         mass  count\n"
    + "".join(f"{a:<10}{b or ''!s:>7}{c:>7}\n" for a, b, c in ROWS),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    **{packing.__name__: packing.compress(CLEAN.encode()) for packing in (gzip, bz2, lzma)},
    "excel": workbook(empty=[], cover=[["Survey"]], data=[["A title"], [], NAMES, *ROWS]),
    "parquet": parquet(),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_a_file_as_people_save_it_equals_the_clean_one(name):
    frame = load(SAME_TABLE[name]).frame
    assert (frame.columns, frame.rows()) == (NAMES, ROWS)


def test_paths_and_streams(tmp_path):
    path = tmp_path / "table [1].csv"
    path.write_bytes(CLEAN.encode())
    for given_source in (path, str(path), io.StringIO(CLEAN)):
        assert read_table(given_source).rows() == ROWS


def test_skipped_content_is_a_warning():
    with pytest.warns(UserWarning, match="1 line below the table, from line 6"):
        read_table(io.StringIO(SAME_TABLE["total"]))


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,25;3,5\n2,5;4\n", ["column_1", "column_2"], [(1.25, 3.5), (2.5, 4)]),
        ("x\n1,5\n2,25\n", ["x"], [(1.5,), (2.25,)]),
        ("city\nNew York\nSan Jose\n", ["city"], [("New York",), ("San Jose",)]),
        (" 1.5  2\n-3   4e1\n", ["column_1", "column_2"], [(1.5, 2), (-3, 40)]),
        ("y,s\n+,ac\n-,gt\n", ["y", "s"], [("+", "ac"), ("-", "gt")]),
        ("+,ac\n+,gt\n", ["column_1", "column_2"], [("+", "ac"), ("+", "gt")]),
        (",a\n0,5\n1,6\n", ["column_1", "a"], [(0, 5), (1, 6)]),
        ("0,1,2\n.5,3,1\n.2,1,4\n", ["0", "1", "2"], [(0.5, 3, 1), (0.2, 1, 4)]),
        ("a,a,a_2\n1,2,3\n", ["a", "a_3", "a_2"], [(1, 2, 3)]),
        ('a,b\n5" disk,1\n"x""y",2\n', ["a", "b"], [('5" disk', 1), ('x"y', 2)]),
        ("a,b,c\n1,2\n3,4,5\n6,7\n", [*"abc"], [(1, 2, None), (3, 4, 5), (6, 7, None)]),
        ("^a.*$,*\n1,x\n", ["_a.*$", "*"], [(1, "x")]),
        ("# a b\n1 2\n3 4\n", ["a", "b"], [(1, 2), (3, 4)]),
        ("a,b\n1,2\n# note\n3,4\n", ["a", "b"], [(1, 2), (3, 4)]),
        ('"a" "b"\n"1" 3 "x y"\n"2" 4 "z"\n', ["column_1", "a", "b"], [(1, 3, "x y"), (2, 4, "z")]),
    ],
)
def test_small_layouts(text, names, rows):
    frame = load(text).frame
    assert (frame.columns, frame.rows()) == (names, rows)


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1.234", "2.500"], {"decimal": ","}, [1234, 2500]),
        (["1,234", "2,5"], {"decimal": ","}, [1.234, 2.5]),
        (["39.1 mm", "NA", "4 mm"], {}, [39.1, None, 4]),
        (["39.1 mm", "4 m"], {}, ["39.1 mm", "4 m"]),
        (["2.5-", "\u22121", "\uff12"], {}, [-2.5, -1, 2]),
        (["12%", "3.5 %"], {}, [0.12, 0.035]),
        (["12%", "-7%", "150%", "9", "0.25"], {}, [0.12, -0.07, 1.5, 0.09, 0.25]),
        (["TRUE", "false", "NA"], {}, [True, False, None]),
        (["NA", "-99", "DE"], {"missing": ["-99"]}, ["NA", None, "DE"]),
        (["01", "1.0"], {"categorical": ["X"]}, ["01", "1.0"]),
        (["1" * 20, "1" * 19 + "2"], {}, ["1" * 20, "1" * 19 + "2"]),
        (["1", "2", "3+"] * 5, {}, ["1", "2", "3+"] * 5),
        (["2024-01-31 23:30:00-01:00"], {}, [dt.datetime(2024, 2, 1, 0, 30)]),
        (["1/31/2024 1:05 PM"], {}, [dt.datetime(2024, 1, 31, 13, 5)]),
        (["01/02/2024"], {"day_first": False}, [dt.date(2024, 1, 2)]),
        (["01/02/24", "13/02/24"], {}, [dt.date(2024, 2, 1), dt.date(2024, 2, 13)]),
        (["01.02.2024", "1 Feb 2024", "February 1, 2024"], {}, [dt.date(2024, 2, 1)] * 3),
    ],
)
def test_cells(cells, options, expected):
    assert column(*cells, **options) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,2\n\n4O,3\n5,6\n", r'line 4, column "a": "4O" is not a number.*--categorical a\.'),
        ("a;b\n1.5;1\n2.5;1\n3,5;1\n", r'line 4, column "a": "3,5" is not a number'),
        ("a;b\n1.125;1\n2.375;1\n3,5;1\n", r'column "a".*--decimal'),
        ("a;b\n1;2\n1,234;3\n", r'line 3, column "a".*--decimal \. or --decimal ,'),
        ("a,b\n01/02/2024,1\n", r'line 2, column "a".*--day-first or --no-day-first'),
        ("a,b\n2024-01-01,1\n2024-02-30,1\n", r'line 3, column "a".*is not a date'),
        ("a,b\n1,2\ninf,3\n", r"line 3.*not a finite number.*--missing inf"),
        ("1,2,x\n5,4,3\n7,6,5\n", r"line 1.*--header or --no-header"),
        ("a,b\n1,2\n3,4,5\n6,7\n", r"line 3: it has 3 fields, but the table has 2"),
        ("a,b,c\n1,2,3\n4,5,6\n7,8", r"line 4: it has 2 fields"),
        ('a,b\n1,x\n2,"y', r"line 3: a quotation mark.*cut short"),
        ("a,b\n\u0416\u0438\u0437\u043d\u044c,1\n".encode("cp1251"), r"line 2.*--encoding cp1251"),
        ("a,b\n", "no rows"),
        ("4O,1\n5,2\n6,3\n", r"line 1.*--header or --no-header"),
        (workbook(text=[["a"], ["3.750"], ["1.125"]]), r'row 2, column "a".*--decimal'),
        ("", "empty"),
        ("+1 1:0.5 2:3\n-1 1:2 3:4\n", "svmlight"),
        ('[{"a": 1}]', "JSON"),
        (bytes(range(256)), "not text"),
        (SAME_TABLE["gzip"][:-9], "cut short"),
        (SAME_TABLE["excel"][:-99], "not a readable workbook"),
        (SAME_TABLE["parquet"][:-9], "cut short"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_errors_name_the_place_and_the_flag(content, message):
    with pytest.raises(TableError) as caught:
        load(content)
    with pytest.raises(ValueError, match=message):
        raise ValueError(pickle.loads(pickle.dumps(caught.value)).message.with_flags())


def test_the_library_spells_options_as_arguments():
    with pytest.raises(ValueError, match=r"pass categorical=\['x'\]"):
        column(1, 2, "4O")
    with pytest.raises(ValueError, match="'header' parameter"):
        read_table(io.StringIO(CLEAN), header=0)


def test_rows_keep_their_lines_and_their_text():
    table = load('Title\n\ny,note\n01,"two\nlines"\n\n1.0,x\n')
    assert table.lines.tolist() == [4, 7]
    assert table.written["y"].to_list() == ["01", "1.0"]
    assert table.frame["note"].to_list() == ["two\nlines", "x"]


def test_a_workbook_keeps_every_digit_its_dates_and_its_row_numbers():
    rows = [[0.1234567890123456, dt.date(2024, 2, 1), "007"], [1e-12, dt.date(2024, 3, 4), "b7"]]
    content = workbook(first=[["z"], [1]], second=[[], ["x", "day", "code"], *rows])
    table = load(content, sheet="Second", categorical=["code"])
    assert table.frame.rows() == [tuple(row) for row in rows]
    assert table.lines.tolist() == [3, 4]
    with pytest.raises(TableError, match='"first", "second"'):
        load(content, sheet=3)


def test_a_prediction_file_is_read_as_the_training_file_was():
    trained = load("Mass;code;day;y\n1,5;a;13/01/2024;u\n2,5;b;14/01/2024;v\n").schema
    known = Schema(**asdict(trained))
    frame = load("day;CODE;mass;other\n01/02/2024;01;1.234;4O\n", known).frame
    assert frame.to_dicts() == [
        {"day": dt.date(2024, 2, 1), "code": "01", "Mass": 1234, "other": "4O"}
    ]
    with pytest.raises(TableError, match=r'line 2, column "Mass".*in training'):
        load("Mass;code\nheavy;a\n", known)


def test_a_unit_must_be_the_one_known_from_training():
    known = load("x,y\n1 kg,1\n2 kg,2\n").schema
    assert load("x,y\n3 kg,1\n4,1\n", known).frame["x"].to_list() == [3, 4]
    with pytest.raises(TableError, match='"3 g" is not a number'):
        load("x,y\n3 g,1\n", known)


def test_a_prediction_file_without_names_may_lack_the_labels():
    known = load("u,1,2\nu,3,4\n").schema
    assert load("5,6\n", known, ["column_1"]).frame.to_dicts() == [{"column_2": 5, "column_3": 6}]


@pytest.mark.parametrize("name", ["gzip", "excel"])
def test_the_unpacked_size_is_limited(name, monkeypatch):
    monkeypatch.setattr(reader, "MAX_UNPACKED_BYTES", 20)
    with pytest.raises(TableError, match="limit of 20 bytes"):
        load(SAME_TABLE[name])


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(ImportError, match=r"widemargin\[cli\]"):
        read_table(io.StringIO(CLEAN))


def test_a_processor_that_polars_would_crash_on_is_named(monkeypatch, tmp_path):
    warning = "import warnings; warnings.warn('Missing required CPU features.', RuntimeWarning)"
    (tmp_path / "polars.py").write_text(warning)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "polars")
    with pytest.raises(ImportError, match=r"polars\[rtcompat\]"):
        read_table(io.StringIO(CLEAN))


words = st.text('abé ,;"\n\t|', max_size=6).map(lambda middle: f"k{middle}z")
floats = st.floats(allow_nan=False, allow_infinity=False)
records = st.lists(st.tuples(words, floats, st.integers(-(2**62), 2**62)), min_size=1, max_size=8)


@settings(derandomize=True, deadline=None, max_examples=80, database=None)
@given(
    records,
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_what_the_csv_module_writes_is_read_back(rows, separator, decimal, quoting, encoding, end):
    rows = [("first", 0.5, 1), *rows]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end)
    writer.writerows([NAMES, *((a, repr(b).replace(".", decimal), c) for a, b, c in rows)])
    assert load(text.getvalue().encode(encoding)).frame.rows() == rows


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.text('a1 0,;."\n\n\t-#/é', max_size=30))
def test_any_text_gives_a_table_or_a_named_cause(text):
    try:
        table = load(text)
    except TableError as error:
        assert str(error).startswith("the input")
    else:
        assert table.frame.height == table.written.height == len(table.lines) > 0


@pytest.mark.parametrize("separator", [";", "\t"])
@pytest.mark.parametrize("head", ["mass;a;b;c\n", "", "Birds, 2024\nmass;a;b;c\n"])
@pytest.mark.filterwarnings("ignore:Skipped 1 line above")
def test_one_decimal_comma_in_each_row_is_not_the_separator(head, separator):
    body = "".join(f"{n},25;red;tall;Oslo\n" for n in range(30))
    frame = load((head + body).replace(";", separator)).frame
    assert frame.rows() == [(n + 0.25, "red", "tall", "Oslo") for n in range(30)]


@pytest.mark.parametrize("head", ["a,b,tags\n", ""])
def test_one_semicolon_in_each_row_is_not_the_separator(head):
    frame = load(head + "".join(f"{n},7,red;tall\n" for n in range(30))).frame
    assert frame.rows() == [(n, 7, "red;tall") for n in range(30)]


def test_dates_speak_for_a_separator_as_numbers_do():
    frame = load("Oslo,2024-01-30,a|b\nOslo,2024-01-31,c|d\n").frame
    assert frame.row(1) == ("Oslo", dt.date(2024, 1, 31), "c|d")


def test_a_quoted_value_between_spaces_may_be_long():
    frame = load(f'n text\n1 "{"ACGT" * 50_000}"\n2 "a ""b"""\n').frame
    assert frame["text"].to_list() == ["ACGT" * 50_000, 'a "b"']


def test_a_damaged_workbook_is_refused_or_read_right():
    content, refused = workbook(data=[NAMES, *ROWS]), 0
    contents = content.index(b"PK\x01\x02")
    for place in range(contents, len(content), 5):
        try:
            frame = load(content[:place] + b"\xfe" + content[place + 1 :]).frame
        except TableError:
            refused += 1
        else:
            assert frame.rows() == ROWS
    assert refused > 20


def test_a_cell_that_equals_a_name_in_a_comment_stays_data_in_a_later_file():
    content = b"# x kind z\n1.0  ab  -3\n2.0  x   5\n4.0  cd  6\n"
    first = load(content)
    assert first.frame.to_dict(as_series=False)["kind"] == ["ab", "x", "cd"]
    assert load(content, first.schema).frame.rows() == first.frame.rows()


@pytest.mark.parametrize("encoding", ["utf-9", "ut\udc8bf-8", "undefined"])
def test_an_unusable_encoding_is_named(encoding):
    with pytest.raises(TableError, match="is unknown"):
        load(CLEAN.encode(), encoding=encoding)
