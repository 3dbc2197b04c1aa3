"""Watching a fit: the progress bar, scikit-learn's callbacks, and the warning at the end."""

import math
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from widemargin._estimators.base import warn
from widemargin._estimators.callbacks import fit_task
from widemargin._solvers.certificate import Certificate
from widemargin._solvers.control import Control, Observer, Progress

# Seconds between lines when stderr is not a terminal.
_LINE_INTERVAL = 2.0

_SCALE_ADVICE = "Consider pre-processing your data with StandardScaler or MinMaxScaler."


@contextmanager
def monitored(estimator: Any, X: Any, y: Any) -> Iterator[Control]:
    """Yield the control of a fit, built from `max_iter`, `max_time`, `verbose` and the callbacks.

    The estimator is to be fitted by the end of the block, and its `fit` to have `with_callbacks`.
    """
    with ExitStack() as stack:
        observers: list[Observer] = []
        if estimator.verbose:
            observers.append(stack.enter_context(_display(estimator)))
        if tell := stack.enter_context(fit_task(estimator, X, y)):
            observers.append(lambda progress: tell())

        def observe(progress: Progress) -> bool:
            answers = [observer(progress) for observer in observers]
            return any(answers)

        yield Control(estimator.max_iter, estimator.max_time, observe if observers else None)


@contextmanager
def _display(estimator: Any) -> Iterator[Observer]:
    name, worst = type(estimator).__name__, 0.0
    with progress_bar(name) as show:

        def observe(progress: Progress) -> bool:
            nonlocal worst
            error, goal = max(progress.error, progress.goal), progress.goal
            worst = max(worst, error) if math.isfinite(error) else worst
            # The error falls roughly geometrically, so its logarithm makes an even bar.
            share = (
                math.log(worst / min(error, worst)) / math.log(worst / goal) if worst > goal else 0
            )
            text = f"{progress.iterations:,} steps, error {progress.error:.2g} (goal {goal:.2g})"
            if progress.problems > 1:
                share = progress.solved / progress.problems
                text = f"{progress.solved} of {progress.problems} problems; {text}"
            show(share, text)
            return False

        yield observe
    print(
        f"{name}: {getattr(estimator, 'certificate_', 'Waiting for another class.')}",
        file=sys.stderr,
    )


@contextmanager
def progress_bar(title: str) -> Iterator[Any]:
    """Yield show(share, text): a bar on stderr if that is a terminal, else occasional lines."""
    if not sys.stderr.isatty():
        last = -math.inf

        def print_line(share: float, text: str) -> None:
            nonlocal last
            if time.monotonic() - last >= _LINE_INTERVAL:
                last = time.monotonic()
                print(f"{title}: {text}", file=sys.stderr, flush=True)

        yield print_line
        return
    from rich import console, progress

    columns = (
        progress.TextColumn(title, markup=False),
        progress.BarColumn(bar_width=20),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, text: bar.update(task, completed=share, description=text)


def warn_unless_converged(estimator: Any, certificate: Certificate, **own: str) -> None:
    """Warn with the cause and the remedy, or with the estimator's `own` words for a status."""
    if certificate.converged:
        return
    advice = {
        "max_iter": f"Solver terminated early (max_iter={estimator.max_iter}).  {_SCALE_ADVICE} "
        "Or raise max_iter.",
        "max_time": f"Solver terminated early (max_time={estimator.max_time}). Raise max_time, or "
        "fit again with warm_start=True to go on from here.",
        "stopped": "A callback stopped the fit. Fit again with warm_start=True to go on from here.",
        "precision": f"Rounding hides the optimum at tol={estimator.tol:g}. {_SCALE_ADVICE} Or "
        + "lower C, or " * hasattr(estimator, "C")
        + "raise tol.",
    }
    warn(f"{(advice | own)[certificate.status]} {certificate}", ConvergenceWarning)
