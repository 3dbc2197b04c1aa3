"""Giving one of scikit-learn's kernel classes the attributes that its `fit` would have set."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_outlier_detector

from widemargin._accelerate.layout import Arrays
from widemargin._data import DenseRows
from widemargin._estimators.base import public_sparse, warn
from widemargin._model.model import Model
from widemargin.io._export import Answers
from widemargin.io._sklearn import forms

# The result is checked on this many vectors. Its scores may differ by this share of the largest.
_ROWS_TRIED, _AGREEMENT = 8, 1e-4


def fitted(theirs: Any, estimator: Any, answers: Answers) -> Any:
    """Return `theirs`, fitted so as to give the answers, which come from our `estimator`."""
    theirs.set_params(**forms.kernel_arguments(answers.model))
    model = forms.in_their_form(answers.model)
    usual_shape = len(model.support), getattr(estimator, "n_features_in_", 0)
    theirs.shape_fit_ = getattr(estimator, "shape_fit_", usual_shape)
    if callable(theirs.kernel):
        model = _on_kept_rows(theirs, model)
    _set_arrays(theirs, Arrays.of(model), model.n_classes)
    theirs.fit_status_ = getattr(estimator, "fit_status_", 0)
    theirs._gamma = float(getattr(model.kernel, "gamma", 0.0))
    theirs._num_iter = np.resize(estimator.n_iter_, len(model.intercepts)).astype(np.int32)
    theirs.n_iter_ = theirs._num_iter if is_classifier(theirs) else theirs._num_iter.item()
    theirs._effective_probability = model.sigmoids is not None
    if is_outlier_detector(theirs):
        theirs.offset_ = -theirs._intercept_
    if is_classifier(theirs):
        _set_classes(theirs, getattr(estimator, "class_weight_", ()), answers)
    if len(model.basis):
        _compare(theirs, model)
    return theirs


def _on_kept_rows(theirs: Any, model: Model) -> Model:
    """Store the rows on which scikit-learn calls a kernel function, and index the support there."""
    rows = model.basis if model.context is None else model.context
    theirs._BaseLibSVM__Xfit = copy.deepcopy(rows.given)
    theirs.shape_fit_ = (len(rows), *theirs.shape_fit_[1:])
    support = np.arange(len(rows)) if model.context is None else model.support
    return replace(model, basis=DenseRows(np.empty((0, 0))), support=support)


def _set_arrays(theirs: Any, arrays: Arrays, n_classes: int) -> None:
    """Set the arrays. With two classes, the public and private coefficients differ in sign."""
    coefficients: Any = arrays.coefficients
    theirs._sparse = sparse.issparse(arrays.vectors)
    if theirs._sparse:  # Its compiled code reads the stored values as a table, with their zeros.
        coefficients = public_sparse(np.ones(coefficients.shape))
        coefficients.data[:] = arrays.coefficients.ravel()
    theirs.support_, theirs.support_vectors_, theirs._n_support = arrays[:3]
    theirs._dual_coef_, theirs._intercept_ = coefficients, arrays.intercepts
    sign = -1.0 if n_classes == 2 else 1.0
    theirs.dual_coef_, theirs.intercept_ = sign * coefficients, sign * arrays.intercepts
    theirs._probA, theirs._probB = arrays.prob_a, arrays.prob_b


def _set_classes(theirs: Any, factors: Any, answers: Answers) -> None:
    k = answers.model.n_classes
    theirs.classes_ = np.array(answers.labels)
    theirs.class_weight_ = np.array(factors, np.float64) if len(factors) == k else np.ones(k)
    theirs.break_ties = theirs.break_ties or (k > 2 and not answers.by_votes)
    if theirs._effective_probability:
        theirs.probability = True


def _compare(theirs: Any, model: Model) -> None:
    """Warn if scikit-learn's scores differ from ours, as they can for rows far from the origin."""
    rows = model.basis.take(np.arange(min(_ROWS_TRIED, len(model.basis))))
    expected = model.sign * model.scores(rows).T
    found = theirs._decision_function(rows.data).reshape(expected.shape)
    if (miss := np.abs(found - expected).max()) > _AGREEMENT * (1 + np.abs(expected).max()):
        warn(
            f"In scikit-learn's form, some scores differ from the model's by {miss:.2g}. Rounding "
            "does that where the columns are large or far from zero: scale them, and fit again."
        )
