"""Searches with no arguments, on real tables with mixed columns."""

import time

import widemargin as wm
from benchmarks import _data
from benchmarks._harness import OURS, judges
from benchmarks._harness.tables import Figure, table
from widemargin.io import TableEncoder

TITLE = "Default searches on tables"
LIMIT = None

METHOD = (
    "`SVCCV(probability=True)` or `SVRCV()` after `TableEncoder`, timed once with the refit. The "
    "error, on a held-out third, is the root of the mean square, 1 - AUC for two classes, or the "
    "Brier score for more."
)


def run(bench):
    names = list(filter(bench.wants, _data.TABLES))
    results = [bench.run(name, OURS, search, name) for name in names]
    rows = [
        [name, f"{f['rows']:,}", f["cells"], Figure(f["fit"]), Figure(f["cpu"]), f"{f['loss']:.5g}"]
        for name, f in zip(names, results, strict=True)
    ]
    totals = (Figure(sum(figures[key] for figures in results)) for key in ("fit", "cpu"))
    header = ["Table", "Rows", "Cells scored", "Seconds", "CPU seconds", "Error"]
    return f"{METHOD}\n\n{table(header, [*rows, ['**All**', '', '', *totals, '']])}"


def search(recorder, name):
    X, y, X_test, y_test = _data.table(name)
    encoder, classes = TableEncoder().fit(X), judges.are_classes(y)
    model = wm.SVCCV(probability=True, random_state=0) if classes else wm.SVRCV()
    rows, start = encoder.transform(X), time.process_time()
    recorder.time("fit", model.fit, rows, y, repeats=1)
    recorder.note(cpu=time.process_time() - start, rows=len(y))
    answers = (model.predict_proba if classes else model.predict)(encoder.transform(X_test))
    recorder.note(cells=len(model.cv_results_["params"]), loss=judges.table_error(y_test, answers))
