"""What `train` says about a table that probably misleads, and what it makes of such tables."""

import datetime as dt
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import widemargin

RANDOM = np.random.default_rng(0)
N = 240
QUICK = "-C 10 --gamma 0.5 --no-probability --json"
X = RANDOM.normal(size=N).round(3)
SCORE = X + RANDOM.normal(size=N)
LOST = SCORE > 0.5
TABLE = {"x": X, "y": np.where(LOST, "lost", "kept")}


def train(run, write, **columns):
    write("data.csv", TABLE | columns)
    return run(f"train data.csv -t y {QUICK}")


@pytest.mark.parametrize(
    "columns",
    [
        {"leak": LOST.astype(int)},
        {"leak": np.where(LOST, RANDOM.choice(list("ace"), N), RANDOM.choice(list("bdf"), N))},
        {"leak": SCORE.round(4)},
        {"leak": np.where(LOST, RANDOM.normal(size=N).round(3).astype(str), "")},
        {"leak": LOST ^ (np.arange(N) == 7)},
        {"leak": np.exp(SCORE).round(4), "y": SCORE.round(4)},
    ],
    ids=["code", "reasons", "threshold", "gaps", "nearly", "regression"],
)
def test_a_column_that_gives_the_target_away(run, write, columns):
    assert '"leak" gives the target away' in train(run, write, **columns).err


@pytest.mark.parametrize("y", [np.sort(TABLE["y"]), TABLE["y"], SCORE.round(3), np.arange(N) < 4])
def test_honest_columns_get_no_notice(run, write, y):
    columns = {
        "town": RANDOM.choice([f"t{n}" for n in range(90)], N),
        "flag": RANDOM.random(N) < 0.02,
        "mostly zero": np.where(RANDOM.random(N) < 0.7, 0, RANDOM.lognormal(size=N).round(2)),
        "price": RANDOM.choice([99, 199, 499, 999], N),
        "rating": RANDOM.integers(-1, 4, N),
        "skewed": RANDOM.lognormal(sigma=2, size=N).round(2),
    }
    err = train(run, write, y=y, **columns).err
    assert "target away" not in err and "lies far" not in err


@pytest.mark.parametrize(
    ("marks", "values"),
    [
        (["-999.0"], X),
        (["9999", "-9999"], X),
        (["-1"], RANDOM.integers(18, 90, N)),
        (["999"], RANDOM.integers(0, 27, N)),
        (["1e+30"], X),
        (["-32768"], RANDOM.integers(0, 3000, N)),
    ],
)
def test_a_sentinel_gets_a_notice_whose_advice_works(run, write, marks, values):
    cells = [marks[n % len(marks)] if n % 17 == 0 else str(v) for n, v in enumerate(values)]
    err = train(run, write, depth=cells).err
    shown = [f"{float(mark):.15g}" for mark in marks]
    assert all(f'In "depth", {x} lies far' in err and f"--missing {x}" in err for x in shown)
    again = run(f"train data.csv -t y {QUICK}", *(f"--missing={x}" for x in shown)).err
    assert "lies far" not in again and 'Filled 15 missing values in "depth"' in again


def test_classes_that_differ_only_in_case(run, write):
    y = np.array(["aa", "Aa", "AA"])[np.digitize(X, [-0.5, 0.5])]
    write("data.csv", {"x": X, "y": y})
    assert run(f"train data.csv -t y {QUICK} --class-weight Aa=2").json["classes"] == [
        "AA",
        "Aa",
        "aa",
    ]
    assert widemargin.load("model.wm")[-1].class_weight == {"Aa": 2}
    assert run("evaluate model.wm data.csv --json").json["scores"]["accuracy"]["model"] > 0.95


def test_na_among_codes_is_a_class_in_later_files_too(run, write):
    y = np.array(["EU", "NA", "APAC"])[np.digitize(X, [-0.5, 0.5])]
    assert train(run, write, y=y).json["classes"] == ["APAC", "EU", "NA"]
    write("new.csv", {"x": [0, 0.1, "NA"], "y": ["NA"] * 3})
    assert run("evaluate model.wm new.csv --json").json["scores"]["accuracy"]["model"] == 1


@pytest.mark.parametrize("word", ["NA", "N/A", "null", "?"])
def test_a_class_taken_for_a_gap_is_named_with_the_way_to_keep_it(run, write, word):
    err = train(run, write, y=np.where(X > 1, word, TABLE["y"])).err
    assert f'counting "{word}" as missing' in err and "--missing ''" in err
    assert word in run(f"train data.csv -t y {QUICK}", "--missing", "").json["classes"]


def test_times_of_day_can_be_classes(run, write):
    assert train(run, write, y=np.where(LOST, "06:00", "14:00")).json["classes"] == [
        "06:00",
        "14:00",
    ]
    assert {row["prediction"] for row in run("predict model.wm data.csv").rows} == {
        "06:00",
        "14:00",
    }


def test_a_named_index_is_set_aside_unless_kept(run):
    pd.DataFrame(TABLE, index=pd.Index(SCORE, name="rank")).to_parquet("data.parquet")
    result = run(f"train data.parquet -t y {QUICK}")
    assert list(result.json["columns"]) == ["x"] and "--keep rank" in result.err
    assert "rank" in run(f"train data.parquet -t y {QUICK} --keep rank").json["columns"]


def test_embeddings_in_parquet_or_in_text(run):
    frame = pd.DataFrame({"vector": list(np.column_stack([X, SCORE])), "y": TABLE["y"]})
    frame.to_parquet("data.parquet")
    frame.to_csv("data.csv")
    assert run(f"train data.parquet -t y {QUICK} --report report.html").json["features"] == 2
    assert run("evaluate model.wm data.csv --json").json["scores"]["accuracy"]["model"] > 0.95
    assert run(f"train data.csv -t y {QUICK}").json["columns"] == {"vector": "vector"}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("{y},3 1:{x}", "several labels"),
        ("class{y} 1:{x} 2:1", "the label is a word"),
        ("{y} |f size:{x}", "Vowpal Wabbit"),
        ("{y} 0:{n} 1:1 2:{x} 3:1 4:0.5", "precomputed kernel"),
    ],
)
def test_a_dialect_of_svmlight_is_never_a_table(run, row, cause):
    Path("data").write_text("".join(row.format(y=n % 2, x=X[n], n=n + 1) + "\n" for n in range(4)))
    assert cause in run("train data", code=1).err


def as_the_first_release(kinds):
    """Rewrite model.wm with the description of its table that version 1 would have stored."""
    model = widemargin.load("model.wm")
    schema = model.widemargin_meta_["schema"]
    del schema["quote"], schema["with_na"]
    schema["kinds"] |= kinds
    widemargin.save(model, "model.wm")


def test_a_model_that_knows_a_worksheets_times_as_dates(run, write):
    hours = np.arange(N) % 24
    starts = [dt.datetime(1899, 12, 31, hour, 30) for hour in hours]
    write("data.csv", {"start": starts, "y": hours > 11})
    run(f"train data.csv -t y {QUICK}")
    as_the_first_release({"start": "date"})
    with xlsxwriter.Workbook("new.xlsx", {"default_date_format": "hh:mm"}) as book:
        book.add_worksheet().write_column("A1", ["start", dt.time(3), dt.time(20)])
    assert [row["prediction"] for row in run("predict model.wm new.xlsx").rows] == ["False", "True"]


@pytest.mark.parametrize("command", ["predict model.wm new -o out.csv", "evaluate model.wm new"])
@pytest.mark.parametrize("is_table", [True, False])
def test_later_files_are_encoded_a_batch_at_a_time(run, write, command, is_table):
    def rows(name, count):
        places = np.arange(count) % 800
        if is_table:
            write(name, {"town": [f"t{n}" for n in places], "y": places % 2})
        else:
            Path(name).write_text("".join(f"{n % 2} {n + 1}:5\n" for n in places))

    rows("data", 1600)
    run(f"train data {'-t y' * is_table} --kernel linear -C 1 --no-probability")
    rows("new", 40_000)
    tracemalloc.start()
    try:
        run(command)
        assert tracemalloc.get_traced_memory()[1] < 0.7 * 8 * 800 * 40_000
    finally:
        tracemalloc.stop()
