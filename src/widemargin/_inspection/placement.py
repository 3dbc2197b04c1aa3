"""Where rows, from training or new, lie relative to a model's margin, tube or boundary."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing

from widemargin._formulations.roles import Kind, Roles
from widemargin._formulations.tasks import Answers, Tasks
from widemargin._gram.gram import slices
from widemargin._inspection.features import Features
from widemargin._inspection.model_of import NotTrainingData, has_converged
from widemargin._inspection.posed import Posed
from widemargin._model.pairs import pairs_of_classes
from widemargin._runtime import threads
from widemargin._runtime.properties import cached_property
from widemargin._types import Array, Floats, Indices

# A row's role, as a position in the names of its `Kind`. The last is only for classes.
SAFE, ON_EDGE, VIOLATING, MISCLASSIFIED = range(4)

# Scores held at a time while every pair of classes is scored.
_BATCH_SCORES = 1 << 22

# Data whose objective differs from the certificate's by more than this share is not the training
# data. It is far above the rounding of float32.
_AGREEMENT = 0.01

# A multiplier within this share of its cost is at the bound.
_FULL = 1e-6


class Placement:
    """The rows' roles in each problem, from the model's own scores.

    `training` insists on the training rows. Otherwise rows are placed by their scores alone.

    Attributes
    ----------
    numbers : (problems,) int
        Those of the model's problems that have any of the rows.
    roles : Roles
    entry_roles : (entries,) int
        Places in `roles.kind.value`.
    norms, objectives : (problems,) float
        On the training rows only.
    """

    def __init__(
        self, estimator: Any, X: Any, y: Any, sample_weight: Any = None, *, training: bool = False
    ) -> None:
        self.X, self.posed = X, (posed := Posed(estimator, X, y, sample_weight))
        self.numbers = numbers = posed.numbers(data := posed.dataset(True))
        tasks, features = posed.tasks(data, numbers), Features.of(posed)
        sums = self._sums()[posed.places(tasks, numbers)]

        def answers(x: Floats) -> Answers:
            found = Answers(x, sums, posed.model.intercepts[numbers])
            return features.with_w(tasks, numbers, found) if features else found

        try:
            self._place_solution(tasks, answers(posed.multipliers(tasks, numbers)))
        except NotTrainingData as error:
            if posed.formulation.finds_its_tube and not training:
                error.add_note("The tube of a nu model can be found only from its training data.")
            if posed.formulation.finds_its_tube or training:
                raise
            self.roles = posed.formulation.roles(tasks, answers(np.zeros(len(sums))))
            self.entry_roles = self._by_margin()

    def by_row(self, values: Array, blank: Any = np.nan) -> Array:
        """Return each row's value in the problem where its margin is least."""
        rows, found = self.roles.tasks.rows, np.full(len(self.posed.rows), blank, values.dtype)
        found[rows[self._tightest]] = values[self._tightest]
        return found

    def row_roles(self) -> Indices:
        """Return each row's role, or -1 if its class was left out of the fit.

        A row that loses one of several binary problems but is still predicted correctly counts as
        inside the margin, and not as misclassified.
        """
        posed, roles = self.posed, self.by_row(self.entry_roles, -1)
        if posed.model.n_classes > 2 and len(lost := np.flatnonzero(roles == MISCLASSIFIED)):
            rows = _safe_indexing(self.X.tocsr() if sp.issparse(self.X) else self.X, lost)
            labels = posed.estimator.classes_[posed.codes[lost]]
            roles[lost[posed.estimator.predict(rows) == labels]] = VIOLATING
        return roles

    @cached_property
    def _tightest(self) -> Indices:
        rows, margins = self.roles.tasks.rows, self.roles.margins
        least = np.full(len(self.posed.rows), np.inf)
        np.minimum.at(least, rows, margins)
        entries = np.flatnonzero(margins == least[rows])
        return entries[np.unique(rows[entries], return_index=True)[1]]

    def _sums(self) -> Floats:
        """Return each row's sums of kernel values, in its own tasks."""
        posed, count = self.posed, len(self.posed.model.intercepts)
        model = replace(posed.model, intercepts=np.zeros(count), diagonal_factor=0.0)
        with threads.limit(posed.estimator.get_params(deep=False).get("n_threads")):
            if count == 1 or posed.against_the_rest:
                return model.scores(posed.rows)
            table, kept = pairs_of_classes(model.n_classes), []
            for part in slices(len(posed.rows), max(64, _BATCH_SCORES // count)):
                scores = model.scores(posed.rows.take(np.arange(len(posed.rows))[part]))
                kept.append(np.take_along_axis(scores, table[posed.codes[part]].T, axis=0))
        return np.hstack(kept)

    def _by_margin(self) -> Indices:
        roles = self.roles
        tol, beyond = self.posed.estimator.tol * min(1, roles.unit), roles.margins - roles.kind.edge
        wrong = (roles.margins <= 0) & (roles.kind is Kind.CLASSES)
        return np.where(wrong, MISCLASSIFIED, ON_EDGE + (beyond < -tol) - (beyond > tol))

    def _place_solution(self, tasks: Tasks, answers: Answers) -> None:
        """Place the training rows, by their multipliers as well as their margins.

        A row that a converged fit left just off the margin counts as on it.
        """
        posed, squares = self.posed, answers.squared_norms(tasks)
        self.roles = roles = posed.formulation.roles(tasks, answers)
        self.objectives = self._objectives(roles, tasks, answers)
        self.norms = np.sqrt(np.where(squares >= 0, squares, np.nan))
        if posed.formulation.joint:
            self.norms = np.sqrt([self.norms @ self.norms])
        found, alphas = self._by_margin(), roles.alphas
        room = (alphas == 0) if roles.squared else alphas < roles.costs * (1 - _FULL)
        stray = (found == SAFE) & (alphas > 0)
        stray |= (found == VIOLATING) & room & (roles.costs > 0)
        settled = has_converged(posed.estimator, posed.model) & ~np.isnan(self.norms)
        settled &= roles.sparse
        self.entry_roles = np.where(stray & roles.tasks.subsets.spread(settled), ON_EDGE, found)

    def _objectives(self, roles: Roles, tasks: Tasks, answers: Answers) -> Floats:
        """Return each problem's objective, having checked that the data agree with the fit."""
        bounds = np.where(roles.costs > 0, np.inf, 0) if roles.squared else roles.costs
        fits = bool(((roles.alphas >= 0) & (roles.alphas <= bounds * (1 + _AGREEMENT))).all())
        found, claim = self.posed.formulation.check(tasks, answers), self.posed.model.certificate
        if fits and claim is not None and claim.status == "optimal":
            size = max(abs(claim.primal), abs(claim.dual))
            missed = max(
                abs(found.primal.sum() - claim.primal), (found.gap - found.gap_error).sum()
            )
            fits = size == 0 or missed <= (_AGREEMENT + claim.relative_gap) * size
        if not fits:
            raise NotTrainingData(
                f"This {type(self.posed.estimator).__name__} was not fitted to these X, y and "
                "sample_weight: its multipliers do not solve their problem. Pass all three as they "
                "were given to fit, with the rows in the same order."
            )
        return np.asarray(found.primal)
