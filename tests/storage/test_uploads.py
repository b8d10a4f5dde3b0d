"""An output in a bucket is whole or recognisably absent, whichever request is the last to succeed."""

import subprocess
import sys
from itertools import count

import pandas as pd
import pyarrow as pa
import pytest
from repos import loans

import steelyard
from steelyard._utils import stores
from steelyard._utils.atomic import transaction
from steelyard._utils.locations import as_location
from steelyard.blocks.table import Table
from steelyard.io.parquet_folder import read_folder
from steelyard.io.write import write_table
from steelyard.io.write_folder import write_folder

DOWN = "500 Internal Server Error", "Unavailable"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(stores, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)


def visible(bucket):
    return {key: content for key, content in bucket.contents().items() if not key.startswith(".")}


def write_both(bucket, value):
    """A folder of three parts and its companion, in one transaction."""
    folder, companion = as_location(bucket.url("out")), as_location(bucket.url("out.test.csv"))
    rows = pd.DataFrame({"run": [value]})
    with transaction([folder, companion]) as new:
        write_folder(Table.of(rows) + Table.of(rows) + Table.of(rows), new[folder])
        write_table(rows, new[companion])


def test_no_moment_shows_a_part_or_a_mixture_as_whole(server, bucket, tmp_path):
    """The bucket is looked at before each change, which is all that a kill or a lost store could leave."""
    write_both(bucket, 1)
    old = visible(bucket)
    states = []

    def look(method, path):
        if method not in ("GET", "HEAD"):
            with server.one_at_a_time:
                states.append(visible(bucket))

    server.fault = look
    write_both(bucket, 2)
    server.fault = None
    new = visible(bucket)
    assert sorted(new) == sorted(old) == bucket.keys()
    unfinished = [state for state in states if "out/0-INCOMPLETE.parquet" in state]
    assert any(1 < len(state) < 5 for state in unfinished)
    for state in (state for state in states if state not in unfinished):
        assert state in (old, new) or not any(key.startswith("out/") for key in state)

    (tmp_path / "left").mkdir()
    for key, content in unfinished[-1].items():
        if key.startswith("out/"):
            (tmp_path / "left" / key.removeprefix("out/")).write_bytes(content)
    with pytest.raises(steelyard.DataError, match="is incomplete"):
        read_folder(as_location(bucket.put("left", tmp_path / "left")))
    with pytest.raises(pa.ArrowInvalid):
        pd.read_parquet(tmp_path / "left")


@pytest.mark.parametrize("failure", [DOWN, ("403 Forbidden", "AccessDenied")])
def test_a_failed_upload_keeps_the_earlier_outputs(server, bucket, command, impatient, failure):
    loans().to_csv("in.csv", index=False)
    arguments = ["balance", "in.csv", "-t", "label", "--test-size", "0.2", "-o", bucket.url("out.csv")]
    command(*arguments)
    before = bucket.contents()
    assert "exists" in command(*arguments, status=2)
    server.fault = lambda method, path: failure if method == "PUT" and path.endswith("test.csv") else None
    said = command(*arguments, "--seed", "1", "--force", status=1 if failure == DOWN else 2)
    assert f"Cannot write {bucket.url('out.test.csv')}:" in said
    assert bucket.contents() == before


def test_a_killed_run_leaves_no_output_and_does_not_hinder_the_next(server, bucket, command):
    loans().to_csv("in.csv", index=False)
    arguments = ["balance", "in.csv", "-t", "label", "--test-size", "0.2", "-o", bucket.url("out.csv")]
    with subprocess.Popen([sys.executable, "-m", "steelyard", *arguments]) as process:
        server.fault = lambda method, path: process.kill() if path.endswith(".partial/out.test.csv") else None
    server.fault = None
    assert process.returncode < 0
    assert bucket.keys()
    assert not visible(bucket)
    command(*arguments)
    assert list(visible(bucket)) == ["out.csv", "out.test.csv"]


def test_a_store_that_fails_for_a_moment_is_waited_for(server, bucket, command, monkeypatch):
    monkeypatch.setattr(stores, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    loans().to_csv("in.csv", index=False)
    command("balance", "in.csv", "-t", "label", "-o", "out.csv")
    writes = count()
    server.fault = lambda method, path: DOWN if method == "PUT" and next(writes) % 3 < 2 else None
    command("balance", "in.csv", "-t", "label", "-o", bucket.url("out.csv"))
    server.fault = None
    assert next(writes) > 4
    assert bucket.contents() == {"out.csv": as_location("out.csv").read_bytes()}


def test_an_input_or_other_peoples_objects_are_never_replaced(bucket, command):
    source = bucket.put("data/in.csv", loans().to_csv(index=False).encode())
    bucket.put("theirs.csv/notes.txt", b"notes")
    bucket.put("theirs.json/notes.txt", b"notes")
    before = bucket.contents()
    balance = ["balance", source, "-t", "label", "--force", "-o"]
    assert "is the input" in command(*balance, source, status=2)
    assert "contains the input" in command(*balance, bucket.url("data"), "--engine", "dask", status=2)
    assert "other files in it" in command(*balance, bucket.url("theirs.csv"), status=2)
    assert "is a folder" in command(
        "diff", source, source, "--force", "--report", bucket.url("theirs.json"), status=2
    )
    assert bucket.contents() == before
