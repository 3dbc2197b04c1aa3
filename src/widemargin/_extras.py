"""Optional dependencies, with an error that names the extra that installs them."""

from importlib import import_module
from types import ModuleType


def require(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import `module`, which `purpose` (such as "Reading a table") needs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"{purpose} needs {module}. Install it with: pip install 'widemargin[{extra}]'",
            name=module,
        ) from error
