"""A URL gives what the same file gives from a disk, and its credentials are written nowhere."""

import io
import json
import socket
import sys
import traceback
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import fsspec
import pandas as pd
import pytest
from buckets import KEY, SECRET
from repos import loans

import steelyard
from steelyard._utils import memory
from steelyard._utils.folders import digest
from steelyard._utils.locations import as_location
from steelyard.io.write import write_table


@pytest.fixture
def table(bucket):
    loans().to_csv("loans.csv", index=False)
    return bucket.put("loans.csv", Path("loans.csv"))


def with_login(url, key=KEY):
    return url.replace("://", f"://{key}:{SECRET}@")


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("s3://lake/a b/t[1].csv", "s3://lake/a b/t[1].csv"),
        (Path("s3://KEY:SECRET@lake/t.csv"), "s3://lake/t.csv"),
        ("S3://lake/folder/", "s3://lake/folder"),
        ("s3://KEY:12/ab+c@lake/t.csv", "s3://lake/t.csv"),
        ("s3://lake/me@home.csv", "s3://lake/me@home.csv"),
        ("sftp://me:p@ss@host:22/t.csv", "sftp://host:22/t.csv"),
        ("https://me:pa/ss@host/t.csv?sig=abc", "https://host/t.csv"),
        ("https://token@host/t.csv", "https://host/t.csv"),
        ("http://host:8000/me@home.csv", "http://host:8000/me@home.csv"),
        ("abfss://box@account.dfs.core.windows.net/t.csv", "abfss://box@account.dfs.core.windows.net/t.csv"),
        ("simplecache::s3://KEY:SECRET@lake/t.csv", "simplecache::s3://lake/t.csv"),
        ("zip://t.csv::https://me:pass@host/all.zip?sig=abc", "zip://t.csv::https://host/all.zip"),
    ],
)
def test_a_url_is_shown_without_its_credentials(given, shown):
    assert str(as_location(given)) == shown


def test_other_names_are_paths(tmp_path):
    assert as_location((tmp_path / "a b.csv").as_uri()) == tmp_path / "a b.csv"
    assert as_location("C://data/t.csv") == Path("C://data/t.csv")


@pytest.mark.parametrize("ending", ["csv", "tsv.gz", "parquet", "xlsx"])
def test_each_format_gives_the_local_bytes(bucket, command, ending):
    write_table(loans(), Path(f"in.{ending}"))
    source = bucket.put(f"raw/in [1].{ending}", Path(f"in.{ending}"))
    options = ["-t", "label", "--test-size", "0.2"]
    command("balance", f"in.{ending}", *options, "-o", f"out/b.{ending}", "--lineage", "out/lineage.csv")
    output = ["-o", bucket.url(f"out/b.{ending}"), "--lineage", bucket.url("out/lineage.csv")]
    assert f"Wrote {bucket.url('out/b')}" in command("balance", source, *options, *output)
    assert bucket.contents("out/") == {file.name: file.read_bytes() for file in Path("out").iterdir()}


def test_a_partitioned_folder_reads_and_hashes_as_on_a_disk(bucket):
    loans().to_parquet("parts", partition_cols=["region"])
    Path("parts/_SUCCESS").touch()
    url = bucket.put("parts", Path("parts"))
    bucket.put("parts/", b"")  # as a console makes a folder
    pd.testing.assert_frame_equal(*(steelyard.balance(name, "label").table for name in (url + "/", "parts")))
    assert digest(as_location(url)) == digest(Path("parts"))


def test_other_file_systems_take_the_same_path(command):
    loans().to_csv("memory://steelyard/in.csv", index=False)
    loans().to_csv("in.zip", index=False, compression={"method": "zip", "archive_name": "in.csv"})
    command("balance", "memory://steelyard/in.csv", "-t", "label", "-o", "memory://steelyard/new/out.csv")
    command("balance", f"zip://in.csv::{Path('in.zip').absolute().as_uri()}", "-t", "label", "-o", "out.csv")
    memory_system = fsspec.filesystem("memory")
    assert memory_system.ls("steelyard/new", detail=False) == ["/steelyard/new/out.csv"]
    assert memory_system.cat_file("steelyard/new/out.csv") == Path("out.csv").read_bytes()
    command("diff", "out.csv", "out.csv", "--report", "memory://steelyard.json")
    assert json.loads(memory_system.cat_file("steelyard.json"))["drifted"] == []
    memory_system.rm(["steelyard", "steelyard.json"], recursive=True)


def test_the_web_is_only_read(bucket, table, command):
    assert "can only be read" in command(
        "balance", table, "-t", "label", "-o", bucket.signed("o.csv"), status=2
    )
    with pytest.raises(steelyard.SettingsError, match="can only be read"):
        steelyard.balance(table, "label").save_report(bucket.signed("report.md"))


def test_the_other_commands_take_urls(bucket, table, command):
    command("schema", table, "-t", "label", "-o", bucket.url("schema.yaml"))
    Path("schema.yaml").write_bytes(bucket.get("schema.yaml"))
    command("validate", table, "--schema", "schema.yaml", "--failures", bucket.url("failures.csv"))
    command("balance", table, "-t", "label", "-o", bucket.url("b.csv"))
    command("check", table, bucket.url("b.csv"), "-t", "label", "--report", bucket.url("check.json"))
    command("diff", table, "loans.csv", "--report", bucket.url("diff.html"))
    steelyard.balance(table, "label").save_report(bucket.url("result.json"))
    assert (
        json.loads(bucket.get("result.json"))["input"]
        == json.loads(bucket.get("check.json"))["input"]
        == table
    )
    assert len(bucket.keys()) == 7


def test_a_release_and_a_model_serve_from_a_bucket(bucket, table, artifacts, command):
    release = bucket.put("release", artifacts / "release")
    local = steelyard.load_release(artifacts / "release")
    pd.testing.assert_frame_equal(steelyard.load_release(release).unbalanced, local.unbalanced)
    steelyard.load_model(artifacts / "train").save(bucket.url("model/model.skops"))
    for name, there, here in (("apply", release, "release"), ("predict", bucket.url("model"), "train")):
        command(name, there, table, "-o", bucket.url(f"{name}.csv"))
        command(name, artifacts / here, "loans.csv", "-o", f"{name}.csv")
        assert bucket.get(f"{name}.csv") == Path(f"{name}.csv").read_bytes()
    assert steelyard.diff(release, table).drifted == []

    bucket.put("release/test.parquet", bucket.get("release/train.parquet"))
    with pytest.raises(steelyard.DataError, match=r"'test\.parquet' does not match its hash"):
        steelyard.load_release(release)


def test_an_object_that_changed_is_read_anew(bucket, table):
    assert steelyard.balance(table, "label").report["rows"]["input"] == 400
    bucket.put("loans.csv", loans(480).to_csv(index=False).encode())
    assert steelyard.balance(table, "label").report["rows"]["input"] == 480


def test_a_table_too_large_for_memory_is_not_downloaded(server, table, command, monkeypatch):
    monkeypatch.setattr(memory, "SMALL", 0)
    monkeypatch.setattr(memory, "available", lambda: 1000)
    server.requests.clear()
    assert "over the limit" in command("balance", table, "-t", "label", "-o", "out.csv", status=3)
    assert not [path for method, path in server.requests if method == "GET" and path.endswith("loans.csv")]


def test_what_is_missing_is_named(bucket, table, command):
    absent = bucket.url("absent.csv")
    assert f"There is no file {absent}." in command("balance", absent, "-t", "label", "-o", "o.csv", status=2)
    assert "no release folder" in command("apply", bucket.url("none"), table, "-o", "o.csv", status=2)
    assert bucket.url("none") in command("predict", bucket.url("none"), table, "-o", "o.csv", status=2)
    said = command("balance", table, "-t", "label", "-o", "s3://no-such-bucket/o.csv", status=2)
    assert "there is no bucket s3://no-such-bucket" in said
    assert "no store named 's4'" in command("balance", "s4://a/b.csv", "-t", "label", "-o", "o.csv", status=2)


def test_a_missing_extra_is_named(table, command, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    known = sys.modules["fsspec.registry"]
    monkeypatch.setattr(known, "registry", {})
    assert "its [s3] extra" in command("balance", table, "-t", "label", "-o", "o.csv", status=2)


@pytest.mark.parametrize("key", ["AKIAOTHER", None])
def test_refused_access_is_not_taken_for_a_missing_file(table, command, monkeypatch, new_login, key):
    if key:
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", key)
    else:
        monkeypatch.delenv("AWS_ACCESS_KEY_ID")
        monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    said = command("balance", table, "-t", "label", "-o", "o.csv", status=2)
    assert f"Cannot read {table}: access was refused" in said
    assert "AWS_ACCESS_KEY_ID" in said


def test_credentials_in_a_url_are_used_and_never_written(bucket, table, command, monkeypatch, new_login):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIAOTHER")
    test = bucket.put("test.csv", loans(80, seed=1).to_csv(index=False).encode())
    signed = bucket.signed("loans.csv")
    said = ""
    for source, ending in ((with_login(table), "json"), (signed, "html")):
        output = [
            "-o",
            with_login(bucket.url("b.csv")),
            "--report",
            with_login(bucket.url(f"report.{ending}")),
        ]
        options = ["-t", "label", "--test-table", with_login(test), "--json", "--force"]
        said += command("balance", source, *options, *output)
        said += command("diff", source, with_login(test), "--json")
        said += command("balance", source, "-t", "no such column", "-o", "o.csv", status=2)
    everything = said + b"".join(bucket.contents().values()).decode()
    assert table in said
    for secret in (KEY, SECRET, parse_qs(urlsplit(signed).query)["Expires"][0]):
        assert secret not in everything


def test_no_credential_comes_out_of_scoring(bucket, table, artifacts, command):
    model = with_login(bucket.put("train", artifacts / "train"))
    release = with_login(bucket.put("release", artifacts / "release"))
    rows = with_login(table)
    quick = ["--model", "logistic", "--repeats", "1", "--threads", "1", "-S", "grid={ratio: [1]}"]
    said = ""
    for arguments in (
        ["predict", model, rows, "-o", with_login(bucket.url("out/scored.csv"))],
        ["apply", release, rows, "-o", with_login(bucket.url("out/ready.csv"))],
        ["evaluate", model, rows, "--against", model, "--report", with_login(bucket.url("out/e.html"))],
        ["compare", rows, "-t", "label", *quick, "--report", with_login(bucket.url("out/c.html"))],
    ):
        said += command(*arguments, "--json")
    said += command("predict", release, rows, "-o", "o.csv", status=2)
    said += command("compare", rows, "-t", "label", "--params", rows, status=2)
    said += command("predict", rows, rows, "-o", "o.csv", status=3)
    said += command("validate", rows, "--schema", with_login(bucket.url("schema.yaml")), status=2)
    assert len(bucket.keys("out/")) == 4
    assert SECRET[8:] not in said + b"".join(bucket.contents("out/").values()).decode()


def test_no_error_or_traceback_holds_a_credential(bucket, table):
    with socket.socket() as reserved:  # our own port, on which nothing listens
        reserved.bind(("127.0.0.1", 0))
        closed = f"http://me:{SECRET[8:]}@127.0.0.1:{reserved.getsockname()[1]}/t.csv?sig={SECRET}"
        cases = {
            with_login(table, "AKIAOTHER"): "access was refused",
            with_login(bucket.url("absent.csv")): "There is no file",
            with_login(bucket.put("bad.parquet", b"text")): "not a Parquet file",
            f"{bucket.server.endpoint}/{bucket.name}/loans.csv?sig={SECRET}": "access was refused",
            bucket.signed("absent.csv") + f"&sig={SECRET}": "There is no file",
            closed: "out of reach",
        }
        for url, cause in cases.items():
            with pytest.raises(steelyard.SteelyardError, match=cause) as raised:
                steelyard.balance(url, "label")
            printed = io.StringIO()
            traceback.print_exception(raised.value, file=printed)
            assert SECRET[8:] not in printed.getvalue()
