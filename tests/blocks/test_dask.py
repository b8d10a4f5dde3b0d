"""The dask engine, on a real cluster of separate processes on loopback."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from makers import blobs, mixed, with_rules
from pandas.testing import assert_frame_equal

import steelyard
from steelyard import SettingsError
from steelyard.blocks.engines import engine_for
from steelyard.cli.outputs import Outputs, balance_to_files
from steelyard.io import parquet_folder
from steelyard.sampling.cleaning import regions
from steelyard.settings import Settings
from steelyard.steps.run import Run
from steelyard.validation.schemas.load import load_schema

pytestmark = pytest.mark.xdist_group("dask")


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as made:
        yield made


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(parquet_folder, "BLOCK_CELLS", 1)


def partitioned(table, folder, cuts):
    folder.mkdir()
    for number, rows in enumerate(np.array_split(np.arange(len(table)), cuts)):
        table.iloc[rows].to_parquet(folder / f"part.{number}.parquet", index=False)
    return folder


def settings_for(cluster, **changes):
    return (
        Settings()
        .standalone()
        .changed(target="label", engine="dask", scheduler=cluster.scheduler_address, **changes)
    )


def on_dask(cluster, folder, **changes):
    outputs = Outputs(folder.with_suffix(".out"), folder.with_suffix(".lineage.parquet"), None)
    facts, _ = balance_to_files(folder, outputs, settings_for(cluster, **changes), force=True)
    return parquet_folder.read_folder(outputs.table), pd.read_parquet(outputs.lineage), facts


def assert_as_local(got, table, **changes):
    rows, lineage, facts = got
    local = steelyard.balance(table, "label", **changes)
    assert_frame_equal(lineage, local.lineage)
    assert_frame_equal(rows, local.table, rtol=1e-9, check_exact=False, check_categorical=False)
    assert (facts["rows"], facts["verdict"], facts["roles"]) == tuple(
        local.report[k] for k in ("rows", "verdict", "roles")
    )
    return local


@pytest.mark.parametrize(
    ("changes", "cuts"),
    [
        ({}, 13),
        ({"test_size": 0.25}, [0, 1, 2500, 2501]),
        ({"method": "smote", "rule": "enn"}, 3),
        ({"method": "akn-random-smote", "overlap": "after"}, 4),
        ({"method": "normal-smote", "rule": "tomek", "undersample": 0.2}, 5),
        ({"rule": "renn", "undersample": 0.2, "undersampler": "near-miss", "enforce": False}, 3),
        ({"rule": "cnn", "undersample": 0.2, "undersampler": "cluster-centroids", "enforce": False}, 3),
        ({"rule": "ncr", "undersample": 0.2, "undersampler": "hardness", "enforce": False}, 3),
        ({"method": "random-smote", "normalized": True}, 1),
        ({"method": "prowsyn"}, 3),
        ({"method": "kmeans-smote"}, 3),
        ({"method": "adasyn"}, 3),
    ],
    ids=str,
)
def test_partitions_change_nothing(cluster, tmp_path, changes, cuts):
    table, changes = mixed(1, (4500, 300, 60)), {"enforce": False, "neighbours": 3, **changes}
    got = on_dask(cluster, partitioned(table, tmp_path / "in", cuts), **changes)
    assert assert_as_local(got, table, **changes).report["rows"]["deleted"]


def test_a_folder_partitioned_by_class(cluster, tmp_path):
    table = blobs(0, (3000, 100)).sort_values("label", kind="stable", ignore_index=True)
    table.to_parquet(tmp_path / "in", partition_cols=["label"])
    (tmp_path / "in" / "_SUCCESS").touch()
    assert_as_local(on_dask(cluster, tmp_path / "in"), table)


def test_schema_failures_are_found_across_partitions(cluster, tmp_path):
    table = blobs(0, (4000, 100)).assign(key=lambda t: [f"k{n}" for n in t.index])
    table.loc[3900, "key"], table.loc[2000, "x0"] = "k7", 1e3
    schema = load_schema(
        pa.DataFrameSchema({"key": pa.Column(str, unique=True), "x0": pa.Column(float, pa.Check.lt(99))})
    )
    settings = settings_for(cluster)
    with engine_for(settings.run) as engine, pytest.raises(steelyard.DataError) as refusal:
        Run(settings, partitioned(table, tmp_path / "in", 4), schema, engine=engine).complete()
    assert refusal.value.failures[["row", "column"]].to_numpy().tolist() == [[2000, "x0"], [3900, "key"]]


def test_a_minority_too_large_to_hold_is_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("steelyard._utils.memory.SMALL", 0)
    monkeypatch.setattr("steelyard._utils.memory.available", lambda: 10_000)
    with pytest.raises(steelyard.SettingsError, match=r"held in memory\. That is 100 rows"):
        on_dask(cluster, partitioned(blobs(0, (2000, 100)), tmp_path / "in", 2))


def test_files_that_disagree_are_refused(tmp_path):
    folder = partitioned(blobs(), tmp_path / "in", 2)
    blobs().drop(columns="x1").to_parquet(folder / "z.parquet")
    with pytest.raises(steelyard.DataError, match="differ in the columns 'x1'"):
        parquet_folder.read_folder(folder)


def test_killed_workers_are_survived(cluster, tmp_path):
    class Mortal(WorkerPlugin):
        """Kills its worker in the middle of the work, at most once for each marker."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            marker = tmp_path / f"die-at-{self.started}"
            if marker.exists():
                marker.unlink()
                os.kill(os.getpid(), signal.SIGKILL)

    table = blobs(0, (6000, 200), apart=0.5)
    for number in (5, 22):
        (tmp_path / f"die-at-{number}").touch()
    with Client(cluster, set_as_default=False) as client:
        client.register_plugin(Mortal(), name="mortal")
        got = on_dask(cluster, partitioned(table, tmp_path / "in", 6))
        client.unregister_worker_plugin("mortal")
    assert not list(tmp_path.glob("die-at-*"))
    assert_as_local(got, table)


def test_an_interrupted_run_leaves_no_output_and_a_rerun_needs_no_set_up(tmp_path):
    partitioned(blobs(0, (3000, 100), columns=30), tmp_path / "in", 2)
    command = [
        sys.executable,
        "-m",
        "steelyard",
        "balance",
        "in",
        "-t",
        "label",
        "-o",
        "out",
        "--engine",
        "dask",
    ]
    with subprocess.Popen([*command, "--ratio", "400"], cwd=tmp_path, start_new_session=True) as process:
        while process.poll() is None and not list(tmp_path.glob(".steelyard-*/out/*.parquet")):
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGKILL)
    assert [path.name for path in tmp_path.iterdir() if path.name[0] != "."] == ["in"]
    done = subprocess.run(
        [*command, "--workers", "1"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert not done.stderr
    assert pd.read_parquet(Path(tmp_path, "out"))["label"].value_counts().nunique() == 1


def test_learned_rules_give_the_local_engines_rows(cluster, tmp_path):
    table = with_rules(sizes=(2500, 150))
    local = assert_as_local(on_dask(cluster, partitioned(table, tmp_path / "in", 3)), table)
    assert local.report["rules"]


@pytest.mark.parametrize(
    "check", [lambda cells: cells.mean() < 1e9, lambda cells: cells < cells.mean() + cells.std()]
)
def test_a_check_on_the_whole_column_is_never_judged_by_block(cluster, tmp_path, check):
    schema = load_schema(pa.DataFrameSchema({"x0": pa.Column(float, pa.Check(check))}))
    settings = settings_for(cluster)
    with engine_for(settings.run) as engine, pytest.raises(SettingsError, match="one block at a time"):
        Run(
            settings, partitioned(blobs(0, (4000, 100)), tmp_path / "in", 4), schema, engine=engine
        ).complete()


def test_a_cluster_with_another_version_is_named(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("steelyard.blocks.engines.VERSION", "99.0")
    with pytest.raises(SettingsError, match=f"has Steelyard {steelyard.__version__}. Install 99.0"):
        on_dask(cluster, partitioned(blobs(), tmp_path / "in", 2))
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_a_cluster_without_workers_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("steelyard.blocks.engines.WAIT_SECONDS", 0.2)
    empty = LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with empty, pytest.raises(SettingsError, match="no workers"):
        on_dask(empty, partitioned(blobs(), tmp_path / "in", 2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("sys.modules['steelyard'] = None", "the worker .* has no Steelyard"),
        ("os.access = lambda path, mode: not mode & os.R_OK", "the worker .* cannot read"),
        ("os.access = lambda path, mode: not mode & os.W_OK", "the worker .* cannot write in"),
    ],
)
def test_an_unfit_worker_is_named_and_nothing_is_written(tmp_path, change, message):
    made = LocalCluster(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with made, Client(made) as client:
        client.run(exec, f"import os, sys; {change}", {})
        with pytest.raises(SettingsError, match=message):
            on_dask(made, partitioned(blobs(), tmp_path / "in", 2))
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_regions_borrowed_levels_and_sentinels_are_as_local(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(regions, "MAX_EXACT_ROWS", 1000)
    monkeypatch.setattr(regions, "RARE_ROWS_PER_REGION", 25)
    table = blobs(sizes=(2700, 300))
    city = np.random.default_rng(0).integers(200, size=len(table))
    table = table.assign(city=[f"c{n}" for n in city], state=[f"s{n % 10}" for n in city], height=city / 7)
    table.loc[::500, "x0"] = 99_999_999
    got = on_dask(cluster, partitioned(table, tmp_path / "cities", [700, 1900]), normalized=True)
    local = assert_as_local(got, table, normalized=True)
    assert local.report["search"] == "regions"
