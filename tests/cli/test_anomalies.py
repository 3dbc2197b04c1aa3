"""`--task anomaly`."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import widemargin


def readings(seed, n=400):
    """Every twentieth row is too hot."""
    heat, load = np.random.default_rng(seed).normal(size=(2, n))
    is_odd = np.arange(n) % 20 == 0
    return {"heat": 300 + 20 * (heat + 6 * is_odd), "load": load}, np.where(is_odd, "fault", "ok")


@pytest.fixture
def truth(run, write):
    write("data.csv", readings(0)[0])
    columns, labels = readings(1)
    write("new.csv", columns | {"state": labels})
    return labels


def test_scores_rank_the_anomalies_and_labels_judge_them(run, truth):
    assert run("train data.csv --task anomaly --json --report a.html").json["task"] == "anomaly"
    rows = run("predict model.wm new.csv --explain").rows
    scores = np.array([float(row["anomaly_score"]) for row in rows])
    assert [row["prediction"] for row in rows] == [*np.where(scores > 0, "anomaly", "normal")]
    assert rows[scores.argmax()]["reason_1"].startswith("heat")
    found = run("evaluate model.wm new.csv -t state --json --report b.html").json["scores"]
    assert found["roc_auc"]["model"] == pytest.approx(roc_auc_score(truth == "fault", scores))
    assert found["roc_auc"]["model"] > 0.95
    flipped = run("evaluate model.wm new.csv -t state --normal fault --json").json["scores"]
    assert flipped["roc_auc"]["model"] == pytest.approx(1 - found["roc_auc"]["model"])
    run("verify model.wm data.csv")


def test_the_share_that_is_flagged_and_the_advice_to_raise_it(run, truth):
    run("train data.csv --task anomaly --contamination 0.005")
    assert run("predict model.wm data.csv").out.count("\nanomaly") == 2
    assert "--contamination 0.05" in run("evaluate model.wm new.csv -t state").err
    run("train data.csv --task anomaly --contamination 0.05")
    assert "Beware" not in run("evaluate model.wm new.csv -t state").err


def test_labels_in_training_only_score(run, write, truth):
    facts = run("train new.csv --task anomaly -t state --json").json
    assert "state" not in facts["columns"] and facts["held_out"]["scores"]["roc_auc"]["model"] > 0.9
    run("train new.csv --task anomaly --ignore state -o blind.wm")
    assert run("predict model.wm data.csv").out == run("predict blind.wm data.csv").out


def test_nu_is_the_share_that_is_flagged(run, truth):
    run("train data.csv --task anomaly --nu 0.05")
    assert run("predict model.wm data.csv").out.count("\nanomaly") == pytest.approx(20, abs=1)


def test_only_the_test_rows_need_labels_and_they_may_be_numbers(run, write, truth):
    write("coded.csv", readings(1)[0] | {"state": (truth == "fault") * 1.0})
    facts = run("train data.csv --task anomaly -t state --normal 0 --test coded.csv --json").json
    assert facts["held_out"]["scores"]["roc_auc"]["model"] > 0.95
    write("faults.csv", {"heat": [900, 100], "load": [0, 0], "state": ["fault"] * 2})
    found = run("evaluate model.wm faults.csv -t state --normal ok --json").json
    assert found["scores"]["accuracy"]["model"] == 1


def test_a_later_date_is_no_anomaly(run, write):
    write("data.csv", readings(0)[0] | {"day": np.datetime64("2024-01-01") + np.arange(400)})
    result = run("train data.csv --task anomaly --json")
    assert "day" not in result.json["columns"] and "--keep day" in result.err


def test_svmlight_rows(run):
    columns, labels = readings(0)
    X = np.column_stack(list(columns.values()))
    widemargin.io.write_svmlight(X, np.where(labels == "ok", 1, -1), "data.txt")
    run("train data.txt --task anomaly")
    assert run("evaluate model.wm data.txt --json").json["scores"]["roc_auc"]["model"] > 0.95


def test_mistakes(run, truth):
    run("train data.csv --task anomaly")
    for command, words in [
        ("train data.csv --task anomaly -C 1", "-C has no effect"),
        ("train data.csv --task anomaly --test new.csv", "--target"),
        ("evaluate model.wm new.csv", "--target"),
        ("evaluate model.wm new.csv -t state --normal fine", '"fault", "ok"'),
        ("predict model.wm new.csv --top 2", "--scores"),
    ]:
        assert words in run(command, code=2).err, command
