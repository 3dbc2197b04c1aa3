"""`AutoSVC` and `AutoSVR` beside tuned LightGBM on real tables, and on other kinds of data."""

import warnings
from statistics import geometric_mean

import numpy as np
import pandas as pd

import widemargin as wm
from benchmarks import _data
from benchmarks._harness import OURS, boosting, judges, memory
from benchmarks._harness.libraries import LIGHTGBM
from benchmarks._harness.tables import Figure, number, ratio, seconds, table

TITLE = "Raw tables, beside boosting"
LIMIT = None

NOISE_COLUMNS = 20
METHOD = (
    "Each table is given as pandas reads it to `AutoSVC(random_state=0)` or `AutoSVR`. LightGBM "
    "tries 20 settings on five folds with early stopping, and averages the best one's five models. "
    "Both are timed once, with their predictions. The error, on a held-out third, is the root of "
    "the mean square, 1 - AUC for two classes, or the Brier score for more. The last column is our "
    f"error after {NOISE_COLUMNS} columns of normal noise are added, over that without them. The "
    "settings of our procedure were chosen by comparing them on splits of the training rows."
)
OTHERS = (
    "Other kinds of data, with the same arguments. The sentences and their embeddings have 77 "
    "classes. The peer is `LinearSVC` on the TF-IDF of words and characters for the sentences, and "
    "`SVCCV()` for the embeddings. The random labels are two equal classes."
)


def run(bench):
    return f"{METHOD}\n\n{on_tables(bench)}\n\n{OTHERS}\n\n{on_others(bench)}"


def on_tables(bench):
    rows, shares, totals = [], ([], []), [0.0, 0.0]
    for name in filter(bench.wants, _data.TABLES):
        ours, noisy = (bench.run(f"{name} + {n}", OURS, auto, name, n) for n in (0, NOISE_COLUMNS))
        theirs = bench.run(name, LIGHTGBM, boost, name) if LIGHTGBM in bench.libraries else {}
        own = [ours["loss"] / theirs.get("loss", np.nan), noisy["loss"] / ours["loss"]]
        for column, share in zip(shares, own, strict=True):
            column.append(share)
        totals = [totals[0] + ours["fit"], totals[1] + theirs.get("fit", np.nan)]
        errors = (number(figures, "loss", ".5g") for figures in (ours, theirs))
        times = seconds(ours), seconds(theirs)
        rows.append([name, f"{ours['rows']:,}", ours["kernel"], *errors, f"{own[0]:.3f}"])
        rows[-1] += [*times, ratio(*times[::-1]), f"{own[1]:.3f}"]
    if rows:
        means, times = [f"{geometric_mean(x):.3f}" for x in shares], list(map(Figure, totals))
        rows.append(["**All**", *[""] * 4, means[0], *times, ratio(*times[::-1]), means[1]])
    header = ["Table", "Rows", "Kernel", "Error", "LightGBM's", "Ratio", "Seconds", "LightGBM's"]
    return table([*header, "Times faster", "With noise"], rows)


def auto(recorder, name, noise_columns):
    rng = np.random.default_rng(0)
    X, y, X_test, y_test = _data.table(name)
    X, X_test = (
        rows.assign(**{f"noise{j}": rng.normal(size=len(rows)) for j in range(noise_columns)})
        for rows in (X, X_test)
    )
    classes = judges.are_classes(y)
    model = (wm.AutoSVC if classes else wm.AutoSVR)(random_state=0)
    warnings.filterwarnings("ignore", ".*not seen in training")

    def answer():
        model.fit(X, y)
        return (model.predict_proba if classes else model.predict)(X_test)

    loss = judges.table_error(y_test, recorder.time("fit", answer, repeats=1))
    assert model.certificate_.status == "optimal", model.certificate_
    recorder.note(loss=loss, rows=len(y), kernel=model.best_params_["kernel"])


def boost(recorder, name):
    X, y, X_test, y_test = _data.table(name)
    answers = recorder.time("fit", boosting.answers, X, y, X_test, repeats=1)
    recorder.note(loss=judges.table_error(y_test, answers))


def on_others(bench):
    rows = []
    for name in filter(bench.wants, LOADERS):
        found = bench.run(name, OURS, classify, name)
        scores = (number(found, key, ".2%") for key in ("validation", "score", "peer"))
        rows.append([name, found.get("model"), seconds(found), number(found, "memory", ",.0f")])
        rows[-1] += scores
    header = ["Data", "Model", "Seconds", "Added memory (MB)", "Validation accuracy"]
    return table([*header, "Test accuracy", "The peer's"], rows)


def classify(recorder, name):
    X, y, X_test, y_test, peer = LOADERS[name]()
    model, peak = wm.AutoSVC(random_state=0), memory.watch()
    recorder.time("fit", model.fit, X, y, repeats=1)
    assert model.certificate_.status == "optimal", model.certificate_
    machine = type(model.best_estimator_[-1]).__name__
    recorder.note(memory=peak(), model=f"`{machine}`, {model.best_params_['kernel']}")
    recorder.note(validation=model.best_score_, score=model.score(X_test, y_test))
    if peer:
        recorder.note(peer=peer.fit(X, y).score(X_test, y_test))


def sentences():
    from sklearn.compose import make_column_transformer
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline

    train, test = (pd.read_csv(_data.path(f"text/banking77-{x}.csv")) for x in ("train", "test"))
    ngrams = make_column_transformer(
        (TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), "text"),
        (TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True), "text"),
    )
    peer = make_pipeline(ngrams, wm.LinearSVC())
    return train[["text"]], train.category, test[["text"]], test.category, peer


def embeddings():
    return *_data.arrays("banking77"), wm.SVCCV()


def covtype(size):
    X, y, X_test, y_test = _data.arrays("covtype")
    rows = np.random.default_rng(0).permutation(len(y))[:size]
    return X[rows], y[rows], X_test, y_test, None


def random_labels():
    X, _, X_test, _ = _data.table("cells")
    rng = np.random.default_rng(0)
    return X, rng.permutation(len(X)) % 2, X_test, rng.permutation(len(X_test)) % 2, None


LOADERS = {
    "banking77, sentences": sentences,
    "banking77, embeddings": embeddings,
    "covtype, 5,000 raw rows": lambda: covtype(5000),
    "covtype, 50,000 raw rows": lambda: covtype(50_000),
    "cells, random labels": random_labels,
}
