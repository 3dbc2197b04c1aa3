"""Public names that load on first use, and the paths under which they are stored."""

import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")

_SUBPACKAGES = ("dask", "geometry", "io", "kernels", "plot")


def lazy_names(
    package: str, homes: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Return a package's `__getattr__` and `__dir__`, given the module that holds each name."""

    def load(name: str) -> Any:
        if name in homes:
            value = getattr(import_module(f"widemargin.{homes[name]}"), name)
            setattr(sys.modules[package], name, public(package)(value))
            return value
        if package == "widemargin" and name in _SUBPACKAGES:
            return import_module(f"widemargin.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load, lambda: sorted({*vars(sys.modules[package]), *homes})


def public(module: str) -> Callable[[T], T]:
    """Give a class or function its public path, so that pickles survive when its code moves."""

    def rename(definition: T) -> T:
        definition.__module__ = module
        return definition

    return rename
