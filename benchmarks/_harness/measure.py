"""The usual measurement: fit, predict, and judge the model outside the timing."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from sklearn.base import clone

from benchmarks._harness import judges, memory
from benchmarks._harness.libraries import INTEL, LIBRARIES, build
from benchmarks._harness.process import REPEATS


@dataclass(frozen=True)
class Case:
    """A problem. `load` returns X, y, X_test and y_test; it and `judge` must pickle."""

    name: str
    estimator: str
    params: dict
    load: Callable
    judge: Callable | None = judges.optimality
    predict: bool = True

    @classmethod
    def of(cls, name, workload, **options):
        return cls(name, workload.estimator, workload.params, workload.load, **options)

    def with_params(self, **params):
        return replace(self, params={**self.params, **params})


def fit_and_predict(recorder, case, library):
    X, y, X_test, y_test = case.load()
    given, given_test = (A.astype(LIBRARIES[library].dtype, copy=False) for A in (X, X_test))
    unfitted = build(library, case.estimator, case.params)
    recorder.note(rows=X.shape[0], columns=X.shape[1], data=memory.megabytes(X))
    models = [clone(unfitted) for _ in range(REPEATS)]
    peak = memory.watch()
    model = recorder.time("fit", lambda: models.pop().fit(given, y))
    recorder.note(memory=peak())
    if library == INTEL and not hasattr(model, "_onedal_estimator"):
        recorder.note(fell_back=True)
    try:
        if case.judge:
            recorder.note(**case.judge(model, X, y))
    finally:
        if case.predict:
            predicted = recorder.time("predict", model.predict, given_test)
            recorder.note(score=judges.held_out_score(case.estimator, predicted, y_test))
