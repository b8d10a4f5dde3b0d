"""Check a user's own Dask cluster before giving it work."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._utils.atomic import transaction
from .._utils.json import write_text
from .._utils.locations import Location, as_location, full_text
from ..errors import SettingsError, SteelyardError
from ..version import VERSION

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
