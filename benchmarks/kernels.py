"""Spectrum on DNA sequences beside a callable in scikit-learn, and what other kernels cost."""

import csv
from functools import partial
from timeit import timeit

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import OneHotEncoder, normalize

from benchmarks import _data
from benchmarks._harness import OURS, SKLEARN
from benchmarks._harness.libraries import build
from benchmarks._harness.tables import number, ratio, seconds, table
from widemargin._data import as_rows
from widemargin._gram.cached import with_cache
from widemargin.kernels import RBF, Linear, Matern, Spectrum

TITLE = "String kernels, sums and Matern"
ABOUT = (
    "`SVC` with the `Spectrum` kernel is cross-validated on DNA strings, beside scikit-learn's "
    "`SVC` with a Python function for the same kernel."
)
LIMIT = 60

# The name of the file, k, whether positions count, and the least accuracy that passes.
SEQUENCES = (
    ("splice", 3, True, 0.95),
    ("splice", 5, False, 0),
    ("promoters", 3, True, 0),
    ("promoters", 5, False, 0),
)
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)

# One update of a gradient, from a block of sources to all rows.
ROWS, SOURCES, WIDTHS = 20_000, 1024, (8, 54, 300)
ROUNDS, SUM_ALLOWED = 50, 1.5
OTHERS = ("RBF + Linear", *(f"Matern, nu={nu}" for nu in (0.5, 1.5, 2.5)))


def run(bench):
    rows = [sequences(bench, *case) for case in SEQUENCES if bench.wants(case[0])]
    header = [
        "Five folds",
        "Accuracy",
        "scikit-learn's",
        "Seconds",
        "scikit-learn's",
        "Times faster",
    ]
    parts = [table(header, rows)]
    if bench.wants("values") and OURS in bench.libraries:
        header = ["Columns", "RBF (ns a value)", *OTHERS]
        parts.append(
            "The time of a kernel value in a fit's gradient, as a multiple of RBF's. Each is the "
            f"best of {ROUNDS}."
        )
        parts.append(table(header, [against_rbf(bench, width) for width in WIDTHS]))
    return "\n\n".join(parts)


def sequences(bench, name, k, positional, least):
    label = f"{name}, k={k}{', positional' if positional else ''}"
    path = _data.path(f"text/{name}.csv")
    ours, theirs = (
        bench.run(label, library, cross_validate, library, path, k, positional)
        if library in bench.libraries
        else {}
        for library in (OURS, SKLEARN)
    )
    bench.require(ours.get("score", 1) >= least, f"{label}: the accuracy is below {least}.")
    scores = (number(figures, "score", ".4f") for figures in (ours, theirs))
    times = seconds(ours), seconds(theirs)
    return [label, *scores, *times, ratio(times[1], times[0])]


def cross_validate(recorder, library, path, k, positional):
    with path.open(newline="") as file:
        labels, texts = np.array(list(csv.reader(file))[1:]).T
    kernel = Spectrum(k, positional) if library == OURS else partial(spectrum, k, positional)
    model = build(library, "SVC", {"kernel": kernel})
    scores = recorder.time("fit", lambda: cross_val_score(model, texts.tolist(), labels, cv=FOLDS))
    recorder.note(score=float(scores.mean()))


def spectrum(k, positional, A, B):
    """The same kernel as a careful user would write it: count once, then one matrix product."""
    texts = list(A) if A is B else [*A, *B]
    if positional:
        counts = aligned_counts(texts, k)
    else:
        counts = CountVectorizer(analyzer="char", ngram_range=(k, k), lowercase=False)
        counts = counts.fit_transform(texts)
    # With four letters there are so few columns that a dense product is the faster one.
    features = normalize(counts).toarray()
    return features[: len(A)] @ features[-len(B) :].T


def aligned_counts(texts, k):
    """Mark the substring of each length at each place of equally long strings."""
    letters = np.array(texts).view(np.uint32).reshape(len(texts), -1).astype(np.int64)
    codes, columns = np.zeros_like(letters), []
    for last in range(k):
        codes = 128 * codes[:, : letters.shape[1] - last] + letters[:, last:]
        columns.append(codes)
    return OneHotEncoder().fit_transform(np.hstack(columns))


def against_rbf(bench, width):
    figures = bench.run(f"values, {width} columns", OURS, update_gradients, width)
    if "error" in figures:
        return [width, "failed", *[None] * len(OTHERS)]
    times = [figures[name] / figures["RBF"] for name in OTHERS]
    cheap = times[0] <= SUM_ALLOWED
    bench.require(cheap, f"RBF + Linear costs {times[0]:.2f} times RBF at {width} columns.")
    return [width, f"{1e9 * figures['RBF'] / (ROWS * SOURCES):.3f}", *(f"{t:.2f}" for t in times)]


def update_gradients(recorder, width):
    rng = np.random.default_rng(0)
    rows, targets = as_rows(rng.normal(size=(ROWS, width))), np.arange(ROWS)
    sources, moves = rng.permutation(ROWS)[:SOURCES], rng.normal(size=SOURCES)

    def update(gram):
        # A fresh cache, as a fit would set it up, so that every value is computed.
        cached = with_cache(gram, targets, 8 * ROWS * SOURCES)
        return cached.apply(targets, sources, moves, gram.fastest)

    rbf, materns = RBF(1 / width), (Matern(width**-0.5, nu) for nu in (0.5, 1.5, 2.5))
    updates = [partial(update, kernel._gram(rows)) for kernel in (rbf, rbf + Linear(), *materns)]
    # They take turns, so that a slow spell of the machine falls on all of them.
    times = np.min([[timeit(each, number=1) for each in updates] for _ in range(ROUNDS)], axis=0)
    recorder.note(**dict(zip(("RBF", *OTHERS), times.tolist(), strict=True)))
