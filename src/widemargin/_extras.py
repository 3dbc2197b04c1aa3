"""Optional dependencies, with an error that names the extra that installs them."""

import sys
import warnings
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


def require_reader(purpose: str) -> None:
    """Import what reads tables. polars only warns of a processor without AVX2, and then crashes."""
    if sys.modules.get("polars") is None:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Missing required CPU features", RuntimeWarning)
            try:
                require("polars", extra="cli", purpose=purpose)
            except RuntimeWarning as error:
                raise ImportError(
                    f"{purpose} needs the build of polars for older or emulated processors. "
                    "Install it with: pip install 'polars[rtcompat]'"
                ) from error
    for module in ("chardet", "clevercsv", "dateutil", "python_calamine"):
        require(module, extra="cli", purpose=purpose)
