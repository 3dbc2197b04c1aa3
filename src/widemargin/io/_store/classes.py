"""The only classes that a model file can name, and the state by which each is stored."""

import inspect
from dataclasses import asdict
from importlib import import_module
from numbers import Integral
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline

from widemargin._estimators import versions
from widemargin._estimators.base import Estimator
from widemargin._estimators.threshold import Threshold
from widemargin._inspection.unwrap import flattened
from widemargin._solvers.certificate import Certificate
from widemargin.io._store.faults import Unreadable, need
from widemargin.kernels import Kernel

_PACKAGES = ("widemargin", "widemargin.io", "widemargin.kernels")
_THEIRS: dict[str, type] = {
    "sklearn.pipeline.Pipeline": Pipeline,
    "sklearn.model_selection.FixedThresholdClassifier": FixedThresholdClassifier,
}

# What we attach to those, and store with them.
_ATTACHED = ("widemargin_meta_", "compression_error_")

# What scikit-learn attaches to steer a fit: callbacks and metadata requests.
_LEFT_OUT = ("_skl_callbacks", "_parent_callback_ctx", "_metadata_request")


def class_at(path: str) -> type | None:
    """Return the storable class with this public path. Nothing else is ever imported."""
    if path in _THEIRS:
        return _THEIRS[path]
    package, _, name = path.rpartition(".")
    if package not in _PACKAGES or name not in import_module(package).__all__:
        return None
    kind = getattr(import_module(package), name)
    storable = isinstance(kind, type) and issubclass(kind, Estimator | Kernel | Certificate)
    return kind if storable and not inspect.isabstract(kind) else None


def path_of(value: Any) -> str:
    own = f"{type(value).__module__}.{type(value).__qualname__}"
    return next((path for path, kind in _THEIRS.items() if type(value) is kind), own)


def state_of(value: Any) -> dict[str, Any]:
    if isinstance(value, Kernel):
        return value.get_params(deep=False)
    if isinstance(value, Certificate):
        return value._state()
    if isinstance(value, Pipeline):
        meta = _still_attached(value)
        return {"steps": list(map(tuple, value.steps)), "verbose": value.verbose, **meta}
    if isinstance(value, FixedThresholdClassifier):
        if not hasattr(inner := Threshold.inner(value), "classes_"):
            raise NotFittedError("This threshold's classifier is not fitted. Call fit before save.")
        return {"estimator": inner, **asdict(Threshold.of(value)), **_still_attached(value)}
    state: dict[str, Any] = value.__getstate__()
    for part in ("fitted", "other"):
        state[part] = {name: item for name, item in state[part].items() if name not in _LEFT_OUT}
    state["params"] = dict(sorted(state["params"].items()))
    for name, plain in (("cv", Integral | str), ("scoring", str)):
        if not isinstance(state["params"].get(name), plain | None):
            state["params"][name] = inspect.signature(type(value)).parameters[name].default
    return state


def build(path: str, state: dict[str, Any]) -> Any:
    """Undo `state_of`."""
    kind = class_at(path)
    if kind is None:
        raise _newer(f"a {path[:80]!r}")
    if kind in _THEIRS.values():
        model = _theirs(kind, state)
        vars(model).update(_attached(state))
        return model
    if issubclass(kind, Estimator):
        return _estimator(kind, state)
    _check_known(kind, state)
    return kind(**state)


def _theirs(kind: type, state: dict[str, Any]) -> Any:
    if kind is Pipeline:
        return Pipeline(state["steps"], verbose=bool(state["verbose"]))
    return Threshold(state["label"], state["level"], state["method"]).around(state["estimator"])


def _attached(state: dict[str, Any]) -> dict[str, Any]:
    return {name: state[name] for name in _ATTACHED if name in state}


def _still_attached(wrapper: Any) -> dict[str, Any]:
    """Leave out the `compression_error_` of a wrapper whose estimator has been fitted again."""
    attached = _attached(vars(wrapper))
    if not any(hasattr(step, "compression_error_") for step in flattened(wrapper)):
        attached.pop("compression_error_", None)
    return attached


def _estimator(kind: type[Estimator], state: dict[str, Any]) -> Estimator:
    if state["version"] > versions.STATE_VERSION:
        raise _newer(f"a {kind.__name__} in format {state['version']}")
    state = versions.upgraded(kind, state)
    _check_known(kind, state["params"])
    arguments = inspect.signature(kind).parameters
    estimator = kind.__new__(kind)
    for name in state["other"]:
        misplaced = estimator._is_fitted_name(name) or name in arguments
        need(not misplaced, f"{name} is stored in the wrong place")
    for name in (*state["fitted"], *state["other"]):
        need(isinstance(name, str), f"{kind.__name__} has an attribute without a name")
        need(not callable(getattr(kind, name, None)), f"{name} would replace a method")
        need(name != "_rules", f"{name} is stored in the wrong place")
    estimator.__setstate__(state)
    return estimator


def _check_known(kind: type, arguments: dict[str, Any]) -> None:
    if unknown := arguments.keys() - inspect.signature(kind).parameters.keys():
        raise _newer(f"a {kind.__name__} with the argument {min(unknown)[:80]!r}")


def _newer(what: str) -> Unreadable:
    return Unreadable(
        f"holds {what}, which this widemargin does not know. If a newer one wrote the file, "
        "upgrade widemargin; otherwise get a fresh copy."
    )
