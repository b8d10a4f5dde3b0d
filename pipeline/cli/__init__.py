"""The command line, with one thin command per file. Commands import what they need only when they run."""

import ctypes
import gc
import io
import os
import platform
import sys

M_ARENA_MAX = -8  # see mallopt(3)


def main() -> None:
    """Run the `steelyard` command."""
    if sys.getfilesystemencoding() == "ascii":  # paths and names outside ASCII would be unreadable
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Garbage collection during imports and at exit would take a tenth of a short run, which makes few cycles.
    gc.set_threshold(1_000_000)
    _share_one_heap()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from .app import app

    try:
        app(prog_name="steelyard")
    finally:
        gc.freeze()


def _share_one_heap() -> None:
    """Let every thread reuse the memory that the others have freed, which lowers the peak."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
