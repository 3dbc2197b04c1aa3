"""A search whose kernels are tried on the workers. Each worker gets all the rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from dask.base import is_dask_collection

from widemargin._runtime import threads
from widemargin._tuning.job import Job, Outcome
from widemargin._tuning.plan import Plan


def fit_search(client: Any, search: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
    with ExitStack() as cleanup:
        X, y, sample_weight, groups = (
            _in_memory(client, data) for data in (X, y, sample_weight, groups)
        )
        search._fit(X, y, sample_weight, groups=groups, mapper=_Spreader(client, cleanup))


def _in_memory(client: Any, data: Any) -> Any:
    return data.compute(scheduler=client) if is_dask_collection(data) else data


class _Spreader:
    """Maps jobs over the workers. Their one plan, which holds the data, is sent only once."""

    def __init__(self, client: Any, cleanup: ExitStack) -> None:
        self._client, self._cleanup = client, cleanup
        self._plan: Any = None

    def __call__(self, run: Callable[[Job], Outcome], jobs: Sequence[Job]) -> Iterator[Outcome]:
        if jobs and self._plan is None:
            # Every worker gets a copy, so losing one loses nothing.
            (self._plan,) = self._client.scatter([jobs[0].plan], broadcast=True, hash=False)
            self._cleanup.callback(self._plan.release)
        futures = []
        for number, job in enumerate(jobs):
            bare = replace(job, plan=None)  # type: ignore[arg-type]
            future = self._client.submit(_run, run, bare, self._plan, pure=False, priority=-number)
            self._cleanup.callback(future.release)
            futures.append(future)
        return (future.result() for future in futures)


def _run(run: Callable[[Job], Outcome], job: Job, plan: Plan) -> Outcome:
    with threads.limit(1):  # Dask runs as many jobs at once as it has threads.
        return run(replace(job, plan=plan))
