import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from benchmarks._harness import INTEL, OURS, SKLEARN, judges, page, tables
from benchmarks._harness.process import isolated
from benchmarks._harness.store import Store


def test_a_stage_that_never_ends_is_stopped_and_earlier_figures_are_kept(tmp_path, monkeypatch):
    (tmp_path / "endless_task.py").write_text(
        "import os, threading\n"
        "def task(recorder):\n"
        "    recorder.note(core=os.environ.get('OPENBLAS_CORETYPE'))\n"
        "    recorder.time('predict', threading.Event().wait)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("OPENBLAS_CORETYPE", "Haswell")
    figures = isolated(__import__("endless_task").task, limit=0.05)
    assert figures == {"core": None, "predict": 0.05, "stopped": "predict"}


def test_a_bound_stays_a_bound_unless_a_faster_peer_finished():
    results = {OURS: {"fit": 2.0}, SKLEARN: {"fit": 64.0, "stopped": "fit"}, INTEL: {"fit": 4.0}}
    faster, slower = tables.speedup(results), tables.speedup(results, peers=[SKLEARN])
    assert (str(faster), str(slower)) == ("2.00", "over 32.0")
    assert tables.mean([faster, slower, None]) == "over 8.00 (2 of 3)"


def test_publishing_replaces_one_section_and_keeps_the_rest(tmp_path):
    path = tmp_path / "page.md"
    for suite, text in (("a", "old"), ("b", "other"), ("a", r"new \1")):
        page.publish(path, suite, text)
    lines = [line for line in path.read_text().splitlines() if line and line[0] != "<"]
    assert lines == ["# Benchmarks", r"new \1", "other"]


def test_results_are_reused_only_on_request_and_within_their_limit(tmp_path):
    fresh, reusing = (Store(tmp_path / "results.json", "suite", reuse) for reuse in (False, True))
    stopped = {"fit": 10, "stopped": "fit"}
    fresh.keep("key", stopped)
    assert fresh.recall("key", 10) is None
    assert reusing.recall("key", 10) == stopped
    assert reusing.recall("key", 20) is None


def test_the_linear_objective_meets_the_dual_at_the_optimum():
    X, y = load_iris(return_X_y=True)
    model = SVC(kernel="linear", C=2, tol=1e-9).fit(X, y == 1)
    dual = np.abs(model.dual_coef_).sum() - np.sum(model.coef_**2) / 2
    assert judges.linear_objective(model, X, y == 1)["objective"] == pytest.approx(dual, rel=1e-4)
