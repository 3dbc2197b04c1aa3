"""The verdict on one fit."""

import re
import traceback
import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from enum import Enum

import numpy as np

from checks.devices import using
from checks.sweep.claims import answer, posed, targets_and_weights
from checks.sweep.kernels import LONG
from checks.sweep.rival import rival
from checks.sweep.shortcuts import at_any_size
from widemargin import NotSeparableError, verify
from widemargin._data import DenseRows, as_rows
from widemargin._data.device import DeviceRows
from widemargin._runtime.gpu import device_of

# The unit roundoffs of the library and of the judge.
DOUBLE, EXTENDED = np.finfo(float).eps / 2, np.finfo(LONG).eps / 2

# The share of `primal` and `dual` that the float32 search is documented to leave uncertain.
_FIGURES = 1e-4


class Outcome(Enum):
    """From the best to the worst. A fit of several parts gets the worst of theirs."""

    CONFIRMED = "Confirmed"
    UNRIVALLED = "Clarabel worse"
    BLURRED = "Within rounding"
    INDEFINITE = "Indefinite"
    SHORT = "Not optimal"
    REFUSED = "Refused"
    FAULT = "Faults"


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    detail: str = ""


def fit_and_judge(problem, device=None):
    try:
        sizes = at_any_size() if problem.shortcut else nullcontext()
        with sizes, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            warnings.simplefilter("error", RuntimeWarning)
            _fit(problem, device)
    except NotSeparableError as error:
        return _judge_inseparable(problem, error)
    except Exception as error:
        if "has no minimum" in str(error) and _dual_is_not_concave(problem):
            return Verdict(Outcome.REFUSED, str(error))
        if "nu is infeasible" in str(error) and _nu_is_infeasible(problem):
            return Verdict(Outcome.REFUSED, str(error))
        return Verdict(Outcome.FAULT, traceback.format_exc())
    certificate = problem.model.certificate_
    if certificate.status == "max_time":
        return Verdict(Outcome.FAULT, "The fit hangs.")
    if not certificate.converged and not caught:
        return Verdict(Outcome.FAULT, f"No warning came with: {certificate}")
    return judge(problem)


def _fit(problem, device):
    """On a device that has no float64, rows are given as the back end holds them."""
    if device is None or not hasattr(problem.model, "device"):
        return problem.model.fit(problem.X, problem.y, sample_weight=problem.weights)
    with using(device) as put:
        rows = DenseRows(as_rows(problem.X).dense())
        X = DeviceRows.moved(rows, device_of(put([0.0]))) if device == "float32" else put(rows.data)
        return problem.model.fit(X, problem.y, sample_weight=problem.weights)


def judge(problem):
    """Hold a fitted model to its certificate, and then `verify` to both."""
    model, certificate = problem.model, problem.model.certificate_
    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            again = verify(model, problem.X, problem.y, problem.weights)
    except Exception:
        return Verdict(Outcome.FAULT, traceback.format_exc())
    if getattr(model, "kernel", "") == "sigmoid":
        verdicts = [Verdict(Outcome.INDEFINITE if certificate.converged else Outcome.SHORT)]
    else:
        parts = zip(posed(problem), certificate.parts, strict=True)
        verdicts = [_judge_part(problem, number, *pair) for number, pair in enumerate(parts)]
    if certificate.converged and again.status != certificate.status:
        outcome = Outcome.BLURRED if again.status == "precision" else Outcome.FAULT
        verdicts.append(Verdict(outcome, f"{certificate} But verify says: {again}"))
    return max(verdicts, key=lambda verdict: list(Outcome).index(verdict.outcome))


def _judge_part(problem, number, part, stated):
    f, level = answer(problem, number, part)
    least, own, most = (part.objective.value(f, level, shift) for shift in (-DOUBLE, 0, DOUBLE))
    size = max(abs(stated.primal), abs(stated.dual))
    best, best_in_double = _rival_values(part, size)
    gap = stated.relative_gap * size
    detail = f"{stated} Its objective is {own:.12g}, at least {least:.12g}; clarabel's {best:.12g}."
    if stated.status != "optimal":
        return Verdict(Outcome.SHORT, detail)
    # The gap holds for the problem as float64 sees it, which may move either objective.
    if not least - best_in_double <= gap:
        return Verdict(Outcome.FAULT, f"Clarabel beats the fit. {detail}")
    # NuSVR does not publish its epsilon, and the best one may do better than the one that it had.
    leeway = gap * (problem.name == "NuSVR")
    if not least - _FIGURES * size <= stated.primal <= most + _FIGURES * size + leeway:
        return Verdict(Outcome.FAULT, f"The stated objective is not the model's. {detail}")
    if part.objective.is_ball and not _has_its_radius(problem.model, f, level, size):
        return Verdict(Outcome.FAULT, f"The stated radius is not the model's. {detail}")
    promised = _gap_tolerance(problem) * size
    if own - best > promised:
        return Verdict(Outcome.BLURRED, detail)
    # An interior point never quite reaches 0, which is the least that such an objective can be.
    worse = best > most + promised and not (own == 0 and part.objective.lift < 1)
    return Verdict(Outcome.UNRIVALLED if worse else Outcome.CONFIRMED, detail)


def _has_its_radius(model, f, level, size):
    rounding = DOUBLE * (f.penalty_bound + 3 * (abs(level) + f.penalty))
    return abs(model.radius_**2 - max(level + f.penalty, 0)) <= _FIGURES * size + rounding


def _rival_values(part, size):
    """Return the most that the objective of clarabel's point can be, in long double and float64."""
    f = rival(part.objective, part.space, part.free_intercept, size if 0 < size < np.inf else 1.0)
    return [np.inf if f is None else part.objective.value(f, shift=u) for u in (EXTENDED, DOUBLE)]


def _gap_tolerance(problem):
    return problem.model.tol * (1 if problem.name.startswith(("Linear", "Nystrom")) else 10)


def _judge_inseparable(problem, error):
    """The refusal is wrong if clarabel finds a wider margin than its message allows."""
    if problem.model.kernel != "sigmoid":
        part = next(part for part in posed(problem) if np.isin(error.rows, part.used).all())
        size = 1 / (float((part.space.features()[0] ** 2).max(initial=0)) or 1.0)
        bound = re.search(r"any margin is below (\S+)", str(error))
        margin = 1 / np.sqrt(2 * _rival_values(part, 1e6 * size)[1])
        if margin > (float(bound[1]) if bound else 0):
            return Verdict(Outcome.FAULT, f"Clarabel separates the classes, but: {error}")
    return Verdict(Outcome.REFUSED, str(error))


def _dual_is_not_concave(problem):
    """Tell whether a sigmoid kernel's negative curvature outweighs a squared hinge's ridge."""
    model, rows = problem.model, problem.rows
    if model.kernel != "sigmoid":
        return False
    values = np.tanh(model.gamma * rows @ rows.T + model.coef0)
    roots = (np.sqrt(2 * model.C * weights) for _, weights in targets_and_weights(problem))
    return any(np.linalg.eigvalsh(np.outer(each, each) * values)[0] < -1 for each in roots)


def _nu_is_infeasible(problem):
    sides = targets_and_weights(problem)
    return any(problem.model.nu > 1 - abs(signs @ costs) / costs.sum() for signs, costs in sides)
