"""Refuse work that cannot fit in memory, before starting it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ..errors import DataError, SettingsError

SMALL = 2**26  # bytes; smaller needs are not checked
INDICATOR_COPIES = 2  # a matrix is copied when real and synthetic rows are joined
HELD_SHARE = 1 / 16  # of free memory: held rows are copied several times, here and on each worker


# A control group's files for its limit and its use, and the part of that use which is cache: v2, then v1.
CGROUP_FILES = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")


def available() -> int:
    """Bytes of free memory, within the limits of a container and of `ulimit -v`."""
    import psutil

    free = [int(psutil.virtual_memory().available), *_free_in_cgroups()]
    process = psutil.Process()
    if hasattr(process, "rlimit") and (most := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(most - process.memory_info().vms)
    return max(min(free), 0)


def _free_in_cgroups() -> Iterator[int]:
    """Yield the free bytes of this process's control group and of each one above it, which psutil ignores."""
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    entries = (line.split(":", 2) for line in lines)
    paths = {name: Path(path.lstrip("/")) for _, names, path in entries for name in names.split(",")}
    for controller, limit, usage, cache in CGROUP_FILES:
        own = paths.get(controller, Path())
        for folder in (CGROUPS / controller / part for part in (own, *own.parents)):
            with suppress(OSError, ValueError):  # no such group, or "max" for no limit
                free = int((folder / limit).read_text())
                with suppress(OSError):
                    free -= int((folder / usage).read_text())
                    stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    free += int(stat.get(cache, 0))
                yield free


def format_bytes(count: float) -> str:
    """A size for a message.

    >>> format_bytes(2.5e9)
    '2.5 GB'
    """
    return f"{count / 1e9:,.1f} GB" if count >= 1e8 else f"{count / 1e6:,.1f} MB"


def check_input(unpacked: float, cost: float) -> None:
    """Raise DataError if memory cannot hold `cost` times a file's `unpacked` bytes."""
    if unpacked * cost > SMALL and unpacked > (limit := available() / cost):
        raise DataError(
            f"It holds about {format_bytes(unpacked)}, over the limit of {format_bytes(limit)} that the free "
            "memory sets. Use fewer rows or columns, or a folder of Parquet files with Dask (--engine dask)."
        )


def check_result(rows: int, row_bytes: float) -> None:
    """Raise SettingsError if a balanced table of so many rows would not fit in memory."""
    if rows * row_bytes > SMALL and rows * row_bytes > (free := available()):
        raise SettingsError(
            f"The balanced table would have {rows:,} rows and need {format_bytes(rows * row_bytes)} of "
            f"memory, but {format_bytes(free)} is free. Lower the ratio, undersample, or use --engine dask."
        )


def check_held(rows: int, row_bytes: float) -> None:
    """Raise SettingsError if the rows that must be in memory beside a streamed table are too many."""
    if rows * row_bytes > SMALL and rows * row_bytes > (limit := available() * HELD_SHARE):
        raise SettingsError(
            f"Only the largest class streams; the others are held in memory. That is {rows:,} rows and "
            f"{format_bytes(rows * row_bytes)}, over the limit of {format_bytes(limit)} (a sixteenth of "
            "free memory). Use a machine with more memory, fewer columns, or overlap: before."
        )


def check_indicators(rows: int, levels: int) -> None:
    """Raise SettingsError if dense indicators of so many levels would not fit in memory."""
    needed = rows * levels * 8 * INDICATOR_COPIES
    if needed > SMALL and needed > (free := available()):
        raise SettingsError(
            f"Indicators for {levels:,} levels in {rows:,} rows need {format_bytes(needed)} of memory, but "
            f"{format_bytes(free)} is free. Set categories to sparse or codes, or encode them in the model."
        )
