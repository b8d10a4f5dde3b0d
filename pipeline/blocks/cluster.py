"""Check a user's own Dask cluster before giving it work."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .._utils.atomic import transaction
from .._utils.locations import Location
from ..errors import SettingsError
from ..version import VERSION

WAIT_SECONDS = 10


def check_cluster(client: Any, address: str, reads: Sequence[Location], writes: Location | None) -> None:
    """Raise SettingsError unless it has workers, this version of Steelyard, and access to the given paths."""

    # Nested functions are pickled by value, so they also run where Steelyard is not installed.
    def installed() -> str | None:
        try:
            return str(__import__("steelyard").__version__)
        except ImportError:
            return None

    def may_read(paths: list[str]) -> bool:
        return all(os.access(path, os.R_OK) for path in paths)

    def may_write(folder: str) -> bool:
        return os.access(folder, os.W_OK | os.X_OK)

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
    inputs = [str(path.absolute()) for path in reads if isinstance(path, Path) and path.exists()]
    problems = {f"read {', '.join(inputs)}": ask_workers(may_read, inputs)}
    if isinstance(writes, Path):
        with transaction([writes], durable=False) as staged:
            problems[f"write in {writes.absolute().parent}"] = ask_workers(
                may_write, str(staged[writes].parent)
            )
    for action, answers in problems.items():
        for who in (who for who, able in answers.items() if not able):
            raise SettingsError(
                f"In the Dask cluster at {address}, {who} cannot {action}. Workers must see the same paths, "
                "and their user needs permission."
            )
