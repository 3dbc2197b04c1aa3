"""`to_sklearn`."""

import copy
import math
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.base import clone, is_classifier, is_outlier_detector
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import LabelBinarizer

from widemargin._estimators.base import warn
from widemargin._estimators.linear_base import LinearEstimator
from widemargin._estimators.modelled import Certified
from widemargin._estimators.one_class import OneClassSVM
from widemargin._estimators.svc import SVC, HardMarginSVC, NuSVC
from widemargin._estimators.svr import SVR, NuSVR
from widemargin._inspection.model_of import is_svm
from widemargin._inspection.unwrap import steps, with_final
from widemargin.io._export import Answers
from widemargin.io._sklearn import forms, machines


def to_sklearn(model: Any) -> Any:
    """Return the same fitted model as scikit-learn's own class, for tools that check the type.

    The seven classes of `sklearn.svm` become their namesakes. Any other model becomes the `SVC`,
    `SVR` or `OneClassSVM` with the same function, or a `OneVsRestClassifier` of those.

    Parameters
    ----------
    model : fitted estimator
        Or a pipeline or search that ends in one. Earlier steps are copied as they are, and a search
        gives its best model.

    Returns
    -------
    estimator or pipeline

    Raises
    ------
    TypeError
        If scikit-learn has no form for the model, as for a kernel that it lacks.

    Warns
    -----
    UserWarning
        If fitting the result again would solve another problem than the model did.
    """
    estimator = steps(model)[1]
    if not is_svm(estimator):
        raise forms.refusal(f"a {type(estimator).__name__}, which is not a support vector machine")
    if not isinstance(estimator, Certified):
        return with_final(model, copy.deepcopy(estimator))
    answers = Answers.of(estimator)
    if not hasattr(estimator, "predict_proba"):
        answers = replace(answers, model=replace(answers.model, sigmoids=None))
    if isinstance(estimator, LinearEstimator) and answers.model.sigmoids is None:
        theirs = _unfitted(svm.LinearSVC if is_classifier(estimator) else svm.LinearSVR, estimator)
        _copy(estimator, theirs, "coef_", "intercept_", "classes_", "n_iter_")
    elif answers.model.rule == "ovr" and answers.model.n_classes > 2:
        theirs = _one_vs_rest(estimator, answers)
    else:
        theirs = machines.fitted(_unfitted(_kernel_class(estimator), estimator), estimator, answers)
    _copy(estimator, theirs, "n_features_in_", "feature_names_in_")
    if not _poses_the_same_problem(estimator, theirs):
        warn(
            f"scikit-learn's {type(theirs).__name__} predicts as this {type(estimator).__name__} "
            "does, but fitting it again would solve another problem."
        )
    return with_final(model, theirs)


def _one_vs_rest(estimator: Any, answers: Answers) -> Any:
    if answers.model.sigmoids is not None:  # LIBSVM's are too rough to be divided by their sum.
        raise forms.refusal(
            f"the probabilities of a {type(estimator).__name__} with more than two classes",
            "To convert the rest of it, first call its set_params(probability=False)",
        )
    parts = []
    for code in range(answers.model.n_classes):
        own = Answers(forms.one_score(answers.model, code), np.arange(2), False, "scores")
        blank = _unfitted(svm.SVC, estimator).set_params(class_weight=None)
        parts.append(machines.fitted(blank, estimator, own))
        _copy(estimator, parts[-1], "n_features_in_", "feature_names_in_")
    theirs = OneVsRestClassifier(clone(parts[0]))
    theirs.estimators_, theirs.classes_ = parts, estimator.classes_.copy()
    theirs.label_binarizer_ = LabelBinarizer(sparse_output=True).fit(theirs.classes_)
    return theirs


def _kernel_class(estimator: Any) -> Any:
    if is_outlier_detector(estimator):
        return svm.OneClassSVM
    if is_classifier(estimator):
        return svm.NuSVC if isinstance(estimator, NuSVC) else svm.SVC
    return svm.NuSVR if isinstance(estimator, NuSVR) else svm.SVR


def _unfitted(kind: Any, estimator: Any) -> Any:
    """Return an estimator of a scikit-learn class, with the arguments that ours shares with it.

    `probability` is left out, since newer releases warn whenever it is given.
    """
    ours = estimator.get_params(deep=False) | {"probability": None}
    ours |= {"C": math.inf} if isinstance(estimator, HardMarginSVC) else {}
    shared = {name: ours[name] for name in kind().get_params() if ours.get(name) is not None}
    return kind(**copy.deepcopy(shared))


def _poses_the_same_problem(estimator: Any, theirs: Any) -> bool:
    if isinstance(estimator, LinearEstimator):
        is_free = estimator.fit_intercept and not estimator.penalize_intercept
        return isinstance(theirs, svm.LinearSVC | svm.LinearSVR) and not is_free
    return (
        isinstance(estimator, SVC | HardMarginSVC | NuSVC | SVR | NuSVR | OneClassSVM)
        and getattr(estimator, "fit_intercept", True)
        and getattr(estimator, "loss", "hinge") == "hinge"
        and getattr(estimator, "contamination", None) is None
        and not (isinstance(estimator, NuSVC) and estimator.class_weight)
    )


def _copy(source: Any, target: Any, *names: str) -> None:
    for name in names:
        if hasattr(source, name):
            setattr(target, name, copy.deepcopy(getattr(source, name)))
