"""The steps of an automatic fit, from encoded rows and their folds to a fitted pipeline."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from widemargin._auto import folds
from widemargin._auto.candidates import Candidate, Family
from widemargin._auto.learning import Learned, learn
from widemargin._auto.machines import FACTORISED, Machines
from widemargin._auto.metric import Metric
from widemargin._auto.validation import QUICK_ROWS, Trial, Validation, fitted
from widemargin._auto.views import View
from widemargin._data import as_rows
from widemargin._data.dataset import Dataset
from widemargin._runtime import blas, threads
from widemargin._runtime.properties import cached_property
from widemargin._tuning.explore import LEAST_TIME
from widemargin._tuning.plan import Plan
from widemargin._types import Indices

# A metric needs this many rows, learns from at most this many, and takes this many dense columns.
_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 64, 50_000, 4096

# On large data, families are compared on the first number of rows, and C and gamma are finally
# chosen on the second.
_SAMPLE_ROWS, _TUNING_ROWS = 3000, 20_000

# A family is tuned if its loss is within the first factor of the best, and goes on to more rows if
# it is within the second.
_WORTH_CLIMBING, _CLOSE = 1.25, 1.05

# Shares of `max_time` by which the metrics are to be learned, and the candidate chosen.
_LEARNED_BY, _CHOSEN_BY = 0.3, 0.6

# The last fit gets this share of the remaining time, since a solver overshoots its limit a little.
_SOLVING = 0.85

# The time of a fit grows with its rows to at least the first power, and usually to the second.
_LEAST_GROWTH, _USUAL_GROWTH = 1.5, 2


@dataclass(kw_only=True)
class Procedure:
    """`data` has the rows of the `plain` view. `show` takes a share of the work and some words."""

    plan: Plan
    data: Dataset
    plain: View
    groups: Indices | None
    machines: Machines
    rng: np.random.Generator
    began: float
    max_time: float
    show: Callable[[float, str], None]

    def __post_init__(self) -> None:
        self.n_rows = int(np.count_nonzero(self.data.weights))
        self.stages: list[Validation] = []
        self.learned: Family | None = None

    @cached_property
    def shuffled_rows(self) -> Indices:
        return folds.shuffled(self.data, np.flatnonzero(self.data.weights), self.rng)

    def choose(self) -> Trial:
        """Return the best trial of the last stage that has any."""
        most = max(len(train) for train, _ in self.plan.splits)
        is_small = most <= QUICK_ROWS and self.n_rows <= FACTORISED
        sizes = most if is_small else _SAMPLE_ROWS, min(self.n_rows, FACTORISED)
        linear = Candidate(Family.linear(self.plain, self.data))
        if self.max_time < math.inf:  # However short that is, there has to be one model.
            first = self._stage(*sizes)
            first.plan, first.deadline = replace(self.plan, splits=[self.plan.splits[0]]), math.inf
            first.score([linear])
        sample = self._stage(*sizes)
        sample.score([linear])
        self.learned = self._learn()
        families = filter(None, [self.learned, Family.rbf(self.plain, self.data)])
        sample.score([Candidate(family) for family in families])
        if is_small:
            self._reserve_time(sample)
        sample.climb(_WORTH_CLIMBING)
        if not is_small:
            self._go_on_with_more_rows(sample)
        last = next(stage for stage in reversed(self.stages) if stage.trials)
        if (best := last.leaders()[0]).score == -math.inf:
            raise ValueError(
                f"The score is undefined on every fold ({last.failure or 'it is NaN'}). A fold may "
                "be too small, or lack a class: use another scoring, or larger folds."
            ) from last.failure
        return best

    def _go_on_with_more_rows(self, sample: Validation) -> None:
        # A kernel gains more from further rows than a linear machine does, so the best stays in.
        kernels = [trial for trial in sample.leaders() if trial.candidate.family.name != "linear"]
        if kernels and self.n_rows > FACTORISED:
            leverage, residual = kernels[0].machine._mean_leverage(), kernels[0].verdict.loss ** 0.5
            self.machines = replace(self.machines, leverage=leverage, residual=residual or 1.0)
        larger, finalists = self._stage(_TUNING_ROWS, self.n_rows), sample.leaders(_CLOSE)
        larger.score(list(dict.fromkeys(trial.candidate for trial in finalists + kernels[:1])))
        self._reserve_time(larger)
        larger.climb(1)

    def _reserve_time(self, stage: Validation) -> None:
        """Make a stage end early enough to leave time for fitting its leader to all rows."""
        for best in stage.leaders()[:1]:
            reserve = best.seconds * (self.n_rows / best.n_rows) ** _USUAL_GROWTH
            stage.deadline = min(stage.deadline, self.began + self.max_time - reserve / _SOLVING)

    def refit(self, best: Trial) -> Pipeline | None:
        """Return the candidate as fitted on all rows, or None if the time does not allow that."""
        left = max(_SOLVING * (self.began + self.max_time - time.monotonic()), LEAST_TIME)
        least = best.seconds * (self.n_rows / best.n_rows) ** _LEAST_GROWTH / threads.current()
        machine = self.machines.make(*best.candidate.arguments(), self.n_rows)
        # If the larger folds were never scored, the sigmoids may be those of another machine.
        if least > left or type(machine) is not type(best.machine):
            return None
        view = best.candidate.family.view
        self.show(0.9, f"fitting the {best.candidate.family.name} kernel to {self.n_rows:,} rows")
        if not fitted(machine, self.plan, view.matrix, slice(None), left):
            return None
        if best.verdict.sigmoids is not None:
            machine._calibrate(best.verdict.sigmoids)
        return view.before(machine)

    def repeat(self, earlier: "Procedure", best: Trial) -> Pipeline:
        """Fit the choice of an earlier procedure, which saw most of these rows and every class.

        As for a fold, the encoder and the metric are learned again, and the tuned factors on C and
        gamma are kept. Under a time limit the new metric could be worse, so then it is kept too.
        """
        known, family = best.candidate.family, None
        if self.max_time == math.inf:
            plain = Family.linear if known.name == "linear" else Family.rbf
            family = self._learn() if known.name == "learned" else plain(self.plain, self.data)
        family = family or replace(known, view=known.view.of(self.plan.X))
        arguments = replace(best.candidate, family=family).arguments()
        # The sigmoids are those of the kind of machine that the earlier rows got.
        machine = earlier.machines.make(*arguments, earlier.n_rows)
        self.show(0.5, f"fitting the {family.name} kernel to {self.n_rows:,} rows")
        left = self.began + self.max_time - time.monotonic()
        fitted(machine, self.plan, family.view.matrix, slice(None), left)
        if best.verdict.sigmoids is not None:
            machine._calibrate(best.verdict.sigmoids)
        return family.view.before(machine)

    def linear_map(self, best: Trial) -> tuple[Any, Indices, Any]:
        """Return some encoded rows, their columns' sources, and the map that was learned on them.

        That is the metric, unless there is none or the linear machine won.
        """
        rows = self.shuffled_rows[:QUICK_ROWS]
        if self.learned and best.candidate.family.name != "linear":
            kernel = Candidate(self.learned).arguments()[0]
            view, factors = self.learned.view, kernel.get_params()["gamma"]
        else:
            trials = [best, *(trial for stage in self.stages for trial in stage.leaders())]
            linear = next(trial for trial in trials if trial.candidate.family.name == "linear")
            view, factors = self.plain, linear.machine.coef_.T
        return view.matrix[rows], view.sources, factors

    def _stage(self, most_rows: int, final_rows: int) -> Validation:
        def show(trial: Trial) -> None:
            count = sum(len(stage.trials) for stage in self.stages)
            name, best = trial.candidate.family.name, self.stages[-1].leaders()[0]
            words = f"{name} kernel on {trial.n_rows:,} rows scores {trial.score:.4g}"
            self.show(0.9 * count / (count + 6), f"{words}; the best so far {best.score:.4g}")

        stage = Validation(
            plan=self.plan,
            data=self.data,
            machines=self.machines,
            most_rows=most_rows,
            final_rows=final_rows,
            deadline=self.began + _CHOSEN_BY * self.max_time,
            show=show,
        )
        self.stages.append(stage)
        return stage

    def _learn(self) -> Family | None:
        """Learn a metric from each fold's training rows, and lastly one from all rows."""
        width = sum(width for kind, width in self.plain.blocks if kind != "ngrams")
        if self.n_rows < _FEWEST_ROWS or width > _MOST_COLUMNS:
            return None
        if (deadline := self.began + _LEARNED_BY * self.max_time) <= time.monotonic():
            self.stages[-1].ran_out = True
            return None
        self.show(0.1, "learning the metric")
        view = self.plain.in_pieces(self.plan.X, self.data.weights)
        sample = view.matrix[self.shuffled_rows[:QUICK_ROWS]]
        # Steps make each kernel value slower, which is negligible only beside a factorisation.
        metric = Metric(view.blocks, sample, with_steps=self.n_rows <= FACTORISED)
        data, cancelled = replace(self.data, rows=as_rows(view.matrix)), threading.Event()
        subsets = [*(train for train, _ in self.plan.splits), self.shuffled_rows]
        turns = math.ceil(len(subsets) / threads.current())
        seconds = max(deadline - time.monotonic(), 1e-9) / turns

        def job(given: tuple[Indices, Any]) -> Learned:
            rows, rng = given
            return learn(metric, data, rows[:_MOST_ROWS], self.groups, rng, seconds, cancelled)

        jobs = list(zip(subsets, self.rng.spawn(len(subsets)), strict=True))
        with blas.single_threaded():
            return Family.learned(view, threads.map_jobs(job, jobs, cancelled.set))
