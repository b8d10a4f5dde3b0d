"""Every classifier works in `BalancedClassifier` and in `compare` wherever it works alone."""

import warnings

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.feature_selection import RFE, RFECV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import all_estimators
from xgboost import XGBClassifier

import steelyard

pytestmark = pytest.mark.filterwarnings("ignore")  # of convergence and deprecation, as the models give alone
OF_SEVERAL_TARGETS = ("ClassifierChain", "MultiOutputClassifier")  # which refuse one column of labels
# To be quick, and to have an answer for every new row.
GIVEN = {
    "n_estimators": 5,
    "max_iter": 30,
    "cv": 2,
    "Cs": 2,
    "nu": 0.2,
    "thresholds": 5,
    "learning_rate_init": 0.05,
    "min_categories": 9,
    "outlier_label": "most_frequent",
}


def made(kind):
    """At its defaults but quick, and around a logistic regression if it wraps others."""
    parameters = kind.__init__.__code__.co_varnames
    given = {name: value for name, value in GIVEN.items() if name in parameters}
    if "estimators" in parameters:
        given["estimators"] = [("linear", LogisticRegression()), ("tree", DecisionTreeClassifier())]
    elif "estimator" in parameters:
        given["estimator"] = LogisticRegression()
    with warnings.catch_warnings(action="ignore"):
        return kind(**given)


MODELS = {name: made(kind) for name, kind in all_estimators("classifier")}
MODELS = {name: model for name, model in MODELS.items() if name not in OF_SEVERAL_TARGETS}
MODELS["OutputCodeClassifier"].set_params(code_size=8, random_state=0)
COMPOSED = {
    "pipeline": make_pipeline(StandardScaler(), KNeighborsClassifier()),
    "grid": GridSearchCV(LogisticRegression(), {"C": [1, 10]}, cv=2),
    "random search": RandomizedSearchCV(DecisionTreeClassifier(), {"max_depth": [2, 4]}, n_iter=2, cv=2),
    "search in a pipeline": make_pipeline(StandardScaler(), GridSearchCV(KNeighborsClassifier(), {"p": [1]})),
    "calibrated pipeline": CalibratedClassifierCV(
        make_pipeline(StandardScaler(), LogisticRegression()), cv=2
    ),
    "elimination": RFE(LogisticRegression(), n_features_to_select=2),
    "elimination by folds": RFECV(LogisticRegression(), cv=2),
    "soft votes": VotingClassifier(
        [("near", KNeighborsClassifier()), ("linear", LogisticRegression())], voting="soft"
    ),
    "stacked boosters": StackingClassifier([("trees", XGBClassifier(n_estimators=3))], cv=2),
    "lightgbm": LGBMClassifier(n_estimators=20, min_child_samples=5, verbose=-1),
    "xgboost": XGBClassifier(n_estimators=5),
    "catboost": CatBoostClassifier(iterations=5, verbose=0, allow_writing_files=False),
}
MODELS |= COMPOSED
SEVERAL = [*COMPOSED, "LinearSVC", "OneVsOneClassifier", "OutputCodeClassifier", "VotingClassifier"]


def counts(sizes):
    """Counts, which every naive Bayes reads too. Each class has more of one of them."""
    random = np.random.default_rng(0)
    y = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = random.binomial(8, np.where(np.arange(4) == y[:, None], 0.7, 0.15))
    return pd.DataFrame(X).add_prefix("x"), y


@pytest.mark.parametrize(
    ("name", "sizes"), [(name, (120, 40)) for name in MODELS] + [(name, (90, 40, 30)) for name in SEVERAL]
)
def test_it_works_as_it_does_alone(name, sizes):
    X, y = counts(sizes)
    alone = balanced_accuracy_score(y, clone(MODELS[name]).fit(X, y).predict(X))
    balanced = steelyard.BalancedClassifier(MODELS[name], steelyard.Balancer("smote"), cv=2).fit(X, y)
    assert balanced_accuracy_score(y, balanced.predict(X)) > alone - 0.15
    if hasattr(balanced, "predict_proba"):
        assert balanced.predict_proba(X).mean(axis=0) == pytest.approx(np.bincount(y) / len(y), abs=0.1)
    quick = {"folds": 2, "repeats": 1, "threads": 1, "grid": {"method": ["duplicate"]}}
    if name == "CategoricalNB":  # which takes every column for a category
        quick["categorical"] = list(X)
    found = steelyard.compare(X.assign(y=y), "y", model=MODELS[name], **quick)
    areas = found.ranking.drop("class weights")["roc_auc"]
    assert areas.notna().all()
    assert areas.min() > (0.6 if alone > 0.8 else 0.4)
