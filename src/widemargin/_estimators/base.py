"""What every estimator shares: argument checks, an all-or-nothing fit, and its stored state."""

import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state, metadata_routing

from widemargin import _arguments as rules
from widemargin._estimators import converters
from widemargin._estimators.versions import STATE_VERSION, upgraded
from widemargin._runtime import threads

# Above any machine's cores, and safe in the 32-bit arithmetic of the thread pool.
_MAX_THREADS = 65_536

# From 1.10 on, scikit-learn's own estimators request sample_weight unasked; this joins them.
_AutoRequest: Any = getattr(metadata_routing, "AutoRequestMixin", type("_AutoRequest", (), {}))

# One rule for each argument that means the same wherever it appears.
COMMON_RULES: Mapping[str, rules.Rule] = {
    "cache_size": rules.NONE | rules.number("megabytes above 0", lambda size: size > 0),
    "class_weight": rules.NONE | rules.one_of("balanced") | rules.instance("a dict", dict),
    "epsilon": rules.NON_NEGATIVE,
    "fit_intercept": rules.BOOLEAN,
    "max_time": rules.NONE | rules.number("seconds, at least 0", lambda time: time >= 0),
    "n_threads": rules.NONE
    | rules.number(
        f"a number of threads up to {_MAX_THREADS} (-1 for all)",
        lambda n: isinstance(n, int | np.integer) and 0 != int(n) <= _MAX_THREADS,
    ),
    "probability": rules.BOOLEAN | rules.one_of("deprecated"),
    "random_state": rules.NONE
    | rules.integer(0)
    | rules.instance("a RandomState", np.random.RandomState),
    "tol": rules.POSITIVE,
    "verbose": rules.BOOLEAN | rules.integer(0),
    "warm_start": rules.BOOLEAN,
}


class Estimator(_AutoRequest, BaseEstimator):
    """The base of every estimator.

    The stored state is ``{"version", "params", "fitted", "other"}``. "fitted" holds plain values,
    arrays, sparse matrices and public objects only; pickles and model files both store it.
    """

    _rules: ClassVar[Mapping[str, rules.Rule]] = COMMON_RULES

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        converters.register(cls)

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        """Check the arguments and grant threads. A failed fit leaves the estimator as it was."""
        rules.check_arguments(self, self._rules)
        before = dict(vars(self))
        try:
            with threads.limit(getattr(self, "n_threads", None)):
                yield
        except BaseException:
            # scikit-learn needs its own notes on running callbacks, to tear them down.
            running = {name: value for name, value in vars(self).items() if "_callback" in name}
            self.__dict__.clear()
            self.__dict__.update(before | running)
            raise

    def _generator(self) -> np.random.Generator:
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _fitted_state(self) -> dict[str, Any]:
        """Return what `_restore` needs: by default, every attribute that `fit` set."""
        return {name: value for name, value in vars(self).items() if self._is_fitted_name(name)}

    def _restore(self, fitted: dict[str, Any]) -> None:
        self.__dict__.update(fitted)

    def _is_fitted_name(self, name: str) -> bool:
        """Tell whether `_restore` sets this attribute."""
        return name.endswith("_") and not name.startswith("__")

    def __getstate__(self) -> dict[str, Any]:
        names = self._get_param_names()
        state: dict[str, Any] = {"version": STATE_VERSION, "params": {}, "other": {}}
        state["fitted"] = self._fitted_state()
        for name, value in vars(self).items():
            if not self._is_fitted_name(name):
                state["params" if name in names else "other"][name] = value
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgraded(type(self), state)
        # Arguments added since the state was stored take their defaults, in a user's subclass too.
        defaults: dict[str, Any] = {}
        for kind in reversed(type(self).__mro__):
            defaults |= getattr(vars(kind).get("__init__"), "__kwdefaults__", None) or {}
        self.__dict__.update({**defaults, **state["params"], **state["other"]})
        if state["fitted"]:
            self._restore(state["fitted"])


def public_sparse(matrix: Any) -> Any:
    """Return a CSR matrix or array, whichever scikit-learn is configured to give."""
    arrays = get_config().get("sparse_interface") == "sparray"
    return (sparse.csr_array if arrays else sparse.csr_matrix)(matrix, dtype=np.float64)


_quiet: ContextVar[bool] = ContextVar("quiet", default=False)


@contextmanager
def quiet() -> Iterator[None]:
    """Drop this thread's calls of `warn`, for a caller that reports on its fits itself."""
    token = _quiet.set(True)
    try:
        yield
    finally:
        _quiet.reset(token)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line of the user's code that called into the library."""
    if _quiet.get():
        return
    level, frame = 2, sys._getframe(1)
    inside = ("widemargin.", "sklearn.callback", "contextlib")
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(inside):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
