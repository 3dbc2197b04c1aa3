"""The public data, by name: from the user's own folder, or fetched once into a cache."""

from benchmarks._data.folder import VARIABLE, Missing, arrays, path, table
from benchmarks._data.sources import TABLES

__all__ = ["TABLES", "VARIABLE", "Missing", "arrays", "path", "table"]
