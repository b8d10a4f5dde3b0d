"""The command line: one thin command per file. Commands import what they need only when they run."""

import gc
import io
import sys


def main() -> None:
    # A run is short and makes few cycles, while collecting during imports and at exit costs a tenth of it.
    gc.set_threshold(1_000_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    from .app import app

    try:
        app(prog_name="steelyard")
    finally:
        gc.freeze()
