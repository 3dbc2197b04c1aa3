"""The squared hinge, whose dual is that of a hard margin under K + diag(1 / (2 C_i))."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from widemargin._formulations.conditions import Conditions, hinge, ridge_of
from widemargin._formulations.formulation import Formulation, costs_of, one_by_one
from widemargin._formulations.roles import Roles
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.gram import Gram
from widemargin._gram.ridged import Ridged
from widemargin._gram.symmetric import apply_symmetric
from widemargin._solvers.control import Settings
from widemargin._solvers.problems import Problems, Solutions
from widemargin._solvers.solve import solve
from widemargin._solvers.tolerance import INDEFINITE, PRECISION, STOPPED, Measures, Tolerance


@dataclass(frozen=True)
class SquaredHinge(Formulation):
    """min |w|^2 / 2 + C sum_i weight_i max(0, 1 - y_i f(x_i))^2."""

    C: float
    fit_intercept: bool = True

    def solve(
        self, tasks: Tasks, gram: Gram, settings: Settings, start: Solutions | None
    ) -> Solutions:
        return one_by_one(tasks, start, partial(self._solve_one, gram, settings))

    def roles(self, tasks: Tasks, answers: Answers) -> Roles:
        return replace(Roles.of_band(tasks, answers, self.C * tasks.weights), squared=True)

    def check(self, tasks: Tasks, answers: Answers) -> Measures:
        each, roles = tasks.subsets, self.roles(tasks, answers)
        ridged = replace(answers, sums=answers.sums + ridge_of(roles.costs) * answers.coefficients)
        prices = hinge(tasks, np.where(roles.costs > 0, np.inf, 0))
        found = Conditions(tasks, ridged, *prices, total=0.0 if self.fit_intercept else None)
        primal = answers.squared_norms(tasks) / 2 + each.sum(roles.costs * roles.slacks**2)
        # An error in a score moves the two objectives alike, but for this difference.
        price = each.sum(np.abs(2 * roles.costs * roles.slacks - roles.alphas))
        return found.measures(primal=primal, price=price)

    def _solve_one(
        self, gram: Gram, settings: Settings, task: Tasks, start: Solutions | None
    ) -> Solutions:
        """The solver's own gap is that of a hinge, so it is only given violations to reach."""
        costs, wanted = costs_of(self.C, task), self.tolerance(task, settings.tol)
        # A multiplier is 2 C_i e, and C_i e^2 cannot exceed the objective of w = 0.
        bound = 4 * task.targets * np.sqrt(costs) * np.sqrt(costs.sum())
        problem = Problems(
            subsets=task.subsets,
            linear=-task.targets,
            bound=bound,
            totals=np.zeros((1, int(self.fit_intercept))),
            tolerance=Tolerance(kkt=settings.tol / 2),
        )
        ridged, steps = Ridged(gram, task.rows, ridge_of(costs)), 0
        inner = start and Solutions.guess(task.subsets, start.coefficients)
        while True:
            stage = replace(settings, control=settings.control.after(steps))
            inner = solve(problem, ridged, stage, inner)
            if inner.indefinite[0] and (np.abs(inner.coefficients) > np.abs(bound) * 0.99).any():
                raise ValueError(
                    f"At C={self.C:g} the squared hinge has no minimum, since the kernel is "
                    "indefinite on these rows. Lower C, choose another kernel, or use the hinge."
                )
            found = self._without_ridge(task, gram, inner)
            found.steps = found.steps + steps
            found.status, steps = wanted.status(found), int(found.steps[0])
            if found.status[0] != STOPPED or settings.purpose != "model":
                return found
            goal = float(wanted.next_goal(found)[0])
            if inner.status[0] > INDEFINITE or not goal < problem.tolerance.kkt:
                return replace(found, status=np.maximum(inner.status, PRECISION))
            problem = replace(problem, tolerance=Tolerance(kkt=goal))

    def _without_ridge(self, task: Tasks, gram: Gram, inner: Solutions) -> Solutions:
        """Sum afresh, since at a small C the ridge would leave no digits of K x."""
        x, used = inner.coefficients.copy(), inner.coefficients != 0
        sums = apply_symmetric(gram, task.rows, task.rows[used], x[used])
        answers = Answers(x, sums, inner.intercepts)
        measures = self.check(task, answers)
        measures.violation_error, measures.indefinite = inner.violation_error, inner.indefinite
        known = {"sums": sums, "intercepts": inner.intercepts, "steps": inner.steps}
        known |= vars(measures) | {"squared_norms": answers.squared_norms(task)}
        return Solutions.guess(task.subsets, x, **known)
