import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from makers import blobs, mixed
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

import steelyard
from steelyard.cli.app import app
from steelyard.io.read import read_table
from steelyard.io.write import write_table

BALANCE = "balance in.csv --target label -o out.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blobs().round(3).to_csv("in.csv", index=False)


def run(line, status=0):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def read(name):
    return read_table(Path(name))[0]


def files():
    return sorted(path.name for path in Path().iterdir())


def test_summary(hypothyroid, snapshot):
    Path("in.csv").write_bytes(hypothyroid.read_bytes())
    snapshot("summary", run(f"{BALANCE} --test-size 0.25 --method random-smote").stdout)


@pytest.mark.parametrize("extension", ["csv", "tsv.gz", "parquet", "xlsx"])
def test_files_give_the_rows_that_python_gives(extension):
    write_table(mixed(3).drop(columns="seen"), Path(f"mixed.{extension}"))
    run(f"balance mixed.{extension} -t LABEL -o out.parquet --test-size 0.2 --lineage l.parquet -S k=3")
    result = steelyard.balance(read(f"mixed.{extension}"), "label", test_size=0.2, k=3)
    for name, expected in (("out", result.table), ("out.test", result.test), ("l", result.lineage)):
        assert_frame_equal(read(f"{name}.parquet"), expected, check_exact=True)


def test_named_codes_are_kept_as_written():
    table = blobs().assign(code=["1.10", "1.1", "007"] * 50, ward=[3, 14, 15] * 50)
    table.to_csv("in.csv", index=False)
    run("balance in.csv -t label -o out.parquet --categorical code --categorical ward")
    assert set(read("out.parquet")["code"]) == {"1.10", "1.1", "007"}
    assert set(read("out.parquet")["ward"]) == {3, 14, 15}


def test_a_failed_check_writes_the_report_alone():
    failed = run(f"{BALANCE} --no-restore --method normal-smote --report r.json --lineage l.csv", 4)
    assert "class 'c1': its variance" in failed.stderr
    assert files() == ["in.csv", "r.json"]
    assert json.loads(Path("r.json").read_text())["verdict"] == "fail"
    assert "FAILED" in run(f"{BALANCE} --no-restore --method normal-smote --no-enforce").stdout
    assert "out.csv" in files()


def test_nothing_is_overwritten_by_accident():
    original = Path("in.csv").read_bytes()
    Path("out.csv").write_text("mine")
    Path("work.parquet").mkdir()
    Path("work.parquet/thesis.txt").write_text("mine")
    run(BALANCE, 2)
    run("balance in.csv -t label -o ./in.csv --force", 2)
    run("balance in.csv -t label -o o.csv --lineage o.csv", 2)
    run("balance in.csv -t label -o work.parquet --force", 2)
    assert (Path("in.csv").read_bytes(), Path("out.csv").read_text()) == (original, "mine")
    assert files() == ["in.csv", "out.csv", "work.parquet"]
    run(f"{BALANCE} --force")
    assert len(read("out.csv")) > 200


def test_schema_validate_and_set_aside():
    run("schema in.csv -t label -o s.yaml")
    run("validate in.csv --schema s.yaml")
    table = pd.read_csv("in.csv")
    table.loc[2, "x0"] = 1e9
    table.to_csv("in.csv", index=False)
    assert "row 3" in run("validate in.csv --schema s.yaml --failures f.csv", 3).stderr
    assert read("f.csv")[["row", "column"]].to_numpy().tolist() == [[3, "x0"]]
    assert json.loads(run("validate in.csv --schema s.yaml --json", 3).stdout)["failures"]["count"] == 1
    assert json.loads(run(f"{BALANCE} --schema s.yaml --json", 3).stdout)["exit_status"] == 3
    facts = json.loads(run(f"{BALANCE} --schema s.yaml --set-aside 0.01 --json").stdout)
    assert facts["written"] == ["out.csv", "out.set-aside.csv"]
    assert read("out.set-aside.csv")["input_row"].tolist() == [3]
    run("validate out.csv --schema s.yaml")


def test_check_judges_any_table():
    run(BALANCE)
    run("check in.csv out.csv -t label")
    run(f"{BALANCE} --force --no-restore --no-enforce --method random-smote")
    assert json.loads(run("check in.csv out.csv -t label --json", 4).stdout)["problems"]
    run("check in.csv out.csv -t label -S variance_tolerance=0.9 -S check.distance_tolerance=0.5")


@pytest.mark.parametrize(
    "line",
    [
        "balance missing.csv -t label -o out.csv",
        "balance in.csv -t label -o out.doc",
        f"{BALANCE} --ratio -1",
        f"{BALANCE} --method smoke",
        f"{BALANCE} --report r.pdf",
        f"{BALANCE} --schema missing.yaml",
        f"{BALANCE} -S nonsense",
        f"{BALANCE} --engine dask --method svm-smote",
    ],
)
def test_wrong_usage_exits_2_and_writes_nothing(line):
    assert "Error" in run(line, 2).stderr
    assert files() == ["in.csv"]


def test_control_characters_in_labels_do_not_reach_the_terminal():
    blobs().replace({"c1": "\x1b[31mred"}).to_csv("in.csv", index=False)
    assert "\\x1b[31mred" in run(BALANCE).stdout


def test_a_small_table_imports_nothing_heavy_and_is_silent_on_stderr():
    script = Path(__file__).parents[2] / "cli.py"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", script, *BALANCE.split()],
        capture_output=True,
        text=True,
        check=True,
    )
    lines = done.stderr.splitlines()
    assert all(line.startswith("import time:") for line in lines)
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "pandas" in loaded
    assert not loaded & {"numba", "sklearn", "scipy", "pandera", "rich", "jinja2", "dask", "dvc"}


def test_version():
    assert run("--version").stdout == f"steelyard {steelyard.__version__}\n"
