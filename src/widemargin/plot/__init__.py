"""Pictures of fitted models. They need the `plot` extra."""

from typing import TYPE_CHECKING

from widemargin._lazy import lazy_names

if TYPE_CHECKING:
    from widemargin.plot._boundary import boundary
    from widemargin.plot._margins import margins
    from widemargin.plot._path import path
    from widemargin.plot._report.public import report
    from widemargin.plot._search import search

__all__ = ["boundary", "margins", "path", "report", "search"]

_HOMES = {
    "boundary": "plot._boundary",
    "margins": "plot._margins",
    "path": "plot._path",
    "report": "plot._report.public",
    "search": "plot._search",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_names(__name__, _HOMES)
    del TYPE_CHECKING, lazy_names
