"""scikit-learn's own classes under `accelerate`, beside ours and beside themselves."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import widemargin
from benchmarks._harness import EVERYDAY, KERNEL, OURS, SKLEARN
from benchmarks._harness.libraries import build
from benchmarks._harness.tables import mean, ratio, seconds, table
from benchmarks.tools import call

TITLE = "Beneath scikit-learn's classes"
LIMIT = None

PROGRAM = """
import time
import numpy as np
from sklearn.svm import SVC

data = np.load("data.npz")
X, y, X_test, y_test = (data[name] for name in data.files)
start = time.perf_counter()
accuracy = SVC(**{params!r}).fit(X, y).score(X_test, y_test)
print(time.perf_counter() - start, accuracy)
"""
PROGRAMS = (
    "A program that imports `sklearn.svm`, loads its rows, fits and scores is run by `python` and "
    "by `widemargin run`. The whole process includes Python's start and the imports."
)
CLASSES = (
    "Below, scikit-learn's class under `accelerate()` takes turns with ours in one process. The "
    "share is our time over its time, so 1 means that nothing is lost."
)
STAGES = ("fit", "predict")


def run(bench):
    return f"{PROGRAMS}\n\n{programs(bench)}\n\n{CLASSES}\n\n{classes(bench)}"


def programs(bench):
    rows = []
    for case in bench.cases(EVERYDAY, ("intents", "intents-probability")):
        theirs, ours = (bench.measure(case, library, program) for library in (SKLEARN, OURS))
        for stage, title in ("work", "fit and score"), ("fit", "whole process"):
            times = seconds(theirs, stage), seconds(ours, stage)
            rows.append([f"{case.name}, {title}", *times, ratio(*times)])
        same = abs(ours.get("score", 0) - theirs.get("score", 0)) < 1e-3
        bench.require(same or not (ours and theirs), f"{case.name} scores otherwise")
    return table(["Program", "`python` (s)", "`widemargin run` (s)", "Times sooner"], rows)


def program(recorder, case, library):
    start = ["-m", "widemargin", "run"] if library == OURS else []
    with tempfile.TemporaryDirectory() as work:
        np.savez(Path(work, "data.npz"), *case.load())
        Path(work, "program.py").write_text(PROGRAM.format(params=case.params))
        said = []
        recorder.time("fit", lambda: said.append(call(work, sys.executable, *start, "program.py")))
    times, scores = np.array([line.split() for line in said], float).T
    recorder.note(work=times.min(), score=scores[0])


def classes(bench):
    rows, shares = [], []
    for case in bench.cases(KERNEL):
        figures = bench.measure(case, OURS, in_turns)
        pairs = [(seconds(figures, name), seconds(figures, f"{name} beneath")) for name in STAGES]
        shares.append([ratio(*pair) for pair in pairs])
        rows.append([case.name, *pairs[0], shares[-1][0], *pairs[1], shares[-1][1]])
    fits, predictions = ([share[stage] for share in shares] for stage in (0, 1))
    rows.append(["**Geometric mean**", "", "", mean(fits), "", "", mean(predictions)])
    header = ["Our fit (s)", "Accelerated", "Share", "Our predict (s)", "Accelerated", "Share"]
    return table(["Workload", *header], rows)


def in_turns(recorder, case, _):
    X, y, X_test, _ = case.load()
    widemargin.accelerate()
    theirs = build(SKLEARN, case.estimator, {**case.params, "cache_size": 200})
    best = {}
    for _ in range(5):
        for suffix, model in ("", build(OURS, case.estimator, case.params)), (" beneath", theirs):
            works = partial(model.fit, X, y), partial(model.predict, X_test)
            for stage, work in zip(STAGES, works, strict=True):
                recorder.time(name := stage + suffix, work, repeats=1)
                best[name] = min(best.get(name, np.inf), recorder.best[name])
    recorder.note(**best)
