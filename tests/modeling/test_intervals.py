"""Intervals and thresholds against known truth. `python -m benchmarks coverage` runs many more trials."""

import numpy as np
import pytest
from scipy.stats import binom, binomtest

from benchmarks.coverage import WORLDS, World, coverage, precision_promises, rule_for, sample
from steelyard.modeling.intervals import Predicted, Truth, assess
from steelyard.modeling.metrics import Scorer
from steelyard.settings.values import Objective


def scored(rare, common, hits, alarms, objective="g_mean"):
    """Assess a model that makes so many right and wrong alerts, against one that makes none."""
    labels = np.repeat([1, 0], [rare, common]).astype(np.int32)
    flagged = np.concatenate([np.arange(rare) < hits, np.arange(common) < alarms]).astype(np.int32)
    models = {
        "model": Predicted(np.eye(2)[flagged], flagged),
        "idle": Predicted(np.eye(2)[flagged * 0], flagged * 0),
    }
    scorer = Scorer(np.array([common, rare]), 1, Objective.parse(objective))
    return assess(Truth(labels, np.ones(len(labels))), models, scorer)


@pytest.mark.parametrize("rare", [15, 40, 100])
def test_the_interval_of_recall_covers_every_true_value(rare):
    """The coverage is exact, as it sums over every possible number of hits."""
    hits = np.arange(rare + 1)
    intervals = [scored(rare, 5, count, 0)["intervals"]["model"]["recall"] for count in hits]
    for true in np.linspace(0.01, 0.99, 99):
        covers = [interval["low"] <= true <= interval["high"] for interval in intervals]
        assert binom.pmf(hits, rare, true) @ covers >= 0.92


@pytest.mark.parametrize(
    ("world", "rare"), [("good model", 15), ("nearly perfect model", 40), ("groups of 5 rows", 100)]
)
def test_every_interval_covers_the_truth(world, rare):
    found = coverage(WORLDS[world], rare, trials=80, population=5000)
    shares = {key: share for key, (share, _) in found.items()}
    assert min(shares.values()) >= 0.88, shares  # 80 trials of a 95% interval seldom give less
    for score in ("g_mean", "roc_auc", "average_precision"):
        assert min(shares["first", score], shares["difference", score]) >= 0.92


def test_intervals_come_from_the_right_counts():
    found = scored(7, 5000, hits=7, alarms=0)
    intervals = found["intervals"]
    assert intervals["model"]["specificity"] == pytest.approx({"low": 1 - 3.7 / 5000, "high": 1}, abs=2e-4)
    assert intervals["model"]["recall"]["low"] == pytest.approx(binomtest(7, 7).proportion_ci().low, abs=0.04)
    assert found["idle"]["precision"] is None
    assert intervals["idle"]["precision"] is None
    assert intervals["difference"]["precision"] is None
    for side, lowest in (("model", 0), ("idle", 0), ("difference", -1)):
        assert all(lowest <= one["low"] <= one["high"] <= 1 for one in intervals[side].values() if one)


def test_many_rows_give_the_usual_width():
    interval = scored(5000, 20_000, hits=4000, alarms=2000)["intervals"]["model"]["precision"]
    usual = binomtest(4000, 6000).proportion_ci()
    assert interval["high"] - interval["low"] == pytest.approx(usual.high - usual.low, rel=0.15)


def test_copies_of_a_row_in_one_group_add_no_certainty():
    truth, models, scorer = sample(World(1.8), 40, 1)
    copies = np.repeat(np.arange(len(truth.labels)), 6)
    once = assess(truth, models, scorer)["intervals"]["first"]
    repeated = assess(truth.where(copies), {"first": models["first"].where(copies)}, scorer)
    for score in ("recall", "roc_auc", "cost"):
        assert repeated["intervals"]["first"][score] == pytest.approx(once[score], abs=0.005)


def test_a_model_does_not_differ_from_itself():
    truth, models, scorer = sample(World(1.8), 15, 1)
    found = assess(truth, dict.fromkeys("ab", models["first"]), scorer)
    assert all(one == {"low": 0, "high": 0} for one in found["intervals"]["difference"].values())


def test_objectives_are_scored_by_the_decisions_made():
    top = scored(40, 960, hits=20, alarms=80, objective="precision_at_top:0.01")
    assert top["model"]["precision_at_top"] == 0.2
    assert top["idle"]["precision_at_top"] is None
    reached = scored(40, 960, hits=20, alarms=4, objective="recall_at_precision:0.8")
    missed = scored(40, 960, hits=20, alarms=80, objective="recall_at_precision:0.8")
    assert reached["model"]["recall_at_precision"] == 0.5
    assert missed["model"]["recall_at_precision"] is None


@pytest.mark.parametrize(("gap", "rare"), [(3.5, 40), (2.5, 400)])
def test_a_promised_precision_is_usually_reached_on_new_rows(gap, rare):
    promised, kept = precision_promises(gap, rare, trials=60)
    assert promised >= 50
    assert kept >= 0.85 * promised


def test_a_precision_that_is_out_of_reach_is_said():
    for seed in range(30):
        assert "0.8 is out of reach" in rule_for(World(0.7, "recall_at_precision:0.8"), 100, seed).shortfall


def test_a_top_share_holds_on_new_rows():
    world = World(1.8, "precision_at_top:0.02")
    fresh = sample(world, 2000, 0)[1]["first"].probabilities
    shares = [rule_for(world, 100, seed).decisions(fresh).mean() for seed in range(1, 31)]
    assert np.mean(shares) == pytest.approx(0.02, rel=0.1)
