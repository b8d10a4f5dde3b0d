"""The command line, with one thin command per file. Commands import what they need only when they run."""

import gc
import io
import os
import sys


def main() -> None:
    """Run the `steelyard` command."""
    if sys.getfilesystemencoding() == "ascii":  # paths and names outside ASCII would be unreadable
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # Garbage collection during imports and at exit would take a tenth of a short run, which makes few cycles.
    gc.set_threshold(1_000_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from .app import app

    try:
        app(prog_name="steelyard")
    finally:
        gc.freeze()
