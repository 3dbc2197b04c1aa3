"""The rival on raw tables: LightGBM, tuned by a random search with early stopping."""

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from benchmarks._harness.judges import are_classes
from widemargin._runtime.machine import usable_cores

N_SETTINGS, N_FOLDS = 20, 5
MOST_TREES, PATIENCE, LEARNING_RATE = 1500, 40, 0.05


def answers(X, y, X_test):
    """Return the mean prediction, or probabilities, of the best setting's models of the folds."""
    import lightgbm

    rows, has_classes = _as_lightgbm_takes(pd.concat([X, X_test])), are_classes(y)
    fixed = {"learning_rate": LEARNING_RATE, "num_threads": usable_cores(), "verbose": -1}
    fixed |= _objective(len(set(y))) if has_classes else {"objective": "l2"}
    targets = np.unique(y, return_inverse=True)[1] if has_classes else y
    folds = list(check_cv(N_FOLDS, targets, classifier=has_classes).split(X, targets))

    def validated(setting):
        data, stop = lightgbm.Dataset(rows[: len(y)], targets), lightgbm.early_stopping
        options = {"folds": folds, "callbacks": [stop(PATIENCE, verbose=False)]}
        history = lightgbm.cv(fixed | setting, data, MOST_TREES, return_cvbooster=True, **options)
        (losses,) = (values for name, values in history.items() if name.endswith("-mean"))
        return losses[-1], history["cvbooster"]

    _, models = min(map(validated, _settings()), key=lambda result: result[0])
    mean = np.mean(models.predict(rows[len(y) :], num_iteration=models.best_iteration), axis=0)
    return np.column_stack([1 - mean, mean]) if has_classes and mean.ndim == 1 else mean


def _as_lightgbm_takes(frame):
    """It needs text as categories, and refuses some characters in the names of columns."""
    text = frame.select_dtypes(exclude=["number", "bool"]).columns
    return frame.astype(dict.fromkeys(text, "category")).set_axis(range(frame.shape[1]), axis=1)


def _objective(n_classes):
    if n_classes == 2:
        return {"objective": "binary"}
    return {"objective": "multiclass", "num_class": n_classes}


def _settings():
    """Return LightGBM's defaults in place of the first, and random settings for the rest."""
    draws = np.random.default_rng(0).random((N_SETTINGS, 6))
    return [{}, *(_setting(*shares) for shares in draws[1:])]


def _setting(leaves, leaf_size, columns, rows, penalty, randomness):
    """Each argument is between 0 and 1."""
    return {
        "num_leaves": int(4 * 32**leaves),
        "min_data_in_leaf": int(2 * 32**leaf_size),
        "feature_fraction": 0.4 + 0.6 * columns,
        "bagging_fraction": 0.7 + 0.3 * rows,
        "bagging_freq": 1,
        "lambda_l2": 1e-3 * 1e4**penalty,
        "extra_trees": bool(randomness < 0.5),
    }
