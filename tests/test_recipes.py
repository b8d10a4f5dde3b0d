"""Each recipe of docs/recipes.md runs as it is written, in one repository."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from repos import Repo, loans
from ruamel.yaml import YAML

from steelyard import load_model, load_release

PAGE = (Path(__file__).parent.parent / "docs" / "recipes.md").read_text(encoding="utf-8")
FAKE_GH = '#!/bin/sh\ntest "$1 $2 $3 $4" = "pr comment 7 --body-file" && cat "$5" >> posted.md\n'


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def add_to_warehouse(repo, rows):
    with closing(sqlite3.connect(repo.path / "warehouse.db")) as connection:
        rows.to_sql("loans", connection, index=False, if_exists="append")


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    """The first recipe's repository, with its outputs pushed to a folder."""
    repo = Repo.create(tmp_path_factory.mktemp("recipes"))
    repo.run("git", "checkout", "-q", "-b", "main")
    repo.run("dvc", "init", "-q")
    repo.run("dvc", "remote", "add", "--default", "storage", str(repo.path.with_name("remote")))
    (repo.path / ".gitignore").write_text("/warehouse.db\n")
    add_to_warehouse(repo, loans(1600))
    repo.run("sh", "-e", "-c", blocks("sh")[0])
    assert load_release(repo.path / "artifacts/release").manifest["rows"]["input"] == 1600
    repo.commit()
    repo.run("dvc", "push")
    return repo


def test_a_query_is_the_input_and_fresh_rows_retrain(repo):
    repo.run("git", "checkout", "-q", "-b", "fresh", "main")
    add_to_warehouse(repo, loans(400, seed=1))
    repo.run("sh", "-e", "-c", blocks("sh")[1])
    assert load_release(repo.path / "artifacts/release").manifest["rows"]["input"] == 2000
    repo.commit()


def test_actionlint_accepts_the_workflow(tmp_path):
    if not shutil.which("actionlint"):
        pytest.skip("actionlint is not on PATH. Its makers publish it, and so does conda-forge")
    (tmp_path / "retrain.yml").write_text(blocks("yaml")[0])
    done = subprocess.run(["actionlint", "retrain.yml"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def run_workflow(checkout):
    """Run the shell steps as GitHub would, but for the install. Return the status and what was posted."""
    (checkout.path / "bin").mkdir()
    (checkout.path / "bin" / "gh").write_text(FAKE_GH)
    (checkout.path / "bin" / "gh").chmod(0o755)
    steps = YAML().load(blocks("yaml")[0])["jobs"]["retrain"]["steps"]
    script = ['export PATH="$PWD/bin:$PATH" GITHUB_BASE_REF=main PULL_REQUEST=7', "status=0"]
    for number, step in enumerate(steps):
        if "run" in step and step["name"] != "Install":
            (checkout.path / "bin" / f"{number}.sh").write_text(step["run"])
            condition = "true" if step.get("if") == "${{ !cancelled() }}" else "[ $status = 0 ]"
            script.append(f"if {condition}; then bash -e bin/{number}.sh || status=$?; fi")
    output = checkout.run("bash", "-c", "\n".join([*script, 'echo "status $status"']))
    assert (checkout.path / "posted.md").exists(), output
    return int(checkout.stdout.split()[-1]), (checkout.path / "posted.md").read_text()


@pytest.mark.parametrize(
    ("section", "change", "status", "first", "last"),
    [
        ("train", {"trees": 90}, 0, "not clearly different", "### Scores"),
        ("train", {"params": {"ccp_alpha": 1.0}}, 6, "clearly worse", "### Scores"),
        ("check", {"variance_tolerance": 1e-7}, 255, "FAILED", "### Why the check failed"),
    ],
)
def test_the_workflow_gates_and_posts(repo, tmp_path, section, change, status, first, last):
    checkout = replace(repo, path=tmp_path / "checkout")
    repo.run("git", "clone", "-q", "--branch", "main", ".", str(checkout.path))
    params = YAML().load(checkout.path / "params.yaml")
    params[section].update(change)
    YAML().dump(params, checkout.path / "params.yaml")
    found, posted = run_workflow(checkout)
    assert bool(found) == bool(status)
    assert (found == 6) == (status == 6)
    assert first in posted.splitlines()[2]
    assert last in posted.rpartition("## Steelyard report on")[2]


def test_mlflow_gets_the_release_and_a_model_of_raw_rows(repo, tmp_path):
    load_back = """
import pandas
mlflow.pyfunc.load_model(logged.model_uri).predict(pandas.read_csv("loans.csv")).to_csv(sys.argv[1])
run = mlflow.last_active_run()
copy = mlflow.artifacts.download_artifacts(run_id=run.info.run_id, artifact_path="release")
assert steelyard.load_release(copy).id == run.data.tags["release"]
assert run.data.metrics["roc_auc"] == served["roc_auc"]
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MLFLOW_")} | {
        "MLFLOW_TRACKING_URI": (tmp_path / "mlruns").as_uri(),
        "MLFLOW_ALLOW_FILE_STORE": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "DO_NOT_TRACK": "true",
    }
    command = [sys.executable, "-c", f"import sys\n{blocks('py')[0]}{load_back}", tmp_path / "scored.csv"]
    done = subprocess.run(command, cwd=repo.path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = load_model(repo.path / "artifacts/train").predict_table(repo.path / "loans.csv").table
    assert list(pd.read_csv(tmp_path / "scored.csv")["probability"]) == pytest.approx(expected["probability"])
