"""The command line: one thin command per file. Commands import what they need only when they run."""

import gc
import io
import os
import sys


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":  # paths and names outside ASCII would be unreadable
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    # A run is short and makes few cycles, while collecting during imports and at exit costs a tenth of it.
    gc.set_threshold(1_000_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from .app import app

    try:
        app(prog_name="steelyard")
    finally:
        gc.freeze()
