"""Whether the parts of a model fit each other. Native code trusts all that passes here."""

import itertools
from functools import singledispatch
from typing import Any, get_args

import numpy as np
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from widemargin._arguments import ArgumentError, check_arguments
from widemargin._estimators.base import Estimator
from widemargin._estimators.kernel_model import KernelModel
from widemargin._estimators.linear_base import LinearEstimator
from widemargin._estimators.polynomial import PolynomialRegressor
from widemargin._formats.svmlight import MAX_INDEX
from widemargin._rows import NumericRows, Rows
from widemargin._solvers.certificate import Certificate, Status
from widemargin.io._encoder import TableEncoder
from widemargin.io._store.faults import Inconsistent, need
from widemargin.io._store.shapes import (
    expect,
    expect_floats,
    expect_matrix,
    expect_number,
    expect_shape,
    is_count,
)
from widemargin.io._tables import codings
from widemargin.kernels import Kernel, Linear
from widemargin.kernels._custom import Precomputed

_LABEL_KINDS = "biufUSMmO"
_COLUMN_KINDS = ("boolean", "category", "date", "number")


def check(value: Any) -> None:
    """Check a certificate, kernel, estimator or pipeline whose own parts are already checked."""
    if isinstance(value, Certificate):
        _certificate(value)
    elif isinstance(value, Pipeline):
        _pipeline(value)
    else:
        _arguments(value)
        if is_fitted(value):
            _columns(value)
            _fitted(value)


def is_fitted(model: Any) -> bool:
    if isinstance(model, Pipeline):
        return all(map(is_fitted, _working_steps(model)))
    return isinstance(model, Estimator) and any(map(model._is_fitted_name, vars(model)))


def _arguments(owner: Estimator | Kernel) -> None:
    owner.get_params(deep=False)
    try:
        check_arguments(owner, owner._rules)
    except ArgumentError as error:
        raise Inconsistent(f"t{str(error)[1:300].rstrip('.')}") from None


def _certificate(certificate: Certificate) -> None:
    figures = ("primal", "dual", "relative_gap", "kkt_violation")
    need(
        certificate.status in get_args(Status)
        and isinstance(certificate.caveat, str)
        and all(isinstance(getattr(certificate, name), float | int) for name in figures)
        and isinstance(certificate.parts, tuple)
        and all(isinstance(part, Certificate) for part in certificate.parts),
        "a certificate is malformed",
    )


def _working_steps(pipeline: Pipeline) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def _pipeline(pipeline: Pipeline) -> None:
    steps = _working_steps(pipeline)
    need(all(isinstance(name, str) for name, _ in pipeline.steps), "a step has no name")
    need(steps, "a pipeline has no steps")
    need(all(isinstance(step, Estimator | Pipeline) for step in steps), "a step is not a model")
    need(isinstance(getattr(pipeline, "widemargin_meta_", {}), dict), "its metadata is not a dict")
    for step, following in itertools.pairwise(steps):
        need(hasattr(step, "transform"), f"{type(step).__name__} cannot feed another step")
        if is_fitted(step) and hasattr(following, "n_features_in_"):
            fits = len(step.get_feature_names_out()) == following.n_features_in_
            need(fits, f"{type(step).__name__} gives other columns than the next step takes")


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
    pass


@_fitted.register(KernelModel)
def _kernel_model(model: Any) -> None:
    machine, k = model._machine, _n_classes(model)
    need(machine.n_classes == k, f"it has support vectors for {machine.n_classes} classes, not {k}")
    need(isinstance(machine.certificate, Certificate | None), "its certificate is not one")
    need(isinstance(model._fitted_c, float) and model._fitted_c > 0, "its C is not above 0")
    need(all(map(is_count, model.shape_fit_)), "shape_fit_ is not a shape")
    n_rows, width = model.shape_fit_[0], getattr(model, "n_features_in_", None)
    expect("support_", machine.support, "i", (None,), within=(0, min(n_rows, MAX_INDEX)))
    expect_floats("dual_coef_", machine.coefficients, (None, None))
    expect_floats("intercept_", machine.intercepts, (None,))
    if k > 1:
        expect_floats("class_weight_", model.class_weight_, (k,))
    if machine.sigmoids is not None:
        expect_floats("probA_", machine.sigmoids, (None, 2))
    if machine.weights is not None:
        need(isinstance(machine.kernel, Linear), "it has coef_ without a linear kernel")
        expect_floats("coef_", machine.weights, (None, width))
    if isinstance(machine.kernel, Precomputed):
        need(width == n_rows, "a precomputed kernel lacks a column for each training row")
    else:
        _kernel_on(machine.kernel, machine.vectors, width)


def _kernel_on(kernel: Any, rows: Rows, width: int | None) -> None:
    """Require a resolved kernel, and rows that it takes."""
    need(isinstance(kernel, Kernel), "its kernel is not one")
    if isinstance(rows, NumericRows):
        need(width is not None, "n_features_in_ is missing")
        expect_matrix("the table of vectors", rows.data, (None, width))
    else:
        need(kernel._takes_objects, f"the vectors of {kernel!r} are not a table of numbers")
    for name, value in kernel.get_params().items():
        match name.rpartition("__")[2]:
            case "gamma":
                need(not isinstance(value, str), "its kernel's gamma is not a number")
            case "degree" | "exponent" | "k":
                need(value <= MAX_INDEX, f"its kernel's {name} is too large")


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
    need(isinstance(model.certificate_, Certificate), "its certificate is not one")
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


@_fitted.register(TableEncoder)
def _encoder(model: Any) -> None:
    need(isinstance(model._codings_, list) and model._codings_, "the encoder has no columns")
    sources = []
    for coding in model._codings_:
        source = coding["source"]
        need(is_count(source) and source < model.n_features_in_, "a column is out of range")
        names = getattr(model, "feature_names_in_", {source: f"x{source}"})
        need(coding["name"] == names[source], "a column has two names")
        _coding(coding)
        sources += [source] * len(codings.output_names(coding))
    expect("source_columns_", model.source_columns_, "i", (len(sources),))
    need(model.source_columns_.tolist() == sources, "source_columns_ does not match the columns")
    for summary, key in ((model.kinds_, "kind"), (model.n_missing_, "n_missing")):
        need(summary == {c["name"]: c[key] for c in model._codings_}, f"a column's {key} differs")
    need(isinstance(model.set_aside_, dict), "set_aside_ is not a dict")


def _coding(coding: codings.Coding) -> None:
    name = repr(coding["name"])
    need(coding["kind"] in _COLUMN_KINDS, f"the column {name} is of an unknown kind")
    need(("categories" in coding) == (coding["kind"] == "category"), f"{name} is of two kinds")
    if "categories" in coding:
        categories = coding["categories"]
        are_text = isinstance(categories, list) and all(
            isinstance(c, str | None) for c in categories
        )
        need(are_text, f"the categories of {name} are not text")
        need(len(categories) <= codings.MAX_CATEGORIES + 1, f"{name} has too many categories")
        return
    for key in ("fill", "center", "spread"):
        expect_number(f"the {key} of {name}", coding[key])
    need(coding["spread"] > 0, f"the spread of {name} is not above 0")
