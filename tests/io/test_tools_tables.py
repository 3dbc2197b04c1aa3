"""Tables as pandas, R, Spark, Weka, spreadsheets, instruments and scientific codes write them."""

import datetime as dt
import io
import re
import tarfile
import warnings
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from widemargin.io import TableEncoder, read_table

N = 30
RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "mass": RANDOM.normal(size=N).round(2),
        "size": RANDOM.uniform(1, 9, N).round(4),
        "kind": ["fern", "moss", "reed"] * (N // 3),
    }
)
ROWS = list(FRAME.itertuples(index=False, name=None))


def read(content, **options):
    """Return the table and its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        stream = io.BytesIO(content.encode() if isinstance(content, str) else content)
        return read_table(stream, **options), " ".join(str(w.message) for w in caught)


def lines(form, head="", rows=ROWS):
    return head + "".join(form.format(*row, n=n + 1) + "\n" for n, row in enumerate(rows))


def column(*cells, **options):
    return read(lines("{};{n}", "x;n\n", [[cell] for cell in cells]), **options)[0]["x"].to_list()


def used(table):
    with warnings.catch_warnings(action="ignore"):
        return list(TableEncoder().fit(table).kinds_)


def saved(write, *arguments, **options):
    write(stream := io.BytesIO(), *arguments, **options)
    return stream.getvalue()


ARFF = "% Plants\n@RELATION p\n@attribute mass real\n@ATTRIBUTE 'size' NUMERIC\n"
SETTINGS = "".join(f"Setting {n}: on, {n}\n" for n in range(220))
SAME_TABLE = {
    "R with spaces": lines('"{n}" {} {} "{}"', '"mass" "size" "kind"\n'),
    "R unquoted": lines("{n}\t{}\t{}\t{}", "mass\tsize\tkind\n"),
    "R with named rows": lines('"plant {n}";{};{};"{}"', '"mass";"size";"kind"\n'),
    "R write.csv2": lines('"{n}";{};{};"{}"', '"";"mass";"size";"kind"\n').replace(".", ","),
    "pandas printed": FRAME.to_string(),
    "pandas Markdown": lines("| {n} | {} | {} | {} |", "| | mass | size | kind |\n|-:|---|-|-|\n"),
    "Weka CSV": lines("{},{},'{}'", "'mass','size','kind'\n"),
    "ARFF": lines("{}, {}, '{}'", ARFF + "@attribute kind {fern, moss,reed}\n\n@data\n% rows\n"),
    "NumPy": lines("{} {} {}", "# mass size kind\n"),
    "NumPy with commas": lines("{},{},{}", "# mass,size,kind\n"),
    "NumPy, names with commas": lines("{} {} {}", "# Run 7, of today\n# mass,size,kind\n"),
    "gnuplot": lines("{}\t{}\t{}", "# Made by code\n#mass\tsize\tkind\n"),
    "MATLAB": lines("  {:.7e}  {:.7e}  {}", "% mass size kind\n"),
    "names with another separator": lines("{}\t{}\t{}", "mass,size,kind\n"),
    "tabs and spaces": lines("{}   {}\t{}", "mass size\tkind\n"),
    "doubled tabs": lines("{}\t{}\t{}", "mass\tsize\tkind\n").replace("\tmoss", "\t\tmoss", 2),
    "Fortran": re.sub(r"(\d)E", r"\1D", lines(" {:.6E} {:.6E} {}", " mass size kind\n")),
    "long preamble": lines("{}\t{}\t{}", SETTINGS + "[Data]\nmass\tsize\tkind\n", ROWS * 10)
    + "[End]\n",
    "kept as text": lines('{},{},="{}"', "mass,size,kind\n"),
    "decimal commas between spaces": lines("{} {} {}", "mass size kind\n").replace(".", ","),
}


@pytest.mark.parametrize("name", SAME_TABLE)
def test_a_tools_file_holds_the_table(name):
    table = read(SAME_TABLE[name])[0]
    assert used(table) == ["mass", "size", "kind"]
    assert table.select("mass", "size", "kind").rows() == ROWS * (table.height // N) != []


INDEXES = {
    "filtered": FRAME.set_axis(np.arange(N) * 3 + 7),
    "joined": pd.concat([FRAME[:10]] * 3),
    "dates": FRAME.set_axis(pd.date_range("2024-01-01", periods=N)),
    "two levels": pd.concat({"a": FRAME[:15], "b": FRAME[15:]}),
    "few rows": FRAME[3:9],
}


@pytest.mark.parametrize("name", INDEXES)
@pytest.mark.parametrize("method", ["to_csv", "to_excel", "to_parquet"])
def test_a_pandas_index_is_set_aside(name, method):
    options = {"engine": "xlsxwriter"} if method == "to_excel" else {}
    assert used(read(saved(getattr(INDEXES[name], method), **options))[0]) == [
        "mass",
        "size",
        "kind",
    ]


def test_an_index_that_was_saved_twice_or_reset_is_set_aside():
    again = pd.read_csv(io.StringIO(INDEXES["filtered"].to_csv()))
    for table in (again, read(again.to_csv())[0], INDEXES["filtered"].reset_index()):
        assert used(table) == ["mass", "size", "kind"]
    assert used(read(INDEXES["filtered"].to_csv(header=False))[0])[0] == "column_2"
    assert "column_1" in TableEncoder(keep=["column_1"]).fit(read(FRAME.to_csv())[0]).kinds_


def test_an_index_beside_text_alone_does_not_hide_the_names():
    assert read(FRAME[["kind"]].assign(y=["a", "b"] * 15).to_csv())[0].columns[1:] == ["kind", "y"]


def test_unnamed_measurements_are_no_index():
    table = pl.DataFrame(RANDOM.integers(0, 9, (N, 2))).with_columns(age=FRAME["size"].to_numpy())
    assert used(table) == ["column_0", "column_1", "age"]
    assert used(read(lines("{},{},{}", ",size,kind\n"))[0]) == ["column_1", "size", "kind"]


@pytest.mark.parametrize("separator", [",", "\t", ";"])
@pytest.mark.parametrize(
    "odd",
    [
        {4: '"', 5: '"'},
        {4: '"', 9: '"', 20: '"'},
        {0: '"Back soon', 29: 'a 5"'},
        {7: '"never closed'},
        {7: '"Quoted" at the start', 8: 'and at the "end"'},
        {3: '12" disk', 4: '5" disk'},
    ],
)
@pytest.mark.parametrize("place", [0, 1, 2])
def test_stray_quotes_stay_text(separator, odd, place):
    notes = [odd.get(n, f"note number {n}") for n in range(N)]
    fields = ["{0}", "{2}"]
    fields.insert(place, "{3}")
    form, rows = separator.join(fields), [(*r, x) for r, x in zip(ROWS, notes, strict=True)]
    table = read(lines(form, rows=[("mass", "", "kind", "note"), *rows]))[0]
    assert table["note"].to_list() == notes
    assert table["mass"].to_list() == FRAME["mass"].tolist()


def test_ditto_marks_side_by_side_stay_apart():
    table, warned = read(lines("{2},{2},{0}", "a,b,mass\n") + '",",1.5\n')
    assert table.row(-1) == ('"', '"', 1.5) and "stray quotation marks" in warned


def test_stray_quotes_among_text_alone_stay_text():
    pairs = [(f"question {n}", f"answer {n}") for n in range(N)]
    pairs[3], pairs[4] = ("why", '"So he said'), ("how", 'and left"')
    assert read(lines("{}\t{}", "q\ta\n", pairs))[0].rows() == pairs


@pytest.mark.parametrize("text", ["Hello, there\nbye", "a\nb, c", "1, High St\nOslo, Norway"])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("count", [1, N])
def test_a_quoted_line_break_is_not_taken_for_stray_quotes(text, order, count):
    texts = [text] * count + [f"plain note {n}" for n in range(N - count)]
    frame = FRAME.assign(text=texts)[["text", "kind"][::order]]
    table, warned = read(frame.to_csv(index=False))
    assert table["text"].to_list() == texts and not warned


@pytest.mark.parametrize("text", ['ends with "one"', '"a", "b"', 'C:\\new "x"', 'two\n"lines"'])
def test_backslashes_escape_quotes_however_late_they_come(text):
    texts = [f"item {n}" for n in range(3000)] + [text]
    escaped = [['"' + t.replace("\\", "\\\\").replace('"', '\\"') + '"'] for t in texts]
    assert read(lines("{},{n}", "text,n\n", escaped))[0]["text"].to_list() == texts


def test_a_backslash_is_text_where_quotes_are_doubled():
    frame = pd.DataFrame(
        {"text": ["C:\\dir, a\\", '{"a": "x\\"y"}', "it's", "'tis", 'a\n----\nb,="c"'], "n": 1}
    )
    assert read(frame.to_csv(index=False))[0]["text"].to_list() == frame["text"].tolist()


def test_lists_in_cells_are_not_the_separator():
    table = read(lines("{n},red;tall;big;{2}", "n,tags\n"))[0]
    assert table.row(0) == (1, "red;tall;big;fern")


@pytest.mark.parametrize(
    "names",
    [
        ["400", "410", "420"],
        ["3999.6", "3997.7", "3995.8", "3993.9"],
        ["2024", "2023"],
        ["1", "2", "3", "4"],
        ["00:00", "06:00", "12:00"],
        ["2024-01-01", "2024-02-01"],
        ["900 nm", "902 nm"],
    ],
)
@pytest.mark.parametrize("rising", [False, True])
def test_values_can_be_names(names, rising):
    values = RANDOM.random((N, len(names)))
    frame = pd.DataFrame(np.sort(values) if rising else values, columns=names)
    table = read(frame.assign(label=FRAME["kind"]).to_csv(index=False))[0]
    assert (table.columns, table.height) == ([*names, "label"], N)


@pytest.mark.parametrize("head", ["7157,672,1956,label\n", "4000,3990,3980,3970\n"])
def test_numbers_unlike_those_below_are_asked_about(head):
    with pytest.raises(ValueError, match="names or data"):
        read(lines("{0},{1},{0},{2}" if "label" in head else "{0},{1},{1},{0}", head))


def test_ordinary_rows_are_not_taken_for_names():
    for seed in range(100):
        random = np.random.default_rng(seed)
        frame = pd.DataFrame(random.integers(0, 6, (N, 3 + seed % 3))).assign(y=FRAME["kind"])
        assert read(frame.to_csv(index=False, header=False))[0].height == N


HOUR = dt.timedelta(hours=1)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5D+02", "-.25d-1", "0.1234-100"], [150, -0.025, 1.234e-101]),
        (["1.5*^3", "2×10^-2", "3.5 x 10^2"], [1500, 0.02, 350]),  # noqa: RUF001
        (["1D5", "2D7", "3D1"], ["1D5", "2D7", "3D1"]),
        (["12kg", "3.5kg"], [12, 3.5]),
        (["25°C", "-3 °C"], [25, -3]),
        (["1 day", "2 days", "7 days"], [1, 2, 7]),
        (["USD 12.50", "USD 3"], [12.5, 3]),
        (["R$ 1.234,50", "-R$ 3,25"], [1234.5, -3.25]),
        (["(1,234.5)", "7.25"], [-1234.5, 7.25]),
        (["4G", "5G"], ["4G", "5G"]),
        (["80s", "90s"], ["80s", "90s"]),
        (["1", "#WERT!", "#NV", "#¡DIV/0!", "Err:502", "####", "****"], [1, *[None] * 6]),
        (["2.5", "-nan(ind)", "1.#QNAN", "NAN", "missing"], [2.5, *[None] * 4]),
        (["#a", "#Go!", "#SPILL!"], ["#a", "#Go!", None]),
        (["8:30", "23:59:59.5"], [dt.time(8, 30), dt.time(23, 59, 59, 500_000)]),
        (["12:05 AM", "1:05pm", "12:00 p.m."], [dt.time(0, 5), dt.time(13, 5), dt.time(12)]),
        (["30:00:00", "-1:30:00"], [30 * HOUR, -1.5 * HOUR]),
        (["1 days 02:00:00", "-1 days +23:00:00", "2 days"], [26 * HOUR, -HOUR, 48 * HOUR]),
        (["1 day, 0:30:00", "0:30:00"], [24.5 * HOUR, HOUR / 2]),
        (["PT1H30M", "P2D", "P1DT0.5S"], [1.5 * HOUR, 48 * HOUR, 24 * HOUR + HOUR / 7200]),
        (["1h 30m", "45 min", "2h", "1m30s"], [1.5 * HOUR, 0.75 * HOUR, 2 * HOUR, HOUR / 40]),
        (["59:30", "1:02:03"], [dt.time(0, 59, 30), dt.time(1, 2, 3)]),
        (["1:02.5", "0:59.0"], [dt.time(0, 1, 2, 500_000), dt.time(0, 0, 59)]),
        (["31JAN2024", "Wed, 31 Jan 2024", "Jan. 31st, 2024"], [dt.date(2024, 1, 31)] * 3),
        (["31-Jan-75", "1/31/69"], [dt.date(1975, 1, 31), dt.date(2069, 1, 31)]),
        (["2024-01-02T03:04:05.25Z"], [dt.datetime(2024, 1, 2, 3, 4, 5, 250_000)]),
        (["2024-01-02 03:04:05 UTC", "02JAN2024:03:04:05"], [dt.datetime(2024, 1, 2, 3, 4, 5)] * 2),
        (["2024-01-02 03:00:00+0530"], [dt.datetime(2024, 1, 1, 21, 30)]),
        (["[0.5, 1e-3]", "[ 2.  -3.]", ""], [[0.5, 0.001], [2, -3], None]),
        (["EU", "NA", "APAC", ""], ["EU", "NA", "APAC", None]),
        (["M", "NA", "F"], ["M", None, "F"]),
        (["YES", "NA", "NO"], ["YES", None, "NO"]),
    ],
    ids=lambda cells: str(cells[0]),
)
def test_cells(cells, expected):
    assert column(*cells) == expected


def test_na_is_a_gap_where_numbers_have_it_too():
    assert read("state,x\nCA,1\nNA,NA\nNY,3\n")[0]["state"].to_list() == ["CA", None, "NY"]


def test_a_marker_that_is_a_number_covers_its_spellings():
    assert column("-999", "-999.00", "1.5", missing=["-999"]) == [None, None, 1.5]
    content = saved(pl.DataFrame({"x": [-999.0, 1.5], "y": ["a", "?"]}).write_parquet)
    assert read(content, missing=["-999", "?"])[0].rows() == [(None, "a"), (1.5, None)]


def workbook(finish):
    def write(stream):
        with xlsxwriter.Workbook(stream) as book:
            sheet = book.add_worksheet()
            for index, row in enumerate([FRAME.columns, *ROWS]):
                sheet.write_row(index, 0, row)
            finish(book, sheet)

    return saved(write)


def test_a_worksheet_has_the_times_of_its_csv():
    def finish(book, sheet):
        sheet.write_row("D1", ["start", "length"])
        sheet.write_datetime("D2", dt.time(8, 30), book.add_format({"num_format": "hh:mm"}))
        sheet.write_datetime("E2", 30 * HOUR, book.add_format({"num_format": "[h]:mm"}))

    assert read(workbook(finish))[0].row(0)[3:] == (dt.time(8, 30), 30 * HOUR)


@pytest.mark.parametrize("cell", ["A900000", "B5000", "XFD3", "AZ70000"])
@pytest.mark.parametrize("value", ["x", 7])
def test_a_stray_cell_changes_nothing(cell, value):
    table = read(workbook(lambda _, sheet: sheet.write(cell, value)))[0]
    assert table.select(used(table)).rows() == ROWS


def tar(stream):
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))


def zipped(stream):
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("a.csv", "a,b\n1,2\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (workbook(lambda _, sheet: sheet.write("ZZ900000", 1)), "ZZ900000"),
        (lines("{},{},{}", "a,b,c\n") + lines("{};{};{}", rows=ROWS[:3]), "line 32: the separator"),
        (lines("{},{},{}", "a,b,c\n") + lines("{}\t{}\t{}", rows=ROWS[:25]), "separator changes"),
        (ARFF + "@data\n{0 1.5}\n", "ARFF file is sparse"),
        (saved(tar), "a tar file"),
        (saved(zipped), "a zip file"),
        (saved(np.save, np.zeros(9)), "not text"),
        (lines("1,{n} 1:{} 2:{}"), "svmlight"),
    ],
    ids=range(8),
)
def test_a_refusal_names_its_cause(content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


@pytest.mark.parametrize("start", ["x^2", "x\x01", "BZh9", "PAR1", "PK"])
def test_text_may_start_as_packed_data_does(start):
    assert read(lines("{},{}", f"{start},b\n"))[0].columns == [start, "b"]


@pytest.mark.parametrize("text", ["«\xa0été\xa0»…", "Äänekoski", "12 €", "½¼¾", "——————"])
def test_western_text_is_read_wherever_it_first_shows(text):
    content = lines("note {n},{}", "a,b\n", ROWS * 1000) + f"{text},1\n"
    table, warned = read(content.encode("cp1252"))
    assert table["a"][-1] == text and "cp1252" in warned


def test_pandas_types_in_parquet_are_quantities():
    frame = pd.DataFrame(
        {
            "month": pd.period_range("2020-11", periods=3, freq="M"),
            "wait": pd.to_timedelta([6, 12, 48], "h"),
            "start": [dt.time(6), dt.time(12), dt.time(18)],
        }
    )
    matrix = TableEncoder(scale=False).fit_transform(read(saved(frame.to_parquet))[0])
    assert matrix.tolist() == [[610, 0.25, 0.25], [611, 0.5, 0.5], [612, 2, 0.75]]


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_a_wide_table_is_read_whole(style):
    values = RANDOM.normal(size=(12, 3000)).round(4)
    table = read(pd.DataFrame(values).add_prefix("g").to_csv(index=False, **style))[0]
    np.testing.assert_array_equal(table.to_numpy(), values)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_infinity_in_a_first_row_of_numbers_is_refused_by_name(tmp_path):
    (path := tmp_path / "limits.csv").write_text("inf,-inf,1e308\n1,2,-1e308\n3,4,5\n")
    with pytest.raises(ValueError, match=r'line 1, .*"inf" is not a finite number'):
        read_table(path)
