"""Weights, costs and thresholds, and what `predict` can add to an answer."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import widemargin
from widemargin._cli import steps

FIXED = "-C 1 --gamma 0.1"


def loans(n, seed, offset=-1.3):
    random = np.random.default_rng(seed)
    debt, age, noise = random.normal(size=(3, n))
    is_bad = random.logistic(size=n) < 1.5 * debt - 0.5 * age + offset
    return {"debt": debt, "age": age, "noise": noise, "y": np.where(is_bad, "bad", "good")}


def column(result, name, kind=float):
    return np.array([kind(row[name]) for row in result.rows])


def cost(said, truth):
    return np.mean(np.where(truth == "bad", 5, 1) * (said != truth))


@pytest.fixture
def new(write):
    write("loans.csv", loans(400, 0))
    write("new.csv", found := loans(2000, 1))
    return found


@pytest.mark.parametrize("how", ["--class-weight", "--cost"])
@pytest.mark.parametrize("kernel", ["", "--kernel rbf"])
def test_stated_costs_come_near_the_best_possible(run, new, how, kernel):
    run(f"train loans.csv -t y {how} bad=5 {kernel}")
    best = np.where(1.5 * new["debt"] - 0.5 * new["age"] - 1.3 > np.log(1 / 5), "bad", "good")
    ours = cost(column(run("predict model.wm new.csv"), "prediction", str), new["y"])
    assert ours < 1.12 * cost(best, new["y"])
    scores = run("evaluate model.wm new.csv --json").json["scores"]
    assert scores["cost"]["model"] == pytest.approx(ours)


@pytest.mark.parametrize(
    "flags", ["", "--kernel rbf --class-weight balanced", "--kernel rbf --cost bad=5"]
)
def test_rare_events_are_ranked_as_well_as_by_logistic_regression(run, write, flags):
    write("loans.csv", old := loans(700, 0, -4.5))
    new = pl.DataFrame(loans(6000, 1, -4.5))
    run(f"train loans.csv -t y {flags}")
    models = (
        widemargin.load("model.wm"),
        LogisticRegression().fit(pl.DataFrame(old)[:, :3], old["y"]),
    )
    ours, theirs = (roc_auc_score(new["y"], m.decision_function(new[:, :3])) for m in models)
    assert ours > theirs - 0.05


def test_a_model_that_misses_rare_events_says_how_to_find_them(run, write):
    write("loans.csv", loans(700, 0, -4.5))
    said = run(f"train loans.csv -t y {FIXED}").err
    assert "--cost bad=5" in said and "--class-weight balanced" in said


@pytest.mark.parametrize("flag", ["--threshold 0.2", "--threshold good=0.8", "--cost bad=4"])
def test_a_threshold_holds_in_every_form_of_the_model(run, new, flag):
    run(f"train loans.csv -t y {FIXED} {flag}")
    result = run("predict model.wm new.csv --probability")
    expected = np.where(column(result, "probability_bad") > 0.2, "bad", "good").tolist()
    assert column(result, "prediction", str).tolist() == expected
    assert widemargin.load("model.wm").predict(pl.DataFrame(new)).tolist() == expected
    assert "Decision:" in run("inspect model.wm").out
    run("verify model.wm loans.csv")
    assert ".onnx" in run("convert model.wm out.model", code=1).err
    run("convert model.wm out.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession("out.onnx")
    inputs = {name: new[name] for name in ("debt", "age", "noise")}
    assert session.run(["label"], inputs)[0].tolist() == expected


def test_another_threshold_is_tried_without_training(run, new):
    run(f"train loans.csv -t y {FIXED} --cost bad=5")
    result = run("predict model.wm new.csv --probability --threshold 0.6")
    is_flagged = column(result, "prediction", str) == "bad"
    assert (is_flagged == (column(result, "probability_bad") >= 0.6)).all()
    found = run("evaluate model.wm new.csv --threshold 0.6 --json").json["by_class"][0]
    assert found["recall"] == pytest.approx(is_flagged[new["y"] == "bad"].mean())


@pytest.mark.parametrize(("flag", "what"), [("", "probability"), ("--no-probability", "score")])
def test_the_likeliest_classes_and_the_scores(run, write, flag, what):
    x, y = np.random.default_rng(0).normal(0, 0.4, 60) + np.arange(60) % 4, [*"abcd"] * 15
    write("data.csv", {"x": x, "y": y})
    run(f"train data.csv -t y -C 1 --gamma 2 {flag}")
    model, X = widemargin.load("model.wm"), pl.DataFrame({"x": x})
    result = run("predict model.wm data.csv --top 9 --scores")
    scores = np.column_stack([column(result, f"score_{label}") for label in "abcd"])
    np.testing.assert_allclose(scores, model.decision_function(X))
    values = scores if flag else model.predict_proba(X)
    for place, codes in enumerate(np.argsort(-values).T, 1):
        assert column(result, f"top_{place}", str).tolist() == model.classes_[codes].tolist()
        np.testing.assert_allclose(column(result, f"top_{place}_{what}"), values[range(60), codes])
    assert "top_5" not in result.rows[0]


@pytest.mark.parametrize("flags", ["", "-C 10 --gamma 1 --epsilon 0.1"])
def test_intervals_cover_what_they_promise(run, write, flags):
    x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    y = np.sin(2 * x) + 0.3 * noise**3
    write("data.csv", {"x": x[:1000], "y": y[:1000]})
    write("new.csv", {"x": x[1000:]})
    run(f"train data.csv -t y {flags}")
    for share in (0.5, 0.9):
        result = run(f"predict model.wm new.csv --interval {share}")
        is_held = (column(result, "lower") <= y[1000:]) & (y[1000:] <= column(result, "upper"))
        # Two standard errors of a quantile of the 200 held-out rows.
        assert is_held.mean() == pytest.approx(share, abs=2 * np.sqrt(share * (1 - share) / 200))
    assert "Ask for at most" in run("predict model.wm new.csv --interval 0.9999", code=1).err


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_reasons_are_the_columns_that_moved_the_answer(run, write, kernel):
    a, b, c = np.random.default_rng(0).uniform(-1, 1, (3, 200))
    town = np.array(["Ayr", "Bath"])[np.arange(200) % 2]
    write("data.csv", {"a": a, "b": b, "c": c, "town": town, "y": 9 * a - 3 * b + (town == "Ayr")})
    run(f"train data.csv -t y --kernel {kernel} -C 1000 --epsilon 0.01")
    rows = b"c,b,a,town\n0.5,0.9,0.9,Ayr\n0.5,-0.9,-0.15,Bath\n"
    first, second = run("predict model.wm - --explain", stdin=rows).rows
    names, effects = zip(*(first[f"reason_{n}"][:-1].split(" (") for n in (1, 2, 3)), strict=True)
    assert names == ("a = 0.9", "b = 0.9", "town = Ayr")
    np.testing.assert_allclose(np.array(effects, float), [8.1, -2.7, 0.5], rtol=0.25)
    assert second["reason_1"].startswith("b = -0.9 (+")


def test_more_than_two_hundred_classes(run, write):
    y = np.arange(840) % 210
    a, b = np.divmod(y, 15) + np.random.default_rng(0).normal(0, 0.05, (2, 840))
    write("data.csv", {"a": a, "b": b, "y": [f"k{n}" for n in y]})
    facts = run("train data.csv -t y -C 10 --kernel linear --no-probability --json").json
    assert len(facts["classes"]) == 210 and facts["held_out"]["scores"]["accuracy"]["model"] > 0.95
    write("more.csv", {"a": range(4002), "y": [f"k{n // 2}" for n in range(4002)]})
    assert "limited to 2,000" in run("train more.csv -t y", code=1).err


def test_flags_that_cannot_apply_are_refused(run, new, write):
    run(f"train loans.csv -t y {FIXED} --no-probability")
    run(f"train loans.csv -t debt {FIXED} --epsilon 0.1 -o amounts.wm")
    write("three.csv", {"x": range(12), "y": [*"abc"] * 4})
    for command, words in [
        ("train loans.csv -t y --threshold 2", "between 0 and 1"),
        ("train loans.csv -t y --cost 5", '"bad", "good"'),
        ("train loans.csv -t y --cost bad=5 --threshold 0.2", "--cost has no effect"),
        ("train loans.csv -t y --cost bad=5 --no-probability", "--no-probability"),
        ("train loans.csv -t y --nu 0.1", "--task"),
        ("train loans.csv -t debt --cost bad=5", "regression"),
        ("train three.csv -t y --cost a=5", "--class-weight"),
        ("predict model.wm new.csv --threshold 0.2", "--no-probability"),
        ("predict model.wm new.csv --interval 0.9", "--top"),
        ("predict amounts.wm new.csv --interval 90", "such as 0.9"),
        ("predict amounts.wm new.csv --top 2", "--interval"),
    ]:
        assert words in run(command, code=2).err, command


def test_the_advice_for_a_libsvm_file_works(run, write):
    data = loans(60, 0)
    write("data.csv", data | {"y": (data["y"] == "bad").astype(int)})
    run("train data.csv -t y")
    assert "--no-scale" in run("convert model.wm out.model", code=1).err
    run("train data.csv -t y --no-scale")
    run("convert model.wm out.model")
    X = pl.DataFrame(data).drop("y")
    said = widemargin.io.read_libsvm_model("out.model").predict(X.to_numpy())
    assert said.tolist() == widemargin.load("model.wm").predict(X).tolist()


def test_a_long_step_prints_lines_when_piped(monkeypatch, capsys):
    monkeypatch.setattr(steps, "_INTERVAL", 0.01)
    said, deadline = "", time.monotonic() + 30
    with steps.step("Fitting"):
        while "so far" not in said and time.monotonic() < deadline:
            said += capsys.readouterr().err
    assert said.startswith("Fitting.\n  Fitting, for") and "\x1b" not in said


def test_a_terminal_gets_a_bar(run, new):
    ours, theirs = pytest.importorskip("pty", exc_type=ImportError).openpty()
    command = [sys.executable, "-m", "widemargin", "train", "loans.csv", "-t", "y"]
    environment, shown = os.environ | {"TERM": "xterm", "COLUMNS": "150"}, b""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=environment):
        os.close(theirs)
        while b"Saved" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert b"\x1b[" in shown and b"kernel" in shown and Path("model.wm").exists()
