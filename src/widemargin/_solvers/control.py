"""Limits on a fit, and its line to whoever is watching."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from widemargin._solvers.certificate import Status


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

    @property
    def observed(self) -> bool:
        return self._observer is not None

    def after(self, iterations: int) -> "Control":
        """Return this control for a later stage of a problem that has taken some steps."""
        return _Stage(self, iterations)

    def expect(self, problems: int) -> None:
        """Announce more problems, for the observer's count."""
        with self._lock:
            self._problems += problems

    def finish_one(self) -> None:
        with self._lock:
            self._solved += 1

    def stop(self) -> None:
        self._stopped = True

    def check(self, iterations: int, error: float, goal: float) -> Status | None:
        """Report progress, and return the reason to stop now if there is one."""
        if self._observer is not None and not self._stopped:
            with self._lock:
                progress = Progress(self._solved, self._problems, iterations, error, goal)
                if self._observer(progress):
                    self.stop()
        if self._stopped:
            return "stopped"
        if iterations >= self.max_iter:
            return "max_iter"
        return "max_time" if time.monotonic() >= self._deadline else None


class _Stage(Control):
    def __init__(self, whole: Control, spent: int) -> None:
        super().__init__(max(0, whole.max_iter - spent))
        self._whole, self._spent = whole, spent

    def check(self, iterations: int, error: float, goal: float) -> Status | None:
        return self._whole.check(self._spent + iterations, error, goal)
