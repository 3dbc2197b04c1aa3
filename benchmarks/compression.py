"""What `compress` costs in accuracy, and what it gains in time."""

import widemargin
from benchmarks._harness import EVERYDAY, KERNEL, OURS, judges
from benchmarks._harness.libraries import build
from benchmarks._harness.tables import number, ratio, seconds, table

TITLE = "Fewer support vectors"
LIMIT = None

SHARES = (0.2, 0.05)
METHOD = (
    "`compress` is given the training rows and a share of the support vectors. The score is the "
    "accuracy, or R squared, on the test rows."
)


def run(bench):
    workloads, rows = KERNEL | EVERYDAY, []
    names = "a9a", "cod-rna", "cadata", "magic", "mnist-20k", "intents", "ijcnn1", "letter"
    for case in bench.cases(workloads, names):
        found = bench.measure(case, OURS, shrink)
        rows.append([case.name, number(found, "vectors", ","), number(found, "score", ".4f")])
        for share in SHARES:
            speed = ratio(seconds(found, "predict"), seconds(found, f"predict {share}"))
            rows[-1] += [number(found, f"change {share}", "+.4f"), speed]
        rows[-1].append(seconds(found, f"compress {SHARES[0]}"))
    each = [title for share in SHARES for title in (f"Change at {share:.0%}", "Times faster")]
    header = ["Workload", "Vectors", "Score", *each, f"Compressing to {SHARES[0]:.0%} (s)"]
    return f"{METHOD}\n\n{table(header, rows)}"


def shrink(recorder, case, library):
    X, y, X_test, y_test = case.load()
    model = build(library, case.estimator, case.params).fit(X, y)

    def score(stage, model):
        predicted = recorder.time(stage, model.predict, X_test)
        return judges.held_out_score(case.estimator, predicted, y_test)

    recorder.note(vectors=len(model.support_), score=(whole := score("predict", model)))
    for share in SHARES:

        def compress(share=share):
            return widemargin.compress(model, X, n_vectors=share)

        small = recorder.time(f"compress {share}", compress, repeats=1)
        recorder.note(**{f"change {share}": score(f"predict {share}", small) - whole})
