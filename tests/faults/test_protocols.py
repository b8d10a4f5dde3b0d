"""Any scikit-learn model, scorer, splitter or sampler works by scikit-learn's own conventions."""

import pickle

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE, SMOTENC, RandomOverSampler
from lightgbm import LGBMClassifier
from repos import run_stages
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import balanced_accuracy_score, make_scorer, recall_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
    cross_val_score,
    cross_validate,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import steelyard
from steelyard import BalancedClassifier, Balancer, SettingsError, load_model, load_release
from steelyard.dvc.graph import ORDER

QUICK = {"folds": 2, "repeats": 1, "threads": 1, "grid": {"method": ["smote"]}}


def shops(rows=1200, levels=60, coded=False):
    """Every other shop is risky, so the order of the shops says nothing."""
    random = np.random.default_rng(0)
    shop = random.integers(levels, size=rows)
    x = random.normal(size=rows)
    risk = 1 / (1 + np.exp(3.6 - 3 * (shop % 2) - 0.5 * x))
    names = shop if coded else [f"s{number:03}" for number in shop]
    return pd.DataFrame({"x": x, "shop": names, "y": (random.random(rows) < risk).astype(int)})


@pytest.fixture
def table(events):
    X, y = events()
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def compare(rows, **settings):
    return steelyard.compare(rows, "y", **{"model": "logistic"} | QUICK | settings)


def area(rows, model, **settings):
    return compare(rows, model=model, **settings).ranking.loc["no balancing", "roc_auc"]


def encoder():
    return make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
        remainder="passthrough",
    )


def dummies(table):
    return pd.get_dummies(table, columns=["shop"])


# The form of categories.


@pytest.mark.parametrize("coded", [False, True])
@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), LogisticRegression()),
        CalibratedClassifierCV(make_pipeline(encoder(), LogisticRegression()), cv=2),
        make_pipeline(FunctionTransformer(), encoder(), LogisticRegression()),
        make_pipeline(FunctionTransformer(dummies), LogisticRegression()),
        CatBoostClassifier(iterations=30, cat_features=["shop"]),
        CatBoostClassifier(iterations=30, cat_features=[1]),
    ],
    ids=["scaler", "calibrated", "function first", "own function", "catboost", "catboost by position"],
)
def test_a_category_never_arrives_as_a_quantity(model, coded):
    named = {"categorical": "shop"} if coded and not isinstance(model, CatBoostClassifier) else {}
    assert area(shops(coded=coded), model, **named) > 0.74


def test_the_form_of_categories_can_be_chosen():
    scaled = make_pipeline(StandardScaler(), LogisticRegression())
    assert area(shops(), scaled, categories="codes") < 0.68
    with pytest.raises(SettingsError, match=r"categories=sparse.*sparse"):
        area(shops(), scaled, categories="sparse")


def test_an_estimator_gets_indicators_of_more_levels_than_it_takes_natively():
    assert area(shops(1000, 400), HistGradientBoostingClassifier(max_iter=3)) > 0.4


def test_a_releases_matrices_suit_any_estimator_and_the_train_stage_asks_the_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shops().rename(columns={"y": "label"}).to_csv("loans.csv", index=False)
    (tmp_path / "mine.py").write_text(
        "from sklearn import linear_model, pipeline, preprocessing\n"
        "model = pipeline.make_pipeline(preprocessing.StandardScaler(), linear_model.LogisticRegression())\n"
    )
    release = load_release(run_stages(tmp_path, ORDER, model="mine.py:model"))
    assert load_model("artifacts/train").estimator.n_features_in_ == 61
    data = release.matrices()
    assert GaussianNB().fit(data.train.X, data.train.y).n_features_in_ == 61
    assert release.matrices(categories="codes").train.X.shape[1] == 2
    assert list(release.matrices(make_pipeline(encoder(), LogisticRegression())).train.X) == ["x", "shop"]


def test_catboost_with_its_categories_can_be_cloned_and_cross_validated():
    rows = shops(400)
    booster = CatBoostClassifier(iterations=5, cat_features=["shop"], verbose=0, allow_writing_files=False)
    model = BalancedClassifier(booster, calibrate=False)
    assert cross_val_score(model, rows[["x", "shop"]], rows["y"], cv=2, scoring="roc_auc").min() > 0.5


# Weights and groups.


@pytest.mark.parametrize(
    "model",
    [
        OneVsRestClassifier(KNeighborsClassifier()),
        VotingClassifier([("near", KNeighborsClassifier())], voting="soft"),
        GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [3]}, cv=2),
        CalibratedClassifierCV(KNeighborsClassifier(), cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("routing", [False, True])
def test_a_model_without_weights_only_loses_that_baseline(table, model, routing):
    with config_context(enable_metadata_routing=routing):
        found = compare(table, model=model)
    assert found.ranking.loc["smote", "roc_auc"] > 0.7
    assert np.isnan(found.ranking.loc["class weights", "roc_auc"])
    assert "takes no sample weights" in repr(found)


@pytest.mark.parametrize("threads", [1, 2])
def test_class_weights_reach_a_pipeline_under_metadata_routing(table, threads):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    plain = compare(table, model=model).ranking
    with config_context(enable_metadata_routing=True):
        routed = compare(table, model=model, threads=threads).ranking
    pd.testing.assert_frame_equal(plain, routed)
    assert routed.loc["class weights", "recall"] > routed.loc["no balancing", "recall"]


def test_weights_and_groups_are_routed_through_the_classifier(events):
    X, y = events()
    metadata = {"sample_weight": 1.0 + 4 * y, "groups": np.arange(300) // 10}
    model = BalancedClassifier(make_pipeline(StandardScaler(), LogisticRegression()))
    train, test = next(GroupKFold(2).split(X, y, metadata["groups"]))
    expected = clone(model).fit(X[train], y[train], **{name: v[train] for name, v in metadata.items()})
    with config_context(enable_metadata_routing=True):
        scorer = make_scorer(recall_score).set_score_request(sample_weight=False)
        found = cross_validate(
            model, X, y, cv=GroupKFold(2), scoring=scorer, params=metadata, return_estimator=True
        )
    assert found["estimator"][0].predict_proba(X[test]) == pytest.approx(expected.predict_proba(X[test]))


def test_an_estimator_that_declines_weights_does_not_get_them(events):
    X, y = events()
    with config_context(enable_metadata_routing=True):
        declining = LogisticRegression().set_fit_request(sample_weight=False)
        model = BalancedClassifier(declining, calibrate=False).fit(X, y, sample_weight=1.0 + 4 * y)
    unweighted = BalancedClassifier(LogisticRegression(), calibrate=False).fit(X, y)
    assert model.estimator_.coef_ == pytest.approx(unweighted.estimator_.coef_)


# Estimators that cross-validate.


class Noting:
    """A scorer that notes the first column of the rows that it scores."""

    def __init__(self):
        self.seen = []

    def __call__(self, estimator, X, y):
        self.seen.append(np.asarray(X)[:, 0])
        return balanced_accuracy_score(y, estimator.predict(X))

    def __deepcopy__(self, memo):
        return self


CHOOSERS = {
    "logistic": lambda **own: LogisticRegressionCV(Cs=2, **own),
    "features": lambda **own: RFECV(LogisticRegression(), min_features_to_select=4, **own),
    "search": lambda **own: GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, **own),
    "pipeline": lambda **own: make_pipeline(
        FunctionTransformer(), GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, **own)
    ),
}


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("name", CHOOSERS)
def test_inner_folds_keep_groups_whole_and_score_only_real_rows(events, name, routing):
    X, y = events()
    groups, scorer = np.arange(300) // 10, Noting()
    model = BalancedClassifier(CHOOSERS[name](cv=GroupKFold(3), scoring=scorer), calibrate=False)
    with config_context(enable_metadata_routing=routing):
        model.fit(X, y, groups=groups)
    assert len(scorer.seen) >= 3
    folds = [set(X[test, 0]) for _, test in GroupKFold(3).split(X, y, groups)]
    assert all(any(set(scored) <= fold for fold in folds) for scored in scorer.seen)
    assert model.score(X, y) > 0.8


@pytest.mark.parametrize("cv", [3, 0.3, GroupKFold(3)])
def test_a_threshold_is_tuned_with_or_without_a_use_for_groups(events, cv):
    X, y = events()
    model = BalancedClassifier(TunedThresholdClassifierCV(LogisticRegression(), cv=cv), calibrate=False)
    assert model.fit(X, y, groups=np.arange(300) // 10).estimator_.cv.__repr__() == repr(cv)
    assert model.score(X, y) > 0.8


def test_a_search_finds_nothing_in_random_labels_and_keeps_no_rows(events):
    X, y = events((900, 100), gap=0)
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [2, None]}, scoring="roc_auc")
    model = BalancedClassifier(search, Balancer("duplicate"), calibrate=False).fit(X, y)
    assert model.estimator_.cv_results_["mean_test_score"].max() < 0.58
    assert model.estimator_.best_estimator_.max_depth == model.estimator_.best_params_["max_depth"]
    assert X[:1].tobytes() not in pickle.dumps(model)
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_a_search_runs_in_processes_with_weights_and_several_draws(events):
    X, y = events()
    search = GridSearchCV(
        make_pipeline(LogisticRegression()), {"logisticregression__C": [1e-9, 1]}, cv=2, n_jobs=2
    )
    model = BalancedClassifier(search, draws=2, calibrate=False).fit(
        X, y, sample_weight=1 + np.arange(300) % 3
    )
    assert [one.best_estimator_[-1].C for one in model.estimator_.estimators] == [1, 1]
    assert X[:1].tobytes() not in pickle.dumps(model)


@pytest.mark.parametrize(
    "model",
    [
        BalancedClassifier(BaggingClassifier(GridSearchCV(LogisticRegression(), {"C": [1]}))),
        BalancedClassifier(LogisticRegressionCV(), SMOTE()),
    ],
)
def test_a_search_that_would_score_synthetic_rows_is_refused(events, model):
    with pytest.raises(SettingsError, match=r"scored on synthetic rows.*GridSearchCV\(BalancedClassifier"):
        model.fit(*events())


# Seeds.


def test_every_bag_gets_a_seed_of_its_own(events):
    X, y = events()
    bagging = BalancedBaggingClassifier(n_estimators=3, sampler=Balancer(), bootstrap=False, random_state=0)
    drawn = [clone(bag[0]).fit_resample(X, y)[0].tobytes() for bag in bagging.fit(X, y).estimators_]
    assert len(set(drawn)) == 3


def test_random_state_is_the_seed(events):
    X, y = events()

    def rows(**seed):
        return Balancer(**seed).fit_resample(X, y)[0].tobytes()

    assert rows(random_state=3) == rows(seed=3) != rows()
    assert rows(random_state=np.random.RandomState(1)) == rows(random_state=np.random.RandomState(1))
    with pytest.raises(SettingsError, match="random_state is -1"):
        rows(random_state=-1)
    tree = DecisionTreeClassifier(max_features=1)
    said = [
        BalancedClassifier(tree, random_state=seed).fit(X, y).predict_proba(X).tobytes() for seed in (1, 1, 2)
    ]
    assert said[0] == said[1] != said[2]


# Boosters.


class Alarmed(LGBMClassifier):
    def predict(self, X, **options):
        return np.ones(len(X), int)

    def predict_proba(self, X, **options):
        rare = self.booster_.predict(X)
        return np.column_stack([1 - rare, rare])


def test_a_boosters_subclass_decides_by_its_own_predict(table):
    assert (
        compare(table, model=Alarmed(n_estimators=3, verbose=-1)).ranking.loc["no balancing", "recall"] == 1
    )


def test_booleans_held_as_objects_and_a_column_without_a_name(table):
    rows = table.rename(columns={"x0": ""}).assign(y=table["y"].astype(bool).astype(object))
    model = BalancedClassifier(XGBClassifier(n_estimators=3)).fit(rows.drop(columns="y"), rows["y"])
    assert (model.predict(rows.drop(columns="y")) == rows["y"]).mean() > 0.8
    for booster in ("lightgbm", "xgboost", "catboost"):
        assert area(rows, booster, trees=5) > 0.6


# Scorers, splitters and samplers in compare.


def test_a_scorer_gets_what_cross_val_score_gives_it(table):
    def by_rows(estimator, X, y):
        return float(np.mean((estimator.predict(X) == y) * X["x1"].abs()))

    X, y = table.drop(columns="y"), table["y"]
    tree = DecisionTreeClassifier(max_depth=2, random_state=0)
    for metric in ("matthews_corrcoef", "neg_brier_score", make_scorer(recall_score, pos_label=0), by_rows):
        found = compare(table, model=tree, metric=metric, cv=KFold(3))
        scores = found.scores.query("candidate == 'no balancing'")["scorer"]
        assert scores.tolist() == pytest.approx(cross_val_score(tree, X, y, scoring=metric, cv=KFold(3)))
        assert found.ranking["scorer"].is_monotonic_decreasing


def test_the_advice_for_a_scorer_has_its_best_threshold(events):
    X, y = events((1900, 100), gap=0.6)
    found = compare(pd.DataFrame(X).assign(y=y), metric="balanced_accuracy")
    assert found.params["train"]["threshold"] == pytest.approx(0.05, abs=0.03)


def test_a_splitter_gets_the_group_column_and_a_leak_is_noted(table):
    rows = table.assign(site=np.arange(300) // 10)
    assert compare(rows, group="site", cv=GroupKFold(3)).report["notes"] == []
    assert "can flatter" in repr(compare(rows, group="site", cv=KFold(3, shuffle=True, random_state=0)))
    with pytest.raises(SettingsError, match="'groups' parameter should not be None"):
        compare(table, cv=GroupKFold(3))


@pytest.mark.parametrize(
    ("cv", "folds"),
    [
        (4, 4),
        (TimeSeriesSplit(3), 3),
        (PredefinedSplit(np.arange(300) % 2 - 1), 1),
        ([(range(200), range(200, 300))], 1),
    ],
)
def test_any_cv_gives_its_folds_and_each_has_a_tuned_threshold(table, cv, folds):
    found = compare(table, cv=cv)
    assert found.ranking["folds"].eq(folds).all()
    recalls = found.scores.pivot(index="fold", columns="candidate", values="recall")
    assert (recalls["tuned threshold"] > recalls["no balancing"]).all()


def test_a_splitter_may_not_train_on_the_future(table):
    with pytest.raises(SettingsError, match="later in 'day'"):
        compare(table.assign(day=np.arange(300)), time="day", cv=KFold(3))


class Twice:
    """A sampler of the user's own, without scikit-learn's base class."""

    def fit_resample(self, X, y):
        rows = np.append(np.arange(len(y)), np.flatnonzero(y == "fraud"))
        return X.iloc[rows], y[rows]


@pytest.mark.parametrize("model", ["logistic", "lightgbm"])
@pytest.mark.parametrize("coded", [False, True])
def test_other_samplers_are_ranked_beside_ours(model, coded):
    rows = shops(800, 10, coded).replace({"y": {0: "ok", 1: "fraud"}})
    samplers = {"SMOTE": SMOTE(), "NC": SMOTENC(["shop"]), "twice": Twice(), "bad": SMOTE(k_neighbors=999)}
    found = compare(rows, model=model, trees=10, categorical="shop", samplers=samplers)
    ranking = found.ranking
    assert ranking.loc[["SMOTE", "NC", "twice"], "roc_auc"].min() > 0.72
    assert ranking.loc[["SMOTE", "NC", "twice"], "recall"].min() > ranking.loc["no balancing", "recall"]
    assert ranking.loc["twice", "passed"]
    assert ranking.index[-1] == "bad"
    assert "bad: " in repr(found)


def test_a_sampler_sees_no_test_row_and_weights_follow_its_rows(events):
    X, y = events((340, 60), gap=0)
    rows = pd.DataFrame(X).add_prefix("x").assign(y=y, w=1 + np.arange(400) % 3)
    samplers = {"copies": RandomOverSampler(), "SMOTE": SMOTE()}
    found = compare(rows, model="forest", trees=10, weight="w", samplers=samplers)
    assert found.ranking.loc["copies", "roc_auc"] < 0.62
    assert "SMOTE: It has no sample_indices_" in repr(found)


@pytest.mark.parametrize("samplers", [[SMOTE()], {"a": SMOTE}, {"smote": SMOTE()}])
def test_wrong_samplers_are_refused(table, samplers):
    with pytest.raises(SettingsError, match="sampler"):
        compare(table, samplers=samplers)
