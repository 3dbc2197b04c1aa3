"""A bare function as the kernel, called as scikit-learn calls it.

Such a function may rely on its second argument being the whole training set. `kernels.Custom`
promises more, and is given only the rows that are needed.
"""

from collections.abc import Callable
from dataclasses import replace

from widemargin._machines.training import Examples, Trained
from widemargin._rows import DenseRows
from widemargin.kernels import Custom, Kernel
from widemargin.kernels._custom import Precomputed
from widemargin.kernels._operators.given import FunctionOperator


def train_on_callable(
    train: Callable[[Kernel, Examples], Trained], kernel: Custom, examples: Examples, budget: int
) -> Trained:
    """Train on the function's matrix, from one call, or on blocks if that would exceed `budget`."""
    rows = examples.rows
    if 8 * len(rows) ** 2 > budget:
        trained = train(kernel, examples)
    else:
        matrix = DenseRows(FunctionOperator(kernel.function, rows).whole())
        trained = train(Precomputed(), replace(examples, rows=matrix))
    vectors = rows.take(trained.machine.support)
    machine = replace(trained.machine, kernel=kernel, vectors=vectors, context=rows)
    return replace(trained, machine=machine)
