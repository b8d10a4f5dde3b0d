"""Early stopping, the number of trees, and `train.params`."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from steelyard import SettingsError
from steelyard.modeling.features import Examples
from steelyard.modeling.models import ModelSpec
from steelyard.modeling.protocols import outputs
from steelyard.settings import Settings

ROUNDS = {
    "lightgbm": lambda model: model.best_iteration_ or model.n_iter_,
    "xgboost": lambda model: getattr(model, "best_iteration", model.n_estimators - 1) + 1,
    "catboost": lambda model: model.tree_count_,
    "boosting": lambda model: model.n_iter_,
}


def rows(count, seed, classes=2):
    """Rare rows that many weak columns tell apart, so that the order improves for many rounds."""
    random = np.random.default_rng(seed)
    y = random.choice(classes, count, p=[1 - 0.04 * (classes - 1), *[0.04] * (classes - 1)]).astype(np.int32)
    X = random.normal(size=(count, 8)) + 0.5 * y[:, None]
    return Examples(np.column_stack([X, np.zeros(count)]), y, np.ones(count))


def balanced(real, seed=9):
    """With new rare rows of the true distribution, which the last column gives away."""
    more = rows(len(real.y) * 10, seed, real.y.max() + 1)
    more = more.where(more.y > 0)
    more.X[:, -1] = np.random.default_rng(seed).random(len(more.y)) < 0.9
    return real.followed_by(more)


def fit(model, train, validation=None, **settings):
    spec = ModelSpec.of(Settings().changed(model=model).train.model)
    return spec.fit(train, Settings().changed(threads=1, **settings), validation)


@pytest.mark.parametrize("model", ROUNDS)
def test_a_balanced_model_stops_where_it_orders_the_real_rows_best(model):
    train, validation = balanced(rows(2000, 0)), rows(3000, 1)

    def area(fitted):
        return roc_auc_score(validation.y, outputs(fitted, validation.X)[:, 1])

    stopped = fit(model, train, validation, trees=3)
    assert area(stopped) >= max(area(fit(model, train, trees=trees)) for trees in (2, 10, 25, 50)) - 1e-6
    again = ModelSpec.of(model).refit(stopped, train, Settings())
    assert ROUNDS[model](again) == ROUNDS[model](stopped)
    assert outputs(again, validation.X).std() == pytest.approx(outputs(stopped, validation.X).std(), rel=0.05)


@pytest.mark.parametrize("model", ROUNDS)
def test_several_classes_stop_early_too(model):
    stopped = fit(model, balanced(rows(400, 0, 3)), rows(400, 1, 3), trees=1)
    assert 1 <= ROUNDS[model](stopped) <= 20


@pytest.mark.parametrize("model", ROUNDS)
def test_trees_and_params_reach_the_model(model):
    fitted = fit(model, rows(300, 0), trees=7, params={"learning_rate": 0.03})
    assert ROUNDS[model](fitted) == 7
    assert fitted.get_params()["learning_rate"] == 0.03


def test_params_reach_a_step_of_the_users_pipeline_and_leave_it_unchanged():
    own = make_pipeline(StandardScaler(), LogisticRegression())
    assert fit(own, rows(300, 0), params={"logisticregression__C": 0.2})[-1].C == 0.2
    assert own[-1].C == 1


@pytest.mark.parametrize("model", ROUNDS)
def test_a_misspelt_parameter_is_refused(model):
    with pytest.raises(SettingsError, match=r"no parameter 'learnig_rate'\. Did you mean 'learning_rate'"):
        fit(model, rows(300, 0), params={"learnig_rate": 0.03})
