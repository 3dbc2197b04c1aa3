"""Exact fits and lazy predictions on rows that are spread over a Dask cluster."""

from typing import TYPE_CHECKING

from widemargin._extras import require
from widemargin._lazy import lazy_names

if TYPE_CHECKING:
    from widemargin.dask._fit import fit
    from widemargin.dask._predict import predict

__all__ = ["fit", "predict"]

require("distributed", extra="dask", purpose="Working on a cluster")

# Names load on first use, so that a worker can hold a shard without importing scikit-learn.
if not TYPE_CHECKING:
    __getattr__, __dir__ = lazy_names(__name__, {"fit": "dask._fit", "predict": "dask._predict"})
    del TYPE_CHECKING, lazy_names, require
