"""The models along C."""

import copy
from typing import Any

import numpy as np
from sklearn.base import clone

from widemargin import _arguments as rules
from widemargin._estimators.base import Estimator
from widemargin._tuning.grid import values_rule


def svm_path(estimator: Any, X: Any, y: Any, Cs: Any, *, sample_weight: Any = None) -> list[Any]:
    """Fit a model at each C, starting each from the one at the next smaller C.

    Parameters
    ----------
    estimator : SVC, SVR, NuSVR, LinearSVC or LinearSVR
        Supplies every argument but C. It is left as it is.
    X, y, sample_weight
        As for its `fit`.
    Cs : list of float
        In any order. For the L1 path, start at `l1_min_c`.

    Returns
    -------
    list of estimators
        Independent fitted copies in the order of `Cs`, each with its own `certificate_`.
    """
    if not (isinstance(estimator, Estimator) and "C" in estimator.get_params()):
        raise TypeError(
            f"svm_path needs a widemargin estimator with a C, such as SVC() or LinearSVC(); got "
            f"{estimator!r}. For a pipeline, transform X first and pass its last step."
        )
    values_rule(rules.POSITIVE).check("svm_path", "Cs", Cs)
    values, model = np.asarray(Cs, np.float64), clone(estimator)
    given = {k: v for k, v in estimator.get_params().items() if k == "warm_start"}
    model.set_params(**dict.fromkeys(given, True))
    models = {}
    for place in np.argsort(values, kind="stable").tolist():
        model.set_params(C=float(values[place])).fit(X, y, sample_weight=sample_weight)
        models[place] = copy.deepcopy(model).set_params(**given)
    return [models[place] for place in range(len(values))]
