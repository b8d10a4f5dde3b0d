"""The boosters and the user's own models: fitting, early stopping, storing and serving."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from repos import loans, run_stages
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from typer.testing import CliRunner

import steelyard
from steelyard import DataError, SettingsError, load_model, load_release
from steelyard.cli.app import app
from steelyard.dvc.graph import ORDER

BOOSTERS = ["lightgbm", "xgboost", "catboost"]
OWN = """
from sklearn.linear_model import LogisticRegression

class Mine(LogisticRegression):
    pass

def plain():
    return LogisticRegression(C=0.5)
"""


def table(rows=1200, seed=0):
    """Its names have punctuation, and a category with missing values decides much of the label."""
    frame = loans(rows, seed).rename(columns={"income": "income [k$]", "debt": "debt, total"})
    random, bad = np.random.default_rng(seed), frame["label"] == "bad"
    return frame.assign(
        plan=np.where(random.random(rows) < 0.1, None, np.where(bad ^ (random.random(rows) < 0.2), "a", "b"))
    )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    table().to_csv(tmp_path / "loans.csv", index=False)
    (tmp_path / "mine.py").write_text(OWN)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def predict(*options):
    return CliRunner().invoke(
        app, ["predict", "artifacts/train", "new.csv", "-o", "out.csv", "--force", *options]
    )


@pytest.mark.parametrize("model", [*BOOSTERS, "boosting"])
def test_a_booster_stops_early_is_stored_safely_and_gives_real_probabilities(folder, model):
    run_stages(folder, ORDER, model=model, validation_size=0.2, threshold="cost:9")
    loaded, new = load_model("artifacts/train"), table(3000, 1)
    rounds = {
        "lightgbm": lambda m: m.booster_.num_trees(),
        "xgboost": lambda m: m.get_booster().num_boosted_rounds(),
        "catboost": lambda m: m.tree_count_,
        "boosting": lambda m: m.n_iter_,
    }[model](loaded.estimator)
    assert rounds < 500
    assert loaded.threshold == pytest.approx(0.1, abs=0.03)  # the validation rows may clearly favour another
    new.drop(columns="label").assign(plan=["c", *new["plan"][1:]]).to_csv("new.csv", index=False)
    assert "a category that training lacks" in predict().stdout
    out = pd.read_csv("out.csv")
    assert list(out) == ["loan_id", "prediction", "probability", "unusual"]
    assert out["loan_id"].equals(new["loan_id"])
    assert out["probability"].mean() == pytest.approx(0.125, abs=0.03)
    assert roc_auc_score(new["label"] == "bad", out["probability"]) > 0.85
    assert ((out["prediction"] == "bad") == (out["probability"] >= loaded.threshold)).all()


@pytest.mark.parametrize("model", BOOSTERS)
def test_categories_arrive_natively_and_threads_change_no_prediction(folder, model):
    said = []
    for threads in (1, 2):
        release = load_release(run_stages(folder, ORDER, model=model, trees=10, threads=threads))
        said.append(load_model("artifacts/train").predict_proba(release.test))
    assert np.array_equal(*said)
    X = release.matrices(model).train.X
    assert X.shape[1] == len(release.features)
    assert (X["plan"].dtype == "category") == (model != "catboost")
    assert X["debt_total"].hasnans


def test_a_model_with_code_of_its_own_is_loaded_only_on_trust(folder):
    table(50, 1).to_csv("new.csv", index=False)
    run_stages(folder, ORDER, model="mine.py:plain")
    assert load_model("artifacts/train").estimator.C == 0.5
    run_stages(folder, ["train"], model="mine.py:Mine")
    (folder / "mine.py").unlink()
    refused = predict()
    assert refused.exit_code == 2
    assert "--trust" in refused.output
    assert predict("--trust").exit_code == 0


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("lightgmb", "should be forest"),
        ("mine.py:plane", "Did you mean 'plain'"),
        ("gone.py:x", "no such file"),
        (lambda: 3, "it needs fit"),
    ],
)
def test_a_wrong_model_is_named(folder, model, message):
    with pytest.raises(SettingsError, match=message):
        steelyard.compare("loans.csv", "label", model=model)


def test_a_missing_extra_is_named(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(SettingsError, match=r"its \[xgboost\] extra"):
        steelyard.compare("loans.csv", "label", model="xgboost")


@pytest.mark.parametrize(
    "model",
    [
        LGBMClassifier(n_estimators=10, verbose=-1),
        KNeighborsClassifier(25),
        make_pipeline(
            make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["plan"])), LogisticRegression()
        ),
    ],
    ids=["booster", "without weights", "own encoder"],
)
def test_compare_takes_any_classifier(model):
    found = steelyard.compare(
        table(), "label", model=model, repeats=1, folds=3, grid={"method": ["smote"]}, threads=1
    )
    assert found.ranking.loc["smote", "roc_auc"] > 0.7
    assert found.ranking.loc["class weights", "passed"] == (not isinstance(model, KNeighborsClassifier))
    assert json.loads(json.dumps(found.report))["models"] == [type(model).__name__]


@pytest.mark.parametrize("validation_size", [0, 0.2])
def test_ones_own_training_stage_gets_matrices_and_real_probabilities(folder, validation_size):
    data = load_release(run_stages(folder, validation_size=validation_size)).matrices("lightgbm")
    assert len(data.validation.y) == 1200 * validation_size
    model = LGBMClassifier(n_estimators=30, verbose=-1).fit(data.train.X, data.train.y)
    assert data.calibrate(model, threshold="precision_at_top:0.1").save("model/model.skops")
    served = load_model("model").predict_table(table(3000, 1)).table
    assert served["probability"].mean() == pytest.approx(0.125, abs=0.03)
    assert (served["prediction"] == "bad").mean() == pytest.approx(0.1, abs=0.04)


def test_several_classes_get_scores_and_probabilities_each(folder):
    three = table().assign(label=lambda t: t["label"].mask((t["age"] > 62) & (t["label"] == "good"), "late"))
    three.to_csv("loans.csv", index=False)
    run_stages(folder, ORDER, model="logistic", threshold="cost:5")
    scores = json.loads((folder / "artifacts/train/scores.json").read_text())
    recalls = [one["recall"] for one in scores["per_class"]["balanced"].values()]
    assert np.mean(recalls) == pytest.approx(scores["balanced"]["recall"], abs=1e-5)
    served = load_model("artifacts/train").predict_table(three).table
    assert served[["probability_bad", "probability_good", "probability_late"]].sum(
        axis=1
    ).tolist() == pytest.approx([1] * 1200)
    with pytest.raises(SettingsError, match="needs two classes"):
        run_stages(folder, ["train"], threshold="precision_at_top:0.1")


def test_one_bad_row_can_be_set_aside(folder):
    run_stages(folder, ORDER, model="logistic")
    new = table(100, 1).astype({"age": object})
    new.loc[7, "age"] = "old"
    new.to_csv("new.csv", index=False)
    with pytest.raises(DataError, match="set_aside"):
        load_model("artifacts/train").predict_table("new.csv")
    assert "99 rows to out.csv, and 1 to out.set-aside.csv" in predict("--set-aside", "0.02").stdout
    assert pd.read_csv("out.set-aside.csv").loc[0, ["input_row", "loan_id", "age"]].tolist() == [
        8,
        "L1-0007",
        "old",
    ]
    assert pd.read_csv("out.csv")["loan_id"].tolist() == new["loan_id"].drop(7).tolist()
    assert "would not belong" in predict().output
