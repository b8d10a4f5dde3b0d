"""Dask from bucket to bucket gives the local engine's rows."""

import io
import json
import os
import signal
import time
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from buckets import SECRET, cut_off
from distributed import Client, LocalCluster
from repos import loans, run_stages

from steelyard.io import parquet_folder

pytestmark = pytest.mark.xdist_group("dask")


@pytest.fixture(scope="module")
def cluster(server):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "env": cut_off(server.endpoint)}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as made:
        yield made


@pytest.fixture
def on_dask(cluster, monkeypatch):
    monkeypatch.setattr(parquet_folder, "BLOCK_CELLS", 1)
    return ["--engine", "dask", "--scheduler", cluster.scheduler_address]


def in_parts(bucket, table, name="in"):
    """Put a table in the bucket as three files, and in this folder as one."""
    for number, rows in enumerate(np.array_split(np.arange(len(table)), 3)):
        bucket.put(f"{name}/part-{number}.parquet", table.iloc[rows].to_parquet(index=False))
    table.to_parquet(f"{name}.parquet", index=False)
    return bucket.url(name)


def assert_same_rows(bucket, name):
    """Read the parts as any other tool would, by the types of the first."""
    Path(name).mkdir()
    for key, content in bucket.contents(f"{name}/").items():
        Path(name, key).write_bytes(content)
    pd.testing.assert_frame_equal(pd.read_parquet(name), pd.read_parquet(f"{name}.parquet"), rtol=1e-9)


def test_balance_survives_a_killed_worker_and_a_failing_store(server, bucket, cluster, on_dask, command):
    source = in_parts(bucket, loans(3000))
    command("balance", "in.parquet", "-t", "label", "--test-size", "0.2", "-o", "out.parquet")
    with Client(cluster, set_as_default=False) as client:
        victim, *_ = client.run(os.getpid).values()
    reads, writes, refused = count(), count(), []
    down_until = 0.0

    def fault(method, path):
        nonlocal down_until
        if method == "GET" and "part-" in path and next(reads) == 30:
            os.kill(victim, signal.SIGKILL)
        if method == "PUT" and "part-" in path and next(writes) == 1:
            down_until = time.monotonic() + 2
        if time.monotonic() < down_until:
            refused.append(path)
            return "500 Internal Server Error", "Unavailable"

    server.fault = fault
    command("balance", source, "-t", "label", "--test-size", "0.2", "-o", bucket.url("out"), *on_dask)
    assert next(reads) > 30
    assert refused
    assert_same_rows(bucket, "out")
    assert_same_rows(bucket, "out.test")
    assert not bucket.keys(".")


def test_diff_gives_the_local_findings(bucket, artifacts, on_dask, command):
    new = in_parts(bucket, loans(3000, seed=1).assign(age=lambda table: table["age"] * 12))
    for reference in (bucket.put("release", artifacts / "release"), in_parts(bucket, loans(3000), "old")):
        local = json.loads(command("diff", reference, "in.parquet", "--json", status=5))
        found = json.loads(command("diff", reference, new, "--json", *on_dask, status=5))
        assert found["findings"] == local["findings"]
        assert found["drifted"] == ["age"]


@pytest.mark.parametrize(("name", "made"), [("apply", "release"), ("predict", "train")])
def test_serving_gives_the_local_rows_and_report(bucket, artifacts, on_dask, command, name, made):
    table = loans(3000, seed=1).assign(debt=lambda table: table["debt"] * 3)
    table.loc[[5, 2900], "region"] = ["east", "west"]
    table.loc[[1500, 2999], "income"] = np.inf
    table.loc[2000, "age"] = None
    source = in_parts(bucket, table)
    served = [name, bucket.put(made, artifacts / made)]

    refusal = command(*served, source, "-o", bucket.url("out"), *on_dask, status=3)
    assert refusal == command(*served, "in.parquet", "-o", "out.parquet", status=3).replace(
        "in.parquet", source
    )
    assert "row 3000" in refusal
    assert not bucket.keys("out") + bucket.keys(".")

    options = ["--set-aside", "0.001", "--json"]
    local = json.loads(command(*served, "in.parquet", "-o", "out.parquet", *options))
    found = json.loads(command(*served, source, "-o", bucket.url("out"), *options, *on_dask))
    for report in (local, found):
        del report["written"]
        for finding in report["findings"]:
            finding["values"] = len(finding["values"])  # they are only examples
    assert found == local
    assert found["drift"]
    assert_same_rows(bucket, "out")
    aside = pd.read_parquet(io.BytesIO(bucket.get("out.set-aside.parquet")))
    pd.testing.assert_frame_equal(aside, pd.read_parquet("out.set-aside.parquet"))


def test_blocks_that_need_different_types_are_given_one(bucket, on_dask, command, tmp_path):
    loans().astype({"age": "int8"}).to_parquet("loans.parquet")
    release = run_stages(tmp_path, input="loans.parquet", normalized=False)
    table = loans(3000, seed=1)
    table.loc[2500, "age"] = 999
    command("apply", release, in_parts(bucket, table), "-o", bucket.url("out"), *on_dask)
    command("apply", release, "in.parquet", "-o", "out.parquet")
    assert_same_rows(bucket, "out")
    assert pd.read_parquet(min(Path("out").iterdir())).attrs == pd.read_parquet("out.parquet").attrs != {}


def test_a_rule_across_rows_is_never_judged_by_block(bucket, artifacts, on_dask, command):
    Path("schema.yaml").write_text("columns: {income: {unique: true}}")
    arguments = [artifacts / "release", in_parts(bucket, loans(3000)), "--schema", "schema.yaml"]
    assert "one block at a time" in command("apply", *arguments, "-o", bucket.url("out"), *on_dask, status=2)


def test_a_worker_that_may_not_write_is_named_before_any_work(server, bucket, on_dask, command):
    source = in_parts(bucket, loans(3000))
    server.fault = lambda method, path: ("403 Forbidden", "AccessDenied") if method == "PUT" else None
    server.requests.clear()
    said = command("balance", source, "-t", "label", "-o", bucket.url("new/out"), *on_dask, status=2)
    assert f"cannot write in {bucket.url('new')}. " in said
    assert "access was refused" in said
    assert SECRET not in said
    assert not [path for method, path in server.requests if "part-" in path]
