"""Start the engine that the settings ask for. Dask only schedules: the work on a block is the same."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from .. import progress, threads
from ..errors import SettingsError, SteelyardError
from ..settings import Run
from .table import Engine, Item, Value, in_turn

CONNECT_SECONDS = 10
OWN_CLUSTER = {
    "distributed.worker.profile.enabled": False,
    # Dask has its workers give freed memory back at once, so each chunk would fault its arrays in afresh.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**26,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
}


@contextmanager
def engine_for(run: Run, reads: Sequence[Path] = (), writes: Path | None = None) -> Iterator[Engine]:
    """A cluster of our own starts only once there is work for it.

    Someone else's is checked first, also for access to the paths that the work `reads` and `writes`.
    """
    with threads.limit(run.threads), ExitStack() as stack:
        connect = cache(lambda: _client(run, stack))
        if run.engine == "dask" and run.scheduler:
            from .cluster import check_cluster

            check_cluster(connect(), run.scheduler, reads, writes)
        yield in_turn if run.engine == "local" else _OnDask(run, connect)


def _client(run: Run, stack: ExitStack) -> Any:
    try:
        import dask
        import distributed
    except ImportError:
        raise SettingsError("The dask engine needs Steelyard installed with its [dask] extra.") from None
    cluster: Any = run.scheduler
    if cluster is None:
        stack.enter_context(dask.config.set(OWN_CLUSTER))
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        cluster = stack.enter_context(
            distributed.LocalCluster(
                n_workers=run.workers or threads.cores(),
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
                memory_limit=0,
            )
        )
    try:
        return stack.enter_context(distributed.Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False))
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot reach the Dask scheduler at {run.scheduler}: {error}") from error


@dataclass(frozen=True)
class _OnDask:
    run: Run
    connect: Callable[[], Any]

    def __call__(
        self, work: Callable[[Item], Value], items: Sequence[Item], doing: str = ""
    ) -> Iterator[Value]:
        if len(items) <= 1 and self.run.scheduler is None:  # nothing to share out, so use this process
            with threads.limit(self.run.threads or self.run.workers):
                return iter(list(map(work, items)))
        return progress.track(self._results(work, items), len(items), doing)

    def _results(self, work: Callable[[Item], Value], items: Sequence[Item]) -> Iterator[Value]:
        client = self.connect()
        import cloudpickle
        import distributed
        import pyarrow as pa

        # What the tasks share is sent once, and as a task, so that Dask can make it again if a worker dies.
        packed = cloudpickle.dumps((work, items))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about the graph's size
            shared = client.submit(_Shared, pa.compress(packed, asbytes=True), len(packed), pure=False)
        del packed
        futures = client.map(_run, range(len(items)), shared=shared, limit=self.run.threads or 1, pure=False)[
            ::-1
        ]
        try:
            while futures:
                yield futures.pop().result()
        except distributed.KilledWorker as error:
            raise SteelyardError(f"Workers keep dying, perhaps for lack of memory: {error}") from error
        finally:
            client.cancel(futures)


class _Shared:
    """Travels compressed, and is unpacked by each worker on first use."""

    def __init__(self, packed: bytes, size: int) -> None:
        self.packed, self.size = packed, size

    def __reduce__(self) -> tuple[Any, ...]:
        return _Shared, (self.packed, self.size)

    @cached_property
    def contents(self) -> Any:
        import pyarrow as pa

        return pickle.loads(pa.decompress(self.packed, self.size))


def _run(number: int, shared: _Shared, limit: int) -> Any:
    work, items = shared.contents
    with threads.limit(limit):
        return work(items[number])
