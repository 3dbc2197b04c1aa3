"""The kernel solver: small problems together, and large ones by decomposition."""

import numpy as np

from widemargin._gram.gram import Gram
from widemargin._gram.squares import Squares
from widemargin._solvers.control import Settings
from widemargin._solvers.iterates import Iterates, initial_ranking
from widemargin._solvers.problems import Problems, Solutions
from widemargin._solvers.small import SMALL_ROWS, solve_small
from widemargin._solvers.smo.decomposition import solve_large

COMPUTED_ROWS = 3200


def solve(
    problems: Problems, gram: Gram, settings: Settings, start: Solutions | None = None
) -> Solutions:
    """Solve each problem, or say why not.

    The problems are small if the Gram holds their `Squares`. Each starts from a feasible point
    near the coefficients of `start`, whose sums save computing its gradient.
    """
    subsets, ranking = problems.subsets, problems.ranking
    if len(subsets) == 1 and len(subsets.values) <= SMALL_ROWS and not isinstance(gram, Squares):
        gram = Squares.among(gram, subsets.values)
    values = (
        gram.native if isinstance(gram, Squares) or subsets.sizes.max() <= COMPUTED_ROWS else None
    )
    if (
        not values
        and len(subsets) == 1
        and start is None
        and ranking is None
        and problems.totals.any()
    ):
        ranking = initial_ranking(problems, gram)
    iterates = Iterates(problems, gram, settings, start, ranking if start is None else None)
    left = solve_small(iterates, values) if values else np.arange(len(subsets))
    for number in left.tolist():
        solve_large(iterates, number, gram)
    return iterates.solutions()
