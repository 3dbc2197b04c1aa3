"""The few settings that define a fitted machine."""

from numbers import Real
from typing import Any


def settings_of(machine: Any) -> dict[str, str | float]:
    """Return the kernel and the costs that are in effect, as plain values."""
    params = machine.get_params(deep=False)
    found: dict[str, Any] = {}
    kernel: Any = getattr(machine, "kernel_", None)
    if hasattr(kernel, "get_params") and "gamma" in kernel.get_params(deep=False):
        found = {"kernel": type(kernel).__name__.lower(), **kernel.get_params(deep=False)}
    elif "kernel" in params:
        found = {"kernel": " ".join(str(params["kernel"]).split())}
    # A model from a LIBSVM file has no certificate, and its costs are unknown.
    if getattr(machine, "certificate_", None) is not None:
        unused = {"epsilon"} if hasattr(machine, "classes_") else set()
        found |= {n: params[n] for n in ("C", "nu", "epsilon") if n in params and n not in unused}
    return {name: float(v) if isinstance(v, Real) else str(v) for name, v in found.items()}
