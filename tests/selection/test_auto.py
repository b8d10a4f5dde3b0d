import json

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import steelyard
from steelyard import BalancedClassifier, Balancer, FidelityError
from steelyard.selection import auto

QUICK = {"method": "auto", "models": "logistic"}
FEW = {"method": ["normal-smote", "duplicate", "kernel"]}


def test_records_its_search_and_gives_the_rows_of_its_choice(loans):
    result = steelyard.balance(loans, "label", **QUICK)
    choice = json.loads(json.dumps(result.report["choice"], allow_nan=False))
    pd.testing.assert_frame_equal(result.table, steelyard.balance(loans, "label", **choice["settings"]).table)
    names = {item["name"] for item in choice["candidates"]}
    assert names == {"copula", "random-smote", "normal-smote", "duplicate"}
    assert {item["folds"] for item in choice["candidates"]} == {5}
    finalists = [item for item in choice["candidates"] if item["passed_in_folds"]]
    best = max(finalists, key=lambda item: item["score"])
    assert (best["name"], best["passed_on_whole"]) == (choice["name"], True)


def test_an_exhaustive_search_has_the_papers_settings(loans):
    choice = steelyard.balance(loans, "label", **QUICK, exhaustive=True).report["choice"]
    names = {item["name"] for item in choice["candidates"]}
    assert {"akn-random-smote clusters=16 k=3", "normal-smote sigma=0.333"} <= names


def test_chooses_by_a_cost_by_row_or_by_a_scorer(loans):
    for metric, best in (("cost:income/5", min), ("matthews_corrcoef", max)):
        choice = steelyard.balance(loans, "label", **QUICK, grid=FEW, metric=metric).report["choice"]
        scores = [item["score"] for item in choice["candidates"] if item["passed_in_folds"]]
        assert choice["candidates"][0]["score"] == best(scores) > 0


def test_test_rows_and_threads_do_not_sway_it(loans):
    first = steelyard.balance(loans, "label", **QUICK, grid=FEW, test_size=0.3, threads=1)
    held = first._run.split.held_out
    changed = loans.assign(income=loans["income"].mask(held, 99))
    second = steelyard.balance(changed, "label", **QUICK, grid=FEW, test_size=0.3, threads=3)
    assert first.report["choice"] == second.report["choice"]


def test_prefers_a_candidate_that_passes(loans):
    loans = loans[["income", "age", "label"]]
    grid = {"method": ["normal-smote", "duplicate"]}
    assert (
        steelyard.balance(loans, "label", **QUICK, grid=grid, restore=False, overlap="off").report["method"]
        == "duplicate"
    )
    with pytest.raises(FidelityError):
        steelyard.balance(
            loans, "label", **QUICK, grid={"method": ["normal-smote"]}, restore=False, overlap="off"
        )


def test_a_large_table_is_sampled_and_counts_stay_exact(events):
    X, y = events((9900, 100))
    result = steelyard.balance(pd.DataFrame(X).assign(label=y), "label", **QUICK, grid=FEW, counts={1: 5000})
    assert result.report["choice"]["rows"] == 2000 + 100
    assert (result.table["label"] == 1).sum() == 5000


def test_a_class_too_small_to_score(events):
    X, y = events((40, 2))
    result = steelyard.balance(pd.DataFrame(X).assign(label=y), "label", **QUICK, grid=FEW)
    assert result.report["passed"]
    assert {item["score"] for item in result.report["choice"]["candidates"]} == {None}


def test_a_classifier_chooses_once(events, monkeypatch):
    calls, choose = [], auto.choose
    monkeypatch.setattr(auto, "USUAL", [{"method": "kernel"}])
    monkeypatch.setattr(auto, "choose", lambda *given: calls.append(1) or choose(*given))
    model = BalancedClassifier(LogisticRegression(), Balancer("auto")).fit(*events())
    assert (calls, model.balancer_.report_["method"]) == ([1], "kernel")
