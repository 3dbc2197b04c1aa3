"""Read and write data files and model files."""

from typing import TYPE_CHECKING

from widemargin._lazy import lazy_names

if TYPE_CHECKING:
    from widemargin.io._svmlight import read_svmlight, write_svmlight

__all__ = [
    "read_svmlight",
    "write_svmlight",
]

_HOMES = {
    "read_svmlight": "io._svmlight",
    "write_svmlight": "io._svmlight",
}

if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_names(__name__, _HOMES)
