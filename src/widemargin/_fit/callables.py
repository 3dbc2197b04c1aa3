"""A bare function as the kernel, called as scikit-learn calls it.

Such a function may rely on its second argument being the whole training set. `kernels.Custom`
promises more, and is given only the rows that are needed.
"""

from collections.abc import Callable
from dataclasses import replace

from widemargin._data import DenseRows
from widemargin._fit.training import Dataset, Trained
from widemargin._gram.given import FunctionGram
from widemargin.kernels import Custom, Kernel
from widemargin.kernels._custom import Precomputed


def train_on_callable(
    train: Callable[[Kernel, Dataset], Trained], kernel: Custom, data: Dataset, budget: int
) -> Trained:
    """Train on the function's matrix, from one call, or on blocks if that would exceed `budget`."""
    rows = data.rows
    if 8 * len(rows) ** 2 > budget:
        trained = train(kernel, data)
    else:
        matrix = DenseRows(FunctionGram(kernel.function, rows).whole())
        trained = train(Precomputed(), replace(data, rows=matrix))
    vectors = rows.take(trained.machine.support)
    machine = replace(trained.machine, kernel=kernel, vectors=vectors, context=rows)
    return replace(trained, machine=machine)
