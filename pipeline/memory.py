"""Refuse work that cannot fit in memory before starting it."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .errors import DataError, SettingsError

SMALL = 2**26  # bytes that are not worth asking the system about
HELD_SHARE = 1 / 16  # of free memory: held rows are copied several times, here and on each worker


# A control group's files for its limit and its use, and the part of that use which is cache: v2, then v1.
CGROUP_FILES = (
    ("", "memory.max", "memory.current", "inactive_file"),
    ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def available() -> int:
    """Bytes of free memory, within the limits of a container and of `ulimit -v`."""
    import psutil

    free, process = [int(psutil.virtual_memory().available), *_free_in_cgroups()], psutil.Process()
    if hasattr(process, "rlimit") and (most := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(most - process.memory_info().vms)
    return max(min(free), 0)


def _free_in_cgroups() -> Iterator[int]:
    """For this process's control group and each one above it. psutil sees only the whole machine."""
    lines = OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else []
    paths = {
        name: Path(line.split(":", 2)[2].lstrip("/"))
        for line in lines
        for name in line.split(":")[1].split(",")
    }
    for controller, limit, usage, cache in CGROUP_FILES:
        own = paths.get(controller, Path())
        for folder in (CGROUPS / controller / part for part in (own, *own.parents)):
            with suppress(OSError, ValueError):  # no such group, or "max" for no limit
                free = int((folder / limit).read_text())
                with suppress(OSError):
                    free -= int((folder / usage).read_text())
                    free += int(
                        dict(map(str.split, (folder / "memory.stat").read_text().splitlines())).get(cache, 0)
                    )
                yield free


def size(count: float) -> str:
    """
    >>> size(2.5e9)
    '2.5 GB'
    """
    return f"{count / 1e9:,.1f} GB" if count >= 1e8 else f"{count / 1e6:,.1f} MB"


def check_input(unpacked: float, cost: float) -> None:
    """Refuse a file of so many bytes, if reading takes `cost` times as many and that would not fit."""
    if unpacked * cost > SMALL and unpacked > (limit := available() / cost):
        raise DataError(
            f"It holds about {size(unpacked)}, over the limit of {size(limit)} that the free memory sets. "
            "Use fewer rows or columns, or a folder of Parquet files with Dask (--engine dask)."
        )


def fit(rows: int, row_bytes: float) -> None:
    """Refuse an output that would not fit."""
    if rows * row_bytes > SMALL and rows * row_bytes > (free := available()):
        raise SettingsError(
            f"The balanced table would have {rows:,} rows and need {size(rows * row_bytes)} of memory, "
            f"but {size(free)} is free. Lower the ratio, undersample, or use --engine dask."
        )


def hold(rows: int, row_bytes: float) -> None:
    """Refuse to hold more rows beside a streaming table than is safe."""
    if rows * row_bytes > SMALL and rows * row_bytes > (limit := available() * HELD_SHARE):
        raise SettingsError(
            f"Only the largest class streams; the others are held in memory. That is {rows:,} rows and "
            f"{size(rows * row_bytes)}, over the limit of {size(limit)} (a sixteenth of free memory). "
            "Use a machine with more memory, fewer columns, or overlap: before."
        )
