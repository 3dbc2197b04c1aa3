"""The client's connection to the shards: direct calls, and a new shard when a worker is lost."""

import asyncio
import pickle
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import numpy as np
from distributed import Actor

from widemargin._types import Indices
from widemargin.dask._partitions import Partitions
from widemargin.dask._shard import Call, Shard, encode

# After this many workers are lost in a row, the call itself is probably what kills them.
ATTEMPTS = 4

# Seconds between looks at whether the scheduler has given up on a worker that is being called.
_WATCH_INTERVAL = 0.1

# Seconds after which a worker counts as out of the client's reach, as behind a gateway.
_REACH_TIME = 5.0

# Seconds that a worker may take over a call that does nothing. One that refuses never answers.
_GREETING_TIME = 60.0

# Seconds between empty tasks. A scheduler does not count calls of actors as work, and may time out.
_WAKE_INTERVAL = 0.5


@dataclass
class Counters:
    """What a fit has cost. A round trip is one call to any number of shards at once."""

    round_trips: int = 0
    bytes_sent: int = 0
    bytes_received: int = 0
    rows_fetched: int = 0
    most_rows_held: int = 0
    worker_values: int = 0
    shards_rebuilt: int = 0


@dataclass
class _Link:
    future: Any
    address: str = ""
    actor: Any = None
    kept: dict[str, Call] = field(default_factory=dict)

    def release(self) -> None:
        if self.future.client.status == "running":
            self.future.cancel()  # The handle holds the key too, until it is garbage collected.
        self.future.release()


class Cluster:
    """One shard per worker, each with an equal range of the rows, until `cleanup` ends."""

    def __init__(self, client: Any, partitions: Partitions, cleanup: ExitStack) -> None:
        self.partitions, self.counters = partitions, Counters()
        self._client, self._lock = client, threading.Lock()
        self._links: dict[int, _Link] = {}
        cleanup.callback(self._close)
        count = min(len(self._workers()), len(partitions))
        self.starts: Indices = np.arange(count + 1) * len(partitions) // count
        self.shards = range(count)
        keep_awake(client, cleanup)
        self._build(list(self.shards))
        # An actor's handle calls its worker directly only if the client says so.
        cleanup.callback(setattr, client, "direct_to_workers", wish := client.direct_to_workers)
        client.direct_to_workers = wish is not False
        if wish is False or not client.sync(self._greet, _REACH_TIME):
            client.direct_to_workers = False
            if not client.sync(self._greet, _GREETING_TIME):
                raise RuntimeError(
                    "The workers do not answer calls of actors. Check that the cluster does not "
                    "block them, and that it runs the client's version of distributed."
                )

    def split(self, rows: Indices) -> dict[int, tuple[slice | Indices, Indices]]:
        """Return, for each shard with any of some rows, their places in `rows` and in the shard."""
        order = None if (rows[1:] >= rows[:-1]).all() else np.argsort(rows, kind="stable")
        ordered = rows if order is None else rows[order]
        cuts = np.searchsorted(ordered, self.starts)
        parts = {shard: slice(*cuts[shard : shard + 2]) for shard in self.shards}
        return {
            shard: (part if order is None else order[part], ordered[part] - self.starts[shard])
            for shard, part in parts.items()
            if part.start < part.stop
        }

    def run_everywhere(self, call: Call) -> list[Any]:
        return list(self.run(dict.fromkeys(self.shards, call)).values())

    def run(self, calls: Mapping[int, Call]) -> dict[int, Any]:
        """Make one call on each of some shards, all at once, and return the results in order."""
        results: dict[int, Any] = {}
        with self._lock:
            for _ in range(ATTEMPTS):
                results |= self._exchange({s: c for s, c in calls.items() if s not in results})
                if not (lost := [shard for shard in calls if shard not in results]):
                    return {shard: results[shard] for shard in calls}
                self.counters.shards_rebuilt += len(lost)
                self._build(lost)
        raise RuntimeError(
            f"{ATTEMPTS} workers in a row were lost while holding {self._rows_of(lost[0])}. They "
            "may be running out of memory: see their logs, add workers, or lower cache_size."
        )

    def _exchange(self, calls: Mapping[int, Call]) -> dict[int, Any]:
        """Return the results of the shards that are still there."""
        if not calls:
            return {}
        links = [self._links[shard] for shard in calls]
        messages = [encode(call.abridged(self._links[s].kept)) for s, call in calls.items()]
        self.counters.round_trips += 1
        self.counters.bytes_sent += sum(map(len, messages))
        replies, results = self._client.sync(self._send_all, links, messages), {}
        for shard, link, reply in zip(calls, links, replies, strict=True):
            if reply is None:
                continue
            if isinstance(reply, Exception):
                link.kept.clear()
                reply.add_note(
                    f"On the worker with {self._rows_of(shard)}, which it counts from 0."
                )
                raise reply
            self.counters.bytes_received += len(reply)
            results[shard] = pickle.loads(reply)
        return results

    async def _send_all(self, links: list[_Link], messages: list[bytes]) -> list[Any]:
        return await asyncio.gather(*map(self._send, links, messages))

    async def _send(self, link: _Link, message: bytes) -> bytes | Exception | None:
        """Return a shard's reply or its error, or None if it is gone."""
        if link.future.status != "finished":
            return None
        reply = asyncio.ensure_future(link.actor.answer(message))
        # A call to a worker that has dropped its actor would wait for ever.
        while not reply.done() and link.future.status == "finished":
            await asyncio.wait([reply], timeout=_WATCH_INTERVAL)
        if reply.cancel() or isinstance(error := reply.exception(), OSError):
            return None
        return error if isinstance(error, Exception) else reply.result()

    async def _greet(self, seconds: float) -> bool:
        """Tell whether every shard that is still there answers in time."""
        links = list(self._links.values())
        try:
            sent = self._send_all(links, [encode(None)] * len(links))
            replies = await asyncio.wait_for(sent, seconds)
        except TimeoutError:
            return False
        pairs = zip(links, replies, strict=True)
        return all(reply or link.future.status != "finished" for link, reply in pairs)

    def _build(self, shards: list[int]) -> None:
        """Make shards from the graph of X, each on the worker that has the fewest."""
        for _ in range(ATTEMPTS):
            for shard in shards:
                if old := self._links.pop(shard, None):
                    old.release()
            workers = self._workers()
            for shard in shards:
                taken = [link.address for link in self._links.values()]
                self._start(shard, min(workers, key=taken.count))
            if not (shards := [shard for shard in shards if not self._locate(self._links[shard])]):
                self.partitions.release()
                return
        raise RuntimeError(
            f"No worker could keep {self._rows_of(shards[0])}. They may be running out of memory: "
            "see their logs, or add workers."
        )

    def _start(self, shard: int, worker: str) -> None:
        source = self.partitions
        with ExitStack() as cleanup:
            tables = source.between(*self.starts[shard : shard + 2])
            for table in tables:
                cleanup.callback(table.release)
            future = self._client.submit(
                Shard,
                source.sparse,
                source.single,
                *tables,
                key=f"widemargin-shard-{uuid4().hex}",
                actor=True,
                workers=[worker],
                allow_other_workers=True,
            )
            self._links[shard] = _Link(future, worker)

    def _locate(self, link: _Link) -> bool:
        """Wait for a shard and note where it is. Return False if it is lost already."""
        if (error := link.future.exception()) is not None:
            # Only the scheduler's own report of a lost actor was never raised anywhere.
            if type(error) in (RuntimeError, ValueError) and link.future.traceback() is None:
                return False
            raise error
        holders = self._client.who_has([link.future]).get(link.future.key)
        if holders:
            with self._client.as_current():  # Or the handle would bind to the default client.
                link.address, link.actor = holders[0], Actor(Shard, holders[0], link.future.key)
        return bool(holders)

    def _workers(self) -> list[str]:
        while not (workers := sorted(self._client.nthreads())):
            self._client.wait_for_workers(1)
        return workers

    def _rows_of(self, shard: int) -> str:
        return f"rows {self.starts[shard]} to {self.starts[shard + 1] - 1} of X"

    def _close(self) -> None:
        while self._links:
            self._links.popitem()[1].release()


def keep_awake(client: Any, cleanup: ExitStack) -> None:
    """Run an empty task now and then, lest a scheduler with an `idle_timeout` close under a fit."""
    ended = threading.Event()

    def wake() -> None:
        with ExitStack() as last, suppress(Exception):  # The fit reports a closed client itself.
            while not ended.wait(_WAKE_INTERVAL):
                future = client.submit(int, key=f"widemargin-awake-{uuid4().hex}")
                last.close()
                last.callback(future.release)

    (thread := threading.Thread(target=wake, name="widemargin", daemon=True)).start()
    cleanup.callback(thread.join)
    cleanup.callback(ended.set)
