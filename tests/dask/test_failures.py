"""Lost workers, interrupts and bad input. The `client` fixture checks that nothing is left."""

import os
import time

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from dask import delayed
from sklearn.base import clone
from sklearn.svm import SVC as ForeignSVC

import widemargin as wm
from widemargin.dask import _cluster, fit
from widemargin.dask._cluster import Cluster
from widemargin.dask._fit import fit_counted
from widemargin.dask._shard import Call
from widemargin.kernels import Custom

pytestmark = pytest.mark.usefixtures("small_blocks")

X = np.random.default_rng(0).normal(size=(1500, 4))
Y = X[:, 0] * X[:, 1] + X[:, 2] > 0.2


def lazy(table=X):
    return da.from_array(table, (400, -1), asarray=False)


def on_trip(monkeypatch, number, action):
    """Let `action(cluster, calls)` come before one round trip of the next fit."""
    exchange = Cluster._exchange

    def interfere(cluster, calls):
        if cluster.counters.round_trips == number:
            calls = action(cluster, calls)
        return exchange(cluster, calls)

    monkeypatch.setattr(Cluster, "_exchange", interfere)


def end_a_worker(cluster, calls):
    return {**calls, max(calls): Call(os._exit, 1)}


def drop_a_shard(cluster, calls):
    cluster._links[max(calls)].future.cancel()
    return calls


@pytest.mark.parametrize(
    ("model", "loss"), [(wm.SVC(C=10), end_a_worker), (wm.LinearSVC(loss="hinge"), drop_a_shard)]
)
def test_a_fit_outlives_a_shard_and_ends_with_the_same_bits(client, monkeypatch, model, loss):
    calm = fit(clone(model), lazy(), Y, client=client)
    on_trip(monkeypatch, 9, loss)
    assert fit_counted(model, lazy(), Y, client=client).shards_rebuilt == 1
    np.testing.assert_array_equal(model.dual_coef_, calm.dual_coef_)
    assert wm.verify(model, X, Y).converged


def test_rows_that_come_back_changed_end_the_fit(client, monkeypatch):
    on_trip(monkeypatch, 5, drop_a_shard)
    noisy = lazy().map_blocks(lambda block: block + np.random.default_rng().normal(), dtype=float)
    with pytest.raises(RuntimeError, match=r"Partition \d of X came out differently"):
        fit(wm.SVC(), noisy, Y, client=client)


def test_an_interrupt_leaves_the_estimator_and_the_callers_data(client, monkeypatch):
    def interrupt(cluster, calls):
        raise KeyboardInterrupt

    on_trip(monkeypatch, 5, interrupt)
    model, kept = wm.SVC(), client.persist(lazy() + 1)
    with pytest.raises(KeyboardInterrupt):
        fit(model, kept, Y, client=client)
    assert not hasattr(model, "n_features_in_")
    np.testing.assert_array_equal(client.compute(kept).result(), X + 1)
    client.cancel(kept)


@pytest.mark.parametrize(
    ("function", "error"),
    [(lambda A, B: 1 / 0, ZeroDivisionError), (lambda *_: os.stat(""), OSError)],
)
def test_an_error_on_a_worker_reaches_the_caller(client, function, error):
    with pytest.raises(error, match="rows 0 to 749 of X"):
        fit(wm.SVC(kernel=Custom(function)), lazy(), Y, client=client)
    assert client.direct_to_workers is None


def replace_handler(handler, dask_worker):
    dask_worker.handlers.pop("actor_execute", None)
    if handler is not None:
        dask_worker.handlers["actor_execute"] = handler(dask_worker)


@pytest.mark.parametrize(
    "handler",
    [None, lambda worker: lambda key: None, lambda worker: lambda **request: {"value": b""}],
    ids=["gone", "other arguments", "other reply"],
)
def test_workers_that_refuse_actors_are_not_waited_for(client, handler, monkeypatch):
    monkeypatch.setattr(_cluster, "_REACH_TIME", 0.2)
    monkeypatch.setattr(_cluster, "_GREETING_TIME", 0.2)
    client.run(replace_handler, handler)
    try:
        with pytest.raises(RuntimeError, match="do not answer calls of actors"):
            fit(wm.SVC(), lazy(), Y, client=client)
    finally:
        client.run(replace_handler, lambda worker: worker.actor_execute)


@pytest.mark.parametrize("form", [np.array, sp.csr_matrix])
def test_a_bad_value_is_reported_with_its_place(client, form):
    table = X.copy()
    table[[812, 1300], [2, 0]] = np.inf, np.nan
    place = r"infinity, first at row 812 \(row 12 of partition 2\), column 2"
    with pytest.raises(ValueError, match=place):
        fit(wm.SVC(), lazy(form(table)), Y, client=client)


def test_bad_columns_are_reported_by_name(client):
    frame = pd.DataFrame({"size": [1.0, 2, 3, 4], "age": pd.array([3, 4, None, 5], "Int64")})
    with pytest.raises(ValueError, match=r"NaN, first at row 2 .*column 'age'"):
        fit(wm.SVC(), dd.from_pandas(frame, 2), [0, 1, 0, 1], client=client)
    with pytest.raises(ValueError, match="Column 'town' of X holds"):
        fit(wm.SVC(), dd.from_pandas(frame.assign(town="x"), 2), [0, 1, 0, 1], client=client)


def ragged():
    blocks = [da.from_delayed(delayed(X[:750, :k]), (750, 4), float) for k in (4, 3)]
    return da.concatenate(blocks)


@pytest.mark.parametrize(
    ("model", "table", "y", "message"),
    [
        (wm.SVC(kernel="precomputed"), lazy(), Y, "kernel='precomputed' is not supported"),
        (wm.SVC(kernel=np.inner), lazy(), Y, "wrap it in kernels.Custom"),
        (wm.LinearSVC(penalty="l1"), lazy(), Y, "penalty='l1' is not supported"),
        (wm.LinearSVC(multi_class="crammer_singer"), lazy(), Y, "'crammer_singer' is not"),
        (wm.PolynomialRegressor(2), lazy(), Y, "not support widemargin.PolynomialRegressor"),
        (ForeignSVC(), lazy(), Y, "not support sklearn"),
        (wm.SVC(C=-1), lazy(), Y, "C"),
        (wm.SVC(), X, Y, "must be a Dask array or data frame, not ndarray"),
        (wm.SVC(), lazy()[:, 0], Y, "it is 1-D"),
        (wm.SVC(), lazy()[:0], Y[:0], "no rows"),
        (wm.SVC(), lazy() * 1j, Y, "not a table of numbers"),
        (wm.SVC(), ragged(), Y, "Partition 1 of X has 3 columns"),
        (wm.SVC(), lazy(), Y[1:], r"\[1500, 1499\]"),
        (wm.SVC(), lazy(), lazy(), "one column"),
        (wm.SVC(), lazy(), None, "y is None"),
        (wm.SVR(), lazy(), da.where(da.arange(1500) == 901, np.nan, 1), "NaN, first at row 901"),
    ],
)
def test_refusals(client, model, table, y, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit(model, table, y, client=client)


def test_without_a_client():
    with pytest.raises(ValueError, match="no Dask client"):
        fit(wm.SVC(), lazy(), Y)


def test_a_shard_lost_before_its_first_call_is_built_again(client, monkeypatch):
    locate, ended = Cluster._locate, []

    def end_its_worker_first(cluster, link):
        if not ended:
            ended.append(locate(cluster, link))
            cluster._exchange({0: Call(os._exit, 1)})
            while link.future.status != "error":
                time.sleep(0.01)
        return locate(cluster, link)

    monkeypatch.setattr(Cluster, "_locate", end_its_worker_first)
    assert fit(wm.SVC(), lazy(), Y, client=client).certificate_.converged
