"""The table of a search, in the layout of `GridSearchCV.cv_results_`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from widemargin._tuning.grid import Family

# The cells of a kernel share their work, so all that is known of one is its share of the time.
_UNMEASURED = ("std_fit_time", "mean_score_time", "std_score_time")


def results_table(families: Sequence[Family], n_folds: int) -> dict[str, Any]:
    """A cell that was not finished scores NaN, and ranks last."""
    cells = [(family, cell) for family in families for cell in family.cells()]
    unknown = np.full(n_folds, np.nan)
    scores = np.array([family.scores.get(cell, unknown) for family, cell in cells])
    params = [family.params(cell) for family, cell in cells]
    means = scores.mean(axis=1)
    losses = np.where(np.isnan(means), np.inf, -means)
    return {
        "mean_fit_time": np.array([f.seconds.get(cell, np.nan) / n_folds for f, cell in cells]),
        **{name: np.zeros(len(cells)) for name in _UNMEASURED},
        **parameter_columns(params),
        "params": params,
        **{f"split{fold}_test_score": scores[:, fold].copy() for fold in range(n_folds)},
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": np.searchsorted(np.sort(losses), losses).astype(np.int32) + 1,
    }


def parameter_columns(params: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return an array per argument, masked in the cells that lack it."""
    columns = {}
    for name in dict.fromkeys(name for cell in params for name in cell):
        blank = np.zeros(len(params), object if name == "kernel" else float)
        column = columns[f"param_{name}"] = np.ma.MaskedArray(blank, mask=True)
        for place, cell in enumerate(params):
            if name in cell:
                column[place] = cell[name]
    return columns
