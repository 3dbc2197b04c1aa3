"""Support vector machines that are fast and prove that they reached the optimum."""

from typing import TYPE_CHECKING

from widemargin._lazy import lazy_names

if TYPE_CHECKING:
    from widemargin._accelerate.switch import accelerate
    from widemargin._auto.public import AutoSVC, AutoSVR
    from widemargin._estimators.basis import BasisRegressor
    from widemargin._estimators.least_squares import LSSVC, LSSVR
    from widemargin._estimators.linear_costs import c_from_lambda, l1_min_c
    from widemargin._estimators.linear_svc import LinearSVC
    from widemargin._estimators.linear_svr import LinearSVR
    from widemargin._estimators.mercer import MercerFeatures
    from widemargin._estimators.nystrom import NystromSVC, NystromSVR
    from widemargin._estimators.one_class import OneClassSVM
    from widemargin._estimators.polynomial import PolynomialRegressor
    from widemargin._estimators.quantile import QuantileSVR
    from widemargin._estimators.svc import SVC, HardMarginSVC, NuSVC
    from widemargin._estimators.svdd import SVDD
    from widemargin._estimators.svr import SVR, NuSVR
    from widemargin._formulations.hard_margin import NotSeparableError
    from widemargin._inspection.compression import compress
    from widemargin._inspection.diagnosis import Diagnosis, diagnose
    from widemargin._inspection.importance import feature_importance
    from widemargin._inspection.shapley.explanation import Explanation
    from widemargin._inspection.shapley.public import explain
    from widemargin._inspection.verify import verify
    from widemargin._solvers.certificate import Certificate
    from widemargin._tuning.path import svm_path
    from widemargin._tuning.svccv import SVCCV
    from widemargin._tuning.svrcv import SVRCV
    from widemargin.io._store.public import load, save

__version__ = "0.1.0"

__all__ = [
    "LSSVC",
    "LSSVR",
    "SVC",
    "SVCCV",
    "SVDD",
    "SVR",
    "SVRCV",
    "AutoSVC",
    "AutoSVR",
    "BasisRegressor",
    "Certificate",
    "Diagnosis",
    "Explanation",
    "HardMarginSVC",
    "LinearSVC",
    "LinearSVR",
    "MercerFeatures",
    "NotSeparableError",
    "NuSVC",
    "NuSVR",
    "NystromSVC",
    "NystromSVR",
    "OneClassSVM",
    "PolynomialRegressor",
    "QuantileSVR",
    "__version__",
    "accelerate",
    "c_from_lambda",
    "compress",
    "diagnose",
    "explain",
    "feature_importance",
    "l1_min_c",
    "load",
    "save",
    "svm_path",
    "verify",
]

# Names load on first use, so that the command-line tools start without scikit-learn.
_HOMES = {
    "AutoSVC": "_auto.public",
    "AutoSVR": "_auto.public",
    "BasisRegressor": "_estimators.basis",
    "HardMarginSVC": "_estimators.svc",
    "c_from_lambda": "_estimators.linear_costs",
    "l1_min_c": "_estimators.linear_costs",
    "LinearSVC": "_estimators.linear_svc",
    "LinearSVR": "_estimators.linear_svr",
    "LSSVC": "_estimators.least_squares",
    "LSSVR": "_estimators.least_squares",
    "MercerFeatures": "_estimators.mercer",
    "NystromSVC": "_estimators.nystrom",
    "NystromSVR": "_estimators.nystrom",
    "OneClassSVM": "_estimators.one_class",
    "PolynomialRegressor": "_estimators.polynomial",
    "QuantileSVR": "_estimators.quantile",
    "SVDD": "_estimators.svdd",
    "NuSVC": "_estimators.svc",
    "SVC": "_estimators.svc",
    "NuSVR": "_estimators.svr",
    "SVR": "_estimators.svr",
    "accelerate": "_accelerate.switch",
    "compress": "_inspection.compression",
    "Diagnosis": "_inspection.diagnosis",
    "diagnose": "_inspection.diagnosis",
    "feature_importance": "_inspection.importance",
    "Explanation": "_inspection.shapley.explanation",
    "explain": "_inspection.shapley.public",
    "verify": "_inspection.verify",
    "NotSeparableError": "_formulations.hard_margin",
    "Certificate": "_solvers.certificate",
    "svm_path": "_tuning.path",
    "SVCCV": "_tuning.svccv",
    "SVRCV": "_tuning.svrcv",
    "load": "io._store.public",
    "save": "io._store.public",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_names(__name__, _HOMES)
    del TYPE_CHECKING, lazy_names
    # threadpoolctl limits only what is loaded, so the thread pool cannot wait for the first fit.
    import widemargin._runtime.threads as _threads  # noqa: F401
