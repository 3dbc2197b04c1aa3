"""The few settings that define a fitted estimator."""

from numbers import Real
from typing import Any

from sklearn.base import is_classifier

_OF_THE_LOSS = ("quantile", "C", "nu", "epsilon")


def settings_of(estimator: Any) -> dict[str, str | float]:
    """Return the kernel and the costs that are in effect, as plain values."""
    params = estimator.get_params(deep=False)
    found: dict[str, Any] = {}
    kernel: Any = getattr(estimator, "kernel_", None)
    if hasattr(kernel, "get_params") and "gamma" in kernel.get_params(deep=False):
        found = {"kernel": type(kernel).__name__.lower(), **kernel.get_params(deep=False)}
        if getattr(found["gamma"], "ndim", 0) == 2:
            found["metric"] = "{} x {}".format(*found.pop("gamma").shape)
        if "nu" in found:  # The estimator may have a nu of its own.
            found["smoothness"] = found.pop("nu")
    elif "kernel" in params:
        found = {"kernel": " ".join(str(params["kernel"]).split())}
    # A model from a LIBSVM file has no certificate, and its costs are unknown.
    if getattr(estimator, "certificate_", None) or hasattr(estimator, "compression_error_"):
        unused = {"epsilon"} if is_classifier(estimator) else set()
        found |= {n: params[n] for n in _OF_THE_LOSS if n in params and n not in unused}
        if "kernel" in params and params.get("loss", "hinge") != "hinge":
            found["loss"] = params["loss"]
    return {name: float(v) if isinstance(v, Real) else str(v) for name, v in found.items()}
