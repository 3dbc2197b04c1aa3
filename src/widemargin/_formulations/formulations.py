"""The five kernel machines, each as a way to pose the one problem and to read its solution."""

from dataclasses import dataclass, replace

import numpy as np

from widemargin._formulations.quadratic import Quadratic, boxed_problem, part_of, target_unit
from widemargin._formulations.task import Part, Settings, Task
from widemargin._gram.expression import Definiteness
from widemargin._gram.gram import Gram
from widemargin._solvers.certificate import Certificate, relative_gap, widened
from widemargin._solvers.problem import Problem, Solution
from widemargin._types import Floats

# Sources of the rough scores that decide which rows a nu formulation starts from.
_SCOUTS = 256

# A solution counts as zero when the margin is within this many rounding bounds of it.
_VANISHING = 64


@dataclass(frozen=True)
class SoftMargin(Quadratic):
    """min |w|^2 / 2 + C sum_i weight_i max(0, 1 - y_i f(x_i))."""

    C: float
    fit_intercept: bool = True

    def pose(self, task: Task, settings: Settings) -> Problem:
        return boxed_problem(
            task,
            settings,
            linear=-task.targets,
            bound=task.targets * _costs(self.C, task),
            constraints=int(self.fit_intercept),
        )

    def read(self, task: Task, problem: Problem, solution: Solution) -> Part:
        part = super().read(task, problem, solution)
        return (
            _without_slack(task, problem, part) if part.certificate.status == "precision" else part
        )


class InfeasibleNuError(ValueError):
    """A nu above `most`, the largest that the sizes of the classes allow."""

    def __init__(self, nu: float, most: float) -> None:
        super().__init__(nu, most)
        self.nu, self.most = nu, most

    def __str__(self) -> str:
        return (
            f"specified nu is infeasible: nu={self.nu:g} must lie in (0, {self.most:.6g}], twice "
            "the smaller class's share of the weight in a pair of classes. Lower nu, or "
            'balance the classes with class_weight="balanced".'
        )


@dataclass(frozen=True)
class NuMargin(Quadratic):
    """min |w|^2 / 2 - nu W rho + sum_i weight_i max(0, rho - y_i f(x_i)), W the total weight.

    The fitted f is divided by rho, so that the margin lies at 1 as it does with C.
    """

    nu: float

    def check(self, task: Task) -> None:
        if self.nu > (most := _largest_nu(task)) * (1 + 1e-12):
            raise InfeasibleNuError(self.nu, most)

    def pose(self, task: Task, settings: Settings) -> Problem:
        half = min(self.nu, _largest_nu(task)) * task.weights.sum() / 2
        bound = task.targets * task.weights
        return boxed_problem(
            task, settings, linear=np.zeros(len(bound)), bound=bound, totals=(half, -half)
        )

    def scout(self, task: Task, gram: Gram) -> Floats:
        positive = task.targets > 0
        balance = np.where(
            positive, 1 / task.weights[positive].sum(), -1 / task.weights[~positive].sum()
        )
        return task.targets * _rough_scores(task, gram, balance * task.weights)

    def variables_for(self, coefficients: Floats, problem: Problem) -> Floats:
        size = np.abs(coefficients).sum()
        x = coefficients * (np.abs(problem.start).sum() / size if size else 0)
        bound = problem.lower + problem.upper
        return np.where(np.abs(x - bound) <= 1e-9 * np.abs(bound), bound, x)

    def read(self, task: Task, problem: Problem, solution: Solution) -> Part:
        upper, lower = solution.levels
        rho, part = (upper - lower) / 2, part_of(task, problem, solution, -(upper + lower) / 2)
        if _vanished(solution):
            return _constant(part, 1.0 if (task.targets * task.weights).sum() > 0 else -1.0)
        if not solution.certificate.converged:
            # Far from the optimum rho may have any sign, unlike the support vectors' mean margin.
            rho = max(rho, solution.curvature / np.abs(solution.x).sum())
        return _divided(part, abs(rho) or 1.0)  # An indefinite kernel can make it negative.


@dataclass(frozen=True)
class Tube(Quadratic):
    """min |w|^2 / 2 + C sum_i weight_i max(0, |y_i - f(x_i)| - epsilon).

    Each row has two variables: one that lifts f towards it and one that lowers f.
    """

    C: float
    epsilon: float
    fit_intercept: bool = True

    def pose(self, task: Task, settings: Settings) -> Problem:
        targets = task.targets - _centre(task, self.fit_intercept)
        return boxed_problem(
            task,
            settings,
            linear=_twins(self.epsilon - targets, -self.epsilon - targets),
            bound=_twins(_costs(self.C, task), -_costs(self.C, task)),
            constraints=int(self.fit_intercept),
            unit=target_unit(task),
        )

    def read(self, task: Task, problem: Problem, solution: Solution) -> Part:
        intercept = _centre(task, self.fit_intercept) - solution.levels[0]
        return part_of(task, problem, solution, intercept)


@dataclass(frozen=True)
class NuTube(Quadratic):
    """`Tube` with epsilon as a variable, at a price of C nu W epsilon."""

    C: float
    nu: float

    def fit(
        self,
        task: Task,
        gram: Gram,
        settings: Settings,
        guess: Floats | None = None,
        resume: Part | None = None,
    ) -> Part:
        """Where the tube closes, finish as a `Tube` of width 0.

        Twins then hold what the coefficients leave of C nu W, and cancelling it costs digits.
        """
        part = super().fit(task, gram, settings, guess, resume)
        assert part.solution is not None
        x, found = part.solution.x, part.certificate
        halted = not found.converged and found.status != "precision"
        if halted or not settings.certify or not ((x[::2] != 0) & (x[1::2] != 0)).any():
            return part
        settings = replace(settings, control=settings.control.after(part.iterations))
        guess = part.coefficients if found.converged else None
        closed = Tube(self.C, 0.0).fit(task, gram, settings, guess)
        feasible = np.abs(closed.coefficients).sum() <= self.nu * _costs(self.C, task).sum()
        better = feasible and (closed.certificate.converged or not found.converged)
        return replace(closed if better else part, iterations=part.iterations + closed.iterations)

    def pose(self, task: Task, settings: Settings) -> Problem:
        targets, costs = task.targets - _centre(task, True), _costs(self.C, task)
        half = self.nu * costs.sum() / 2
        return boxed_problem(
            task,
            settings,
            linear=_twins(-targets, -targets),
            bound=_twins(costs, -costs),
            totals=(half, -half),
            unit=target_unit(task),
        )

    def scout(self, task: Task, gram: Gram) -> Floats:
        # Twins rank alike, so they cancel and the start has f = 0.
        return np.repeat(-np.abs(task.targets - _centre(task, True)), 2)

    def read(self, task: Task, problem: Problem, solution: Solution) -> Part:
        return part_of(task, problem, solution, _centre(task, True) - sum(solution.levels) / 2)


@dataclass(frozen=True)
class OneClass(Quadratic):
    """min |w|^2 / 2 - nu W rho + sum_i weight_i max(0, rho - <w, psi(x_i)>)."""

    nu: float

    @property
    def moves_with_the_origin(self) -> bool:
        return False

    def pose(self, task: Task, settings: Settings) -> Problem:
        total = self.nu * task.weights.sum()
        linear = np.zeros(len(task.rows))
        problem = boxed_problem(
            task, settings, linear=linear, bound=task.weights, totals=(total,), unit=total
        )
        return replace(problem, lowest_level=True)

    def scout(self, task: Task, gram: Gram) -> Floats:
        return _rough_scores(task, gram, task.weights)

    def read(self, task: Task, problem: Problem, solution: Solution) -> Part:
        # Less a rounding bound, so that rows on the boundary come out as inliers.
        leeway = 2 * solution.rounding if (solution.x < problem.upper).any() else 0.0
        part = part_of(task, problem, solution, leeway - solution.levels[0])
        found = widened(part.certificate, leeway * float(solution.x.sum()))
        if found.converged and (leeway > problem.tol or found.relative_gap > problem.gap_tol):
            found = replace(found, status="precision")
        part = replace(part, certificate=found)
        return _constant(part, 0.0) if _vanished(solution) else part


def _costs(C: float, task: Task) -> Floats:
    if not C * float(task.weights.sum()) < 1e300:
        raise ValueError(f"C={C:g} times the weights overflows. Lower C or scale the weights down.")
    return C * task.weights


def _twins(lifting: Floats, lowering: Floats) -> Floats:
    return np.column_stack([lifting, lowering]).ravel()


def _centre(task: Task, fit_intercept: bool) -> float:
    """Return a target near the middle. It ignores weights, so that all folds of a task share it."""
    return float(np.sort(task.targets)[len(task.targets) // 2]) if fit_intercept else 0.0


def _largest_nu(task: Task) -> float:
    lighter = min(task.weights[task.targets > 0].sum(), task.weights[task.targets < 0].sum())
    return float(2 * lighter / task.weights.sum())


def _rough_scores(task: Task, gram: Gram, coefficients: Floats) -> Floats:
    some = slice(None, None, max(1, len(task.rows) // _SCOUTS))
    sources = np.ascontiguousarray(task.rows[some])
    return gram.apply(task.rows, sources, coefficients[some].copy(), gram.fastest)


def _without_slack(task: Task, problem: Problem, part: Part) -> Part:
    """Stretch f until no margin is short of 1, if that shows it optimal.

    At a huge C, the price of rounding errors in the margins can outweigh a separating solution.
    """
    assert part.solution is not None
    margins, alpha = task.targets * part.scores, np.abs(part.coefficients)
    least = float(margins[task.weights > 0].min()) - part.solution.rounding
    if not least > 0 or (alpha > least * (problem.upper - problem.lower)).any():
        return part
    primal = part.squared_norm / least**2 / 2
    dual = float(alpha.sum()) / least - primal
    violation = float(margins[alpha > 0].max()) / least - 1
    gap = relative_gap(primal - dual, dual)
    if not (violation <= problem.tol and gap <= problem.gap_tol):
        return part
    if problem.definiteness is Definiteness.INDEFINITE:
        return part
    certificate = Certificate(
        status="optimal", primal=primal, dual=dual, relative_gap=gap, kkt_violation=violation
    )
    return replace(_divided(part, least), certificate=certificate)


def _divided(part: Part, divisor: float) -> Part:
    return replace(
        part,
        coefficients=part.coefficients / divisor,
        intercept=part.intercept / divisor,
        scores=part.scores / divisor,
        squared_norm=part.squared_norm / divisor**2,
    )


def _vanished(solution: Solution) -> bool:
    mean_margin = abs(solution.curvature) / float(np.abs(solution.x).sum())
    return mean_margin <= _VANISHING * solution.rounding


def _constant(part: Part, value: float) -> Part:
    """Return the machine of a zero solution: its coefficients would only amplify rounding."""
    return replace(
        part,
        coefficients=np.zeros(len(part.scores)),
        intercept=value,
        scores=np.full(len(part.scores), value),
        squared_norm=0.0,
        certificate=replace(part.certificate, status="precision"),
        vanished=True,
    )
