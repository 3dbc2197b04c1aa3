"""Regression at C = infinity: the flattest function that keeps every row inside the tube."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from widemargin._formulations.epsilon_svr import EpsilonSvr, Regression
from widemargin._formulations.formulation import one_by_one
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.gram import Gram
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Solutions
from widemargin._solvers.tolerance import PRECISION, Measures

# The factors on the natural size of a coefficient that are tried as bounds. Past the last one,
# float64 could not tell a solution from rounding.
_BOUNDS = 10.0 ** np.arange(2, 13, 2)


@dataclass(frozen=True)
class HardTube(EpsilonSvr):
    """Raises C until no coefficient is at its bound; a larger C then changes nothing."""

    def solve(
        self, tasks: Tasks, gram: Gram, settings: Settings, start: Solutions | None
    ) -> Solutions:
        return one_by_one(tasks, start, partial(self._solve_one, gram, settings))

    def check(self, tasks: Tasks, answers: Answers) -> Measures:
        """Any bound that no multiplier reaches poses the same problem."""
        largest = tasks.subsets.max(np.abs(answers.coefficients))
        bounds = tasks.subsets.spread(np.where(largest > 0, 2 * largest, 1.0))
        tube = EpsilonSvr(1.0, self.epsilon, self.fit_intercept)
        return tube.check(tasks.weighted(bounds * np.sign(tasks.weights)), answers)

    def _solve_one(
        self, gram: Gram, settings: Settings, task: Tasks, found: Solutions | None
    ) -> Solutions:
        task = replace(task, weights=np.sign(task.weights))
        size = task.target_spread()[0] / (float(np.abs(gram.diagonal()[task.rows]).mean()) or 1.0)
        for bound in (size * _BOUNDS).tolist():
            tube = EpsilonSvr(bound, self.epsilon, self.fit_intercept)
            found = Regression.solve(tube, task, gram, settings, found)
            if found.status[0] > PRECISION or np.abs(found.coefficients).max() < bound:
                return found
        assert found is not None
        errors = np.abs(found.scores - task.targets) * task.weights
        raise ValueError(
            f"C=inf needs every row within epsilon={self.epsilon:g} of the function; under "
            f"this kernel none was found: row {task.rows[errors.argmax()]} stays "
            f"{errors.max():.3g} away. Use a finite C or a wider epsilon."
        )
