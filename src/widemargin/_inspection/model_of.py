"""An estimator as a `Model` and a formulation. Only this module reads scikit-learn's layout."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.base import is_classifier

from widemargin._data import NumericRows, as_rows, dense, is_sparse
from widemargin._estimators.inputs import class_weights
from widemargin._estimators.kernel_choice import chosen_kernel
from widemargin._estimators.modelled import Certified
from widemargin._estimators.one_class import OneClassSVM
from widemargin._estimators.svc import SVC, NuSVC
from widemargin._estimators.svr import SVR, NuSVR
from widemargin._formulations.formulation import Formulation
from widemargin._formulations.linear import CrammerSinger, LinearLoss
from widemargin._model.model import Model
from widemargin._types import Floats, Indices
from widemargin.kernels import Custom, Linear

_THEIR_LINEAR = svm.LinearSVC, svm.LinearSVR
_OURS: dict[type, Any] = {svm.SVC: SVC, svm.NuSVC: NuSVC, svm.SVR: SVR, svm.NuSVR: NuSVR}
_OURS[svm.OneClassSVM] = OneClassSVM
_THEIR_KERNEL: Any = tuple(_OURS)


class NotTrainingData(ValueError):
    """The rows are not those to which a model's multipliers belong."""


def is_svm(estimator: Any) -> bool:
    """Tell whether an estimator is a support vector machine, ours or scikit-learn's."""
    return isinstance(estimator, (Certified, *_THEIR_LINEAR, *_THEIR_KERNEL))


def has_multipliers(estimator: Any) -> bool:
    """Tell whether it is one that keeps its multipliers, as scikit-learn's linear ones do not."""
    return isinstance(estimator, (Certified, *_THEIR_KERNEL))


def model_of(estimator: Any) -> Model:
    """Return the model that a fitted estimator's public attributes describe."""
    if not is_svm(estimator):
        raise TypeError(
            f"{type(estimator).__name__} is not a support vector machine, so it has no margin. "
            "Pass one, or a pipeline or search that ends in one."
        )
    model: Model = estimator._model if isinstance(estimator, Certified) else _their_model(estimator)
    if model.counts is None:
        return model
    # A kernel estimator's attributes are copies, which a user may have changed.
    numeric = isinstance(model.basis, NumericRows) and len(model.basis) and not model.basis.original
    return replace(
        model,
        basis=as_rows(estimator.support_vectors_) if numeric else model.basis,
        support=np.asarray(estimator.support_, np.intp),
        coefficients=model.sign * dense(estimator.dual_coef_),
        intercepts=model.sign * np.asarray(estimator.intercept_, np.float64),
    )


def formulation_of(estimator: Any) -> Formulation:
    """Return the objective of a support vector machine.

    For scikit-learn's linear models it is only close enough to give each row's role.
    """
    match estimator:
        case svm.LinearSVC(C=C):
            return (LinearLoss if estimator.multi_class == "ovr" else CrammerSinger)(C=C)
        case svm.LinearSVR(C=C):
            return LinearLoss(C=C, epsilon=estimator.epsilon)
    return _as_ours(estimator)._formulation()  # type: ignore[no-any-return]


def class_factors(estimator: Any, model: Model, totals: Floats) -> Floats:
    """Return what the fit multiplied each class's weights by, given their totals."""
    if isinstance(estimator, svm.NuSVC):  # It takes class weights and then ignores them.
        return np.ones(len(totals))
    if hasattr(estimator, "class_weight_"):
        return np.asarray(estimator.class_weight_)
    return class_weights(estimator.class_weight, estimator.classes_, totals, alone="")


def training_rows(estimator: Any, model: Model, weights: Floats) -> tuple[int, Indices]:
    """Return the number of training rows, and the positions of the support vectors among them."""
    if not has_multipliers(estimator):
        raise NotTrainingData(
            f"This {type(estimator).__name__} keeps no multipliers. Fit the one from widemargin."
        )
    if hasattr(estimator, "compression_error_"):
        raise NotTrainingData(
            f"This {type(estimator).__name__} is compressed, so its coefficients are not the "
            "multipliers of any rows, and it has no certificate. Pass the original model."
        )
    if model.multipliers is not None:
        return model.multipliers.shape[1], model.support
    if model.counts is None:
        return len(weights), model.support
    used, support = np.flatnonzero(weights), model.support
    if not isinstance(estimator, Certified) and support.max(initial=0) < len(used):
        support = used[support]  # scikit-learn counts only rows that have weight.
    return estimator.shape_fit_[0], support


def support_count(estimator: Any) -> int | None:
    """Return the number of support vectors, or None if the estimator is not a sum over any."""
    model = model_of(estimator) if has_multipliers(estimator) else None
    return len(model.support) if model and model.multipliers is None else None


def has_converged(estimator: Any, model: Model) -> bool:
    if model.certificate is None:
        return not (isinstance(estimator, _THEIR_KERNEL) and estimator.fit_status_)
    return model.certificate.converged


def _as_ours(estimator: Any) -> Any:
    """Return our estimator with the arguments of a kernel estimator of scikit-learn's."""
    if isinstance(estimator, Certified):
        return estimator
    kind = next(ours for theirs, ours in _OURS.items() if isinstance(estimator, theirs))
    names = set(kind._get_param_names())
    return kind(**{name: value for name, value in vars(estimator).items() if name in names})


def _their_model(estimator: Any) -> Model:
    """Return a scikit-learn estimator's model. `model_of` then corrects a kernel model's signs."""
    n_classes = len(estimator.classes_) if is_classifier(estimator) else 1
    if isinstance(estimator, _THEIR_LINEAR):
        weights = np.atleast_2d(dense(estimator.coef_))
        return Model.linear(weights, np.zeros(len(weights)) + estimator.intercept_, n_classes)
    # Only a private attribute says what gamma="scale" came to.
    kernel = chosen_kernel(_as_ours(estimator).set_params(gamma=float(estimator._gamma)))
    has_weights = isinstance(kernel, Linear) and not is_sparse(estimator.coef_)
    return Model(
        kernel=kernel,
        basis=as_rows(estimator.support_vectors_),
        support=estimator.support_,
        n_classes=n_classes,
        counts=estimator.n_support_,
        coefficients=estimator.dual_coef_,
        intercepts=estimator.intercept_,
        weights=(-1 if n_classes > 2 else 1) * estimator.coef_ if has_weights else None,
        context=kernel._rows(estimator._BaseLibSVM__Xfit) if isinstance(kernel, Custom) else None,
    )
