"""The kernel solver: small problems together, and large ones by decomposition."""

import numpy as np

from widemargin._gram.gram import Gram
from widemargin._gram.squares import Squares
from widemargin._solvers.control import Settings
from widemargin._solvers.iterates import Iterates, initial_ranking
from widemargin._solvers.problems import Problems, Solutions
from widemargin._solvers.small import SMALL_ROWS, solve_small
from widemargin._solvers.smo.decomposition import solve_large

# Where values are cheap, the most rows of a small problem: one that is alone, and one of several.
COMPUTED_ROWS, _TOGETHER = 2048, 8192


def solve(
    problems: Problems, gram: Gram, settings: Settings, start: Solutions | None = None
) -> Solutions:
    """Solve each problem, or say why not.

    The problems are small if the Gram holds their `Squares`, or if its values are cheap. Each
    starts from a feasible point near `start`, whose sums save computing its gradient.
    """
    subsets, ranking = problems.subsets, problems.ranking
    if len(subsets) == 1 and len(subsets.values) <= SMALL_ROWS and not isinstance(gram, Squares):
        gram = Squares.among(gram, subsets.values)
    most = COMPUTED_ROWS if len(subsets) == 1 else _TOGETHER
    values = gram.native if isinstance(gram, Squares) or subsets.sizes.max() <= most else None
    if not (values or start) and len(subsets) == 1 and ranking is None and problems.totals.any():
        ranking = initial_ranking(problems, gram)
    iterates = Iterates(problems, gram, settings, start, ranking if start is None else None)
    left = solve_small(iterates, values) if values else np.arange(len(subsets))
    for number in left.tolist():
        solve_large(iterates, number, gram)
    return iterates.solutions()
