"""One measurement in one fresh process, which is stopped when a timed stage outlasts its limit."""

import multiprocessing
import os
import signal
import time
import traceback
from contextlib import suppress

from benchmarks._data import Missing

# Set by some machines for all programs; they keep OpenBLAS from choosing its best code.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")

REPEATS = 3
# Seconds. Beyond this, the noise is too small a share of the time to pay for a repeat.
LONG = 5.0


class Recorder:
    """The child's side: it times stages and reports each figure as soon as it is known."""

    def __init__(self, pipe):
        self._pipe = pipe
        self.best = {}  # The latest time of each stage.

    def note(self, **figures):
        self._pipe.send((None, figures))

    def time(self, stage, function, *arguments, repeats=REPEATS):
        """Record the best time of a call under the name `stage`, and return its result."""
        best = float("inf")
        for _ in range(repeats):
            result = None  # frees the last one, which would count towards peak memory
            self._pipe.send((stage, {}))
            start = time.perf_counter()
            result = function(*arguments)
            best = min(best, time.perf_counter() - start)
            self.note(**{stage: best})
            if best > LONG:
                break
        self.best[stage] = best
        return result


def isolated(task, *arguments, limit=None):
    """Return the figures recorded by `task(recorder, *arguments)` in a process of its own.

    A stage that never finished within `limit` seconds gets the limit as its time and its name
    under "stopped". An exception or a crash is described under "error", and absent data
    under "missing".
    """
    for name in _UNSET:
        os.environ.pop(name, None)
    if os.environ.get("WIDEMARGIN_ISA") == "avx2":  # Then BLAS is held to it too.
        os.environ["OPENBLAS_CORETYPE"] = "Haswell"
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(sender, task, arguments))
    child.start()
    sender.close()
    try:
        return _collect(receiver, limit, child)
    finally:
        # Its workers must go too: one that is stuck in a peer's solver would slow all that follows.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.kill()
        child.join()
        receiver.close()


def _collect(pipe, limit, child):
    figures, stage = {}, None
    while pipe.poll(limit if stage and stage not in figures else None):
        try:
            stage, news = pipe.recv()
        except EOFError:
            child.join()
            return {**figures, "error": f"the process ended with code {child.exitcode}"}
        if news is None:
            return figures
        figures |= news
    return {**figures, stage: limit, "stopped": stage}


def _serve(pipe, task, arguments):
    os.setpgrp()
    recorder = Recorder(pipe)
    try:
        task(recorder, *arguments)
    except Missing as error:
        recorder.note(missing=str(error))
    except Exception as error:
        traceback.print_exc()
        recorder.note(error=f"{type(error).__name__}: {error}")
    pipe.send((None, None))
