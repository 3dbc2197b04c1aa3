"""Checking a fit without trusting the solver."""

import math
from typing import Any

import numpy as np

from widemargin._data import dense
from widemargin._gram.expression import Definiteness
from widemargin._inspection import conditions
from widemargin._inspection.fitted import BinaryProblem, Fitted
from widemargin._inspection.unwrap import unwrap
from widemargin._inspection.verdict import within_rounding
from widemargin._inspection.verify_linear import verify_linear
from widemargin._inspection.verify_nystrom import verify_nystrom
from widemargin._solvers.certificate import ASSUMPTION, Certificate, combine
from widemargin._solvers.tolerance import Status, Tolerance, relative_gap
from widemargin.kernels import Linear

# Multipliers may miss their constraints by this share, from rounding in float64 or float32.
_FEASIBLE, _FEASIBLE_SINGLE = 1e-9, 1e-4

# Support vectors on which a user's kernel is searched for negative curvature.
_SPECTRUM_ROWS = 400


def verify(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Certificate:
    """Recompute a model's certificate in plain float64 NumPy, from its public attributes.

    It shares no code with the solvers, and costs rows x support vectors kernel values.

    Parameters
    ----------
    model : fitted estimator
        One of ours, a kernel model of `sklearn.svm`, or a pipeline or search that ends in one.
    X, y, sample_weight
        What the model was fitted to. A one-class model needs no y.

    Returns
    -------
    Certificate
        "optimal" if the model meets its own `tol`, "precision" if rounding could account for what
        it misses by, and otherwise "stopped".
    """
    model, X = unwrap(model, X)
    if hasattr(model, "multipliers_"):
        return verify_nystrom(model, X, y, sample_weight)
    if not hasattr(model, "dual_coef_"):
        raise TypeError(
            f"{type(model).__name__} has no dual_coef_, so there is nothing to verify it by. "
            "Pass a support vector machine of widemargin, or a kernel model of sklearn.svm."
        )
    if not hasattr(model, "kernel"):
        return verify_linear(model, X, y, sample_weight)
    fitted = Fitted(model, X, y, sample_weight)
    definiteness = _definiteness(fitted)
    parts = [
        _certify(model, problem, _measure(fitted, number, problem), definiteness)
        for number, problem in enumerate(fitted.problems())
    ]
    return combine(parts, ASSUMPTION if definiteness is Definiteness.ASSUMED else "")


def _certify(
    model: Any, problem: BinaryProblem, found: conditions.Measures, definiteness: Definiteness
) -> Certificate:
    single = conditions.is_single(problem.coefficients)
    feasible = found.infeasibility <= (_FEASIBLE_SINGLE if single else _FEASIBLE)
    # Infeasible multipliers bound nothing.
    dual = float(found.dual) if feasible else -math.inf
    gap = relative_gap(max(0.0, float(found.primal) - dual), dual) if feasible else math.inf
    indefinite = definiteness is Definiteness.INDEFINITE
    tol, gap_tol = (rule := Tolerance.of(model.tol, found.unit)).kkt, rule.gap
    blurred = indefinite or within_rounding(found.primal, dual, gap_tol, found.noise * found.price)
    status: Status = "stopped"
    if feasible and found.violation <= tol and (indefinite or gap <= gap_tol):
        status = "indefinite" if indefinite else "optimal"
    elif feasible and found.violation <= tol + 2 * found.noise and blurred:
        status = "precision"
    return Certificate(
        status=status,
        primal=float(found.primal),
        dual=dual,
        relative_gap=math.nan if indefinite else gap,
        kkt_violation=float(max(found.violation, 0 if feasible else found.infeasibility)),
    )


def _measure(fitted: Fitted, number: int, problem: BinaryProblem) -> conditions.Measures:
    model = fitted.model
    # scikit-learn gives every model both a C and a nu, so only its arguments tell them apart.
    params = model.get_params(deep=False)
    intercept = bool(params.get("fit_intercept", True))
    if hasattr(model, "offset_"):
        return conditions.one_class(problem, model.nu)
    if hasattr(model, "classes_"):
        if "nu" in params:
            return conditions.nu_margin(problem, model.nu)
        if math.isinf(params.get("C", math.inf)):
            return _hard_margin(fitted, number, problem, intercept)
        return conditions.soft_margin(problem, model.C, intercept)
    if "nu" in params:
        return conditions.nu_tube(problem, model.C, model.nu)
    return conditions.tube(problem, model.C, model.epsilon, intercept)


def _hard_margin(
    fitted: Fitted, number: int, problem: BinaryProblem, intercept: bool
) -> conditions.Measures:
    """Under the linear kernel, judge coef_ itself: a thin band's multipliers cancel too much."""
    if not isinstance(fitted.kernel, Linear):
        norm = float(problem.coefficients @ problem.sums)
        return conditions.hard_margin(problem, intercept, None, norm)
    model, rows = fitted.model, fitted.rows.take(problem.rows).data
    sign = -1.0 if len(model.classes_) > 2 else 1.0
    w = sign * dense(model.coef_[[number]])[0]
    scores = rows @ w + sign * model.intercept_[number]
    if intercept and isinstance(rows, np.ndarray):
        rows = rows - rows.mean(axis=0)
    pull = rows.T @ problem.coefficients
    return conditions.hard_margin(problem, intercept, (scores, float(w @ w)), float(pull @ pull))


def _definiteness(fitted: Fitted) -> Definiteness:
    known = Definiteness.ASSUMED if fitted.kernel is None else fitted.kernel._definiteness
    if known is not Definiteness.ASSUMED or len(fitted.support) == 0:
        return known
    some = fitted.support[:: 1 + len(fitted.support) // _SPECTRUM_ROWS]
    eigenvalues = np.linalg.eigvalsh(fitted.values(some, some))
    return Definiteness.INDEFINITE if eigenvalues[0] < -1e-5 * np.abs(eigenvalues).max() else known
