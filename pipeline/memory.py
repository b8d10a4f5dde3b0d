"""Refuse work that cannot fit in memory before starting it."""

from contextlib import suppress
from pathlib import Path

from .errors import SettingsError

SMALL = 2**26  # bytes that are not worth asking the system about
HELD_SHARE = 1 / 16  # of free memory: held rows are copied several times, here and on each worker


def available() -> int:
    """Bytes of free memory, within a container's limit."""
    import psutil

    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free


def size(count: float) -> str:
    """
    >>> size(2.5e9)
    '2.5 GB'
    """
    return f"{count / 1e9:,.1f} GB" if count >= 1e8 else f"{count / 1e6:,.1f} MB"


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
