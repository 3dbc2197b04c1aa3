"""The source column behind each column that a pipeline's steps give."""

from functools import singledispatch
from typing import Any

import numpy as np
from sklearn import preprocessing as pre
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.pipeline import Pipeline

from widemargin._types import Indices
from widemargin.kernels._columns import positions_of

_ONE_TO_ONE = (
    *(pre.StandardScaler, pre.MinMaxScaler, pre.MaxAbsScaler, pre.RobustScaler),
    *(pre.QuantileTransformer, pre.PowerTransformer, pre.Binarizer, pre.OrdinalEncoder),
)


def source_columns(steps: list[Any], width: int) -> Indices | None:
    """Return the input column behind each output column of some steps.

    Return None if a step may mix columns, as PCA does. Unknown steps are assumed to.
    """
    sources = np.arange(width)
    for step in steps:
        if step is None or isinstance(step, str):
            continue
        if (own := _sources(step, len(sources))) is None:
            return None
        sources = sources[own]
    return sources


@singledispatch
def _sources(step: Any, width: int) -> Indices | None:
    if type(step) in _ONE_TO_ONE:
        return np.arange(width)
    return getattr(step, "source_columns_", None)


@_sources.register(Pipeline)
def _of_pipeline(step: Any, width: int) -> Indices | None:
    return source_columns([inner for _, inner in step.steps], width)


@_sources.register(SelectorMixin)
def _of_selector(step: Any, width: int) -> Indices:
    return np.flatnonzero(step.get_support())


@_sources.register(pre.FunctionTransformer)
def _of_function(step: Any, width: int) -> Indices | None:
    by_element = isinstance(step.func, np.ufunc) and step.func.signature is None
    return np.arange(width) if step.func is None or by_element else None


@_sources.register(MissingIndicator)
def _of_indicator(step: Any, width: int) -> Indices:
    return np.asarray(step.features_, np.intp)


@_sources.register(SimpleImputer)
def _of_imputer(step: Any, width: int) -> Indices | None:
    """A column that was empty in training has NaN as its fill, and is dropped."""
    filled = np.flatnonzero([step.keep_empty_features or fill == fill for fill in step.statistics_])
    return np.concatenate([filled, step.indicator_.features_ if step.add_indicator else filled[:0]])


@_sources.register(pre.OneHotEncoder)
def _of_categories(step: Any, width: int) -> Indices:
    counts = np.array([len(categories) for categories in step.categories_])
    for column, rare in enumerate(getattr(step, "infrequent_categories_", ())):
        counts[column] -= 0 if rare is None else len(rare) - 1
    if step.drop_idx_ is not None:
        counts -= [dropped is not None for dropped in step.drop_idx_]
    return np.arange(width).repeat(counts)


@_sources.register(pre.KBinsDiscretizer)
def _of_bins(step: Any, width: int) -> Indices:
    return np.arange(width).repeat(1 if step.encode == "ordinal" else step.n_bins_)


@_sources.register(pre.SplineTransformer)
@_sources.register(pre.TargetEncoder)
def _of_equal_blocks(step: Any, width: int) -> Indices:
    return np.arange(width).repeat(len(step.get_feature_names_out()) // width)


@_sources.register(ColumnTransformer)
def _of_parts(step: Any, width: int) -> Indices | None:
    names, parts = tuple(getattr(step, "feature_names_in_", ())), [np.empty(0, np.intp)]
    for name, inner, columns in step.transformers_:
        span = step.output_indices_[name]
        if span.stop == span.start:
            continue
        picked = np.atleast_1d(positions_of(columns, width, names or None))
        alone = np.zeros(span.stop - span.start, np.intp)
        if (own := alone if len(picked) == 1 else source_columns([inner], len(picked))) is None:
            return None
        parts.append(picked[own])
    return np.concatenate(parts)
