"""Exact fits and lazy predictions on rows that are spread over a Dask cluster."""

from widemargin._extras import require

require("distributed", extra="dask", purpose="Working on a cluster")

from widemargin.dask._fit import fit  # noqa: E402
from widemargin.dask._predict import predict  # noqa: E402

__all__ = ["fit", "predict"]
