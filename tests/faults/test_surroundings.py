"""Steelyard works in the process, machine and clone that it is given, and leaves them as they were."""

import csv
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from joblib import Parallel, delayed, parallel_config
from makers import blobs
from repos import Repo, loans
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info, threadpool_limits

import steelyard
from steelyard._utils import threads

SEARCH = """
import hashlib, numpy as np
from steelyard.preprocessing.rows import Points
from steelyard.neighbors.search import nearest
points = Points(np.random.default_rng(0).random((9000, 4)), np.empty((9000, 0), np.int32))
print(hashlib.sha256(nearest(points, points, 3).index).hexdigest())
"""
FULL_DISK = """
import numba.core.caching
def fail(*arguments): raise OSError(28, "No space left on device")
numba.core.caching.IndexDataCacheFile.save = fail
"""


def python(code, **environment):
    return subprocess.check_output([sys.executable, "-c", code], env=os.environ | environment, text=True)


def test_the_search_does_not_depend_on_numba_or_its_cache(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    expected = python(SEARCH, NUMBA_DISABLE_JIT="1")
    assert python(FULL_DISK + SEARCH, **cache) == expected
    assert python(SEARCH, **cache) == expected
    files = list(tmp_path.rglob("*.nb?"))
    assert files
    for file in files:
        file.write_bytes(b"")
    assert python(SEARCH, **cache) == expected


def test_cpu_quotas_and_joblibs_workers_limit_the_threads():
    assert (
        python("from steelyard._utils import threads; print(threads.count())", LOKY_MAX_CPU_COUNT="1")
        == "1\n"
    )
    with parallel_config("loky", inner_max_num_threads=1):
        assert Parallel(2)(delayed(threads.count)() for _ in range(2)) == [1, 1]


def test_calls_from_several_threads_leave_the_process_as_it_was(here):
    def state():
        return (
            [pool["num_threads"] for pool in threadpool_info()],
            csv.field_size_limit(),
            list(sys.path),
            pa.cpu_count(),
        )

    def run(number):
        return steelyard.balance("t.csv", "label", schema="s.py:S", threads=1 + number % 4).table

    blobs().to_csv("t.csv", index=False)
    Path("s.py").write_text("import pandera.pandas as pa\nS = pa.DataFrameSchema({'x0': pa.Column(float)})")
    expected = run(0)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as pool:
        before = state()
        assert all(table.equals(expected) for table in pool.map(run, range(24)))
        assert state() == before


def test_a_result_can_be_pickled():
    result = steelyard.balance(blobs(), "label", test_size=0.2)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.report == result.report
    assert all(
        getattr(copy, name).equals(getattr(result, name))
        for name in ("table", "test", "lineage", "set_aside")
    )


def test_compare_takes_a_path_as_text(here):
    blobs().to_csv("t.csv", index=False)
    assert (
        len(
            steelyard.compare(
                "t.csv", "label", model="logistic", grid={"method": ["none"]}, threads=1
            ).ranking
        )
        == 4
    )


class KnowsClassesAsNumbers(LogisticRegression):
    """As XGBoost's classifier does."""

    def fit(self, X, y):
        return super().fit(X, np.asarray(y, int))


def test_a_boolean_y_with_an_estimator_that_numbers_the_classes():
    X, y = blobs().drop(columns="label"), blobs()["label"] == "c1"
    for threshold in ("balanced", "tuned"):
        model = steelyard.BalancedClassifier(KnowsClassesAsNumbers(max_iter=999), threshold=threshold).fit(
            X, y
        )
        assert model.classes_.dtype == model.predict(X).dtype == bool
        assert model.score(X, y) > 0.7


def test_a_clone_with_windows_line_ends_has_the_same_deps(tmp_path):
    repo = Repo.create(tmp_path)
    loans().to_csv(repo.path / "my [loans].csv", index=False)
    repo.run("steelyard", "init", "my [loans].csv", "-t", "label")
    repo.commit()
    repo.run("git", "clone", "-q", "-c", "core.autocrlf=true", ".", "../clone")
    assert b"\r\n" in (tmp_path / "clone/params.yaml").read_bytes()
    for dep in (repo.path / "my [loans].csv", *repo.path.glob("schemas/*")):
        assert (tmp_path / "clone" / dep.relative_to(repo.path)).read_bytes() == dep.read_bytes()


def test_a_path_outside_ascii_in_an_ascii_locale(tmp_path):
    (tmp_path / "prêts").mkdir()
    repo = Repo.create(tmp_path / "prêts")
    loans().rename(columns={"label": "état"}).to_csv(repo.path / "données.csv", index=False)
    ascii_only = "env", "LC_ALL=C", "PYTHONUTF8=0", "PYTHONCOERCECLOCALE=0", "steelyard"
    repo.run(*ascii_only, "init", "données.csv", "-t", "état")
    repo.run(*ascii_only, "stage", "validate")
    assert "état" in pd.read_parquet(repo.path / "artifacts/validate/table.parquet")
