"""Progress bars for long work. Only the command line shows them, and only on a terminal."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Value = TypeVar("Value")

PATIENCE = 0.7  # seconds of work before a bar appears

_wanted: ContextVar[bool] = ContextVar("progress", default=False)


@contextmanager
def shown(wanted: bool = True) -> Iterator[None]:
    """Turn progress bars on or off for the work inside this block."""
    token = _wanted.set(wanted and sys.stderr.isatty())
    try:
        yield
    finally:
        _wanted.reset(token)


def track(values: Iterator[Value], total: int, description: str) -> Iterator[Value]:
    """Pass the values through. If they take long, show a bar titled `description`. `total` may be a guess."""
    return _tracked(values, total, description) if description and total > 1 and _wanted.get() else values


def _tracked(values: Iterator[Value], total: int, description: str) -> Iterator[Value]:
    started = time.monotonic()
    done = 0
    for value in values:
        yield value
        done += 1
        if time.monotonic() - started > PATIENCE:
            break
    else:
        return
    if done >= total:
        yield from values
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar, shown(False):
        yield from bar.track(values, total=total, completed=done, description=description)


@contextmanager
def waiting(description: str) -> Iterator[None]:
    """Show a spinner if the block takes long. It is for work without steps to count, such as one fit."""
    if not _wanted.get():
        yield
        return
    from rich.console import Console

    spinner = Console(stderr=True).status(description)
    timer = threading.Timer(PATIENCE, spinner.start)
    timer.start()
    try:
        with shown(False):
            yield
    finally:
        timer.cancel()
        timer.join()
        spinner.stop()
