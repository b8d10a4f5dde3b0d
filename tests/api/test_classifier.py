import pickle
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, brier_score_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from steelyard import BalancedClassifier, Balancer, DataError, SettingsError

REPEATS_DIFFER = "a repeated row is a neighbour and a seed of its own, and a heavier row is not"
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": REPEATS_DIFFER,
    "check_sample_weight_equivalence_on_sparse_data": REPEATS_DIFFER,
}


class Spy(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.seen_, self.weights_, self.classes_ = X, sample_weight, np.unique(y)
        return self

    def predict(self, X):
        assert X.shape[1] == self.seen_.shape[1]
        return self.classes_[np.zeros(len(X), int)]


def test_passes_the_estimator_checks():
    with warnings.catch_warnings(action="ignore"):
        results = check_estimator(
            BalancedClassifier(LogisticRegression()), expected_failed_checks=EXPECTED_FAILURES, on_fail=None
        )
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize("estimator", [LogisticRegression(), RandomForestClassifier(40, random_state=0)])
def test_probabilities_are_real_and_decisions_balanced(events, estimator):
    (X, y), (new, truth) = events((950, 50), gap=0.7), events((9500, 500), gap=0.7, seed=1)
    model = BalancedClassifier(estimator).fit(X, y)
    given, raw = model.predict_proba(new)[:, 1], model.estimator_.predict_proba(new)[:, 1]
    assert raw.mean() > 0.15
    assert given.mean() == pytest.approx(0.05, abs=0.01)
    plain = estimator.fit(X, y).predict_proba(new)[:, 1]
    assert brier_score_loss(truth, given) < 1.1 * brier_score_loss(truth, plain)
    assert roc_auc_score(truth, given) == pytest.approx(roc_auc_score(truth, raw), abs=1e-6)
    assert np.array_equal(model.predict(new), model.estimator_.predict(new))
    assert np.array_equal(model.predict(new)[raw != 0.5], (given > model.threshold_)[raw != 0.5])


def test_without_calibration_the_prior_is_shifted(events):
    X, y = events()
    model = BalancedClassifier(LogisticRegression(), Balancer(overlap="off"), calibrate=False).fit(X, y)
    odds = np.exp(model.estimator_.decision_function(X)) * 30 / 270
    assert model.predict_proba(X)[:, 1] == pytest.approx(odds / (1 + odds), abs=1e-5)


@pytest.mark.parametrize("sizes", [(900, 100), (800, 140, 60)])
def test_margins_become_probabilities_and_a_tuned_threshold_finds_rare_classes(events, sizes):
    (X, y), (new, truth) = events(sizes, gap=0.6), events(sizes, gap=0.6, seed=1)
    model = BalancedClassifier(SVC(), Balancer("none", overlap="off"), threshold="tuned").fit(X, y)
    assert model.predict_proba(new).mean(axis=0) == pytest.approx(np.array(sizes) / 1000, abs=0.02)
    untuned = balanced_accuracy_score(truth, model.estimator_.predict(new))
    assert balanced_accuracy_score(truth, model.predict(new)) > untuned + 0.03


def test_a_probability_is_the_threshold_of_the_positive_class(events):
    X, y = events()
    names = np.array(["ok", "fraud"])[y]
    for positive, column in ((None, 0), ("ok", 1)):
        model = BalancedClassifier(LogisticRegression(), threshold=0.3, positive=positive).fit(X, names)
        called = model.predict(X) == model.classes_[column]
        assert np.array_equal(called, model.predict_proba(X)[:, column] >= 0.3)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
def test_ids_and_weights_never_reach_the_estimator_as_columns(loans, container):
    weights, extra = np.arange(300) % 7 + 0.5, np.arange(300.0)
    X = container(loans.drop(columns="label").assign(w=weights))
    model = BalancedClassifier(Spy(), Balancer(id="loan_id", weight="w"))
    model.fit(X, loans["label"], sample_weight=extra)
    assert list(model.estimator_.seen_.columns) == list(X.columns[1:-1])
    assert np.array_equal(model.estimator_.weights_, (weights * extra)[model.balancer_.source_rows_])
    assert len(model.predict(X)) == 300
    assert not hasattr(model, "predict_proba")


def test_weights_reach_the_last_step_of_a_pipeline(events):
    model = BalancedClassifier(make_pipeline(StandardScaler(), Spy())).fit(*events(), np.arange(300))
    assert np.array_equal(model.estimator_[-1].weights_, model.balancer_.source_rows_)


def test_a_named_id_that_gives_the_class_away_changes_nothing(events):
    X, y = events()
    numbered = pd.DataFrame(X, columns=list("abcd")).assign(id=y.argsort().argsort())
    model = BalancedClassifier(LogisticRegression(), Balancer(id="id"))
    with_id = model.fit(numbered, y).predict_proba(numbered)
    assert with_id == pytest.approx(BalancedClassifier(LogisticRegression()).fit(X, y).predict_proba(X))


@pytest.mark.parametrize("count", [31, 200])
def test_counts_shrink_with_the_folds(events, count):
    X, y = events((270, 31))
    model = BalancedClassifier(SVC(), Balancer(counts={1: count})).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.1, abs=0.03)


def test_a_class_of_two_rows_and_sparse_rows(events):
    X, y = events((60, 2))
    model = BalancedClassifier(LogisticRegression(), Balancer(enforce=False), threshold="tuned")
    with pytest.warns(UserWarning, match="No threshold could be set"):
        model.fit(sparse.csr_matrix(X), y)
    assert model.predict_proba(X)[:, 1].mean() < 0.1


def test_searches_in_a_plain_pipeline_and_pickles_without_rows(events):
    X, y = events()
    pipeline = make_pipeline(StandardScaler(), BalancedClassifier(LogisticRegression(), calibrate=False))
    grid = {"balancedclassifier__balancer__ratio": [0.12, 1.0]}
    search = GridSearchCV(pipeline, grid, scoring="recall", cv=3).fit(X, y)
    assert list(search.best_params_.values()) == [1.0]
    stored = pickle.dumps(search.best_estimator_)
    assert len(stored) < X.nbytes / 2
    assert np.array_equal(pickle.loads(stored).predict_proba(X), search.predict_proba(X))


def test_refusals(events):
    X, y = events((60, 20, 20))
    with pytest.raises(SettingsError, match="needs two classes"):
        BalancedClassifier(SVC(), threshold=0.2).fit(X, y)
    with pytest.raises(SettingsError, match=r"train\.threshold is 'best'"):
        BalancedClassifier(SVC(), threshold="best").fit(X, y)
    with pytest.raises(SettingsError, match="predict_proba or decision_function"):
        BalancedClassifier(Spy(), threshold="tuned").fit(X, y)
    with pytest.raises(DataError, match="different indexes"):
        BalancedClassifier(SVC()).fit(pd.DataFrame(X), pd.Series(y)[::-1])
    with pytest.raises(DataError, match="sample_weight"):
        BalancedClassifier(SVC()).fit(X, y, sample_weight=-np.ones(100))


class Recording(LogisticRegression):
    calls = []  # noqa: RUF012

    def fit(self, X, y, groups=None, **params):
        self.calls.append((X, groups, params))
        return super().fit(X, y)


def test_fit_parameters_are_passed_on_and_follow_their_rows(events):
    X, y = events()
    X = pd.DataFrame(X).add_prefix("x").assign(row_id=np.arange(300))
    groups, Recording.calls = np.arange(300) // 10, []
    model = BalancedClassifier(Recording(), Balancer(id="row_id"))
    model.fit(X, y, groups=groups, offset=np.arange(300), eval_set=[(X[:50], y[:50])], verbose=3)
    assert np.array_equal(Recording.calls[0][2]["offset"], model.balancer_.source_rows_)
    assert len(Recording.calls) == 6
    for seen, passed, params in Recording.calls:
        assert np.array_equal(passed, groups[params["offset"]])
        assert list(params["eval_set"][0][0]) == list(seen) == ["x0", "x1", "x2", "x3"]
        assert params["verbose"] == 3
    assert [len(set(passed)) for _, passed, _ in Recording.calls] == [30, *[24] * 5]


def test_lightgbm_stops_early_and_decides_by_cost(events):
    import lightgbm

    X, y = events((1800, 200))
    model = BalancedClassifier(lightgbm.LGBMClassifier(n_estimators=500, verbose=-1), threshold="cost:19")
    model.fit(
        X[:1500],
        y[:1500],
        eval_X=X[1500:],
        eval_y=y[1500:],
        callbacks=[lightgbm.early_stopping(5, verbose=False)],
    )
    assert model.estimator_.best_iteration_ < 500
    assert model.threshold_ == pytest.approx(0.05)


def test_a_cost_by_row_flags_by_probability_times_amount(events):
    X, y = events((900, 100), gap=0.6)
    X = pd.DataFrame(X).add_prefix("x").assign(amount=np.random.default_rng(0).lognormal(3, 1.5, 1000))
    estimator = make_pipeline(StandardScaler(), LogisticRegression())
    model = BalancedClassifier(estimator, threshold="cost:amount/5").fit(X, y)
    risk = model.predict_proba(X)[:, 1]
    assert np.array_equal(model.predict(X), risk * X["amount"] > (1 - risk) * 5)
    assert np.array_equal(model.predict(pl.from_pandas(X)), model.predict(X))
    assert model.threshold_ is None
    with pytest.raises(SettingsError, match="no such column"):
        model.fit(X.drop(columns="amount"), y)


def test_a_splitter_gives_the_folds_that_calibrate(events):
    X, y = events()
    Recording.calls = []
    BalancedClassifier(Recording(), cv=TimeSeriesSplit(2)).fit(X, y, offset=np.arange(300))
    assert [params["offset"].max() // 100 for _, _, params in Recording.calls] == [2, 0, 1]
