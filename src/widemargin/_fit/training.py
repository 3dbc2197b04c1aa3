"""Fitting a machine: one task, or one per pair of classes, side by side under one budget."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from widemargin._data import DenseRows, NumericRows, Rows
from widemargin._data.design import centred, design_of
from widemargin._fit.calibration import N_FOLDS, fit_sigmoid
from widemargin._fit.folds import stratified_folds
from widemargin._fit.held_out import held_out_scores
from widemargin._formulations.linear_route import routed
from widemargin._formulations.task import Formulation, Part, Settings, Task
from widemargin._gram.cached import with_cache
from widemargin._gram.expression import Definiteness
from widemargin._model.model import Machine
from widemargin._model.pairs import class_pairs
from widemargin._runtime import threads
from widemargin._solvers.certificate import combine
from widemargin._solvers.smo.decomposition import SMALL_ROWS
from widemargin._types import Floats, Indices
from widemargin.kernels import Kernel, Linear
from widemargin.kernels._custom import Precomputed

Result = TypeVar("Result")

# Folds for probabilities are solved to this tolerance: a sigmoid cannot tell a finer one from it.
_FOLD_TOL = 0.02

# Kernel values square a column's distance from zero, so a few half-ranges already cost digits.
_FAR = 4.0

# Sparse rows keep their w while all of them together have at most this many entries.
_SPARSE_WEIGHTS = 1 << 22

ASSUMPTION = "assuming that the kernel is positive semidefinite"


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Training data.

    Attributes
    ----------
    targets : (n,) float
        For regression the values; for classes their numbers from 0; for one-class anything.
    weights : (n,) float
        Zero leaves a row out.
    class_factors : (k,) float, optional
        For classification, and only then: what each class's weights are multiplied by.
    """

    rows: Rows
    targets: Floats
    weights: Floats
    class_factors: Floats | None = None

    @property
    def n_classes(self) -> int:
        return 1 if self.class_factors is None else len(self.class_factors)

    def tasks(self) -> list[Task]:
        """Return the one task, or one per pair with the later class as +1."""
        used = np.flatnonzero(self.weights)
        if self.class_factors is None:
            return [Task(used, self.targets[used], self.weights[used])]
        codes = self.targets[used].astype(np.intp)
        weights = self.weights[used] * self.class_factors[codes]
        members = [np.flatnonzero(codes == code) for code in range(self.n_classes)]
        tasks = []
        for earlier, later in zip(*class_pairs(self.n_classes), strict=True):
            both = np.concatenate([members[earlier], members[later]])
            both.sort(kind="stable")
            tasks.append(Task(used[both], np.where(codes[both] == later, 1.0, -1.0), weights[both]))
        return tasks


@dataclass(frozen=True)
class Trained:
    machine: Machine
    parts: list[Part]


def train(
    formulation: Formulation,
    kernel: Kernel,
    data: Dataset,
    settings: Settings,
    *,
    guesses: Callable[[int, Task], Floats] | None = None,
    rng: np.random.Generator | None = None,
) -> Trained:
    """Fit a machine.

    Parameters
    ----------
    guesses : callable, optional
        Gives the coefficients to start a task from, by its number.
    rng : Generator, optional
        If given, draws the folds on which sigmoids are fitted.
    """
    tasks = data.tasks()
    rows, origin = _centred(formulation, kernel, data)
    formulation = routed(formulation, kernel, rows)
    for task in tasks:
        formulation.check(task)
    kernel = kernel._resolved(data.rows, data.weights)
    gram = kernel._gram(rows) if rows.local else rows.gram(kernel)
    settings = replace(settings, definiteness=kernel._definiteness)
    folds = None if rng is None else stratified_folds(data.targets, N_FOLDS, rng)

    def fit(number: int, budget: int) -> tuple[Part, tuple[float, float] | None]:
        task, sigmoid = tasks[number], None
        cached = with_cache(gram, task.rows, budget)
        part = formulation.fit(task, cached, settings, guesses(number, task) if guesses else None)
        if folds is not None:
            # Only now, so that asking for probabilities changes no digit of the machine.
            cached = with_cache(cached, task.rows, budget, N_FOLDS)
            rough = replace(settings, tol=max(settings.tol, _FOLD_TOL), certify=False)
            scores = held_out_scores(formulation, task, cached, rough, folds[task.rows], part)
            sigmoid = fit_sigmoid(scores, task.targets > 0, data.weights[task.rows])
        return replace(part, solution=None), sigmoid

    results = run_tasks(fit, tasks, settings)
    parts = [part for part, _ in results]
    machine = assemble(kernel, data, tasks, parts)
    if origin is not None:
        weights = np.array([_weights(rows, *pair) for pair in zip(tasks, parts, strict=True)])
        machine = replace(
            machine, weights=weights, intercepts=machine.intercepts - weights @ origin
        )
    if folds is not None:
        machine = replace(machine, sigmoids=np.array([sigmoid for _, sigmoid in results]))
    return Trained(machine, parts)


def run_tasks(
    fit: Callable[[int, int], Result], tasks: Sequence[Task], settings: Settings
) -> list[Result]:
    """Call fit(number, budget) for each task: large ones on all threads, the rest side by side."""
    control, workers = settings.control, threads.current()
    control.expect(len(tasks))
    work = np.array([len(task.rows) ** 2 for task in tasks], float)
    order = np.argsort(-work, kind="stable").tolist()
    results: dict[int, Result] = {}

    def run(number: int, budget: int) -> None:
        results[number] = fit(number, budget)
        control.finish_one()

    # A small task is mostly Python, which threads cannot share.
    left = work.sum()
    while order and (work[order[0]] * workers > left or work[order[0]] <= SMALL_ROWS**2):
        left -= work[order[0]]
        run(order.pop(0), settings.budget)
    threads.map_jobs(lambda number: run(number, settings.budget // workers), order, control.stop)
    return [results[number] for number in range(len(tasks))]


def assemble(
    kernel: Kernel, data: Dataset, tasks: Sequence[Task], parts: Sequence[Part]
) -> Machine:
    """Gather the parts of a fit into one machine over the union of their support vectors."""
    k, n = data.n_classes, len(data.rows)
    codes = data.targets.astype(np.intp) if k > 1 else np.zeros(n, np.intp)
    used = [np.flatnonzero(part.coefficients) for part in parts]
    supports = np.zeros(n, bool)
    for task, own in zip(tasks, used, strict=True):
        supports[task.rows[own]] = True
    support: Indices = np.flatnonzero(supports)
    support = support[np.argsort(codes[support], kind="stable")]
    place = np.empty(n, np.intp)
    place[support] = np.arange(len(support))
    coefficients = np.zeros((max(k - 1, 1), len(support)))
    earlier, later = class_pairs(max(k, 2))
    for task, part, own, i, j in zip(tasks, parts, used, earlier, later, strict=True):
        rows = task.rows[own]
        coefficients[np.where(codes[rows] == i, j - 1, i), place[rows]] = part.coefficients[own]
    certificate = combine([part.certificate for part in parts])
    if kernel._definiteness is Definiteness.ASSUMED and certificate.status != "indefinite":
        certificate = replace(certificate, caveat=ASSUMPTION)
    precomputed = isinstance(kernel, Precomputed)
    return Machine(
        kernel=kernel,
        vectors=DenseRows(np.empty((0, 0))) if precomputed else data.rows.take(support),
        support=support,
        counts=np.bincount(codes[support], minlength=k),
        coefficients=coefficients,
        intercepts=np.array([part.intercept for part in parts]),
        squared_norms=np.array([part.squared_norm for part in parts]),
        iterations=np.array([part.iterations for part in parts]),
        certificate=certificate,
    )


def _centred(formulation: Formulation, kernel: Kernel, data: Dataset) -> tuple[Rows, Floats | None]:
    """Return the rows to solve on and, if the machine is to keep its w, their origin."""
    rows = data.rows
    if not (isinstance(kernel, Linear) and isinstance(rows, NumericRows)):
        return rows, None
    if not isinstance(rows, DenseRows) and rows.width * data.n_classes**2 > 2 * _SPARSE_WEIGHTS:
        return rows, None
    if not formulation.moves_with_the_origin:
        return rows, np.zeros(rows.width)
    return centred(rows, data.weights, _FAR)


def _weights(rows: Rows, task: Task, part: Part) -> Floats:
    assert isinstance(rows, NumericRows)
    if part.weights is not None:
        return part.weights
    return design_of(rows, 0.0, task.rows).sum(np.ascontiguousarray(part.coefficients))[:-1]
