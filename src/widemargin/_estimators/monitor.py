"""Watching a fit: its progress, scikit-learn's callbacks, and the warning at the end."""

import math
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from widemargin._estimators.base import warn
from widemargin._estimators.callbacks import fit_task
from widemargin._estimators.progress import Show, progress_of
from widemargin._solvers.certificate import Certificate
from widemargin._solvers.control import Control, Observer, Progress

_SCALE_ADVICE = "Consider pre-processing your data with StandardScaler or MinMaxScaler."


@contextmanager
def monitored(estimator: Any, X: Any, y: Any) -> Iterator[Control]:
    """Yield the control of a fit, built from `max_iter`, `max_time`, `verbose` and the callbacks.

    The estimator is to be fitted by the end of the block, and its `fit` to have `with_callbacks`.
    """
    with ExitStack() as stack:
        observers: list[Observer] = []
        if show := stack.enter_context(progress_of(estimator)):
            observers.append(_observer(show))
        if tell := stack.enter_context(fit_task(estimator, X, y)):
            observers.append(lambda progress: tell())

        def observe(progress: Progress) -> bool:
            answers = [observer(progress) for observer in observers]
            return any(answers)

        yield Control(estimator.max_iter, estimator.max_time, observe if observers else None)
    if estimator.verbose:
        verdict = getattr(estimator, "certificate_", "Waiting for another class.")
        print(f"{type(estimator).__name__}: {verdict}", file=sys.stderr)


def _observer(show: Show) -> Observer:
    worst = 0.0

    def observe(progress: Progress) -> bool:
        nonlocal worst
        error, goal = max(progress.error, progress.goal), progress.goal
        worst = max(worst, error) if math.isfinite(error) else worst
        # The error falls roughly geometrically, so its logarithm makes an even bar.
        share = math.log(worst / min(error, worst)) / math.log(worst / goal) if worst > goal else 0
        text = f"{progress.iterations:,} steps, error {progress.error:.2g} (goal {goal:.2g})"
        if progress.problems > 1:
            share = progress.solved / progress.problems
            text = f"{progress.solved} of {progress.problems} problems; {text}"
        show(share, text)
        return False

    return observe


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
