"""Random folds, for the layers that do without scikit-learn."""

import numpy as np

from widemargin._types import Array, Indices


def stratified_folds(strata: Array, n_folds: int, rng: np.random.Generator) -> Indices:
    """Return each row's fold. Every stratum is dealt out as evenly as its size allows."""
    shuffled = rng.permutation(len(strata))
    dealt = shuffled[np.argsort(strata[shuffled], kind="stable")]
    folds = np.empty(len(strata), np.intp)
    folds[dealt] = np.arange(len(strata)) % n_folds
    return folds
