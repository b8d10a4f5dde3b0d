"""Three months of a fraud team's work, on made-up payments whose true labels and costs are known."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from repos import Repo
from scipy.special import expit

from steelyard import load_model

START = np.datetime64("2025-01-01")
DAYS = 240
PER_DAY = 150
NEW_TRICK = 120  # the day from which fraud also comes by phone
LATEST_CHARGEBACK = 30  # days after a payment
FALSE_ALARM = 5


def all_payments():
    random = np.random.default_rng(0)
    rows = DAYS * PER_DAY
    day = np.arange(rows) // PER_DAY
    table = pd.DataFrame(
        {
            "payment_id": [f"P{n:06}" for n in range(rows)],
            "customer_id": random.integers(5000, size=rows),
            "paid_at": (START + day).astype(str),
            "amount": random.lognormal(4, 0.9, rows).round(2),
            "distance": random.normal(size=rows).round(3),
            "channel": random.choice(["web", "shop", "phone"], rows, p=[0.4, 0.35, 0.25]),
        }
    )
    by_phone = (day >= NEW_TRICK) & (table["channel"] == "phone")
    table["fraud"] = (random.random(rows) < expit(1.6 * table["distance"] - 5 + 4.5 * by_phone)).astype(int)
    return table, day, day + random.integers(10, LATEST_CHARGEBACK, rows)


PAYMENTS, DAY, KNOWN_ON = all_payments()


def export(repo, today):
    """The table as it stands on a day. Fraud whose chargeback has yet to come looks like any payment."""
    table = PAYMENTS.assign(fraud=PAYMENTS["fraud"] * (today > KNOWN_ON))
    table[today > DAY].to_csv(repo.path / "payments.csv", index=False)


def true_cost(model, today):
    """What a model would lose per payment in the next month."""
    rows = PAYMENTS[(today <= DAY) & (today + 30 > DAY)]
    flagged = load_model(model).predict_table(rows.drop(columns="fraud")).table["prediction"].to_numpy() == 1
    return np.where(rows["fraud"], rows["amount"] * ~flagged, FALSE_ALARM * flagged).mean()


def test_the_right_model_is_live_each_month(tmp_path):
    pytest.importorskip("lightgbm")
    repo = Repo.create(tmp_path)
    model = repo.path / "artifacts/train/model.skops"
    live = tmp_path / "live.skops"
    gate = ["steelyard", "evaluate", "artifacts/train", "payments.csv", "--against", live]

    # The first model is scored on rows whose labels are final, and it saves money.
    export(repo, 150)
    split = ["--time", "paid_at", "--label-delay", "30d", "--gap", "2d", "--test-from", "2025-04-01"]
    train = ["--model", "lightgbm", "--threshold", "cost:amount/5", "--param", "num_leaves=6"]
    repo.run("steelyard", "init", "payments.csv", "-t", "fraud", *split, *train)
    assert repo.repro()[-1] == "train"
    scores = json.loads((model.parent / "scores.json").read_text())
    tested = PAYMENTS[(DAY >= 90) & (DAY < 120)]
    counts = scores["counts"][scores["served"]]
    assert counts["rightly_flagged"] + counts["missed"] == tested["fraud"].sum()
    interval = scores["intervals"][scores["served"]]["cost"]
    assert interval["high"] < (tested["amount"] * tested["fraud"]).mean()
    assert "intervals.balanced.cost.low" in repo.run("dvc", "metrics", "show")
    shutil.copy(model, live)
    repo.commit()

    # The new model knows the new trick. Its test rows are harder, so its own scores look worse.
    export(repo, 180)
    repo.edit("params.yaml", "2025-04-01", "2025-05-15")
    repo.repro()
    later = json.loads((model.parent / "scores.json").read_text())
    assert later[later["served"]]["cost"] > scores[scores["served"]]["cost"]
    said = repo.run(*gate, "--by", "channel")
    assert "clearly better" in said
    assert "too new for their labels to be final" in said
    assert true_cost(model, 180) < 0.8 * true_cost(live, 180)
    shutil.copy(model, live)
    repo.commit()

    # Someone changes a parameter for the worse, and the gate keeps last month's model.
    export(repo, 210)
    repo.edit("params.yaml", "2025-05-15", "2025-06-10")
    repo.run("dvc", "exp", "run", "-S", "+train.params.min_child_samples=100000")
    assert "clearly worse" in repo.run(*gate, status=6)
    assert true_cost(model, 210) > 1.2 * true_cost(live, 210)
