"""The train stage serves the balanced model only if held-out rows other than the test rows allow it."""

import json

import numpy as np
import pandas as pd
import pytest
from repos import run_stages
from scipy.special import expit

from steelyard import load_model, load_release
from steelyard.dvc.graph import ORDER
from steelyard.reports.scores import findings, format_scores

# A model that balancing spoils. It is a logistic regression unless it is given as many rare rows as common.
SPOILED = """
import numpy as np
from sklearn.linear_model import LogisticRegression

class Spoiled(LogisticRegression):
    def fit(self, X, y):
        super().fit(X, y)
        if np.mean(y) > 0.4:
            self.coef_ *= {factor}
            self.intercept_ = {factor} * self.intercept_ + {shift}
            self.intercept_ -= {stray} * self.coef_[0, 0] / 4
            self.coef_[0, 1] += {stray} * self.coef_[0, 0] / 2  # which is noise
        return self
"""


def risks(rows=2400, seed=0, strength=2.0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 2)).round(4), columns=["a", "b"])
    table["amount"] = random.lognormal(4, 1.2, rows).round(2)
    return table.assign(label=(random.random(rows) < expit(strength * table["a"] - 3.5)).astype(int))


def train(folder, table, **settings):
    """The scores and the saved model."""
    table.to_csv(folder / "loans.csv", index=False)
    run_stages(folder, ORDER, **{"model": "logistic", "enforce": False} | settings)
    return json.loads((folder / "artifacts/train/scores.json").read_text()), load_model(
        folder / "artifacts/train", trust=True
    )


def spoiled(folder, factor, shift=0, stray=0):
    name = f"spoiled_{factor}_{shift}_{stray:g}.py".replace("-", "minus")  # a module is imported only once
    (folder / name).write_text(SPOILED.format(factor=factor, shift=shift, stray=stray))
    return f"{name}:Spoiled"


def flagged_test_rows(folder, model):
    return model.predict(load_release(folder / "artifacts/release").test).sum()


@pytest.mark.parametrize(("validation_size", "judged_on"), [(0, "out-of-fold"), (0.2, "validation")])
def test_a_clearly_worse_balanced_model_is_not_served(tmp_path, validation_size, judged_on):
    settings = {"model": spoiled(tmp_path, -1), "threshold": "cost:20", "validation_size": validation_size}
    scores, model = train(tmp_path, risks(4000), **settings)
    assert (scores["served"], scores["guard"]["judged_on"]) == ("unbalanced", judged_on)
    assert scores["balanced"]["cost"] > scores["unbalanced"]["cost"]
    assert flagged_test_rows(tmp_path, model) == scores["counts"]["unbalanced"]["flagged"]
    first = findings(scores)[0]
    assert first.warning
    assert "unbalanced model is served" in first.text
    assert "cost:20" in first.text


def test_under_the_default_objective_too(tmp_path):
    scores, model = train(tmp_path, risks(), model=spoiled(tmp_path, -1), refit=True)
    assert (scores["served"], scores["guard"]["outcome"]) == ("unbalanced", "worse")
    assert scores["unbalanced"]["g_mean"] > 0.7
    assert model.threshold < 0.2


def test_a_balanced_model_that_flags_nothing_is_not_served(tmp_path):
    scores, model = train(tmp_path, risks(), model=spoiled(tmp_path, 1, shift=-50))
    assert (scores["served"], scores["guard"]["outcome"]) == ("unbalanced", "flags nothing")
    assert flagged_test_rows(tmp_path, model) > 0
    assert "flags no row" in findings(scores)[0].text


def test_a_loss_in_ranking_is_said_though_the_objective_holds(tmp_path):
    scores, _ = train(tmp_path, risks(4000), model=spoiled(tmp_path, 1, stray=1.0), threshold="cost:1000")
    assert scores["served"] == "balanced"
    assert findings(scores)[0].warning
    assert "ranks 3,000 out-of-fold rows worse" in findings(scores)[0].text


def test_a_sound_one_is_served_and_the_test_rows_have_no_say(tmp_path):
    risks(600, seed=1, strength=-2).to_csv(tmp_path / "reversed.csv", index=False)
    scores, _ = train(tmp_path, risks(), test_table="reversed.csv")
    assert scores["served"] == "balanced"
    assert scores["balanced"]["roc_auc"] < 0.3


def test_without_test_rows_there_is_still_a_model(tmp_path):
    scores, model = train(tmp_path, risks(), test_size=0)
    assert set(scores["intervals"]["balanced"].values()) == {None}
    assert scores["balanced"]["roc_auc"] is None
    assert findings(scores)[-1].text == "There are no test rows, so the model has no scores."
    assert model.predict_table(risks(seed=1)).table["prediction"].any()


def test_a_precision_out_of_reach_is_said_first(tmp_path):
    scores, _ = train(tmp_path, risks(strength=0.7), threshold="recall_at_precision:0.8")
    first = findings(scores)[0]
    assert first.warning
    assert first.text.startswith("A precision of 0.8 is out of reach")


@pytest.mark.parametrize("seed", range(3))
def test_a_top_share_among_tied_scores_flags_rows_and_scores_them(tmp_path, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"plan": random.choice(list("abc"), 2000), "channel": random.choice(list("uv"), 2000)}
    )
    table["label"] = (random.random(2000) < np.where(table["plan"] == "a", 0.15, 0.03)).astype(int)
    scores, model = train(tmp_path, table, threshold="precision_at_top:0.01", model="forest", trees=10)
    test = load_release(tmp_path / "artifacts/release").test
    flagged = model.predict(test) == 1
    assert scores[scores["served"]]["precision_at_top"] == pytest.approx(
        test["label"][flagged].mean(), abs=1e-6
    )
    assert "and not the top 1%" in findings(scores)[0].text


def test_weighted_scores_are_labelled_beside_the_plain_counts(tmp_path):
    table = risks()
    scores, model = train(tmp_path, table.assign(w=np.where(table["label"], 50, 1)), weight="w")
    test = load_release(tmp_path / "artifacts/release").test
    flagged = model.predict(test) == 1
    counts = scores["counts"][scores["served"]]
    assert (counts["flagged"], counts["rightly_flagged"]) == (flagged.sum(), test["label"][flagged].sum())
    text = "\n".join(format_scores(scores))
    assert "Weighted precision" in text
    assert "Rows rightly flagged" in text
    assert "weighted by 'w'" in findings(scores)[-1].text


def money_lost(rows, flagged):
    return np.where(rows["label"] == 1, rows["amount"] * ~flagged, 5 * flagged).sum()


@pytest.mark.parametrize("normalized", [True, False])
def test_a_cost_by_row_decides_in_the_columns_own_units(tmp_path, normalized):
    scores, model = train(tmp_path, risks(6000), threshold="cost:amount/5", normalized=normalized)
    new = risks(30_000, seed=1)
    served = model.predict_table(new).table
    flagged = served["prediction"] == 1
    assert flagged.equals(served["probability"] * new["amount"] > (1 - served["probability"]) * 5)
    true = expit(2 * new["a"] - 3.5)
    assert money_lost(new, flagged) < 1.03 * money_lost(new, true * new["amount"] > (1 - true) * 5)
    assert "amount" in load_release(tmp_path / "artifacts/release").features
    assert model.threshold is None

    lineage = load_release(tmp_path / "artifacts/release").lineage
    test = risks(6000).iloc[lineage.loc[lineage["status"] == "test", "source_row"]]
    lost = money_lost(test, model.predict_table(test).table["prediction"] == 1)
    assert scores[scores["served"]]["cost"] == pytest.approx(lost / len(test), abs=1e-5)


@pytest.mark.parametrize(
    ("column", "problem"), [("amont", "Did you mean 'amount'"), ("kind", "hold numbers")]
)
def test_a_cost_needs_a_column_of_amounts(tmp_path, column, problem):
    with pytest.raises(ValueError, match=problem):
        train(tmp_path, risks(600).assign(kind=["x", "y"] * 300), threshold=f"cost:{column}/5")


@pytest.mark.parametrize("model", ["logistic", "lightgbm"])
def test_a_refitted_model_knows_what_only_the_newest_rows_show(tmp_path, model):
    pytest.importorskip(model.replace("logistic", "sklearn"))
    table = risks(3000)
    random = np.random.default_rng(1)
    table["day"] = (np.datetime64("2025-01-01") + np.arange(3000) // 10).astype(str)
    table["shop"] = random.choice(["north", "south"], 3000)
    new_shop = (table.index > 2400) & (random.random(3000) < 0.1)
    table.loc[new_shop, ["shop", "label"]] = "east", 1
    settings = {"time": "day", "validation_size": 0.15, "model": model, "trees": 20}
    later = risks(500, seed=2).assign(shop="east")

    scores, scored = train(tmp_path, table, **settings)
    again, refitted = train(tmp_path, table, **settings, refit=True)
    assert again["balanced"] == scores["balanced"]
    assert "refitted" in findings(again)[-1].text
    chances = [one.predict_table(later).table["probability"].mean() for one in (scored, refitted)]
    assert chances[0] < 0.2
    assert chances[1] > 2 * chances[0]
    assert refitted.predict(load_release(tmp_path / "artifacts/release").test).any()
