"""A new user's whole path, with the wheel installed in a clean environment. It needs a package index."""

import json
import shutil
import sys
from pathlib import Path

import pandas as pd
from repos import Repo, loans

from steelyard import load_release

ROOT = Path(__file__).parent.parent


def test_from_a_wheel_and_a_csv_to_a_release_a_sweep_and_new_rows(tmp_path):
    source, environment = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(ROOT / "pipeline", source / "pipeline", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    repo = Repo.create(tmp_path, programs=environment / "bin")
    repo.run(sys.executable, "-m", "venv", environment)
    repo.run("pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
    repo.run("pip", "install", "--no-compile", *tmp_path.glob("steelyard-*.whl"))
    shutil.rmtree(source)
    assert str(environment) in repo.run("python", "-c", "import steelyard; print(steelyard.__file__)")

    loans().to_csv(repo.path / "loans.csv", index=False)
    repo.run("steelyard", "init", "loans.csv", "--target", "label", "--train")
    repo.repro()
    repo.commit()
    release = load_release(repo.path / "artifacts/release")
    assert release.passed

    loans(20, 1).drop(columns=["label", "loan_id"]).to_csv(tmp_path / "new.csv", index=False)
    repo.run("steelyard", "apply", "artifacts/release", tmp_path / "new.csv", "-o", tmp_path / "new.parquet")
    assert pd.read_parquet(tmp_path / "new.parquet").dtypes.equals(release.train.dtypes.drop("label"))

    baseline = json.loads((repo.path / "artifacts/train/scores.json").read_text())
    sweep = "-S check.enforce=false -S check.variance_tolerance=0.001 -S oversample.restore=false"
    repo.run("dvc", "exp", "run", "--name", "plain", *sweep.split())
    plain = repo.experiments()["plain"]
    assert plain["verdict"] == "fail"
    assert plain["balanced"] != baseline["balanced"]
