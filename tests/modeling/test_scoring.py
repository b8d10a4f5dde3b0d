import json
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import skops.io

import steelyard
from steelyard import DataError, SettingsError, load_model
from steelyard.modeling.scoring import train_and_score
from steelyard.settings import Settings
from steelyard.steps.layout import TrainingLayout

SMALL = Settings().changed(trees=15)


def released(table, normalized=True, **settings):
    """The tables of a release and their layout, without the stages."""
    result = steelyard.balance(table, "label", test_size=0.25, normalized=normalized, **settings)
    run = result._run
    real = table[run.dataset.labels >= 0]
    frames = {
        "train": result.table,
        "test": result.test,
        "validation": result.test[:0] if result.validation is None else result.validation,
        "unbalanced": run.transform.normalized(real) if normalized else real,
    }
    tables = SimpleNamespace(
        **{name: frame.drop(columns=run.transform.named("id")) for name, frame in frames.items()},
        units=lambda name: None,
    )
    return tables, TrainingLayout(run.transform, normalized, run.data.classes)


@pytest.mark.parametrize("model", ["forest", "svm", "logistic", "boosting"])
def test_the_stored_model_gives_the_scores_and_the_same_bytes(loans, model, tmp_path):
    release = released(loans)
    for threads in (1, 3):
        scored = train_and_score(*release, SMALL.changed(model=model, threads=threads))
        scored.predictor.save(tmp_path / f"{threads}.skops")
    assert (tmp_path / "1.skops").read_bytes() == (tmp_path / "3.skops").read_bytes()
    loaded, test, scores = load_model(tmp_path / "1.skops"), release[0].test, scored.metrics["balanced"]
    rows, bad = test.drop(columns=["label", "opened"]), (test["label"] == "bad").to_numpy()
    assert loaded.classes == ["bad", "good"]
    assert scores["recall"] == pytest.approx((loaded.predict(rows)[bad] == "bad").mean(), abs=1e-6)
    assert scores["brier"] == pytest.approx(((loaded.predict_proba(rows)[:, 0] - bad) ** 2).mean(), abs=1e-6)
    assert scores["roc_auc"] > 0.7
    assert ("oob_error_including_synthetic" in scores) == (model == "forest")
    assert ("oob_error" in scored.metrics["unbalanced"]) == (model == "forest")
    found = scored.plots["confusion"].query("actual == 'bad'")["predicted"]
    assert (found == "bad").mean() == pytest.approx(scores["recall"], abs=1e-6)


def test_the_forest_is_wangs(events):
    X, y = events(columns=9)
    forest = train_and_score(*released(pd.DataFrame(X).assign(label=y)), SMALL).predictor.estimator
    assert (forest.criterion, forest.max_features, len(forest.estimators_)) == ("gini", 4, 15)


def test_units_change_nothing(loans):
    settings = SMALL.changed(model="logistic")
    scaled = train_and_score(*released(loans), settings).metrics
    plain = train_and_score(*released(loans, False), settings.changed(normalized=False)).metrics
    assert scaled["balanced"] == pytest.approx(plain["balanced"], abs=1e-4)


def test_the_threshold_moves_decisions_and_not_probabilities(loans):
    release, settings = released(loans), SMALL.changed(model="logistic")
    own, strict, tuned = (
        train_and_score(*release, settings.changed(threshold=threshold)).metrics["balanced"]
        for threshold in ("balanced", 0.9, "tuned")
    )
    assert own["brier"] == strict["brier"] == tuned["brier"]
    assert strict["threshold"] == 0.9
    assert strict["recall"] < min(own["recall"], tuned["recall"])


def test_weights_count(loans):
    weighted = loans.assign(sample_weight=np.where(loans["label"] == "bad", 30.0, 1.0))
    plain, heavy = (
        train_and_score(*released(table), SMALL.changed(model="logistic")).metrics["unbalanced"]["recall"]
        for table in (loans, weighted)
    )
    assert heavy > plain + 0.3


@pytest.mark.parametrize("model", ["forest", "svm"])
@pytest.mark.parametrize("classes", [[], [0], [0, 1], [0, 1, 2]])
def test_test_rows_may_lack_classes(events, classes, model):
    X, y = events((120, 30, 3))
    table = pd.DataFrame(X).assign(label=y, many=[f"v{n % 40}" for n in range(len(y))])
    tables, layout = released(table, enforce=False)
    tables.test = tables.test[tables.test["label"].isin(classes)]
    settings = SMALL.changed(model=model, threshold="tuned")
    scored = train_and_score(tables, layout, settings)
    scores = json.loads(json.dumps(scored.metrics, allow_nan=False))["balanced"]
    assert (scores["accuracy"] is None, scores["roc_auc"] is None) == (not classes, len(classes) < 2)
    assert list(scored.plots["roc"]) == ["model", "false_positive_rate", "true_positive_rate"]
    assert scored.plots["precision_recall"].empty == (len(classes) < 2)


def test_a_file_with_other_types_is_refused(tmp_path):
    skops.io.dump({"estimator": Fraction(1, 2)}, tmp_path / "other.skops")
    (tmp_path / "text.skops").write_text("text")
    with pytest.raises(DataError, match="Fraction"):
        load_model(tmp_path / "other.skops")
    with pytest.raises(DataError, match="not a model"):
        load_model(tmp_path / "text.skops")
    with pytest.raises(SettingsError, match="Cannot read"):
        load_model(tmp_path / "missing.skops")
