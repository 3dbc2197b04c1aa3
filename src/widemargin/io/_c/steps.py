"""The steps of a pipeline before its last. scikit-learn's are read through public attributes."""

import warnings
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from sklearn import compose, decomposition, impute, preprocessing
from sklearn.feature_selection import SelectorMixin

from widemargin._data import dense
from widemargin._estimators.mercer import MercerFeatures
from widemargin._inspection.unwrap import flattened
from widemargin.io._c import sums
from widemargin.io._c.formulas import mapped
from widemargin.io._c.literals import number
from widemargin.io._c.matrices import affine, products
from widemargin.io._c.source import Row, Source, refuse
from widemargin.io._encoder.public import TableEncoder
from widemargin.kernels._columns import positions_of

_APART = "Apply it yourself and export the steps after it"


def transformed(source: Source, steps: list[Any], x: Row) -> Row:
    for step in steps:
        x = _rule_for(step)(source, step, x)
    return x


def _rule_for(step: Any) -> Callable[[Source, Any, Row], Row]:
    """Types must match exactly, since a subclass may transform otherwise."""
    kind = type(step)
    if kind in _RULES:
        return _RULES[kind]
    if isinstance(step, SelectorMixin) and kind.__module__.startswith("sklearn."):
        return _selector
    if kind is TableEncoder:
        raise refuse("This TableEncoder", "it is not the first step", "Put it first")
    raise refuse(f"The step {kind.__name__}", "the export has no formula for it", _APART)


def _standard(source: Source, step: Any, x: Row) -> Row:
    centre, scale = step.mean_ if step.with_mean else 0, step.scale_ if step.with_std else 1
    return mapped(source, x, lambda entries: (entries - centre) / scale)


def _robust(source: Source, step: Any, x: Row) -> Row:
    centre = step.center_ if step.with_centering else 0
    scale = step.scale_ if step.with_scaling else 1
    return mapped(source, x, lambda entries: (entries - centre) / scale)


def _min_max(source: Source, step: Any, x: Row) -> Row:
    limits = step.feature_range if step.clip else None
    return mapped(source, x, lambda entries: _clipped(entries * step.scale_ + step.min_, limits))


def _max_abs(source: Source, step: Any, x: Row) -> Row:
    limits = (-1, 1) if getattr(step, "clip", False) else None
    return mapped(source, x, lambda entries: _clipped(entries / step.scale_, limits))


def _clipped(entries: Any, limits: tuple[float, float] | None) -> Any:
    return entries if limits is None else np.minimum(np.maximum(entries, limits[0]), limits[1])


def _binarizer(source: Source, step: Any, x: Row) -> Row:
    source.require_finite(x)
    return mapped(source, x, lambda entries: entries > step.threshold)


def _normalizer(source: Source, step: Any, x: Row) -> Row:
    """scikit-learn leaves a row as it is if its norm is below ten epsilons."""
    source.require_finite(x)
    forms = {"l1": "@total({}, {}, 0)", "l2": "sqrt(@total({}, {}, 1))", "max": "@largest({}, {})"}
    norm = source.name("norm")
    source.add(f"const double {norm} = {forms[step.norm].format(x, x.width)};")
    return source.each("scaled", x.width, f"{norm} < 10 * DBL_EPSILON ? {x}[j] : {x}[j] / {norm}")


def _imputer(source: Source, step: Any, x: Row) -> Row:
    marker = step.missing_values
    if isinstance(marker, str | None) or not all(isinstance(s, Real) for s in step.statistics_):
        raise refuse("This SimpleImputer", "it works on text or objects", "Use a TableEncoder")
    marker = float(marker) if isinstance(marker, Real) else np.nan
    kept = np.flatnonzero(~np.isnan(step.statistics_.astype(float)) | step.keep_empty_features)
    with warnings.catch_warnings(action="ignore"):  # It rounds `statistics_` to its training type.
        fills = dense(step.transform(np.full((1, x.width), marker)))[0, : len(kept)]
    entry = f"{x}[{source.integers('columns', kept)}[j]]"
    formula = f"@same({entry}, {number(marker)}) ? {source.doubles('fills', fills)}[j] : {entry}"
    filled = source.each("filled", len(kept), formula)
    if not step.add_indicator:
        return filled
    marked = source.picked(x, step.indicator_.features_)
    marks = source.each("marks", marked.width, f"@same({marked}[j], {number(marker)})")
    return source.joined([filled, marks])


def _pca(source: Source, step: Any, x: Row) -> Row:
    projected = affine(source, step.components_, x, -(step.mean_[None] @ step.components_.T))
    if not step.whiten:
        return projected
    scale = np.sqrt(step.explained_variance_)
    return mapped(source, projected, lambda v: v / np.maximum(scale, np.finfo(scale.dtype).eps))


def _selector(source: Source, step: Any, x: Row) -> Row:
    return source.picked(x, step.get_support(indices=True))


def _identity(source: Source, step: Any, x: Row) -> Row:
    """A fitted `ColumnTransformer` has one of these for "passthrough"."""
    if step.func is not None:
        raise refuse("This FunctionTransformer", "it calls a Python function", _APART)
    return x


def _by_columns(source: Source, step: Any, x: Row) -> Row:
    names, parts = tuple(getattr(step, "feature_names_in_", ())) or None, []
    for name, inner, columns in step.transformers_:
        if (place := step.output_indices_[name]).start == place.stop:
            continue
        picked = source.picked(x, np.atleast_1d(positions_of(columns, x.width, names)))
        part = transformed(source, flattened(inner), picked)
        weight = (step.transformer_weights or {}).get(name)
        parts.append(part if weight is None else _times(source, part, weight))
    return source.joined(parts)


def _times(source: Source, x: Row, factor: float) -> Row:
    return mapped(source, x, lambda entries: entries * factor)


_RULES: dict[type, Callable[[Source, Any, Row], Row]] = {
    MercerFeatures: lambda source, step, x: sums.scores(source, step._functions(), x),
    compose.ColumnTransformer: _by_columns,
    decomposition.PCA: _pca,
    decomposition.TruncatedSVD: lambda source, step, x: affine(source, step.components_, x),
    impute.SimpleImputer: _imputer,
    preprocessing.Binarizer: _binarizer,
    preprocessing.FunctionTransformer: _identity,
    preprocessing.MaxAbsScaler: _max_abs,
    preprocessing.MinMaxScaler: _min_max,
    preprocessing.Normalizer: _normalizer,
    preprocessing.PolynomialFeatures: lambda source, s, x: products(source, s.powers_, x, "pow"),
    preprocessing.RobustScaler: _robust,
    preprocessing.StandardScaler: _standard,
}
