"""From a workbook to predictions, and back."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter
from python_calamine import load_workbook

from widemargin.io._tables.workbook import _SHEET_OPTIONS

SHARES = np.arange(24) % 12 / 50
ANSWERS = ["no" if share < 0.11 else "yes" for share in SHARES]


@pytest.fixture
def trained(run):
    with xlsxwriter.Workbook("data.xlsx") as book:
        sheet, percent = book.add_worksheet(), book.add_format({"num_format": "0%"})
        sheet.write_row(0, 0, ["discount", "zip", "bought"])
        sheet.write_column(1, 0, SHARES, percent)
        sheet.write_column(1, 1, ["01234"] * 12 + ["90210"] * 12)
        sheet.write_column(1, 2, ANSWERS)
    return run("train data.xlsx -t bought -C 100 --kernel linear")


def test_a_workbook_and_its_csv_mean_the_same(run, write, trained):
    assert '"01234" is a code, pass --categorical zip' in trained.err
    write("new.csv", {"discount": [f"{share:.0%}" for share in SHARES], "zip": ["01234"] * 24})
    result = run("predict model.wm new.csv")
    assert [row["prediction"] for row in result.rows] == ANSWERS and not result.err
    write("new.csv", {"discount": 100 * SHARES, "zip": ["01234"] * 24})
    assert 'values of "discount" lie over 10' in run("predict model.wm new.csv").err


def test_the_name_of_the_output_chooses_its_format(run, write, trained):
    notes = ["=1+1", "{=A1}", "007", "1.50", "<r>&</r>", "http://x.example", "Zürich", "1" * 18]
    days = ["2024-01-31 00:00:00"] * 8
    write("new.csv", {"discount": SHARES[:8], "zip": [90210] * 8, "note": notes, "day": days})
    for name in ("out.xlsx", "out.json", "out.tsv"):
        run(f"predict model.wm new.csv --copy note --copy zip --copy day -o {name}")
    expected = {"note": notes, "day": ["2024-01-31"] * 8, "prediction": ANSWERS[:8]}
    sheet = load_workbook("out.xlsx").get_sheet_by_index(0, **_SHEET_OPTIONS)
    columns = zip(*sheet.to_python(), strict=True)
    assert {name: cells for name, *cells in columns} == expected | {"zip": [90210] * 8}
    with zipfile.ZipFile("out.xlsx") as book:
        assert b"<f" not in book.read("xl/worksheets/sheet1.xml")
    assert [row["note"] for row in json.loads(Path("out.json").read_text())] == notes
    assert Path("out.tsv").read_text("utf-8").split("\n")[1] == "'=1+1\t90210\t2024-01-31\tno"


def test_a_cell_too_long_for_a_worksheet_is_not_cut(run, write, trained):
    write("new.csv", {"discount": [0.1, 0.2], "zip": [1, 2], "note": ["a", "b" * 40_000]})
    assert "row 3" in run("predict model.wm new.csv --copy note -o out.xlsx", code=1).err
    assert not Path("out.xlsx").exists()


def test_a_prediction_against_the_probabilities_is_pointed_out(run, write):
    x = np.random.default_rng(0).normal(size=60)
    write("data.csv", {"x": x, "y": x + np.random.default_rng(1).normal(size=60) > 0.5})
    run("train data.csv -t y -C 1 --kernel linear --class-weight True=5")
    result = run("predict model.wm data.csv --probability")
    against = sum(float(row[f"probability_{row['prediction']}"]) < 0.5 for row in result.rows)
    assert against > 1 and f"In {against} rows the prediction is not" in result.err
