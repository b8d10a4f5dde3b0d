"""Without a grid, `compare` drops the candidates that trail."""

import pandas as pd
import pytest
from makers import blobs

import steelyard
from steelyard.selection import cross_validation, tournament

QUICK = {"model": "logistic", "threads": 1}
BASELINES = ["no balancing", "class weights", "tuned threshold"]


@pytest.fixture(scope="module")
def rows():
    return blobs(0, (700, 100))


@pytest.fixture
def two_folds_are_enough(monkeypatch):
    monkeypatch.setattr(cross_validation, "ENOUGH_ROWS", 10)


def test_a_small_class_is_scored_whole_before_any_candidate_is_dropped(rows):
    folds = steelyard.compare(rows, "label", **QUICK).ranking["folds"]
    assert folds.value_counts().to_dict() == {10: 6, 5: len(folds) - 6}
    assert folds.is_monotonic_decreasing


@pytest.mark.usefixtures("two_folds_are_enough")
def test_the_leaders_go_on_and_their_scores_are_a_grids(rows):
    found = steelyard.compare(rows, "label", **QUICK)
    folds = found.ranking["folds"]
    assert folds.value_counts().to_dict() == {10: 4, 5: 2, 2: len(folds) - 6}
    assert (folds[[*BASELINES, found.winner]] == 10).all()
    assert "dropped after fewer folds" in repr(found)
    full = steelyard.compare(rows, "label", **QUICK, grid={"method": ["smote", "kernel", "adasyn", "copula"]})
    assert (full.ranking["folds"] == 10).all()
    both = found.scores.merge(full.scores, on=["candidate", "repeat", "fold"], suffixes=("", "_full"))
    assert len(both) >= 38
    pd.testing.assert_series_equal(both["g_mean"], both["g_mean_full"], check_names=False)


@pytest.mark.usefixtures("two_folds_are_enough")
def test_those_that_go_on_were_the_best(rows):
    found = steelyard.compare(rows, "label", **QUICK, metric="average_precision")
    early = found.scores.query("repeat == 0 and fold < 2").groupby("candidate")["average_precision"].mean()
    folds = found.ranking.query("passed")["folds"].drop(BASELINES)
    assert early[folds[folds > 2].index].min() >= early[folds[folds == 2].index].max() - 1e-6


@pytest.mark.usefixtures("two_folds_are_enough")
def test_a_leader_that_fails_on_the_whole_table_gives_way(rows, monkeypatch):
    def complete(report):
        return {
            c["name"]: c["passed"]
            for c in report["candidates"]
            if c["kind"] == "sampled" and not c["dropped"]
        }

    (leader,), evaluate = complete(steelyard.compare(rows, "label", **QUICK).report), tournament.evaluate

    def failing(fold, candidate, *rest):
        result = evaluate(fold, candidate, *rest)
        return result._replace(passed=False) if candidate.name == leader and not fold.test.any() else result

    monkeypatch.setattr(tournament, "evaluate", failing)
    found = steelyard.compare(rows, "label", **QUICK)
    others = complete(found.report)
    assert others.pop(leader) is False
    assert list(others.values()) == [True]
    assert f"the best candidate, {next(iter(others))}," in found.conclusion
