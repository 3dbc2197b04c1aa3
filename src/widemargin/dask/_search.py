"""A search whose kernels are tried on the workers. Each worker gets all the rows."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from widemargin._runtime import threads
from widemargin._tuning.job import Job, Outcome
from widemargin._tuning.plan import Plan
from widemargin.dask._cluster import ATTEMPTS, keep_awake
from widemargin.dask._pairing import in_memory


def fit_search(client: Any, search: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
    with ExitStack() as cleanup:
        X, y, sample_weight, groups = in_memory(client, X, y, sample_weight, groups)
        keep_awake(client, cleanup)
        search._fit(X, y, sample_weight, groups=groups, mapper=_Spreader(client, cleanup))


class _Spreader:
    """Maps jobs over the workers. Their one plan, which holds the data, is sent only once."""

    def __init__(self, client: Any, cleanup: ExitStack) -> None:
        self._client, self._cleanup = client, cleanup
        self._plan: Any = None

    def __call__(self, run: Callable[[Job], Outcome], jobs: Sequence[Job]) -> Iterator[Outcome]:
        left, losses = list(jobs), 0
        while left:
            try:
                for future in self._submit(run, left):
                    yield future.result()
                    del left[0]
            except CancelledError as error:  # Every worker that had the plan is gone.
                self._plan, losses = None, losses + 1
                if losses == ATTEMPTS:
                    raise RuntimeError(
                        f"The search lost all its workers {ATTEMPTS} times. They may be running "
                        "out of memory: see their logs, or lower cache_size."
                    ) from error

    def _submit(self, run: Callable[[Job], Outcome], jobs: Sequence[Job]) -> list[Any]:
        if self._plan is None or self._plan.status != "finished":
            self._client.wait_for_workers(1)
            (self._plan,) = self._client.scatter([jobs[0].plan], broadcast=True, hash=False)
            self._cleanup.callback(self._plan.release)
        futures = []
        for number, job in enumerate(jobs):
            bare = replace(job, plan=None)  # type: ignore[arg-type]
            future = self._client.submit(_run, run, bare, self._plan, pure=False, priority=-number)
            self._cleanup.callback(future.release)
            futures.append(future)
        return futures


def _run(run: Callable[[Job], Outcome], job: Job, plan: Plan) -> Outcome:
    with threads.limit(1):  # Dask runs as many jobs at once as it has threads.
        return run(replace(job, plan=plan))
