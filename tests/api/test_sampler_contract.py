"""Balancer as imbalanced-learn uses a sampler, and BalancedClassifier with any sampler and many draws."""

import dask.array
import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from imblearn.utils.estimator_checks import _yield_all_checks
from repos import loans as dated_loans
from repos import run_stages
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import steelyard
from steelyard import BalancedClassifier, Balancer, DataError, SettingsError, load_release


@pytest.mark.parametrize(
    "check", list(_yield_all_checks(Balancer())), ids=lambda check: getattr(check, "func", check).__name__
)
def test_imbalanced_learns_checks(check):
    # This check wants equal rows from sparse and dense X, which only copying gives.
    sparse = getattr(check, "__name__", "") == "check_samplers_sparse"
    check("Balancer", Balancer("duplicate") if sparse else Balancer())


def test_it_ends_a_pipeline_and_serves_in_bagging(events):
    X, y = events()
    frame = pd.DataFrame(X, columns=list("abcd"))
    pipeline = make_pipeline(StandardScaler(), Balancer(overlap="off")).fit(frame, y)
    assert pipeline.get_feature_names_out().tolist() == list("abcd")
    assert pipeline[-1].sampling_strategy_ == {1: 240}
    assert pipeline.fit_resample(frame, y)[1].mean() == 0.5
    bagging = BalancedBaggingClassifier(n_estimators=4, sampler=Balancer(), random_state=0).fit(X, y)
    assert bagging.score(X, y) > 0.9


@pytest.mark.parametrize("given", [["code"], [2], [-1], 2, [False, False, True], np.arange(3) == 2])
def test_columns_by_name_position_or_mask(events, given):
    X, y = events(columns=2)
    frame = pd.DataFrame(X, columns=["a", "b"]).assign(code=np.arange(300) % 7)
    roles = Balancer(categorical=given).fit(frame, y).report_["roles"]
    assert [name for name in roles if roles[name] == "categorical"] == ["code"]


def test_a_mask_on_an_array_and_masks_that_do_not_fit(events, hypothyroid):
    X, y = events(columns=3)
    roles = Balancer(categorical=[False, False, True]).fit(X.round(), y).report_["roles"]
    assert list(roles.values())[:3] == ["integer", "integer", "categorical"]
    with pytest.raises(SettingsError, match="for each of 3 columns"):
        Balancer(categorical=[False, True]).fit(X, y)
    with pytest.raises(SettingsError, match="a table in memory"):
        steelyard.balance(hypothyroid, "label", categorical=[False, True])


def test_one_hot_y_comes_back_one_hot(events):
    X, y = events((200, 60, 30))
    dummies = pd.get_dummies(pd.Series(y).map(dict(enumerate("abc"))))
    assert Balancer(overlap="off", counts={"c": 99}).fit_resample(X, dummies)[1].sum().tolist() == [
        200,
        60,
        99,
    ]
    with pytest.raises(DataError, match="multilabel"):
        Balancer().fit_resample(X, dummies.assign(a=True))


def test_a_dask_collection_is_refused_by_name(events):
    X, y = events()
    frames = pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(X).assign(label=y), 2)
    for call in (
        lambda: Balancer().fit(dask.array.from_array(X), y),
        lambda: Balancer().fit(frames, y),
        lambda: steelyard.balance(frames, "label"),
    ):
        with pytest.raises(DataError, match="A Dask collection"):
            call()


@pytest.mark.parametrize("container", [np.asarray, csr_array, pl.DataFrame, pd.DataFrame])
def test_shuffling_only_changes_the_order(events, container):
    X, y = events()
    plain, shuffled = Balancer(), Balancer(shuffle=True)
    (A, a), (B, b) = (balancer.fit_resample(container(X), y) for balancer in (plain, shuffled))
    A, B = (part.toarray() if container is csr_array else np.asarray(part) for part in (A, B))
    assert sorted(zip(map(tuple, A), a, plain.source_rows_, strict=True)) == sorted(
        zip(map(tuple, B), b, shuffled.source_rows_, strict=True)
    )
    assert 0.3 < b[-100:].mean() < 0.7
    real = shuffled.lineage_.query("status == 'real'")
    assert (B[real["output_row"].to_numpy(int)] == X[real["source_row"].to_numpy(int)]).all()


def test_a_shuffled_release_has_the_same_real_rows(tmp_path):
    dated_loans().to_csv(tmp_path / "loans.csv", index=False)
    expected = load_release(run_stages(tmp_path, rule="enn")).unbalanced
    release = load_release(run_stages(tmp_path, ["release"], rule="enn", shuffle=True))
    assert release.unbalanced.equals(expected)
    assert release.train["label"].tail(20).nunique() == 2
    assert steelyard.diff(release, release).drifted == []


def test_rows_lead_back_to_the_index(loans):
    table = loans.set_axis([f"row {n}" for n in range(len(loans))])
    balancer = Balancer(shuffle=True)
    X, _ = balancer.fit_resample(table.drop(columns="label"), table["label"])
    assert table.loc[balancer.source_index_, "opened"].tolist() == X["opened"].tolist()
    result = steelyard.balance(table, "label", test_size=0.2)
    assert table.loc[result.source_index, "opened"].tolist() == result.table["opened"].tolist()


@pytest.mark.parametrize(("method", "mixes"), [("smote", True), ("duplicate", False)])
def test_a_note_says_when_parents_cross_groups(loans, method, mixes):
    result = steelyard.balance(loans.assign(shop=np.arange(300) % 30), "label", group="shop", method=method)
    parents = result.lineage.query("status == 'synthetic'")[["parent_1", "parent_2"]].dropna() % 30
    expected = (
        f"{(parents['parent_1'] != parents['parent_2']).sum()} synthetic rows mix rows of different groups"
    )
    assert any(note.startswith(expected) for note in result.report["notes"]) == mixes


@pytest.mark.parametrize("sampler", [SMOTE(random_state=0), RandomUnderSampler(random_state=0)])
def test_another_librarys_sampler_gives_real_probabilities(events, sampler):
    X, y = events((900, 100))
    model = BalancedClassifier(LogisticRegression(), sampler).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.1, abs=0.02)
    if isinstance(sampler, SMOTE):
        with pytest.raises(SettingsError, match="does not say which row"):
            model.fit(X, y, np.ones(len(y)))
    else:
        assert model.fit(X, y, 1 + y).predict_proba(X)[:, 1].mean() > 0.12


@pytest.mark.parametrize("sampler", [None, RandomUnderSampler(random_state=0)])
def test_draws_are_independent_and_averaged(events, sampler):
    X, y = events()
    one, three = (BalancedClassifier(LogisticRegression(), sampler, draws=n).fit(X, y) for n in (1, 3))
    members = three.estimator_.estimators
    assert (members[0].coef_ == one.estimator_.coef_).all()
    assert len({member.coef_[0, 0] for member in members}) == 3
    mean = np.mean([member.predict_proba(X) for member in members], axis=0)
    assert three.estimator_.predict_proba(X) == pytest.approx(mean)
    assert (three.predict(X) == mean.argmax(axis=1)).all()


@pytest.mark.parametrize("estimator", [LinearSVC(), DecisionTreeClassifier(random_state=0)])
def test_averages_of_margins_and_of_trees_are_calibrated(events, estimator):
    X, y = events((900, 100))
    model = BalancedClassifier(estimator, draws=3).fit(X[:600], y[:600])
    assert model.predict_proba(X[600:])[:, 1].mean() == pytest.approx(0.1, abs=0.04)


def test_the_sampling_strategy_counts_only_the_synthetic_rows_that_stay(events):
    X, y = events(gap=0.3)
    balancer = Balancer("smote", overlap="after", rule="enn", enforce=False, restore=False)
    balancer.fit_resample(X, y)
    kept = (balancer.lineage_["status"] == "synthetic").sum()
    assert balancer.sampling_strategy_ == {1: kept}
    assert kept < 240
