"""Folds that go forward in time know nothing of later rows, and their intervals hold."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

import steelyard
from steelyard.selection.leaderboard import estimate


def days(rows, seed, reverse=False):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 2))
    risk = 1 / (1 + np.exp(2.5 + x.sum(axis=1) * (1 if reverse else -1)))
    table = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "amount": random.lognormal(3, 1, rows)})
    shop = random.choice(["x", "y", "z"] if reverse else ["v", "w", "x"], rows)
    return table.assign(shop=shop, day=np.arange(rows), y=(random.random(rows) < risk).astype(int))


@pytest.mark.parametrize(
    "settings",
    [
        {"metric": "g_mean"},
        {"metric": "cost:amount/5", "gap": 30},
        {"metric": "balanced_accuracy"},
        {"metric": "cost:10", "model": "lightgbm", "trees": 2, "validation_size": 0.2},
    ],
    ids=lambda settings: settings["metric"],
)
def test_nothing_in_a_fold_depends_on_later_rows(settings):
    """Three folds score the second, third and fourth quarter."""

    def scores(table):
        own = {"model": "logistic", "time": "day", "folds": 3, "threads": 1} | settings
        return steelyard.compare(table.sample(frac=1, random_state=0), "y", **own).scores

    table = days(1200, 0)
    other = days(1200, 1, reverse=True).eval("a = a * 5")
    before = scores(table)
    for fold in (0, 1):
        start = 600 + 300 * fold
        after = scores(pd.concat([table[:start], other[start:]]))
        earlier = before["fold"] <= fold
        pd.testing.assert_frame_equal(before[earlier], after[earlier])
        assert not before[~earlier].equals(after[~earlier])


def test_the_first_fold_has_a_tuned_threshold_too():
    found = steelyard.compare(
        days(3000, 0), "y", model="logistic", time="day", threads=1, grid={"method": ["none"]}
    )
    first = found.scores.query("fold == 0").set_index("candidate")["g_mean"]
    assert first["tuned threshold"] > first["no balancing"] + 0.1


def test_the_interval_allows_for_the_small_training_sets_of_early_folds():
    found = steelyard.compare(
        days(1200, 0), "y", model="logistic", time="day", threads=1, grid={"method": ["none"]}
    )
    entry = next(item for item in found.report["candidates"] if item["name"] == "no balancing")
    scores = found.scores.query("candidate == 'no balancing'")["g_mean"]
    ratio = np.mean([1, 1 / 2, 1 / 3, 1 / 4, 1 / 5])
    assert entry["scores"]["g_mean"] == pytest.approx(estimate(scores, ratio), abs=1e-5)


def test_the_interval_covers_the_score_of_a_model_of_all_the_rows():
    """With a classifier by the difference of the class means, whose ROC AUC is known in closed form."""
    random = np.random.default_rng(0)
    shift, covered = np.full(10, 0.35), 0
    for _ in range(200):
        y = random.random(900) < 0.15
        X = random.normal(size=(900, 10)) + y[:, None] * shift
        weights = {end: X[:end][y[:end]].mean(0) - X[:end][~y[:end]].mean(0) for end in range(150, 901, 150)}
        scores = [
            roc_auc_score(y[end : end + 150], X[end : end + 150] @ weights[end])
            for end in range(150, 900, 150)
        ]
        found = estimate(pd.Series(scores), np.mean([1, 1 / 2, 1 / 3, 1 / 4, 1 / 5]))
        truth = norm.cdf(weights[900] @ shift / np.linalg.norm(weights[900]) / np.sqrt(2))
        covered += abs(found["mean"] - truth) <= found["margin"]
    assert covered >= 0.92 * 200
