"""Checks that the parts of a stored model are consistent. Native code trusts what passes them."""

import itertools
from functools import singledispatch
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

from widemargin._arguments import ArgumentError, check_arguments, one_of
from widemargin._data import as_rows
from widemargin._estimators.base import Estimator
from widemargin._estimators.incremental import Incremental
from widemargin._estimators.kernel_model import KernelModel
from widemargin._estimators.least_squares import LeastSquaresModel
from widemargin._estimators.linear_base import LinearEstimator
from widemargin._estimators.mercer import MercerFeatures
from widemargin._estimators.nystrom import NystromModel
from widemargin._estimators.one_class import OneClassSVM
from widemargin._estimators.polynomial import PolynomialRegressor
from widemargin._estimators.svdd import SVDD
from widemargin._estimators.threshold import Threshold
from widemargin._formats.svmlight import MAX_INDEX
from widemargin._inspection.unwrap import working_steps
from widemargin._solvers.certificate import Certificate
from widemargin._solvers.tolerance import STATUSES
from widemargin._tuning.search import Search
from widemargin._tuning.selection import Selection
from widemargin.io._encoder.public import TableEncoder
from widemargin.io._store.encoder_checks import check_encoder
from widemargin.io._store.faults import Inconsistent, need
from widemargin.io._store.kernel_checks import check_kernel
from widemargin.io._store.shapes import (
    expect,
    expect_floats,
    expect_matrix,
    expect_number,
    expect_shape,
    is_count,
)
from widemargin.kernels import Kernel, Linear
from widemargin.kernels._custom import Precomputed

_LABEL_KINDS = "biufUSMmO"
_STATUS = one_of(*STATUSES)


def check(value: Any) -> None:
    """Check a certificate, kernel, estimator or pipeline whose own parts are already checked."""
    expect_number("compression_error_", getattr(value, "compression_error_", 0.0))
    if isinstance(value, Certificate):
        _certificate(value)
    elif isinstance(value, Pipeline):
        _pipeline(value)
    elif isinstance(value, FixedThresholdClassifier):
        _threshold(value)
    else:
        _arguments(value)
        _output(value)
        if is_fitted(value):
            _columns(value)
            _fitted(value)


def is_fitted(model: Any) -> bool:
    if isinstance(model, Pipeline):
        return all(map(is_fitted, working_steps(model)))
    if isinstance(model, FixedThresholdClassifier):
        return is_fitted(Threshold.inner(model))
    return isinstance(model, Estimator) and any(map(model._is_fitted_name, vars(model)))


def _arguments(owner: Estimator | Kernel) -> None:
    owner.get_params(deep=False)
    try:
        check_arguments(owner, owner._rules)
    except ArgumentError as error:
        raise Inconsistent(str(error)[:1].lower() + str(error)[1:300].rstrip(".")) from None


def _output(model: Any) -> None:
    """Check what scikit-learn's `set_output` left on a transformer."""
    kinds = getattr(model, "_sklearn_output_config", {}).values()
    need(set(kinds) <= {"default", "pandas", "polars"}, "its set_output is not a kind of table")


def _certificate(certificate: Certificate) -> None:
    figures = ("primal", "dual", "relative_gap", "kkt_violation")
    need(
        _STATUS.accepts(certificate.status)
        and isinstance(certificate.caveat, str)
        and all(isinstance(getattr(certificate, name), float | int) for name in figures)
        and _are_parts(certificate._state()["parts"]),
        "a certificate is malformed",
    )


def _are_parts(parts: Any) -> bool:
    if not isinstance(parts, np.ndarray):
        return isinstance(parts, tuple) and all(isinstance(part, Certificate) for part in parts)
    is_table = parts.dtype == np.float64 and parts.shape[1:] == (5,)
    return is_table and bool(np.isin(parts[:, 0], range(len(STATUSES))).all())


def _pipeline(pipeline: Pipeline) -> None:
    steps = working_steps(pipeline)
    need(all(isinstance(name, str) for name, _ in pipeline.steps), "a step has no name")
    need(steps, "a pipeline has no steps")
    kinds = Estimator | Pipeline | FixedThresholdClassifier
    need(all(isinstance(step, kinds) for step in steps), "a step is not a model")
    need(isinstance(getattr(pipeline, "widemargin_meta_", {}), dict), "its metadata is not a dict")
    for step, following in itertools.pairwise(steps):
        need(hasattr(step, "transform"), f"{type(step).__name__} cannot feed another step")
        if is_fitted(step) and hasattr(following, "n_features_in_"):
            fits = _n_outputs(step) == following.n_features_in_
            need(fits, f"{type(step).__name__} gives other columns than the next step takes")


def _threshold(model: Any) -> None:
    if is_fitted(model):
        rule = Threshold.of(model)
        expect_number("the threshold", rule.level)
        applies = rule.method in ("predict_proba", "decision_function") and hasattr(
            model, rule.method
        )
        need(applies and len(Threshold.inner(model).classes_) == 2, "its threshold cannot apply")


def _n_outputs(step: Any) -> int:
    if isinstance(step, Pipeline):
        return _n_outputs(working_steps(step)[-1])
    return len(step.source_columns_ if isinstance(step, TableEncoder) else step.eigenvalues_)


def _columns(model: Any) -> None:
    width = getattr(model, "n_features_in_", 0)
    need(is_count(width) and width <= MAX_INDEX + 1, "n_features_in_ is not a number of columns")
    if hasattr(model, "feature_names_in_"):
        expect("feature_names_in_", model.feature_names_in_, "OU", (width,))
        need(all(isinstance(name, str) for name in model.feature_names_in_), "a name is not text")


def _n_classes(model: Any) -> int:
    """Return the number of classes, or 1 for a model that has none."""
    if not is_classifier(model):
        need("classes_" not in vars(model), f"a {type(model).__name__} has classes")
        return 1
    expect_shape("classes_", model.classes_, _LABEL_KINDS, (None,))
    count = len(model.classes_)
    need(len(set(model.classes_.tolist())) == count >= 2, "classes_ lacks two distinct classes")
    return count


@singledispatch
def _fitted(model: Any) -> None:
    raise Inconsistent(f"a fitted {type(model).__name__} holds code, so no file can hold one")


@_fitted.register(KernelModel)
def _kernel_model(model: Any) -> None:
    fitted, k = model._model, _n_classes(model)
    need(fitted.n_classes == k, f"it has support vectors for {fitted.n_classes} classes, not {k}")
    need(fitted.by_pairs != model._formulation().against_the_rest, "its scores are another model's")
    need(isinstance(fitted.certificate, Certificate | None), "its certificate is not one")
    need(isinstance(model._fitted_c, float) and model._fitted_c > 0, "its C is not above 0")
    need(all(map(is_count, model.shape_fit_)), "shape_fit_ is not a shape")
    n_rows, width = model.shape_fit_[0], getattr(model, "n_features_in_", None)
    expect("support_", fitted.support, "i", (None,), within=(0, min(n_rows, MAX_INDEX)))
    expect_floats("dual_coef_", fitted.coefficients, (None, None))
    expect_floats("intercept_", fitted.intercepts, (None,))
    if k > 1:
        expect_floats("class_weight_", model.class_weight_, (k,))
    if fitted.sigmoids is not None:
        expect_floats("probA_", fitted.sigmoids, (None, 2))
    if fitted.weights is not None:
        need(isinstance(fitted.kernel, Linear), "it has coef_ without a linear kernel")
        expect_floats("coef_", fitted.weights, (None, width))
    if isinstance(fitted.kernel, Precomputed):
        need(width == n_rows, "a precomputed kernel lacks a column for each training row")
        need(len(fitted.basis) <= n_rows, "it has more support vectors than training rows")
    else:
        check_kernel(fitted.kernel, fitted.basis, width)


@_fitted.register(SVDD)
def _svdd(model: Any) -> None:
    _kernel_model(model)
    expect_number("radius_", model.radius_)
    expect_floats("offset_", model.offset_, (1,))


@_fitted.register(LeastSquaresModel)
def _least_squares(model: Any) -> None:
    _kernel_model(model)
    if model._residuals_ is None:
        return
    residuals, costs = model._residuals_
    expect_shape("loo_residuals_", residuals, "f", (len(model.intercept_), model.shape_fit_[0]))
    if costs is not None:
        expect_floats("the costs", costs, (len(model.support_),))
        need(len(costs) and costs.min() > 0, "its costs are not above 0")


@_fitted.register(Incremental)
def _incremental(model: Any) -> None:
    stream, has_model = model._stream_, hasattr(model, "_model")
    if has_model:
        _kernel_model(model)
    if stream is None:
        return
    count = len(model.support_ if stream.rows is None else stream.rows)
    expect_shape("y", stream.y, _LABEL_KINDS if is_classifier(model) else "f", (count,))
    expect_floats("the weights", stream.weights, (count,))
    need(isinstance(stream.asked, Kernel), "the kernel of its stream is not one")
    if stream.rows is not None:
        check_kernel(stream.kernel, stream.rows, getattr(model, "n_features_in_", None))
        need(not has_model or count == model.shape_fit_[0], "it keeps other rows than it fitted")
    if stream.labels is not None:
        expect_shape("the labels", stream.labels, _LABEL_KINDS, (None,))


@_fitted.register(OneClassSVM)
def _one_class(model: Any) -> None:
    _incremental(model)
    expect_number("the cut", getattr(model, "_cut_", 0.0))


@_fitted.register(MercerFeatures)
def _mercer(model: Any) -> None:
    expect_floats("eigenvalues_", model.eigenvalues_, (None,))
    _landmarks(model, len(model.eigenvalues_))


@_fitted.register(NystromModel)
def _nystrom(model: Any) -> None:
    k = _n_classes(model)
    count = max(1, k * (k - 1) // 2)
    _landmarks(model, count)
    expect_floats("intercept_", model.intercept_, (count,))
    expect_matrix("multipliers_", model.multipliers_, (None, None))
    need(count in model.multipliers_.shape, "multipliers_ does not match the classes")
    _record(model, count, k)


def _landmarks(model: Any, n_outputs: int) -> None:
    rows = as_rows(model.landmarks_)
    check_kernel(model.kernel_, rows, getattr(model, "n_features_in_", None))
    need(len(rows) > 0, "it has no landmarks")
    expect("landmark_indices_", model.landmark_indices_, "i", (len(rows),), within=(0, MAX_INDEX))
    expect_floats("landmark_coef_", model.landmark_coef_, (n_outputs, len(rows)))


@_fitted.register(Search)
def _search(model: Any) -> None:
    _selection(model)
    cells = model.cv_results_["params"]
    need(
        all(len(column) == len(cells) for column in model.cv_results_.values()),
        "cv_results_ is ragged",
    )
    need(
        is_count(model.best_index_) and model.best_index_ < len(cells),
        "best_index_ is out of range",
    )


@_fitted.register(Selection)
def _selection(model: Any) -> None:
    _n_classes(model)
    need(isinstance(model.best_params_, dict), "best_params_ is not a dict")
    need(
        isinstance(model.best_score_, float) and is_count(model.n_splits_), "its score is malformed"
    )
    if not hasattr(model, "best_estimator_"):
        return
    best = model.best_estimator_
    last = best[-1] if isinstance(best, Pipeline) else best
    need(
        is_fitted(best) and isinstance(last, model._model_type), "best_estimator_ is not its model"
    )
    for name in ("classes_", "n_features_in_"):
        if hasattr(model, name) and hasattr(best, name):
            same = np.array_equal(getattr(model, name), getattr(best, name))
            need(same, f"the search and its best model differ in {name}")


@_fitted.register(LinearEstimator)
def _linear(model: Any) -> None:
    k, width = _n_classes(model), model.n_features_in_
    count = 1 if k <= 2 else k
    expect_matrix("coef_", model.coef_, (width,) if k == 1 else (count, width))
    if np.ndim(model.intercept_):
        expect("intercept_", model.intercept_, "f", (count,))
    else:
        expect_number("intercept_", model.intercept_)
    expect("support_", model.support_, "i", (None,), within=(0, MAX_INDEX))
    expect_matrix("dual_coef_", model.dual_coef_, (None, len(model.support_)))
    need(model.dual_coef_.shape[0] in (count, k), "dual_coef_ does not match the classes")
    _record(model, count, k)


def _record(model: Any, count: int, k: int) -> None:
    """Check what a model with `count` scores and `k` classes keeps beside its coefficients."""
    kind = type(None) if hasattr(model, "compression_error_") else Certificate
    need(isinstance(model.certificate_, kind), "its certificate is not one")
    need(is_count(model.n_iter_), "n_iter_ is not a count")
    if k > 1:
        expect_shape("margin_", model.margin_, "f", (count,))
        for name in ("probA_", "probB_"):
            expect_floats(name, getattr(model, name), (count if len(model.probA_) else 0,))


@_fitted.register(PolynomialRegressor)
def _polynomial(model: Any) -> None:
    width, terms = model.n_features_in_, len(model.powers_)
    expect("powers_", model.powers_, "i", (terms, width), within=(0, terms + 1))
    for name, length in (
        ("coef_", terms),
        ("_series_", terms),
        ("_centres_", width),
        ("_radii_", width),
    ):
        expect_floats(name, getattr(model, name), (length,))
    need((model._radii_ > 0).all(), "a column has no range")
    expect_number("intercept_", model.intercept_)
    expect_number("_level_", model._level_)


_fitted.register(TableEncoder, check_encoder)
