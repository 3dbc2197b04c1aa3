"""The Tanimoto kernel on fingerprints: beside a function in scikit-learn, and a published error."""

import numpy as np
from sklearn.model_selection import KFold

from benchmarks._harness import OURS, SKLEARN, Case
from benchmarks._harness.libraries import build
from benchmarks._harness.tables import number, seconds, speedup, table
from benchmarks._harness.workloads import svr
from widemargin import SVRCV
from widemargin.kernels import Tanimoto

TITLE = "Activity from fingerprints"
LIMIT = 60

# The least test RMSE of the 24 methods in van Tilborg, Alenicheva and Grisoni (2022).
PUBLISHED = {"chembl234": 0.622, "chembl244": 0.715}
METHOD = (
    "Morgan fingerprints of 1,024 bits and pKi, with the splits of MoleculeACE. `SVR(C=10)` has "
    "`Tanimoto()`, or in scikit-learn a function that takes one matrix product in NumPy. The "
    "search is `SVRCV(kernels=[Tanimoto()])` on five shuffled folds of the training rows. The "
    "published RMSE is the best of the 24 methods of van Tilborg, Alenicheva and Grisoni "
    "(2022)."
)


def run(bench):
    fits, searches = [], []
    for name in filter(bench.wants, PUBLISHED):
        case = Case.of(name, svr(name, C=10))
        results = bench.compare(case, (OURS, SKLEARN), task=fit)
        times, errors = zip(*map(time_and_error, results.values()), strict=True)
        fits.append([name, *times, speedup(results), *errors])
        searches.append([name, *time_and_error(bench.measure(case, task=tune)), PUBLISHED[name]])
    header = ["Fit (s)", "scikit-learn's", "Times faster", "Test RMSE", "scikit-learn's"]
    tuned = table(["Molecules", "Search (s)", "Test RMSE", "Published"], searches)
    return f"{METHOD}\n\n{table(['Molecules', *header], fits)}\n\n{tuned}"


def time_and_error(figures):
    return seconds(figures), number(figures, "rmse", ".3f")


def fit(recorder, case, library):
    kernel = Tanimoto() if library == OURS else tanimoto
    fit_and_test(recorder, build(library, case.estimator, case.params | {"kernel": kernel}), case)


def tune(recorder, case, library):
    folds = KFold(5, shuffle=True, random_state=0)  # In the files, like molecules lie together.
    fit_and_test(recorder, SVRCV(kernels=[Tanimoto()], cv=folds), case)


def fit_and_test(recorder, model, case):
    X, y, X_test, y_test = case.load()
    predicted = recorder.time("fit", model.fit, X, y).predict(X_test)
    recorder.note(rmse=float(np.sqrt(np.mean((predicted - y_test) ** 2))))


def tanimoto(A, B):
    shared = A @ B.T
    return shared / (A.sum(axis=1)[:, None] + B.sum(axis=1) - shared)
