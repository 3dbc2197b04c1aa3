"""Scoring candidates on the folds, and hill climbing to the best of each family."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin._auto.candidates import Candidate
from widemargin._auto.held_out import Verdict, judge
from widemargin._auto.machines import Machines
from widemargin._data import as_rows
from widemargin._data.dataset import Dataset
from widemargin._runtime import threads
from widemargin._tuning.plan import Plan, take
from widemargin._tuning.scoring import score_model
from widemargin._types import Floats, Indices

# C and gamma move at most this many steps from their starting values, in either direction.
_MOST_STEPS = 8

# Fits on up to this many rows are quick, so they run in parallel.
QUICK_ROWS = 5000


@dataclass
class Trial:
    """A scored candidate. `machine` is that of the first fold, kept while it leads its family."""

    candidate: Candidate
    verdict: Verdict
    score: float
    rank: tuple[int, float, float]  # The folds without a score, minus the score, and the loss.
    n_rows: int
    seconds: float
    machine: Any

    def beats(self, other: "Trial") -> bool:
        """Compare by the user's score if there is one, and by the loss if that ties."""
        if self.rank[:2] != other.rank[:2]:
            return self.rank < other.rank
        return self.verdict.beats(other.verdict)


def fitted(machine: Any, plan: Plan, matrix: Any, rows: Indices | slice, seconds: float) -> bool:
    """Fit a machine to some rows of the plan, and tell whether it finished within `seconds`."""
    machine.max_time = None if math.isinf(seconds) else max(0.0, seconds)
    machine.fit(matrix[rows], plan.y(rows), plan.given_weights(rows))
    machine.max_time = None
    return all(
        part.status != "max_time" for part in (machine.certificate_, *machine.certificate_.parts)
    )


@dataclass(kw_only=True)
class Validation:
    """One stage of the search.

    It trains on the first `most_rows` of each fold, with the estimators that suit `final_rows`.
    """

    plan: Plan
    data: Dataset
    machines: Machines
    most_rows: int
    final_rows: int
    deadline: float
    show: Callable[[Trial], None]

    def __post_init__(self) -> None:
        self.trials: dict[Candidate, Trial] = {}
        self.ran_out = False
        self.failure: ValueError | None = None
        self._leaders: dict[str, Trial] = {}

    def leaders(self, reach: float = math.inf) -> list[Trial]:
        """Return the best trial of each family, the best first.

        A family is left out if its loss is over `reach` times that of the first.
        """
        found = sorted(self._leaders.values(), key=lambda trial: trial.rank)
        return found[:1] + [x for x in found[1:] if x.verdict.loss / reach <= found[0].verdict.loss]

    def climb(self, reach: float) -> None:
        """Take steps from the leaders, along one axis at a time, for as long as that helps."""
        for start in self.leaders():
            family = start.candidate.family
            moved = any(start is trial for trial in self.leaders(reach))
            while moved:
                moved = sum(self._step(family.name, axis) for axis in family.axes) > 0

    def _step(self, family: str, axis: str) -> bool:
        """Score the leader's two neighbours along an axis, and tell whether one takes the lead."""
        before = self._leaders[family]
        near = [before.candidate.moved(axis, steps) for steps in (1, -1)]
        self.score([each for each in near if abs(getattr(each, axis)) <= _MOST_STEPS])
        return self._leaders[family] is not before

    def score(self, candidates: Sequence[Candidate]) -> None:
        """Add the trials that end before the deadline."""
        new, count = [each for each in candidates if each not in self.trials], len(self.plan.splits)
        jobs = [(candidate, fold) for candidate in new for fold in range(count)]
        if self.most_rows <= QUICK_ROWS:
            results = threads.map_jobs(lambda job: self._fold(*job), jobs)
        else:
            results = [self._fold(*job) for job in jobs]
        for number, candidate in enumerate(new):
            folds = [x for x in results[number * count : (number + 1) * count] if x is not None]
            if len(folds) < count:
                self.ran_out = True
                continue
            trial = self.trials[candidate] = self._trial(candidate, *zip(*folds, strict=True))
            leader = self._leaders.setdefault(candidate.family.name, trial)
            if trial.beats(leader):
                self._leaders[candidate.family.name], leader.machine = trial, None
            elif trial is not leader:
                trial.machine = None
            self.show(trial)

    def _fold(self, candidate: Candidate, fold: int) -> tuple[Any, Floats, float] | None:
        """Return a fold's machine, its held-out scores and the seconds that its fit took."""
        (train, test), matrix = self.plan.splits[fold], candidate.family.view.matrix
        machine = self.machines.make(*candidate.arguments(fold), self.final_rows)
        left = self.deadline - (began := time.monotonic())
        if left <= 0 or not fitted(machine, self.plan, matrix, train[: self.most_rows], left):
            return None
        seconds = time.monotonic() - began
        return machine, machine._functions().scores(as_rows(matrix[test])), seconds

    def _trial(self, candidate: Candidate, machines: Any, scores: Any, seconds: Any) -> Trial:
        rows = np.concatenate([test for _, test in self.plan.splits])
        in_pairs = self.data.n_classes > 2 and machines[0]._functions().rule == "ovo"
        verdict = judge(self.data, rows, np.hstack(scores), in_pairs=in_pairs)
        for machine in machines if verdict.sigmoids is not None else ():
            machine._calibrate(verdict.sigmoids)
        score, rank = verdict.score, (0, 0.0, verdict.loss)
        if self.plan.scoring is not None:
            folds = zip(machines, self.plan.splits, strict=True)
            found = np.array([self._users_score(candidate, x, test) for x, (_, test) in folds])
            failed = np.isnan(found)
            score = -math.inf if failed.all() else float(found[~failed].mean())
            rank = (int(failed.sum()), -score, verdict.loss)
        n_rows = min(self.most_rows, len(self.plan.splits[0][0]))
        return Trial(candidate, verdict, score, rank, n_rows, seconds[0], machines[0])

    def _users_score(self, candidate: Candidate, machine: Any, test: Indices) -> float:
        """Return the user's score on a fold, or NaN if it is undefined there."""
        model = candidate.family.view.before(machine)
        try:
            return score_model(self.plan, model, take(self.plan.X, test), test)
        except ValueError as error:
            self.failure = error
            return math.nan
