"""`explain` beside shap's `KernelExplainer`, on the same model, rows and background."""

from functools import partial

import numpy as np
from sklearn.datasets import make_classification

from benchmarks._harness import OURS, SHAP, SKLEARN
from benchmarks._harness.libraries import LIBRARIES, build
from benchmarks._harness.tables import number, ratio, seconds, table
from widemargin import explain

TITLE = "Shapley values"
LIMIT = 120

TRAINING, COLUMNS, BACKGROUND, COUNTS = 3000, 20, 100, (1, 10, 100)
METHOD = (
    f"An RBF `SVC` on {TRAINING:,} generated rows of {COLUMNS} columns, and a background of "
    f"{BACKGROUND} of them. `KernelExplainer` has its default number of samples and no selection "
    "of columns. It calls scikit-learn's model, as it does for its users today, or ours, which "
    "predicts faster. Its error is the largest, as a share of the largest value. `explain` is "
    "exact."
)


def run(bench):
    rows = []
    for count in (count for count in COUNTS if bench.wants(str(count))):
        measure = partial(figures_of, bench, count)
        ours, *peers = measure(OURS, OURS), measure(SHAP, SKLEARN), measure(SHAP, OURS)
        times = [(seconds(peer), ratio(seconds(peer), seconds(ours))) for peer in peers]
        rows.append([count, seconds(ours), *times[0], *times[1], number(peers[1], "off", ".1%")])
    peers = [f"shap on {model} (s)" for model in ("scikit-learn's model", "ours")]
    header = ["Rows", "`explain` (s)", peers[0], "Times faster", peers[1], "Times faster"]
    return f"{METHOD}\n\n{table([*header, 'Its error'], rows)}"


def figures_of(bench, count, library, fitter):
    if library not in bench.libraries or not LIBRARIES[library].is_installed:
        return {}
    return bench.run(f"{count} rows | {fitter}", library, explain_rows, count, library, fitter)


def explain_rows(recorder, count, library, fitter):
    X, y = make_classification(TRAINING + count, COLUMNS, n_informative=10, random_state=0)
    model = build(fitter, "SVC", {}).fit(X[:TRAINING], y[:TRAINING])
    rows, background = X[TRAINING:], X[:BACKGROUND]
    exact = partial(explain, model, rows, background=background)
    if library == OURS:
        recorder.time("fit", exact)
        return
    from shap import KernelExplainer

    explainer = KernelExplainer(model.decision_function, background)
    sampled = recorder.time("fit", partial(explainer.shap_values, rows, l1_reg=0, silent=True))
    values = exact().values
    recorder.note(off=float(np.abs(sampled - values).max() / np.abs(values).max()))
