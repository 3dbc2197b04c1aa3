"""Working through a grid: which jobs come first, where they run, and when to stop."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from widemargin._runtime import memory, threads
from widemargin._tuning.grid import Family, describe
from widemargin._tuning.job import Job, Outcome, run_job
from widemargin._tuning.plan import Plan

# With fewer rows, a whole default grid takes no time worth saving.
_CLIMBING_ROWS = 600

# However little time a search is given, one cell and the refit may each take so many seconds.
LEAST_TIME = 1.0

# If one cell is too slow, rough fits of all its folds take this share of the time again.
_ROUGH_SHARE = 0.25

# Like the builtin `map`: it calls a function on each job, anywhere, and yields outcomes in order.
Mapper: TypeAlias = Callable[[Callable[[Job], Outcome], Sequence[Job]], Iterable[Outcome]]

# A family, the gamma of some of its cells, and their job.
_Work: TypeAlias = tuple[Family, float | None, Job]


class Exploration:
    """Fills in the scores of some families. `show` is given the share done and a line of text."""

    def __init__(
        self,
        plan: Plan,
        families: Sequence[Family],
        *,
        deadline: float | None,
        mapper: Mapper | None,
        show: Callable[[float, str], None] | None,
    ) -> None:
        self._plan, self._families, self._deadline = plan, families, deadline
        self._mapper, self._show = mapper, show
        self._lock = threading.Lock()
        self.shortfalls: list[str] = []

    def run(self) -> None:
        for family in self._families if len(self._plan.targets) >= _CLIMBING_ROWS else ():
            family.start_climb()
        self._report()
        if self._deadline is not None:
            self._score_first_cell(self._deadline)
        while self._in_time():
            self._run(self._missing())
            if any(family.missing() for family in self._families):
                return
            grown = self._best()[1].extend()
            if not any([grown, *(family.climb() for family in self._families)]):
                return

    def counts(self) -> tuple[int, int]:
        """Return how many cells are finished, and how many there are."""
        families = self._families
        return sum(len(f.scores) for f in families), sum(len(f.cells()) for f in families)

    def _in_time(self) -> bool:
        return self._deadline is None or time.time() < self._deadline

    def _missing(self) -> list[_Work]:
        """Return the work that is left: under a deadline the most promising first, else the
        longest, so that workers finish together. A larger gamma has more free support vectors.
        """
        work = []
        for family in self._families:
            for (epsilon, gamma), Cs in family.missing().items():
                job = Job(
                    plan=self._plan,
                    kernel=family.kernel_at(gamma),
                    epsilon=epsilon,
                    Cs=np.array(Cs),
                    deadline=self._deadline,
                )
                work.append((family, gamma, job))
        if self._deadline is None:
            return sorted(work, key=lambda item: -(item[1] or 0))
        return sorted(work, key=lambda item: item[0].distance(item[1]))

    def _score_first_cell(self, deadline: float) -> None:
        """Score one likely cell, roughly if need be, so that there is always an answer."""
        family, gamma, job = self._missing()[0]
        job = replace(job, Cs=job.Cs[[np.abs(np.log(job.Cs)).argmin()]])
        seconds = max(deadline - time.time(), LEAST_TIME)
        self._run([(family, gamma, replace(job, deadline=time.time() + seconds))])
        if not family.scores:
            each = max(_ROUGH_SHARE * seconds, LEAST_TIME) / len(self._plan.splits)
            self._run([(family, gamma, replace(job, deadline=None, fit_time=each))])

    def _run(self, work: list[_Work]) -> None:
        if self._mapper is not None:
            outcomes = self._mapper(run_job, [job for _, _, job in work])
            for item, outcome in zip(work, outcomes, strict=True):
                self._record(item, outcome)
            return
        # On a device, each job has its own copy of the rows and the whole budget.
        groups = [[item] for item in work] if self._plan.on_device else [work]
        cancel = threading.Event()
        sharers = 1 if self._plan.on_device else min(threads.current(), len(work))

        def run(item: _Work) -> None:
            if time.time() < (item[2].deadline or math.inf):
                self._record(item, run_job(item[2], sharers=sharers, cancelled=cancel.is_set))

        with memory.recycling(memory.budget(self._plan.model.cache_size)):
            for group in groups:
                threads.map_jobs(run, group, cancel.set)

    def _record(self, item: _Work, outcome: Outcome) -> None:
        family, gamma, job = item
        with self._lock:
            for C, scores in zip(job.Cs.tolist(), outcome.scores, strict=False):
                family.scores[C, job.epsilon, gamma] = scores
                family.seconds[C, job.epsilon, gamma] = outcome.seconds / len(outcome.scores)
            self.shortfalls += outcome.shortfalls
            self._report()

    def _best(self) -> tuple[float, Family, dict[str, Any]]:
        scored = (
            (float(family.scores[cell].mean()), family, family.params(cell))
            for family in self._families
            for cell in family.cells()
            if cell in family.scores
        )
        return max(scored, key=lambda entry: -np.inf if np.isnan(entry[0]) else entry[0])

    def _report(self) -> None:
        if self._show is not None:
            done, total = self.counts()
            text = f"{done} of {total} cells"
            if done:
                score, _, params = self._best()
                text += f"; best {score:.4g} at {describe(params)}"
            self._show(done / total, text)
