"""A bare function as the kernel, called as scikit-learn calls it.

Such a function may rely on its second argument being the whole training set. `kernels.Custom`
promises more, and is given only the rows that are needed.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from widemargin._data import DenseRows
from widemargin._data.dataset import Dataset
from widemargin._gram.given import FunctionGram
from widemargin._model.model import Model
from widemargin.kernels import Custom, Kernel
from widemargin.kernels._custom import Precomputed


def train_on_callable(
    train: Callable[[Kernel, Dataset], Model], kernel: Custom, data: Dataset, budget: int
) -> Model:
    """Train on the function's matrix, from one call, or on blocks if that would exceed `budget`."""
    rows = data.rows
    if 8 * len(rows) ** 2 > budget:
        model = train(kernel, data)
    else:
        matrix = DenseRows(FunctionGram(kernel._between, rows).whole())
        model = train(Precomputed(), replace(data, rows=matrix))
    own = rows.take(np.arange(len(rows)))  # The caller may go on to change X.
    return replace(model, kernel=kernel, basis=rows.take(model.support), context=own)
