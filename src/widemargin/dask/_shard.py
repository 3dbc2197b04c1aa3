"""A range of rows that lives on a worker for the length of a fit, and runs what it is sent."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cloudpickle
from distributed import get_worker

from widemargin._runtime import blas, threads
from widemargin.dask._pieces import stack


class Call:
    """`function(*arguments)` on a shard. An argument that is a call stands for its result.

    The result of a call with a `name` stays on the shard until another call takes that name, and
    meanwhile the call is not sent again. A call holds all that it needs, so a new shard can rerun
    it.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any, name: str = "") -> None:
        self.function, self.arguments, self.name = function, arguments, name

    def abridged(self, kept: dict[str, "Call"]) -> "Call | Kept":
        """Return the call without the parts that a shard has `kept`, and note the new ones."""
        if self.name and kept.get(self.name) is self:
            return Kept(self.name)
        arguments = [a.abridged(kept) if isinstance(a, Call) else a for a in self.arguments]
        if self.name:
            kept[self.name] = self
        return Call(self.function, *arguments, name=self.name)


@dataclass(frozen=True)
class Kept:
    name: str


ROWS = Kept("rows")


class Shard:
    """The actor. Messages are bytes, which Dask passes on without looking inside."""

    def __init__(self, sparse: bool, single: bool, *tables: Any) -> None:
        self._kept: dict[str, Any] = {ROWS.name: stack(tables, sparse=sparse, single=single)}
        self._threads = get_worker().state.nthreads

    def answer(self, message: bytes) -> bytes | OSError:
        try:
            with threads.limit(self._threads), blas.single_threaded():
                return encode(self._value(pickle.loads(message)))
        except OSError as error:  # Raised, it would pass for the loss of this worker.
            return error

    def _value(self, item: Any) -> Any:
        if isinstance(item, Kept):
            return self._kept[item.name]
        if not isinstance(item, Call):
            return item
        arguments = [self._value(argument) for argument in item.arguments]
        self._kept.pop(item.name, None)  # Frees the old value's memory before the new one's.
        value = item.function(*arguments)
        if item.name:
            self._kept[item.name] = value
        return value


def encode(item: Any) -> bytes:
    """Pickle anything, the user's own functions included."""
    return bytes(cloudpickle.dumps(item, pickle.HIGHEST_PROTOCOL))
