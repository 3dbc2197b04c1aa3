"""`widemargin train --report` as a whole process, and whether its decisions hold on new rows."""

import json
import resource
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks import _data
from benchmarks._harness import OURS
from benchmarks._harness.tables import number, seconds, table
from benchmarks.tools import call

TITLE = "The command, from a CSV file to a report"
LIMIT = None

SMALL, LARGE = 3000, 50_000
# The most seconds for each size, and the most megabytes.
SECONDS, MEMORY = {SMALL: 15, LARGE: 90}, 4000

METHOD = (
    "`widemargin train FILE --target target --report report.html` is timed once, from the start of "
    "the process to its end. That includes the choice of a model, both fits, the linear baseline "
    "and the report. The score is the held-out one that it prints: accuracy, or R squared. The "
    "2,000 classes are generated, with five rows each about a centre in 16 columns."
)
DECISIONS = (
    "The models below are trained with the flags shown and judged on rows that `train` never got. "
    "On credit a missed bad loan costs 5 and a refused good one 1. On shuttle every class but the "
    "commonest counts as an anomaly, which is a fifth of the rows, in training too."
)


def run(bench):
    return f"{METHOD}\n\n{times(bench)}\n\n{DECISIONS}\n\n{decisions(bench)}"


def times(bench):
    jobs = [(name, SMALL, small, name) for name in _data.TABLES]
    jobs += [(name, LARGE, large, name) for name in ("covtype", "diamonds", "cod-rna", "ijcnn1")]
    jobs += [("banking77", None, sentences, "train"), ("2,000 classes", None, many_classes, 2000)]
    rows = []
    for name, size, *source in jobs:
        if bench.wants(name):
            found = bench.run(name, OURS, train, *source)
            is_within = found.get("fit", 0) < SECONDS.get(size, np.inf)
            bench.require(
                is_within and found.get("memory", 0) < MEMORY, f"{name} is over its limits"
            )
            rows.append([name, number(found, "rows", ","), found.get("model"), seconds(found)])
            rows[-1] += [
                number(found, "memory", ",.0f"),
                *(number(found, x, ".3f") for x in ("score", "linear")),
            ]
    return table(["Table", "Rows", "Model", "Seconds", "Peak memory (MB)", "Score", "Linear"], rows)


def widemargin(work, *words):
    return call(work, sys.executable, "-m", "widemargin", *words)


def train(recorder, load, source):
    with tempfile.TemporaryDirectory() as work:
        load(source).to_csv(Path(work, "data.csv"), index=False)
        words = ["train", "data.csv", "--target", "target", "--report", "report.html", "--json"]
        facts = json.loads(recorder.time("fit", widemargin, work, *words, repeats=1))
    scores = facts["held_out"]["scores"]
    score = scores.get("accuracy") or scores["r2"]
    recorder.note(rows=facts["rows"], model=f"`{facts['estimator']}`", score=score["model"])
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss  # Kilobytes, on Linux.
    recorder.note(linear=score["linear"], memory=peak / 1000)


def parts(name):
    X, y, X_test, y_test = _data.table(name)
    return X.assign(target=y), X_test.assign(target=y_test)


def small(name):
    return pd.concat(parts(name))[:SMALL]


def numeric_parts(name):
    X, y, X_test, y_test = _data.arrays(name)
    return frame(X, y), frame(X_test, y_test)


def large(name):
    return pd.concat(numeric_parts(name)).sample(LARGE, random_state=0)


def frame(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(target=y)


def sentences(part):
    rows = pd.read_csv(_data.path(f"text/banking77-{part}.csv"))
    return rows.rename(columns={"category": "target"})


def many_classes(count):
    rng, y = np.random.default_rng(0), np.arange(5 * count) % count
    return frame(
        rng.normal(size=(count, 16))[y] + rng.normal(0, 0.4, (len(y), 16)), [f"c{n}" for n in y]
    )


def decisions(bench):
    jobs = [
        ("credit", ["--cost", "class bad=5"], [], "Total cost", cost),
        ("credit", ["--class-weight", "class bad=5"], [], "Total cost", cost),
        *(
            (name, [], ["--interval", share], "Coverage", coverage)
            for name in ("houses", "ames")
            for share in ("0.8", "0.9")
        ),
        ("shuttle", ["--task", "anomaly"], [], "ROC AUC", ranking),
    ]
    rows = []
    for name, flags, later, what, judge in jobs:
        if bench.wants(name):
            old, new = parts(name) if name in _data.TABLES else numeric_parts(name)
            shown = f"`{shlex.join(flags + later)}`"
            rows.append(
                [name, shown, f"{len(new):,}", what, judge(answers(old, new, flags, later))]
            )
    return table(["Table", "Flags", "New rows", "Measure", "Value"], rows)


def answers(old, new, flags, later):
    with tempfile.TemporaryDirectory() as work:
        old.to_csv(Path(work, "old.csv"), index=False)
        new.to_csv(Path(work, "new.csv"), index=False)
        widemargin(work, "train", "old.csv", "--target", "target", *flags)
        widemargin(work, "predict", "model.wm", "new.csv", "-o", "answers.csv", *later)
        return pd.read_csv(Path(work, "answers.csv")).assign(target=new.target.to_numpy())


def cost(rows):
    return np.where(rows.target == "class bad", 5, 1) @ (rows.prediction != rows.target)


def coverage(rows):
    return f"{rows.target.between(rows.lower, rows.upper).mean():.1%}"


def ranking(rows):
    return f"{roc_auc_score(rows.target != rows.target.mode()[0], rows.anomaly_score):.3f}"
