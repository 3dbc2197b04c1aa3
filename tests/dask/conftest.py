import time

import pytest

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="package")
def cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "silence_logs": "CRITICAL"}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # Its status page.
    with (
        distributed.LocalCluster(host="127.0.0.1", dashboard_address=None, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(cluster):
    """The shared client. A test fails if it leaves anything on the workers."""
    cluster.wait_for_workers(2, timeout=300)  # One that a test ended may fail to restart.
    yield cluster

    def leftovers(dask_worker):
        return [*dask_worker.data, *dask_worker.state.actors]

    for _ in range(200):
        if not any((left := cluster.run(leftovers, on_error="ignore")).values()):
            return
        time.sleep(0.05)
    pytest.fail(f"Left on the workers: {left}")


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a thousand rows behave as a million do: many blocks, and too many for the client."""
    from widemargin.dask import _gram

    monkeypatch.setattr(_gram, "WORKING_SET_SIZE", 128)
    monkeypatch.setattr(_gram, "HELD_ROWS", 800)
