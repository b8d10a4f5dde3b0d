"""Let a schema in Python import the modules beside it."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import RLock

_lock = RLock()


@contextmanager
def importing_from(folders: Sequence[Path]) -> Iterator[None]:
    """Put folders on `sys.path` inside this block. Several threads may do so at once."""
    entries = list(map(str, folders))
    with _lock:
        sys.path += entries
    try:
        yield
    finally:
        with _lock:
            for entry in entries:
                del sys.path[max(n for n, found in enumerate(sys.path) if found == entry)]
