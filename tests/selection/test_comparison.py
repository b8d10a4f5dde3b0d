import json

import numpy as np
import pandas as pd
import pytest
from makers import compare_with
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from typer.testing import CliRunner

import steelyard
from steelyard import DataError, SettingsError
from steelyard._utils.yaml import load_yaml
from steelyard.cli.app import app
from steelyard.modeling.folds import folds_of
from steelyard.preprocessing.splitting import Splitter
from steelyard.reports.leaderboard import format_leaderboard
from steelyard.selection.leaderboard import estimate, leaderboard
from steelyard.settings import Settings, parse

BASELINES = ("no balancing", "class weights", "tuned threshold")
QUICK = (
    Settings()
    .standalone()
    .changed(target="label", models="logistic", folds=3, repeats=1, threads=1, grid={"method": ["smote"]})
)


@pytest.fixture
def table(events):
    def make(*sizes, **options):
        X, y = events(*sizes, **options)
        return pd.DataFrame(X).add_prefix("x").assign(label=y)

    return make


def test_a_fold_is_balance_on_its_training_rows(table):
    rows = table()
    scores = compare_with(rows, QUICK).scores.query("candidate == 'smote'")
    (folds,) = folds_of(Splitter(rows["label"].to_numpy(), None), 3, 0, 1)
    for mask, found in zip((fold.test for fold in folds), scores["roc_auc"], strict=True):
        result = steelyard.balance(
            rows[~mask], "label", method="smote", normalized=True, test_table=rows[mask]
        )
        model = LogisticRegression().fit(result.table.iloc[:, :-1], result.table["label"])
        said = model.decision_function(result.test.iloc[:, :-1])
        assert found == pytest.approx(roc_auc_score(result.test["label"], said))


def test_noise_scores_as_noise_and_balancing_does_not_help(table):
    settings = QUICK.changed(models="forest", trees=15, metric="roc_auc", grid={"method": ["duplicate"]})
    facts = leaderboard(compare_with(table((340, 60), gap=0), settings))
    assert max(item["scores"]["roc_auc"]["mean"] for item in facts["candidates"]) < 0.62
    assert not facts["balancing_helps"]


def test_groups_do_not_leak(table):
    copies = table((60, 20), gap=0).rename_axis("patient").reset_index().loc[np.arange(320) % 80]
    copies["x0"] += np.random.default_rng(0).normal(0, 0.01, 320)  # exact copies never leak
    settings = QUICK.changed(models="forest", trees=15)
    leaky = compare_with(copies.drop(columns="patient"), settings).scores["roc_auc"].mean()
    assert leaky > 0.9
    assert compare_with(copies, settings.changed(group="patient")).scores["roc_auc"].mean() < 0.7


def test_processes_change_nothing(loans):
    alone, pooled = (compare_with(loans, QUICK.changed(threads=threads)).scores for threads in (1, 2))
    pd.testing.assert_frame_equal(alone, pooled, check_exact=True)


def test_the_interval_is_nadeau_and_bengios():
    values = pd.Series([0.1, 0.4, 0.2, 0.3, 0.5, 0.3])
    margin = stats.t.ppf(0.975, 5) * np.sqrt((1 / 6 + 100 / 200) * values.var())
    assert estimate(values, 100 / 200) == pytest.approx({"mean": 0.3, "margin": margin}, abs=1e-6)


def test_a_candidate_that_fails_the_check_cannot_win(table):
    grid = {"oversample.method": ["normal-smote"], "restore": [False]}
    facts = leaderboard(compare_with(table(), QUICK.changed(grid=grid)))
    assert facts["winner"] == "tuned threshold"
    text = format_leaderboard(facts)
    assert "FAIL" in text
    assert "No candidate that balances the rows passes" in text
    assert parse(load_yaml(text[text.index("# Winner") :], "")).train.threshold == "tuned"


def test_says_when_balancing_does_not_help(table, snapshot):
    snapshot(
        "compare_no_help",
        format_leaderboard(leaderboard(compare_with(table((200, 100), gap=9), QUICK))) + "\n",
    )


def test_small_classes_reduce_the_folds_or_are_refused(table):
    found = compare_with(table((60, 4)), QUICK.changed(folds=5))
    assert found.notes == ("Class 1 has 4 rows, so there are 4 folds and not 5.",)
    assert found.scores["g_mean"].notna().sum() == 4 * 4
    with pytest.raises(DataError, match="class 1 has 2 rows, and cross-validation needs 3"):
        compare_with(table((60, 2)), QUICK)
    with pytest.raises(DataError, match="class 0 has 1 group,"):
        compare_with(table().eval("site = label"), QUICK.changed(group="site"))


@pytest.mark.parametrize("grid", [{"trees": [1]}, {"method": []}, {"ratio": [1, -1]}])
def test_a_bad_grid_is_refused(table, grid):
    with pytest.raises(SettingsError, match=next(iter(grid))):
        compare_with(table(), QUICK.changed(grid=grid))


def test_the_command_reads_the_params_at_hand(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table().to_csv("t.csv", index=False)
    section = "compare: {models: logistic, repeats: 1, grid: {method: [kernel], ratio: [0.5, 1]}}\n"

    def run(params):
        (tmp_path / "params.yaml").write_text(params)
        command = ["compare", "t.csv", "-t", "label", "--folds", "3", "--threads", "1", "--json"]
        return json.loads(CliRunner().invoke(app, command, catch_exceptions=False).stdout)

    other = run(f"{section}validate: {{input: other.csv, id: serial}}\nlearning_rate: 1")
    assert {item["name"] for item in other["candidates"]} == {
        "no balancing",
        "class weights",
        "tuned threshold",
        "kernel ratio=0.5",
        "kernel ratio=1.0",
    }
    assert (other["folds"], other["notes"]) == (3, [])
    assert run(f"{section}validate: {{input: t.csv}}")["notes"] == [
        "The 76 test rows of the split take no part."
    ]


def test_the_python_function_gives_what_the_command_prints(table, tmp_path):
    table().to_csv(tmp_path / "t.csv", index=False)
    found = steelyard.compare(
        tmp_path / "t.csv",
        "label",
        model="logistic",
        metric="roc_auc",
        folds=3,
        grid={"method": ["smote"]},
        threads=1,
    )
    options = ["--model", "logistic", "--metric", "roc_auc", "--folds", "3", "--threads", "1", "--params"]
    (tmp_path / "p.yaml").write_text("split: {test_size: 0}\ncompare: {grid: {method: [smote]}}")
    printed = CliRunner().invoke(
        app, ["compare", str(tmp_path / "t.csv"), "-t", "label", *options, str(tmp_path / "p.yaml")]
    )
    assert printed.stdout == f"{found}\n"
    assert found.ranking["roc_auc"].is_monotonic_decreasing
    assert found.ranking["roc_auc"].to_dict() == pytest.approx(
        found.scores.groupby("candidate")["roc_auc"].mean().to_dict(), abs=1e-6
    )
    assert found.winner in found.ranking.index
    assert found.conclusion.startswith("Balancing")


def quickly(rows, **settings):
    return steelyard.compare(
        rows, "label", **{"model": "logistic", "threads": 1, "grid": {"method": ["smote"]}} | settings
    )


def test_a_moved_threshold_is_not_taken_for_a_better_model(table):
    found = quickly(table((2850, 150), gap=0.5))
    assert found.ranking.loc["smote", "gain"] > 0.3
    assert found.ranking.loc["smote", "tuned"] == pytest.approx(
        found.ranking.loc["no balancing", "tuned"], abs=0.02
    )
    assert not found.report["balancing_helps"]
    assert "because balancing moves the threshold" in found.conclusion


def test_a_clear_loss_is_called_one(table):
    found = quickly(table((2850, 150), gap=0.5), grid={"method": ["smote"], "ratio": [0.15]})
    assert "It is then clearly worse than a tuned threshold" in found.conclusion


def test_the_lowest_cost_wins_and_its_threshold_is_advised(table):
    found = quickly(table((1900, 100), gap=0.6), metric="cost:20")
    assert found.ranking["cost"].is_monotonic_increasing
    assert found.ranking.loc["tuned threshold", "gain"] > 0.2
    assert found.ranking.index[-1] == "no balancing"
    assert found.params["train"]["threshold"] == "cost:20"


@pytest.mark.parametrize("metric", ["recall_at_precision:0.5", "precision_at_top:0.05"])
def test_a_ranking_objective_comes_with_its_threshold(table, metric):
    found = quickly(table((900, 100)), metric=metric)
    assert found.ranking[metric.partition(":")[0]].min() > 0.5
    assert found.params["train"]["threshold"] == metric


@pytest.mark.parametrize("metric", ["cost", "cost:0", "cost:nan", "precision_at_top:5", "auc"])
def test_a_bad_objective_is_refused(table, metric):
    with pytest.raises(SettingsError, match=r"compare\.metric is"):
        quickly(table(), metric=metric)


def test_the_usual_candidates_are_few_and_the_rest_are_one_flag_away(table):
    usual = quickly(table(), grid=None, folds=2, repeats=1, method="kernel").ranking
    assert set(usual.index[usual["folds"] == 2]) - set(BASELINES) == {
        "kernel",
        "undersample=1",
    }
    every = quickly(table(), grid=None, folds=2, repeats=1, method="kernel", exhaustive=True).ranking
    assert {"adasyn", "copula", "kernel ratio=0.5", "cleaning alone, rule=xie"} <= set(every.index)
    pd.testing.assert_frame_equal(every.loc[usual.index], usual)


def test_figures_in_one_column_are_of_the_same_folds(table):
    found = quickly(table((900, 100)), grid=None, metric="cost:20")
    assert found.scores.groupby("candidate").size().eq(10).all()
    assert found.ranking["cost"].is_monotonic_increasing


def test_several_classes_are_scored_each_and_the_page_shows_them(table, tmp_path):
    found = quickly(table((200, 60, 30)).replace({"label": {2: "<b>"}}), repeats=1)
    assert set(found.report["candidates"][0]["per_class"]) == {"0", "1", "<b>"}
    assert "From no balancing to the winner" in repr(found)
    found.save_report(tmp_path / "page.html")
    assert "<th>&lt;b&gt;" in (tmp_path / "page.html").read_text()
    assert "<th>&amp;lt;b&amp;gt;" in found._repr_html_()


@pytest.mark.parametrize("kind", ["number", "category", "missing"])
def test_a_column_that_gives_the_label_away_is_named(table, kind):
    rows = table()
    leaks = {
        "number": rows["label"] + rows["x0"] / 50,
        "category": rows["label"].map({0: "open", 1: "closed"}),
    }
    rows["outcome"] = leaks.get(kind, rows["x1"].where(rows["label"] == 1))
    for notes in (
        quickly(rows, repeats=1).report["notes"],
        steelyard.balance(rows, "label", enforce=False).report["notes"],
    ):
        assert [note.split("'")[1] for note in notes if "gives the label away" in note] == ["outcome"]


def test_params_go_to_the_model_that_they_are_meant_for(table):
    def areas(**settings):
        return compare_with(table(), QUICK.changed(trees=5, **settings)).scores["roc_auc"].tolist()

    assert areas(params={"C": 1e-4}) != areas()
    assert areas(params={"C": 1e-4}, model="logistic") == areas(params={"C": 1e-4})
    assert areas(params={"num_leaves": 3}, model="lightgbm") == areas()
    with pytest.raises(SettingsError, match="no parameter 'depth'"):
        quickly(table(), params={"depth": 3})


def test_a_cost_by_row_is_scored_by_its_definition_and_beats_a_flat_one(table):
    rows = table((1900, 100), gap=0.6).assign(amount=np.random.default_rng(0).lognormal(3, 1.5, 2000))
    found = quickly(rows, metric="cost:amount/5", cv=KFold(4))
    plain = found.scores.query("candidate == 'no balancing'")["cost"].tolist()
    never = quickly(rows, metric="cost:amount/5", cv=KFold(4), model=DummyClassifier())
    missed = [(rows["amount"] * rows["label"]).iloc[test].mean() for _, test in KFold(4).split(rows)]
    assert never.scores.query("candidate == 'no balancing'")["cost"].tolist() == pytest.approx(missed)
    assert found.ranking.loc["tuned threshold", "cost"] < 0.6 * np.mean(plain)
    assert found.params["train"]["threshold"] == "cost:amount/5"
    with pytest.raises(SettingsError, match="Did you mean 'amount'"):
        quickly(rows, metric="cost:amuont/5")
