"""`compress`."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_outlier_detector

from widemargin import _arguments as rules
from widemargin._data import Rows
from widemargin._estimators.base import warn
from widemargin._estimators.kernel_choice import rows_for
from widemargin._estimators.kernel_model import KernelModel
from widemargin._estimators.nystrom import NystromModel
from widemargin._fit.compression import compressed
from widemargin._gram.expression import Definiteness
from widemargin._inspection.unwrap import unwrap, with_final
from widemargin._model.model import Model
from widemargin._runtime import blas, threads
from widemargin.kernels._custom import Precomputed

# If the share of the rows that a one-class model rejects changes by less, there is no warning.
_NOTABLE_CHANGE = 0.01


def compress(
    model: Any, X: Any, *, n_vectors: int | float | None = None, tolerance: float | None = None
) -> Any:
    """Return a smaller and faster model, on some of a model's support vectors or landmarks.

    Its `compression_error_` is the RKHS norm of the change in its function: at any row x, the score
    differs from the original's by at most ``compression_error_ * sqrt(k(x, x))``. With more than
    two classes, that holds for the score of each pair, or of each class against the rest. The new
    model solves no stated problem, so its `certificate_` is None.

    Parameters
    ----------
    model : fitted kernel estimator
        One of ours, or a pipeline or search that ends in one. It is not changed. If it is itself
        compressed, its error is added to the new one.
    X : array, sparse matrix or data frame, or None
        Rows like those to be predicted, such as the training rows. The new coefficients are fitted
        to the model's scores on these and on its vectors; with None, on its vectors alone.
    n_vectors : int or float, optional
        The most vectors to keep, or a share of them between 0 and 1.
    tolerance : float, optional
        Keep the fewest vectors with which `compression_error_` is at most this. If `n_vectors` is
        given too and is not enough, that many are kept, with a warning.

    Returns
    -------
    estimator or pipeline
        Of the same class, with the same earlier steps. A search gives its best model. A pipeline's
        `compression_error_` is a copy of its last step's. Fitting the pipeline again removes only
        the step's own.

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import SVR, compress
    >>> X = np.linspace(0, 6, 500)[:, None]
    >>> model = SVR(epsilon=0).fit(X, np.sin(X[:, 0]) + np.resize([-0.2, 0.2], 500))
    >>> small = compress(model, X, n_vectors=8)
    >>> len(small.support_)
    8
    >>> bool(np.abs(small.predict(X) - model.predict(X)).max() <= small.compression_error_)
    True
    """
    (rules.NONE | rules.integer(1) | rules.SHARE).check("compress", "n_vectors", n_vectors)
    (rules.NONE | rules.NON_NEGATIVE).check("compress", "tolerance", tolerance)
    if n_vectors is None and tolerance is None:
        raise rules.ArgumentError("Tell compress how far to go: pass n_vectors, or tolerance.")
    estimator, X = unwrap(model, X)
    whole = _model_to_compress(estimator)
    if X is None:  # The coefficients are fitted on the vectors in any case.
        rows = whole.basis.take(np.arange(0))
    else:
        rows = rows_for(estimator, X, whole.kernel, reset=False)
    final, error = copy.deepcopy(estimator), getattr(estimator, "compression_error_", 0.0)
    with threads.limit(estimator.n_threads), blas.single_threaded():
        left = None if tolerance is None else max(tolerance - error, 0.0)
        smaller, added = compressed(whole, rows, _count(n_vectors, len(whole.support)), left)
        final._adopt_unsolved(replace(smaller, certificate=None))
        if is_outlier_detector(final) and X is not None:
            _compare_rejections(estimator._functions(), final._functions(), rows)
    result = with_final(model, final)
    final.compression_error_ = result.compression_error_ = error = error + added
    if tolerance is not None and error > tolerance:
        warn(
            f"With {len(smaller.support):,} vectors, compression_error_ is {error:.3g}, which is "
            f"above tolerance={tolerance:g}. Raise n_vectors or tolerance."
        )
    return result


def _count(n_vectors: float | None, size: int) -> int:
    if n_vectors is None:
        return size
    return int(min(size, n_vectors if n_vectors >= 1 else max(1, round(n_vectors * size))))


def _compare_rejections(whole: Model, smaller: Model, rows: Rows) -> None:
    """Warn if the compressed model rejects a very different share of the rows.

    Most rows score near a one-class model's boundary, so a small change moves many across it.
    """
    before, after = (1 - model.winners(rows).mean() for model in (whole, smaller))
    if abs(after - before) > max(_NOTABLE_CHANGE, before / 2):
        warn(
            f"The compressed model rejects {after:.1%} of the rows, where the original rejects "
            f"{before:.1%}. Keep more vectors, or use it only to rank rows."
        )


def _model_to_compress(estimator: Any) -> Model:
    if not isinstance(estimator, KernelModel | NystromModel):
        package = type(estimator).__module__.partition(".")[0]
        raise TypeError(
            "compress takes widemargin's models that are sums over support vectors or landmarks, "
            f"such as SVC, and this is {package}'s {type(estimator).__name__}. A linear model of "
            "ours needs no compression: it keeps one weight for each column."
        )
    model = estimator._model
    if isinstance(model.kernel, Precomputed) or model.context is not None:
        raise ValueError(
            "This model cannot work out the kernel between its support vectors, since its kernel "
            "is precomputed, or a bare function that may need all the training rows. Fit it on the "
            "rows themselves, with the function in kernels.Custom."
        )
    met_curvature = model.certificate is not None and model.certificate.status == "indefinite"
    if met_curvature or model.kernel._definiteness is Definiteness.INDEFINITE:
        raise ValueError(
            f"The kernel {model.kernel!r} is not positive semidefinite, so it has no norm that "
            "would bound the change. Fit with one that is, such as RBF."
        )
    return model
