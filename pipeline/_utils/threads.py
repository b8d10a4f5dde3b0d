"""Spread work over threads. Results come back in order, so they never depend on the number of threads."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache, lru_cache
from threading import Lock
from typing import Any, TypeVar

import numpy as np

from . import host, progress

Item = TypeVar("Item")
Value = TypeVar("Value")

MIN_CELLS_FOR_THREADS = 2**18
MIN_ROWS_FOR_THREADS = 2**13

_limit: ContextVar[int | None] = ContextVar("threads", default=None)


@cache
def _allowed_cores() -> int:
    with host.untouched():
        from joblib import cpu_count

        return int(cpu_count())


def cores() -> int:
    """The cores that this process may use, within its affinity and a container's CPU quota.

    OMP_NUM_THREADS counts too, as that is how joblib gives each of its workers a share.
    """
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(_allowed_cores(), int(share)) if share.isdecimal() and int(share) else _allowed_cores()


def count() -> int:
    """How many threads the current work may use."""
    return _limit.get() or cores()


class SharedSetting:
    """A process-wide setting that is changed while any thread needs it, and restored after the last is done.

    `change` makes the change, and registers on the given stack how to undo it. It is made again whenever
    `state` gives another value.
    """

    def __init__(
        self, change: Callable[[ExitStack], object], state: Callable[[], object] = lambda: None
    ) -> None:
        self._change = change
        self._state = state
        self._changed_at: object = None
        self._lock = Lock()
        self._users = 0
        self._undo = ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep the setting changed inside this block."""
        with self._lock:
            if not self._users or self._changed_at != self._state():
                self._change(self._undo)
                self._changed_at = self._state()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._undo.close()


def _modules() -> int:
    """The number of imported modules. An import may bring a thread pool, as SciPy has a BLAS of its own."""
    return len(sys.modules)


@lru_cache(maxsize=1)
def _native_pools(modules: int) -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _limit_native(api: str, threads: int) -> Any:
    return _native_pools(_modules()).select(user_api=api).limit(limits=threads)


def limit_openmp(threads: int) -> AbstractContextManager[Any]:
    """A block in which this thread's OpenMP loops, such as scikit-learn's, use at most so many threads."""
    limited: AbstractContextManager[Any] = _limit_native("openmp", threads)
    return limited


_serial_blas = SharedSetting(lambda undo: undo.enter_context(_limit_native("blas", 1)), _modules)
_tidy_host = SharedSetting(lambda undo: undo.enter_context(host.untouched()))


@contextmanager
def limit(threads: int | None) -> Iterator[None]:
    """Use at most `threads` threads; None keeps the limit in force.

    BLAS gets one thread, because its sums depend on how it divides the work. Every job runs in such a
    block, which also leaves the host process as it was.
    """
    token = _limit.set(threads or _limit.get())
    try:
        with _tidy_host.held(), _serial_blas.held():
            yield
    finally:
        _limit.reset(token)


def stream(work: Callable[[Item], Value], items: Sequence[Item], description: str = "") -> Iterator[Value]:
    """Yield `work(item)` for each item, computing only a few results ahead of the consumer.

    Work that is itself running in one of these threads starts no more. `description` titles a progress bar.
    """
    return progress.track(_stream(work, items, min(count(), len(items))), len(items), description)


def _stream(work: Callable[[Item], Value], items: Sequence[Item], threads: int) -> Iterator[Value]:
    if threads <= 1:
        yield from map(work, items)
        return
    pool = _pool(count(), os.getpid())
    pending: deque[Future[Value]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        wait([future for future in pending if not future.cancel()])


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """A thread pool that is reused, as starting threads costs more than small work.

    A forked process gets its own.
    """
    return ThreadPoolExecutor(threads, initializer=_limit.set, initargs=(1,))


def each(
    work: Callable[[Item], Value], items: Sequence[Item], description: str = "", cells: float = np.inf
) -> list[Value]:
    """Run `work` on each item in threads, and return the results as a list.

    `cells` is about how many values all the work handles. Too few are not worth waking a thread.
    """
    return list(
        map(work, items)
        if len(items) < 2 or cells < MIN_CELLS_FOR_THREADS
        else stream(work, items, description)
    )


def each_column(work: Callable[[Item], Value], columns: Sequence[Item], rows: int) -> list[Value]:
    """`each` for work on single columns. On short ones, threads would only wait for the interpreter lock."""
    return each(work, columns, cells=rows * len(columns) * (rows >= MIN_ROWS_FOR_THREADS))


def spans(total: int, size: int) -> list[slice]:
    """Cut `range(total)` into slices of `size`.

    >>> spans(5, 3)
    [slice(0, 3, None), slice(3, 5, None)]
    """
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
