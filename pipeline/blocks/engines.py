"""Start the engine that the settings ask for. Dask only schedules: the work on each block is the same."""

import logging
import os
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from .._utils import progress, threads
from .._utils.atomic import transaction, write_text
from .._utils.locations import Location, as_location, full_text
from ..errors import SettingsError, SteelyardError
from ..settings import RunSettings
from ..version import VERSION
from .table import Engine, Item, Value, serial_engine

# Check a user's own Dask cluster before giving it work.

WAIT_SECONDS = 10
PROBE = ".probe"
NO_SHARED_DISK = "Workers must see the same paths, and their user needs permission. Or use URLs of a bucket."
OWN_ACCESS = "Each worker needs the store's package, address and credentials on its own machine."


def check_cluster(client: Any, address: str, reads: Sequence[Location], writes: Location | None) -> None:
    """Raise SettingsError unless it has workers, this version of Steelyard, and access to the given paths."""

    # A nested function is pickled by value, so it also runs where Steelyard is not installed.
    def installed() -> str | None:
        try:
            return str(__import__("steelyard").__version__)
        except ImportError:
            return None

    def ask_workers(question: Any, *arguments: Any) -> dict[str, Any]:
        return {f"the worker {worker}": answer for worker, answer in client.run(question, *arguments).items()}

    try:
        client.wait_for_workers(1, timeout=WAIT_SECONDS)
    except TimeoutError:
        raise SettingsError(
            f"The Dask cluster at {address} has had no workers for {WAIT_SECONDS} s. "
            "Start some with `dask worker`."
        ) from None
    versions = {"the scheduler": client.run_on_scheduler(installed), **ask_workers(installed)}
    for who, version in versions.items():
        if version != VERSION:
            has = f"Steelyard {version}" if version else "no Steelyard"
            raise SettingsError(
                f"In the Dask cluster at {address}, {who} has {has}. Install {VERSION} there."
            )
    for path in (path.absolute() for path in reads if path.exists()):
        _refuse_unless_able(address, f"read {path}", ask_workers(_why_not_read, _afresh(path)))
    if writes:
        with transaction([writes], durable=False) as staged:
            probe = staged[writes].with_name(PROBE)
            action = f"write in {writes.absolute().parent}"
            _refuse_unless_able(address, action, ask_workers(_why_not_write, _afresh(probe)))


def _afresh(location: Location) -> Location:
    """The same place, as if its store had never answered, so that a worker out of reach says so at once."""
    return as_location(full_text(location))


def _refuse_unless_able(address: str, action: str, reasons: dict[str, str | None]) -> None:
    for who, reason in reasons.items():
        if reason:
            raise SettingsError(f"In the Dask cluster at {address}, {who} cannot {action}. {reason}")


def _why_not_read(location: Location) -> str | None:
    if isinstance(location, Path):
        return None if os.access(location, os.R_OK) else NO_SHARED_DISK
    try:
        return None if location.exists() else f"It finds nothing there. {OWN_ACCESS}"
    except SteelyardError as error:
        return f"{error} {OWN_ACCESS}"


def _why_not_write(probe: Location) -> str | None:
    if isinstance(probe, Path):
        return None if os.access(probe.parent, os.W_OK | os.X_OK) else NO_SHARED_DISK
    try:
        write_text("", probe)
    except SteelyardError as error:
        return f"{error} {OWN_ACCESS}"
    return None


CONNECT_SECONDS = 10
OWN_CLUSTER = {
    "distributed.worker.profile.enabled": False,
    # Dask's workers return freed memory at once, so every chunk would pay for page faults again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**26,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
}


@contextmanager
def engine_for(
    run: RunSettings, reads: Sequence[Location] = (), writes: Location | None = None
) -> Iterator[Engine]:
    """Yield the engine, under the settings' thread limit.

    A local cluster starts only once there is work for it. A user's own is checked first, also for access to
    the paths that the work `reads` and `writes`.
    """
    with threads.limit(run.threads), ExitStack() as stack:
        connect = cache(lambda: _client(run, stack))
        if run.engine == "dask" and run.scheduler:
            check_cluster(connect(), run.scheduler, reads, writes)
        yield serial_engine if run.engine == "local" else _DaskEngine(run, connect)


def _client(run: RunSettings, stack: ExitStack) -> Any:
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
class _DaskEngine:
    run: RunSettings
    connect: Callable[[], Any]

    def __call__(
        self, work: Callable[[Item], Value], items: Sequence[Item], description: str = ""
    ) -> Iterator[Value]:
        if len(items) <= 1 and self.run.scheduler is None:  # a single task runs in this process
            with threads.limit(self.run.threads or self.run.workers):
                return iter(list(map(work, items)))
        return progress.track(self._results(work, items), len(items), description)

    def _results(self, work: Callable[[Item], Value], items: Sequence[Item]) -> Iterator[Value]:
        client = self.connect()
        import cloudpickle
        import distributed
        import pyarrow as pa

        # What the tasks share is sent once, and as a task, so that Dask can make it again if a worker dies.
        packed = cloudpickle.dumps((work, items))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about the graph's size
            shared = client.submit(_SharedPayload, pa.compress(packed, asbytes=True), len(packed), pure=False)
        del packed
        limit = self.run.threads or 1
        futures = client.map(_run, range(len(items)), shared=shared, limit=limit, pure=False)[::-1]
        try:
            while futures:
                yield futures.pop().result()
        except distributed.KilledWorker as error:
            raise SteelyardError(f"Workers keep dying, perhaps for lack of memory: {error}") from error
        finally:
            client.cancel(futures)


class _SharedPayload:
    """What all tasks of a job need. It is sent compressed, and each worker unpacks it on first use."""

    def __init__(self, packed: bytes, size: int) -> None:
        self.packed = packed
        self.size = size

    def __reduce__(self) -> tuple[Any, ...]:
        return _SharedPayload, (self.packed, self.size)

    @cached_property
    def contents(self) -> Any:
        import pyarrow as pa

        return pickle.loads(pa.decompress(self.packed, self.size))


def _run(number: int, shared: _SharedPayload, limit: int) -> Any:
    work, items = shared.contents
    with threads.limit(limit):
        return work(items[number])
