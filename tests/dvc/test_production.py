"""A production user's path: an upstream stage, time order, a booster, a cost, and served predictions."""

import json

import numpy as np
import pandas as pd
from repos import Repo
from sklearn.metrics import roc_auc_score

from steelyard import load_model, load_release

FEATURES = """
import sys
import pandas as pd

table = pd.read_csv(sys.argv[1])
table.assign(share=(table["amount"] / table["limit"]).round(3)).to_csv(sys.argv[2], index=False)
"""
STAGE = """
stages:
  features:
    cmd: python features.py raw.csv table.csv
    deps: [raw.csv, features.py]
    outs: [table.csv]
"""
FACTORY = """
from sklearn.linear_model import LogisticRegression

def make():
    return LogisticRegression(C=1)
"""


def payments(rows, start, seed):
    random = np.random.default_rng(seed)
    amount, channel = random.lognormal(4, 1, rows).round(2), random.choice(["web", "shop", "phone"], rows)
    risk = 1 / (1 + np.exp(4.5 - 1.5 * (np.log(amount) - 4) - 1.5 * (channel == "phone")))
    return pd.DataFrame(
        {
            "payment_id": [f"P{seed}-{n}" for n in range(rows)],
            "customer_id": random.integers(300, size=rows),
            "day": (np.datetime64(start) + np.sort(random.integers(300, size=rows))).astype(str),
            "amount": amount,
            "limit": random.choice([500, 1000, 5000], rows),
            "channel": channel,
            "fraud": (random.random(rows) < risk).astype(int),
        }
    )


def upstream_repo(folder):
    repo = Repo.create(folder)
    payments(4000, "2024-01-01", 0).to_csv(repo.path / "raw.csv", index=False)
    (repo.path / "features.py").write_text(FEATURES)
    (repo.path / "dvc.yaml").write_text(STAGE)
    repo.run("dvc", "init", "-q")
    return repo


def test_from_a_stage_that_has_not_run_to_predictions(tmp_path):
    repo = upstream_repo(tmp_path)
    wishes = ["--time", "day", "--model", "lightgbm", "--metric", "cost:20", "--validation-size", "0.15"]
    assert "dvc repro features" in repo.run("steelyard", "init", "table.csv", "-t", "fraud", *wishes)
    assert not (repo.path / "table.csv").exists()

    found = repo.json(
        "steelyard", "compare", "table.csv", "-t", "fraud", "-S", "grid={ratio: [0.5]}", "--json"
    )
    assert (found["metric"], found["models"]) == ("cost:20", ["lightgbm"])
    assert found["params"]["train"]["threshold"] == "cost:20"
    assert any("forward in 'day'" in note for note in found["notes"])

    assert repo.repro()[-1] == "train"
    release, model = load_release(repo.path / "artifacts/release"), load_model(repo.path / "artifacts/train")
    assert release.train["day"].max() < release.validation["day"].min()
    assert release.validation["day"].max() < release.test["day"].min()
    assert 0 < model.estimator.best_iteration_ < 500
    scores = json.loads((repo.path / "artifacts/train/scores.json").read_text())
    interval = scores["intervals"]["balanced"]["cost"]
    assert interval["low"] < scores["balanced"]["cost"] < interval["high"] < 20 * release.test["fraud"].mean()

    later = payments(4000, "2025-01-01", 1)
    later.drop(columns="fraud").to_csv(tmp_path / "raw.csv", index=False)
    repo.run("python", "features.py", tmp_path / "raw.csv", tmp_path / "new.csv")
    repo.run("steelyard", "predict", "artifacts/train", tmp_path / "new.csv", "-o", tmp_path / "out.csv")
    out = pd.read_csv(tmp_path / "out.csv")
    assert out[["payment_id", "customer_id"]].equals(later[["payment_id", "customer_id"]])
    assert abs(out["probability"].mean() - later["fraud"].mean()) < 0.02
    assert roc_auc_score(later["fraud"], out["probability"]) > 0.75


def test_a_factory_is_a_dep(tmp_path):
    repo = upstream_repo(tmp_path)
    for name in ("model.py", "other.py"):
        (repo.path / name).write_text(FACTORY)
    repo.run("steelyard", "init", "table.csv", "-t", "fraud", "--model", "model.py:make")
    repo.repro()
    repo.edit("model.py", "C=1", "C=2")
    assert repo.repro() == ["train"]
    repo.edit("params.yaml", 'model: "model.py', 'model: "other.py')
    assert "add this line to the deps of train:\n    - other.py" in repo.run("dvc", "repro", status=None)
