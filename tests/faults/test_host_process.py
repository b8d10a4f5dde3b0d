"""As a library, Steelyard leaves its host process as it found it. Each test needs a fresh process."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from steelyard._utils.host import LIBRARY_VARIABLES

ROOT = Path(__file__).parents[2]
STATE = """
import gc, multiprocessing, os, random, sys
import numpy as np

def state():
    generators = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    return {
        "environment": dict(os.environ),
        "generators": hash(str(generators)),
        "start method": multiprocessing.get_start_method(allow_none=True),
        "collector": gc.get_threshold(),
        "path": list(sys.path),
    }

before = state()
import steelyard
"""
CALLS = {
    "report": """
result = steelyard.balance("data/hypothyroid.csv", "label", schema="schemas/hypothyroid.yaml")
result.report, result._repr_html_()
steelyard.compare(result.table[::5], "label", model="boosting", trees=2, folds=2, repeats=1, threads=1)
""",
    "model": 'steelyard.load_model("tests/fixtures/model-0.3.0-lightgbm.skops")',
}


def run(code, **variables):
    # A Dask cluster that an earlier test started has left its MALLOC_ variables in this process.
    left_out = (*LIBRARY_VARIABLES, "MALLOC_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(left_out)}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=ROOT, env=kept | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, scikit-learn's variables for OpenMP stay")
@pytest.mark.parametrize("call", CALLS)
def test_the_environment_the_generators_and_the_start_method_stay(call):
    changed = "print([name for name, value in state().items() if value != before[name]])"
    assert run(f"{STATE}\n{CALLS[call]}\n{changed}") == "[]\n"


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has the threshold")
def test_importing_leaves_the_allocator_alone():
    code = """
import ctypes, numpy as np, pandas, pyarrow
import steelyard
steelyard.balance

class Info(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in "arena ord sm mapped a b c d e f".split()]

libc = ctypes.CDLL(None)
libc.mallinfo.restype = Info
before = libc.mallinfo().mapped
block = np.empty(20 * 2**20, np.uint8)
print(libc.mallinfo().mapped - before)
"""
    assert run(code) == "1\n"


def test_one_thread_holds_for_pools_that_load_later_and_they_get_their_threads_back():
    code = """
import steelyard
steelyard.balance("data/hypothyroid.csv", "label", threads=1)
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info, threadpool_limits

def counts():
    return {pool["num_threads"] for pool in threadpool_info()}

seen = set()

class Noting(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        seen.update(counts())
        return super().fit(X, y)

threadpool_limits(2)
quick = {"folds": 2, "repeats": 1, "grid": {"method": ["duplicate"]}}
steelyard.compare("data/hypothyroid.csv", "label", model=Noting(), threads=1, **quick)
print(seen, counts())
"""
    assert run(code) == "{1} {2}\n"
