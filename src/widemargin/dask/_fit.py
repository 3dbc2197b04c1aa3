"""Fitting on a cluster: the estimator's own `fit`, given rows that lie on the workers."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from distributed import get_client

import widemargin
from widemargin._runtime import threads
from widemargin.dask import _design, _gram  # noqa: F401  They register the back ends for shards.
from widemargin.dask._cluster import Cluster, Counters
from widemargin.dask._partitions import Partitions, require_table
from widemargin.dask._rows import ShardedRows
from widemargin.dask._search import fit_search
from widemargin.kernels import Kernel

Model = TypeVar("Model")

_SHARDED = (
    *("SVC", "NuSVC", "SVR", "NuSVR", "QuantileSVR", "OneClassSVM", "SVDD"),
    *("LinearSVC", "LinearSVR", "NystromSVC", "NystromSVR"),
)
_SEARCHES = ("SVCCV", "SVRCV")
# float64 holds every integer up to this exactly.
_EXACT = 2**53

# Arguments whose solvers need every row in one process, and what to use in their place.
_REFUSED = {
    ("kernel", "precomputed"): "Pass the rows themselves, with a kernel that takes them.",
    ("penalty", "l1"): "Use penalty='l2'.",
    ("multi_class", "crammer_singer"): "Use multi_class='ovr'.",
}


def fit(
    estimator: Model,
    X: Any,
    y: Any = None,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    client: Any = None,
) -> Model:
    """Fit an estimator to rows that stay on the workers of a Dask cluster.

    The solver, the optimum and the certificate are those of ``estimator.fit``. If a worker is
    lost, its rows are computed again and the fit goes on.

    Parameters
    ----------
    estimator : estimator
        `SVC`, `NuSVC`, `SVR`, `NuSVR`, `QuantileSVR`, `OneClassSVM`, `SVDD`, `LinearSVC`,
        `LinearSVR`, `NystromSVC` or `NystromSVR`. Or `SVCCV` or `SVRCV`, which spread their kernels
        over the workers and not their rows: X must then fit in every process, and may be in memory
        already.
    X : Dask array or data frame of shape (n_samples, n_features)
        Of numbers. Blocks may be sparse, empty or of unknown size.
    y : array or series of shape (n_samples,), from Dask or in memory
        Matched to the rows of X by position.
    sample_weight : array or series of shape (n_samples,), optional
        Like `y`.
    groups : array or series of shape (n_samples,), optional
        For the splitter of a search.
    client : distributed.Client, optional
        By default, the current one.

    Returns
    -------
    estimator
        The one that was passed, fitted. It holds nothing of the cluster.
    """
    if _is_one_of(estimator, _SEARCHES):
        fit_search(_usable(client), estimator, X, y, sample_weight, groups)
    elif groups is not None:
        raise ValueError("groups has no effect except in SVCCV and SVRCV. Leave it out.")
    else:
        fit_counted(estimator, X, y, sample_weight, client)
    return estimator


def fit_counted(
    estimator: Any, X: Any, y: Any, sample_weight: Any = None, client: Any = None
) -> Counters:
    """Fit an estimator, and return what that cost."""
    _refuse_unsupported(estimator)
    require_table(X)
    if getattr(getattr(estimator, "kernel", None), "_calls_function", False):
        X = _as_floats(_usable(client), X)
    with sharded(_usable(client), X, y, sample_weight) as (cluster, (y, sample_weight)):
        table = cluster.partitions
        cache_size = getattr(estimator, "cache_size", None)
        rows = ShardedRows(cluster, table.width, table.names, cache_size)
        # Problems solved side by side would only take turns at the same shards.
        with threads.limit(1):
            estimator.fit(rows, y, sample_weight=sample_weight)
        return cluster.counters


@contextmanager
def sharded(client: Any, X: Any, *vectors: Any) -> Iterator[tuple[Cluster, list[Any]]]:
    """Spread X over the workers and fetch some vectors. However it ends, nothing is left there."""
    with ExitStack() as cleanup:
        partitions = Partitions(client, X, vectors, cleanup)
        yield Cluster(client, partitions, cleanup), partitions.vectors


def _as_floats(client: Any, X: Any) -> Any:
    """Return X as a kernel function on a shard gets it, unless that would lose bits."""
    types = list(X.dtypes) if hasattr(X, "columns") else [X.dtype]
    if any(dtype.kind in "iu" and dtype.itemsize == 8 for dtype in types):
        whole = X.select_dtypes("integer") if hasattr(X, "columns") else X
        if ((whole > _EXACT) | (whole < -_EXACT)).any().any().compute(scheduler=client):
            raise ValueError(
                "X has integers above 2^53, and on a cluster a kernel function gets floats, which "
                "would lose their last bits. Split them into columns of 32 bits."
            )
    return X.astype(float) if any(dtype.kind in "biu" for dtype in types) else X


def _is_one_of(estimator: Any, names: tuple[str, ...]) -> bool:
    return any(isinstance(estimator, getattr(widemargin, name)) for name in names)


def _refuse_unsupported(estimator: Any) -> None:
    if not _is_one_of(estimator, _SHARDED):
        kind = type(estimator)
        raise TypeError(
            f"widemargin.dask.fit does not support {kind.__module__}.{kind.__name__}. It takes an "
            f"instance of widemargin's {', '.join(_SHARDED + _SEARCHES)}."
        )
    for (name, value), remedy in _REFUSED.items():
        if isinstance(given := getattr(estimator, name, None), str) and given == value:
            raise ValueError(f"{name}={value!r} is not supported on a cluster. {remedy}")
    if (device := getattr(estimator, "device", "cpu")) != "cpu":
        raise ValueError(f'device={device!r} is not supported on a cluster. Set device="cpu".')
    if getattr(estimator, "contamination", None) is not None:
        raise ValueError("contamination is not supported on a cluster. Set nu to that share.")
    if callable(kernel := getattr(estimator, "kernel", None)) and not isinstance(kernel, Kernel):
        raise ValueError(
            "A bare function as the kernel is not supported on a cluster, since it is promised "
            "the whole training set. If it takes any two batches, wrap it in kernels.Custom."
        )
    with estimator._fitting():
        pass  # Checks the arguments before any data is read.


def _usable(client: Any) -> Any:
    try:
        client = client or get_client()
    except ValueError:
        raise ValueError(
            "There is no Dask client. Start one with distributed.Client(), or pass client=."
        ) from None
    if client.asynchronous:
        raise ValueError("An asynchronous client is not supported. Pass a blocking one.")
    return client
