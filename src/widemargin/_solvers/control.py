"""How a fit is to be solved: its settings, its limits, and its line to whoever is watching."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from widemargin._gram.expression import Definiteness
from widemargin._solvers.tolerance import Status


@dataclass(frozen=True)
class Progress:
    """Where one problem of a fit stands: `error` is to fall to `goal`."""

    solved: int
    problems: int
    iterations: int
    error: float
    goal: float


# Returns True to stop the fit.
Observer: TypeAlias = Callable[[Progress], bool]


class OutOfTime(Exception):
    """The time is up, or the work was stopped, before there was anything to return."""


class Control:
    """Shared by all the problems of one fit, on whichever threads they run.

    `max_iter` holds for each problem, `max_time` (seconds from now) for all of them together.
    """

    def __init__(
        self,
        max_iter: int | None = None,
        max_time: float | None = None,
        observer: Observer | None = None,
    ) -> None:
        self.max_iter = 2**62 if max_iter is None or max_iter < 0 else int(max_iter)
        self._deadline = math.inf if max_time is None else time.monotonic() + max_time
        self._observer = observer
        self._lock = threading.Lock()
        self._stopped = False
        self._solved = self._problems = 0

    def after(self, iterations: int) -> "Control":
        """Return this control for a later stage of a problem that has taken some steps."""
        return _Stage(self, iterations)

    def portion(self, share: float) -> "Control":
        """Return this control for a stage that may take a share of the time that is left."""
        return _Stage(self, 0, share * (self._deadline - time.monotonic()))

    def expect(self, problems: int) -> None:
        """Announce more problems, for the observer's count."""
        with self._lock:
            self._problems += problems

    def finish(self, problems: int = 1) -> None:
        with self._lock:
            self._solved += problems

    def stop(self) -> None:
        self._stopped = True

    def ended(self) -> Status | None:
        """Return the reason for which no problem may go on, if there is one."""
        if self._stopped:
            return "stopped"
        return "max_time" if time.monotonic() >= self._deadline else None

    def check(self, iterations: int, error: float, goal: float) -> Status | None:
        """Report progress, and return the reason to stop now if there is one."""
        if self._observer is not None and not self._stopped:
            with self._lock:
                progress = Progress(self._solved, self._problems, iterations, error, goal)
                if self._observer(progress):
                    self.stop()
        return "max_iter" if iterations >= self.max_iter and not self._stopped else self.ended()


class _Stage(Control):
    def __init__(self, whole: Control, spent: int, max_time: float | None = None) -> None:
        super().__init__(max(0, whole.max_iter - spent), max_time)
        self._whole, self._spent = whole, spent

    def ended(self) -> Status | None:
        return self._whole.ended() or self._overdue()

    def check(self, iterations: int, error: float, goal: float) -> Status | None:
        return self._whole.check(self._spent + iterations, error, goal) or self._overdue()

    def _overdue(self) -> Status | None:
        return super().ended() if self._deadline < math.inf else None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to solve, as opposed to what.

    Attributes
    ----------
    budget : int
        Bytes for stored kernel values.
    purpose : str
        "model": the solution is kept, so it is certified, and exact if it is small. "scores": only
        its predictions are, so the tolerance follows their spread. "rough": the searched gradient
        is trusted.
    """

    tol: float
    budget: int = 0
    control: Control = field(default_factory=Control)
    definiteness: Definiteness = Definiteness.PROVEN
    shrinking: bool = True
    purpose: Literal["model", "scores", "rough"] = "model"
