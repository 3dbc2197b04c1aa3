"""Putting our calls in place of scikit-learn's, here and in the workers of `n_jobs`."""

import inspect
import sys
import warnings
from collections.abc import Callable
from functools import partial, wraps
from types import TracebackType
from typing import Any, Self

import joblib.parallel
import sklearn
from sklearn.svm import _base

from widemargin import _arguments as rules
from widemargin._accelerate import kernel_fit, kernel_predict, linear_fit
from widemargin._accelerate.calls import Call, Declined, Replacement

# By the names under which `sklearn.svm._base` knows its compiled modules.
_REPLACEMENTS: dict[str, dict[str, Replacement]] = {
    "libsvm": kernel_fit.DENSE | kernel_predict.DENSE,
    "libsvm_sparse": kernel_fit.SPARSE | kernel_predict.SPARSE,
    "liblinear": linear_fit.CALLS,
}

# joblib's back ends that start other processes. Threads need no patch, since they share this one.
_BACKENDS = joblib.parallel.LokyBackend, joblib.parallel.MultiprocessingBackend
_SUBMIT = "submit" if hasattr(_BACKENDS[0], "submit") else "apply_async"


def accelerate(*, verbose: bool = False) -> "Acceleration":
    """Make the classes of `sklearn.svm` fit and predict with our engine, from this call on.

    The classes stay scikit-learn's own, whatever was imported first, and a pickled model needs no
    widemargin. This reaches all threads, and the workers of `n_jobs`. A call that we cannot
    reproduce goes to scikit-learn's own code.

    Parameters
    ----------
    verbose : bool, default=False
        Say on stderr, for each call, that it was accelerated, or else why not.

    Returns
    -------
    context manager
        At the end of a ``with`` block, it puts things back as they were before this call.

    Warns
    -----
    UserWarning
        If this scikit-learn's private calls are not those that we know. It is then left alone.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from widemargin import accelerate
    >>> with accelerate():
    ...     SVC().fit([[0.0], [1.0], [3.0], [4.0]], [0, 0, 1, 1]).predict([[3.5]])
    array([1])
    """
    (rules.BOOLEAN | rules.integer(0)).check("accelerate", "verbose", verbose)
    if not (unknown := _first_unknown_call()):
        return Acceleration(_patches(bool(verbose)))
    warnings.warn(
        f"scikit-learn {sklearn.__version__} is not accelerated, since its private {unknown} is "
        "not as widemargin knows it. Upgrade widemargin, or import its own classes.",
        stacklevel=2,
    )
    return Acceleration([])


class Acceleration:
    """Sets some attributes, each given as (owner, name, value), until a `with` block ends."""

    def __init__(self, patches: list[tuple[Any, str, Any]]) -> None:
        self._before = [(owner, name, getattr(owner, name)) for owner, name, _ in patches]
        for patch in patches:
            setattr(*patch)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: Any, error: Any, traceback: TracebackType | None) -> None:
        while self._before:
            setattr(*self._before.pop())

    def __repr__(self) -> str:
        return f"<sklearn.svm is {'' if isinstance(_base.libsvm, _StandIn) else 'not '}accelerated>"


class _StandIn:
    """A compiled module with some of its functions replaced. The module itself is not changed."""

    def __init__(self, module: Any, calls: dict[str, Replacement], verbose: bool) -> None:
        self.module = module
        for name, ours in calls.items():
            setattr(self, name, _with_fallback(ours, module, name, verbose))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.module, name)


def _patches(verbose: bool) -> list[tuple[Any, str, Any]]:
    modules = [
        (_base, name, _StandIn(_their_module(name), calls, verbose))
        for name, calls in _REPLACEMENTS.items()
    ]
    return [*modules, *((kind, _SUBMIT, _sending(kind, verbose)) for kind in _BACKENDS)]


def _their_module(name: str) -> Any:
    found = getattr(_base, name, None)
    return found.module if isinstance(found, _StandIn) else found


def _first_unknown_call() -> str | None:
    for module, calls in _REPLACEMENTS.items():
        for name, ours in calls.items():
            try:
                theirs = inspect.signature(getattr(_their_module(module), name)).parameters
            except (AttributeError, TypeError, ValueError):
                return f"{module}.{name}"
            if list(theirs) != ours.parameters.split():
                return f"{module}.{name}"
    return None


def _with_fallback(ours: Replacement, module: Any, name: str, verbose: bool) -> Callable[..., Any]:
    signature = inspect.signature(getattr(module, name))

    @wraps(getattr(module, name))
    def replacement(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        call = Call(**bound.arguments)
        try:
            answer, remark = ours.answer(call)
        # scikit-learn has its own answer to bad input, or its own error.
        except (Declined, ValueError, MemoryError) as reason:
            if verbose:
                _say(f"left {ours.title(call)} to scikit-learn. {reason}")
        else:
            if verbose:
                _say(f"accelerated {ours.title(call)}. {remark}")
            return answer
        return getattr(module, name)(*args, **kwargs)

    return replacement


def _say(text: str) -> None:
    sys.stderr.write(f"widemargin: {text.strip()}\n")  # One write, since workers share the stream.


def _sending(backend: type, verbose: bool) -> Callable[..., Any]:
    """Return a back end's submit method, changed so that each batch of tasks calls `accelerate`.

    Worker processes are reused, so they may start before this call and outlive it.
    """
    submit = getattr(backend, _SUBMIT)
    submit = getattr(submit, "unaccelerated", submit)

    def send(self: Any, batch: Callable[[], Any], *args: Any, **kwargs: Any) -> Any:
        return submit(self, partial(_run_accelerated, batch, verbose), *args, **kwargs)

    send.unaccelerated = submit  # type: ignore[attr-defined]
    return send


def _run_accelerated(batch: Callable[[], Any], verbose: bool) -> Any:
    with accelerate(verbose=verbose):
        return batch()
