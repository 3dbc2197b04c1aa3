"""Each row keeps its own label, and a fit or a search keeps its cluster."""

import os
import time

import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest
from dask import delayed

import widemargin as wm
from widemargin.dask import fit, predict
from widemargin.dask._cluster import Cluster

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame(RANDOM.normal(size=(600, 5)), columns=list("abcde"))
FRAME = FRAME.assign(y=FRAME["a"] > 0, weight=1 + FRAME["b"].abs(), site=RANDOM.integers(0, 9, 600))
NAMES = ["a", "b"]
SITES = pd.DataFrame({"site": range(9), "size": range(9)})

STEPS = {
    "sort": lambda rows: rows.sort_values("site"),
    "sort by tasks": lambda rows: rows.sort_values("site", shuffle_method="tasks"),
    "index": lambda rows: rows.set_index("site"),
    "shuffle on disk": lambda rows: rows.shuffle("site", shuffle_method="disk"),
    "merge": lambda rows: rows.merge(dd.from_pandas(SITES, 3), on="site", broadcast=False),
    "sample": lambda rows: rows.sample(frac=1),
    "sort, then filter": lambda rows: rows.sort_values("site").query("c < 9"),
}


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    for number in range(6):
        FRAME[number::6].to_parquet(folder / f"{number}.parquet", index=False)
    return dd.read_parquet(folder)


@pytest.mark.filterwarnings("error:X and y")
@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("model", [wm.SVC(tol=1e-8), wm.SVCCV(Cs=[1], gammas=1, cv=2, tol=1e-8)])
def test_the_model_is_that_of_the_rows_in_memory(client, rows, step, model):
    with client.as_current():
        rows = STEPS[step](rows)
        fit(model, rows[NAMES], rows["y"], sample_weight=rows["weight"], client=client)
    found = getattr(model, "best_estimator_", model)
    expected = wm.SVC(**found.get_params()).fit(FRAME[NAMES], FRAME["y"], FRAME["weight"])
    scores = (x.decision_function(FRAME[NAMES]) for x in (found, expected))
    np.testing.assert_allclose(*scores, atol=1e-5)


def test_arrays_cut_from_one_random_table_stay_paired(client):
    blocks = [delayed(lambda: np.random.default_rng().normal(size=(200, 2)))() for _ in range(3)]
    table = da.concatenate([da.from_delayed(block, (200, 2), float) for block in blocks])
    model = fit(wm.LinearSVC(), table * 2, table[:, 0] > 0, client=client)
    assert model.predict([[1, 0], [-1, 0]]).tolist() == [True, False]


def test_orders_that_cannot_be_known_to_agree_get_a_warning(client, rows):
    with client.as_current():
        rows = rows.shuffle("site")
        with pytest.warns(UserWarning, match="other rows' labels"):
            fit(wm.LinearSVC(), rows[NAMES], FRAME["y"].to_numpy(), client=client)
        with pytest.warns(UserWarning, match="other rows' labels"):
            model = fit(wm.LinearSVC(), rows[NAMES].values, rows["y"].values, client=client)
        with pytest.warns(UserWarning, match="Persist it first"):
            predict(model, rows[NAMES])


def own_cluster(**scheduler):
    options = {"n_workers": 1, "threads_per_worker": 1, "silence_logs": "CRITICAL"}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0", **scheduler}
    return distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **options)


def test_a_search_outlives_all_its_workers_twice(tmp_path):
    here = os.getpid()

    def score_or_die(model, X, y):
        if os.getpid() != here and (deaths := len(list(tmp_path.iterdir()))) < 2:
            (tmp_path / str(deaths)).touch()
            os._exit(1)
        return model.score(X, y)

    grid, data = (
        {"Cs": [1], "gammas": [0.1, 1], "scoring": score_or_die},
        (FRAME[NAMES], FRAME["y"]),
    )
    with own_cluster() as cluster, distributed.Client(cluster, set_as_default=False) as client:
        search = fit(wm.SVCCV(**grid), *data, client=client)
    assert len(list(tmp_path.iterdir())) == 2
    assert search.best_score_ == wm.SVCCV(**grid).fit(*data).best_score_


def test_a_scheduler_does_not_close_under_a_long_fit(monkeypatch):
    exchange = Cluster._exchange

    def dawdle(self, calls):
        if self.counters.round_trips == 2:
            cluster.scheduler.idle_timeout = 2
            for _ in range(35):
                time.sleep(0.1)
                self._client.sync(look)
            cluster.scheduler.idle_timeout = None
        return exchange(self, calls)

    async def look():
        cluster.scheduler.check_idle()

    monkeypatch.setattr(Cluster, "_exchange", dawdle)
    with own_cluster() as cluster, distributed.Client(cluster, set_as_default=False) as client:
        model = fit(wm.SVC(), dd.from_pandas(FRAME[NAMES], 2), FRAME["y"], client=client)
        assert model.certificate_.converged and cluster.scheduler.status.name == "running"
