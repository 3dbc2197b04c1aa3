"""Pictures of fitted models. They need the `plot` extra: pip install 'widemargin[plot]'."""

from typing import TYPE_CHECKING

from widemargin._lazy import lazy_names

__all__: list[str] = []

_HOMES: dict[str, str] = {}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_names(__name__, _HOMES)
