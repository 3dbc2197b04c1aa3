"""Which rows are scored, what the scores are set against, and what they are doubted for."""

import numpy as np
import pytest

import widemargin
from widemargin._auto import validation
from widemargin._workflow import grid, training
from widemargin._workflow.learners import Learner

FIXED = "-C 1 --gamma 0.5"
BOTH_WAYS = pytest.mark.parametrize("flags", ["", "--kernel rbf"])


def customers():
    """Each customer has a random label and six rows that are nearly the same."""
    random, who = np.random.default_rng(0), np.arange(50).repeat(6)
    a, b, c = (random.normal(size=(50, 3))[who] + random.normal(0, 0.02, (300, 3))).T
    label = random.choice(["no", "yes"], 50)[who]
    return {"who": [f"C{n}" for n in who], "a": a, "b": b, "c": c, "y": label}


def rings(n=200, seed=0, start="2024-01-01"):
    """The date says nothing."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, n))
    day = np.datetime64(start) + random.integers(60, size=n)
    return {"day": day, "a": a, "b": b, "y": np.where(a**2 + b**2 < 1.4, "in", "out")}


def accuracy(found):
    return found.get("held_out", found)["scores"]["accuracy"]


def kinds(facts):
    return [each["kind"] for each in facts["cautions"]]


@pytest.fixture
def splits(monkeypatch):
    """The lines of the file that are trained on and scored: by each fold, and last in the end."""
    found, folds, assess = [], training.Splitter.folds, training.assess

    def noting_folds(self, rows):
        found.extend((rows.lines[a], rows.lines[b]) for a, b in folds(self, rows))
        return folds(self, rows)

    def noting_assess(model, test, terms, scope, rows, seconds):
        found.append((rows.lines, test.lines))
        return assess(model, test, terms, scope, rows, seconds)

    monkeypatch.setattr(training.Splitter, "folds", noting_folds)
    monkeypatch.setattr(training, "assess", noting_assess)
    return found


def test_held_out_rows_reach_neither_preparation_nor_tuning(run, write, monkeypatch, splits):
    seen, encoded = [], Learner.encoded
    monkeypatch.setattr(grid, "TUNING_ROWS", 30)
    monkeypatch.setattr(Learner, "encoded", lambda *a: seen.append({*a[1].lines}) or encoded(*a))
    write("data.csv", rings(80))
    run("train data.csv -t y --kernel linear")
    (tuning, trained, final), test = seen, set(splits[-1][1])
    assert len(tuning) == 30 and tuning < trained and not trained & test
    assert final == trained | test == set(range(2, 82))


def test_a_table_gets_the_automatic_choice_beside_two_baselines(run, write):
    write("data.csv", rings())
    facts = run("train data.csv -t y --json").json
    found, (low, high) = accuracy(facts), accuracy(facts)["interval"]
    assert facts["search"]["by"] == "log_loss" and facts["settings"]["loss"] == "squared_hinge"
    assert max(found["baseline"], found["linear"]) < low < found["model"] <= high
    run("verify model.wm data.csv")
    run("convert model.wm model.onnx")


@BOTH_WAYS
def test_customers_are_noticed_and_the_advice_gives_the_true_score(run, write, flags):
    write("data.csv", customers())
    result = run(f"train data.csv -t y --json {flags}")
    assert accuracy(result.json)["model"] > 0.9 and "--group who" in result.err
    facts = run(f"train data.csv -t y --json --group who {flags}").json
    assert accuracy(facts)["interval"][0] < 0.5 and "useless" in kinds(facts)
    assert "who" not in facts["columns"] and facts["search"]["best"] < 0.8
    rows = run("predict model.wm data.csv --probability").rows
    assert np.mean([abs(float(row["probability_no"]) - 0.5) for row in rows]) < 0.3


def test_the_automatic_folds_keep_groups_whole(run, write, monkeypatch):
    shared, fold = [], validation.Validation._fold

    def noting(self, candidate, number):
        # The first column is the same within a customer, to the nearest whole number.
        train, test = (np.round(self.plan.X["n"][rows]) for rows in self.plan.splits[number])
        shared.append(np.isin(test, train).any())
        return fold(self, candidate, number)

    monkeypatch.setattr(validation.Validation, "_fold", noting)
    write("data.csv", customers() | {"n": np.arange(50).repeat(6) + 0.1})
    run("train data.csv -t y --group who")
    assert shared and not any(shared)


@BOTH_WAYS
def test_only_later_rows_are_scored_and_later_dates_do_no_harm(run, write, splits, flags):
    write("data.csv", data := rings())
    write("later.csv", rings(seed=1, start="2025-01-01"))
    assert 'the latest by "day"' in run(f"train data.csv -t y --time day {flags}").out
    assert len(splits) > 2
    assert all(data["day"][a - 2].max() < data["day"][b - 2].min() for a, b in splits)
    result = run("evaluate model.wm later.csv --json")
    assert accuracy(result.json)["model"] > 0.85 and '"day"' in result.err


@pytest.mark.parametrize("slope", [0, 0.05])
def test_a_trend_is_carried_on_only_if_there_is_one(run, write, slope):
    days = np.r_[:300, 3000:3100]
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    data = {"day": np.datetime64("2020-01-01") + days, "x": x, "y": slope * days + x + 0.3 * noise}
    write("data.csv", {name: cells[:300] for name, cells in data.items()})
    write("later.csv", {name: cells[300:] for name, cells in data.items()})
    run("train data.csv -t y --time day")
    result = run("evaluate model.wm later.csv --json")
    assert result.json["scores"]["rmse"]["model"] < (1.5 if slope else 0.4)
    assert ("no trend" in result.err) == (not slope)
    assert ("--kernel linear" in run(f"train data.csv -t y --time day {FIXED}").err) >= bool(slope)


def test_few_groups_or_times_still_train_and_are_owned_up_to(run, write):
    write("data.csv", rings(120) | {"site": np.arange(120) % 3, "year": np.arange(120) // 90})
    result = run("train data.csv -t a --group site --ignore day --kernel linear --json")
    low, high = result.json["held_out"]["scores"]["rmse"]["interval"]
    assert low < high and "only 1 group" in result.err
    assert run("train data.csv -t y --time year --json").json["held_out"]["rows"] == 30


def test_scores_are_disowned_if_the_last_fit_ran_out_of_time(run, write):
    write("data.csv", rings())
    assert "far worse" in run("train data.csv -t y --max-time 1e-9", code=3).err


def test_groups_and_times_together(run, write, splits):
    write("data.csv", data := rings() | {"shop": np.arange(200) % 40})
    run("train data.csv -t y --time day --group shop --kernel linear")
    for a, b in splits:
        assert data["day"][a - 2].max() < data["day"][b - 2].min()
        assert len(b) and not np.isin(data["shop"][a - 2], data["shop"][b - 2]).any()


def test_a_date_brings_the_advice_to_validate_in_time(run, write):
    write("data.csv", rings())
    assert "--time day" in run(f"train data.csv -t y {FIXED}").err


@BOTH_WAYS
def test_a_test_file_is_scored_by_the_saved_model_and_never_learnt_from(run, write, flags):
    write("data.csv", rings(100))
    write("test.csv", test := rings(60, seed=1))
    write("wrong.csv", test | {"y": test["y"][::-1]})
    facts = run(f"train data.csv -t y --test test.csv --json {flags}").json
    assert (facts["rows"], facts["search"]["rows"], facts["held_out"]["rows"]) == (100, 100, 60)
    assert (
        accuracy(facts)["model"] == accuracy(run("evaluate model.wm test.csv --json").json)["model"]
    )
    run(f"train data.csv -t y --test wrong.csv -o other.wm {flags}")
    assert run("predict other.wm test.csv --scores") == run("predict model.wm test.csv --scores")


def test_a_gap_is_not_the_median(run, write):
    is_gap = np.arange(90) % 3 == 0
    write("data.csv", {"pay": np.where(is_gap, "", np.arange(90) % 5), "y": is_gap})
    run(f"train data.csv -t y {FIXED}")
    rows = run("predict model.wm -", stdin=b"pay\nNA\n2\n").rows
    assert [row["prediction"] for row in rows] == ["True", "False"]


@pytest.mark.parametrize("kernel", ["matern", "tanimoto"])
def test_more_kernels(run, write, kernel):
    bits = np.random.default_rng(0).integers(2, size=(12, 150))
    write("data.csv", {f"b{n}": each for n, each in enumerate(bits)} | {"y": bits[0] & bits[1]})
    facts = run(f"train data.csv -t y --kernel {kernel} --json").json
    assert type(widemargin.load("model.wm")[-1].kernel).__name__.lower() == kernel
    assert accuracy(facts)["model"] > 0.9
    run("verify model.wm data.csv")


def test_splits_that_cannot_be_made_are_refused(run, write):
    write("data.csv", rings(30) | {"one": ["x"] * 30, "month": ["May", "June"] * 15})
    write("gap.csv", rings(30) | {"day": ["", *rings(30)["day"][1:]]})
    write("other.csv", {"a": [1, 2], "y": ["in", "out"]})
    for flags, code, words in [
        ("data.csv --group one", 1, "drop --group"),
        ("data.csv --group y", 2, "same column"),
        ("data.csv --group shop", 1, 'no column "shop"'),
        ("data.csv --time month", 1, '"May"'),
        ("gap.csv --time day", 1, "line 2"),
        ("data.csv --test other.csv", 1, '"b"'),
        ("data.csv --test absent.csv", 1, "absent.csv"),
    ]:
        assert words in run(f"train -t y {flags}", code=code).err, flags
