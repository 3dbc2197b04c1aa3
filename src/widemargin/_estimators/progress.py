"""Showing how far long work has come: a bar on a terminal, and otherwise occasional lines."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, TypeAlias

# It takes the share of the work that is done, and some words.
Show: TypeAlias = Callable[[float, str], None]

# Seconds between lines when stderr is not a terminal.
_LINE_INTERVAL = 2.0

_watcher: ContextVar[Show | None] = ContextVar("watcher", default=None)


@contextmanager
def watched_by(show: Show | None) -> Iterator[None]:
    """Have the outermost work within report to `show`, whatever its `verbose`."""
    token = _watcher.set(show)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def progress_of(worker: Any) -> Iterator[Show | None]:
    """Yield where some work reports to: its watcher, or a bar of its own if it is `verbose`."""
    show = _watcher.get()
    has_own = show is None and getattr(worker, "verbose", False)
    with (
        progress_bar(type(worker).__name__) if has_own else nullcontext(show) as show,
        watched_by(None),
    ):
        yield show


@contextmanager
def progress_bar(title: str) -> Iterator[Show]:
    if not sys.stderr.isatty():
        last = -math.inf

        def print_line(share: float, text: str) -> None:
            nonlocal last
            if time.monotonic() - last >= _LINE_INTERVAL:
                last = time.monotonic()
                print(f"{title}: {text}", file=sys.stderr, flush=True)

        yield print_line
        return
    from rich import console, progress

    columns = (
        progress.TextColumn(title, markup=False),
        progress.BarColumn(bar_width=20),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(
        *columns, console=console.Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, text: bar.update(task, completed=share, description=text)
