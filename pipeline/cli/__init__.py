"""The command line, with one thin command per file. Commands import what they need only when they run."""

import ctypes
import gc
import io
import os
import platform
import sys

# See mallopt(3).
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_ARENA_MAX = -8
REUSED_BYTES = 30 * 2**20  # freed blocks up to this size are kept; glibc allows at most 32 MB


def main() -> None:
    """Run the `steelyard` command."""
    if sys.getfilesystemencoding() == "ascii":  # paths and names outside ASCII would be unreadable
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Garbage collection during imports and at exit would take a tenth of a short run, which makes few cycles.
    gc.set_threshold(1_000_000)
    _tune_allocator()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from .app import app

    try:
        app(prog_name="steelyard")
    finally:
        gc.freeze()


def _tune_allocator() -> None:
    """Reuse freed memory. Only the command may do this, as it changes the whole process."""
    if platform.libc_ver()[0] != "glibc":
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_ARENA_MAX, 1)  # each thread reuses what the others freed, which lowers the peak
    # glibc returns freed megabytes to the system, so each chunk of work would fault its arrays in afresh.
    libc.mallopt(M_MMAP_THRESHOLD, REUSED_BYTES)
    libc.mallopt(M_TRIM_THRESHOLD, 2 * REUSED_BYTES)
