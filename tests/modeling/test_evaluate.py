import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from repos import loans, run_stages
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import steelyard
from steelyard import DataError, SettingsError
from steelyard.cli.app import app
from steelyard.dvc.graph import ORDER


def payments(rows, seed, start="2025-01-01", days=200):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "payment_id": [f"P{seed}-{n}" for n in range(rows)],
            "day": (np.datetime64(start) + np.sort(random.integers(days, size=rows))).astype(str),
            "amount": random.lognormal(4, 1, rows).round(2),
            "risk": random.normal(size=rows).round(3),
            "channel": random.choice(["web", "shop", "phone"], rows),
        }
    )
    return table.assign(label=np.where(random.random(rows) < expit(2 * table["risk"] - 3.5), "fraud", "ok"))


OLD = payments(3000, 0)
NEW = payments(3000, 1, "2025-08-01", 90)


def trained(folder, table, **settings):
    table.to_csv(folder / "loans.csv", index=False)
    run_stages(
        folder, ORDER, **{"model": "logistic", "threshold": "cost:amount/5", "enforce": False} | settings
    )
    return folder / "artifacts/train"


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("good"), OLD, time="day")


@pytest.fixture(scope="module")
def blind(tmp_path_factory):
    """A model that lacks the one feature that tells, and waited for late labels."""
    return trained(tmp_path_factory.mktemp("blind"), OLD.drop(columns="risk"), time="day", label_delay="20d")


def run(*words):
    return CliRunner().invoke(app, ["evaluate", *map(str, words)])


def test_the_scores_are_those_of_the_served_predictions(good, tmp_path):
    found = steelyard.evaluate(good, NEW)
    served = steelyard.load_model(good).predict_table(NEW).table
    fraud = NEW["label"] == "fraud"
    flagged = served["prediction"] == "fraud"
    expected = {
        "roc_auc": roc_auc_score(fraud, served["probability"]),
        "precision": fraud[flagged].mean(),
        "cost": np.where(fraud, NEW["amount"] * ~flagged, 5 * flagged).mean(),
    }
    assert found.scores["value"][list(expected)].to_dict() == pytest.approx(expected, abs=1e-6)
    assert list(found.scores) == ["value", "low", "high"]
    assert found.scores.eval("low < value < high").all()
    assert found.worse is None
    assert "cost:amount/5" in found.conclusion
    NEW.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    pd.testing.assert_frame_equal(steelyard.evaluate(good, tmp_path / "new.csv").scores, found.scores)


def test_rows_that_were_trained_on_are_left_out(good):
    scores = json.loads((good / "scores.json").read_text())
    found = steelyard.evaluate(good, OLD.sample(frac=1, random_state=0))
    assert found.report["left_out"]["trained_on"] == len(OLD) - scores["test_rows"]
    assert found.scores.loc["cost", "value"] == pytest.approx(scores[scores["served"]]["cost"], abs=1e-5)
    assert "were trained on" in found.conclusion
    with pytest.raises(DataError, match=r"No row .* is left to score \(100 trained on\)"):
        steelyard.evaluate(good, OLD[:100])


def test_those_of_either_model_are(good, tmp_path):
    refitted = trained(tmp_path, OLD, time="day", refit=True)
    found = steelyard.evaluate(good, pd.concat([OLD, NEW]), against=refitted)
    assert found.report["rows"] == len(NEW)


def test_rows_too_alike_to_recognise_are_kept_with_a_warning(tmp_path):
    alike = OLD[["channel", "label"]]
    found = steelyard.evaluate(trained(tmp_path, alike, threshold="tuned"), alike)
    assert found.report["rows"] == len(alike)
    assert "cannot be recognised" in found.conclusion


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("name", ["model-0.1.0.skops", "model-0.3.0-logistic.skops"])
def test_a_model_of_an_earlier_version_is_scored_with_a_warning(name):
    found = steelyard.evaluate(Path(__file__).parents[1] / "fixtures" / name, loans(400, 1), metric="roc_auc")
    assert found.scores.loc["roc_auc", "low"] > 0.6
    assert "its file has no record of them" in found.conclusion


def test_only_a_clearly_worse_model_fails_the_gate(good, blind, tmp_path):
    table = tmp_path / "new.csv"
    NEW.to_csv(table, index=False)
    worse = run(blind, table, "--against", good, "--json", "--report", tmp_path / "report.html")
    assert worse.exit_code == 6
    assert json.loads(worse.stdout)["intervals"]["difference"]["cost"]["low"] > 0
    assert "clearly worse" in (tmp_path / "report.html").read_text()
    better = run(good, table, "--against", blind)
    assert (better.exit_code, "clearly better" in better.stdout) == (0, True)
    same = run(good, table, "--against", good / "model.skops")
    assert (same.exit_code, "not clearly different" in same.stdout) == (0, True)
    assert run(good, table, "--report", tmp_path / "report.html").exit_code == 2


def test_the_difference_is_paired(good, tmp_path):
    similar = trained(tmp_path, payments(3000, 2))
    scores = steelyard.evaluate(good, NEW, against=similar).scores.loc["roc_auc"]
    assert scores["difference"] == pytest.approx(scores["value"] - scores["against"])
    assert scores["difference_high"] - scores["difference_low"] < (scores["high"] - scores["low"]) / 2


@pytest.mark.parametrize(
    ("by", "segments"),
    [
        ("channel", ["phone", "shop", "web"]),
        ("Day", ["2025-08", "2025-09", "2025-10"]),
        ("sex", ["f", "m", "(empty)"]),
    ],
)
def test_by_any_column(good, by, segments):
    table = NEW.assign(sex=np.resize(["f", "m", None], len(NEW)))
    found = steelyard.evaluate(good, table, by=by)
    assert found.segments.index.unique("segment").tolist() == segments
    first = table[table[by.lower()].str.startswith(segments[0], na=False)]
    pd.testing.assert_frame_equal(found.segments.loc[segments[0]], steelyard.evaluate(good, first).scores)


@pytest.mark.parametrize(("by", "count"), [("amount", 5), ("payment_id", 31), ("label", 2)])
def test_every_row_is_in_one_of_a_few_segments(good, blind, by, count):
    found = steelyard.evaluate(good, NEW, against=blind, by=by)
    sizes = [segment["rows"] for segment in found.report["segments"]]
    assert (len(sizes), sum(sizes)) == (count, len(NEW))
    assert by in repr(found)


def test_rows_without_a_final_label_are_left_out(blind):
    newest = pd.to_datetime(NEW["day"]) > pd.Timestamp(NEW["day"].max()) - pd.Timedelta(days=20)
    late = NEW.assign(label=NEW["label"].mask(newest, "pending").mask(NEW.index < 7))
    left_out = steelyard.evaluate(blind, late).report["left_out"]
    assert (left_out["label_not_final"], left_out["unlabelled"]) == (newest.sum(), 7)
    assert steelyard.evaluate(blind, NEW, label_delay=0).report["rows"] == len(NEW)
    short = steelyard.evaluate(blind, NEW[newest])
    assert short.report["rows"] == newest.sum()
    assert "taken as final" in short.conclusion


def test_repeat_customers_widen_the_intervals(tmp_path):
    model = trained(tmp_path, OLD.assign(customer=np.arange(len(OLD)) // 2), group="customer")
    repeated = NEW[:600].loc[np.repeat(np.arange(600), 8)].assign(payment_id=lambda t: np.arange(len(t)))
    repeated["amount"] += np.arange(len(repeated)) % 8
    widths = [
        steelyard.evaluate(model, repeated.assign(customer=customers)).scores.eval("high - low")["roc_auc"]
        for customers in (np.arange(len(repeated)), np.arange(len(repeated)) // 8)
    ]
    assert widths[1] > 2 * widths[0]


def test_users_text_stays_text_on_the_page(good, tmp_path):
    table = NEW.assign(team=np.resize(["<b>one</b>", "two"], len(NEW)))
    steelyard.evaluate(good, table, by="team").save_report(tmp_path / "page.html")
    assert "&lt;b&gt;one" in (tmp_path / "page.html").read_text()


def test_bad_input_is_named(good):
    with pytest.raises(DataError, match="no column 'label'"):
        steelyard.evaluate(good, NEW.drop(columns="label"))
    with pytest.raises(DataError, match="'maybe', which the model lacks"):
        steelyard.evaluate(good, NEW.replace({"label": {"ok": "maybe"}}))
    with pytest.raises(SettingsError, match="Did you mean 'channel'"):
        steelyard.evaluate(good, NEW, by="chanel")
    with pytest.raises(SettingsError, match="metric is 'best'"):
        steelyard.evaluate(good, NEW, metric="best")
