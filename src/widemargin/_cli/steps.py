"""Show that long work goes on: a bar on a terminal, and an occasional line when piped."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from widemargin._cli.console import note
from widemargin._estimators.progress import Show, progress_bar, watched_by

# Seconds between lines, which end up in logs.
_INTERVAL = 10.0


@contextmanager
def step(title: str) -> Iterator[None]:
    note(f"{title}.")
    with watching(title):
        yield


@contextmanager
def watching(title: str) -> Iterator[None]:
    """Show the progress of some work. Nothing stays on the screen if it ends quickly."""
    with progress_bar("") if sys.stderr.isatty() else _lines(title) as show, watched_by(show):
        yield


@contextmanager
def _lines(title: str) -> Iterator[Show]:
    """Print a line now and then, from a thread, since a factorisation reports no progress."""
    began, ended, latest = time.monotonic(), threading.Event(), ""

    def show(share: float, text: str) -> None:
        nonlocal latest
        latest = f": {text}"

    def report() -> None:
        while not ended.wait(_INTERVAL):
            note(f"  {title}, for {time.monotonic() - began:.0f} s so far{latest}")

    threading.Thread(target=report, daemon=True).start()
    try:
        yield show
    finally:
        ended.set()
