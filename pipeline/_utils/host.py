"""Leave the host process as it was found, whatever the libraries that Steelyard loads do to it."""

import multiprocessing
import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

# What pandera sets when it is imported, for Spark.
LIBRARY_VARIABLES = ["SPARK_LOCAL_IP", "PYARROW_IGNORE_TIMEZONE"]
# What scikit-learn, joblib and threadpoolctl set, for Intel's OpenMP. On other systems than Linux, a program
# that loads two OpenMP libraries would crash without them, so there they stay.
if sys.platform == "linux":
    LIBRARY_VARIABLES += ["KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK"]


@contextmanager
def untouched() -> Iterator[None]:
    """Undo what libraries do to the environment and to multiprocessing's start method inside this block.

    joblib fixes the start method by asking for it, after which the program could no longer choose one.
    """
    absent = [name for name in LIBRARY_VARIABLES if name not in os.environ]
    was_open = multiprocessing.get_start_method(allow_none=True) is None
    try:
        yield
    finally:
        for name in absent:
            os.environ.pop(name, None)
        usual = multiprocessing.get_all_start_methods()[0]
        if was_open and multiprocessing.get_start_method(allow_none=True) == usual:
            multiprocessing.set_start_method(None, force=True)


def import_quietly(name: str, package: str) -> ModuleType:
    """Import one of Steelyard's modules, and with it the libraries that it needs."""
    if "rich.style" not in sys.modules:
        # scikit-learn imports it, whenever that is first needed, and it draws from Python's own generator.
        state = random.getstate()
        import_module("rich.style")
        random.setstate(state)
    with untouched():
        return import_module(name, package)
