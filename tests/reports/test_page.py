import json
import pickle
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from makers import blobs

import steelyard
from steelyard._utils.atomic import to_json
from steelyard.io.failures import make_failures
from steelyard.reports import charts
from steelyard.reports.page import render, render_failures
from steelyard.reports.report import external_report, failure_section
from steelyard.reports.scores import score_lines
from steelyard.reports.views import views_of
from steelyard.settings import Settings
from steelyard.steps.check import check_external
from steelyard.steps.validate import validate

MARKUP = "</style><script>\"'{{7*7}}"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.parts = set(), set(), []
        self.feed(html)
        self.text = " ".join(" ".join(self.parts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.parts += [] if self.lasttag in ("style", "title") else [data]


def table(rows=400, columns=3):
    values = np.random.default_rng(0).normal(size=(rows, columns))
    return pd.DataFrame(values).add_prefix("x").assign(label=np.where(np.arange(rows) % 8, "common", "rare"))


def parts(frame, target="label", **settings):
    result = steelyard.balance(frame, target, enforce=False, **settings)
    return result.report, views_of(result._run)


@pytest.fixture(scope="module")
def run(hypothyroid):
    return parts(hypothyroid, test_size=0.25)


def test_the_verdict_comes_first_and_the_counts_add_up(run):
    text = Page(render(*run)).text
    assert text.startswith("Steelyard report hypothyroid.csv ✓ Fidelity check passed")
    assert "does not prove" in text
    item = run[0]["classes"][0]
    line = "hypothyroid {input} \N{MINUS SIGN}{test} \N{MINUS SIGN}{deleted} +{synthetic:,} {output:,}"
    assert line.format(**item) in text


def test_a_failed_page_gives_the_problems_and_advice():
    facts, views = parts(table(), method="random-smote", restore=False)
    text = Page(render(facts, views)).text
    assert facts["problems"]
    assert f"✗ Fidelity check failed {' '.join(facts['problems'])} {facts['advice']}" in text
    assert f"✗ {facts['fidelity'][-1]['variances'][1]['change']:+.1%} ±10.0%" in text


def test_the_page_is_the_same_through_json(run):
    assert render(*json.loads(to_json(run))) == render(*run)


def test_the_page_refers_to_nothing_outside_itself(run, hypothyroid):
    html = render(*run)
    assert not Page(html).attributes & {"src", "href"}
    assert not any(mark in html for mark in ("<script", "url(", "@import", "://", str(hypothyroid.parent)))


def test_scores_are_compared_in_their_own_direction(run):
    scores = {
        "balanced": {"recall": 0.9, "brier": 0.3, "roc_auc": None, "threshold": 0.4},
        "unbalanced": {"recall": 0.5, "brier": 0.1, "roc_auc": 0.7, "threshold": 0.5},
        "release": "abc",
        "intervals": {
            "difference": {"recall": {"low": 0.3, "high": 0.5}, "brier": {"low": 0.1, "high": 0.3}}
        },
    }
    text = Page(render(*run, scores)).text
    assert "Recall 0.500 0.900 +0.400 (+0.300 to +0.500) better ROC AUC 0.700 n/a n/a" in text
    assert (
        "0.100 0.300 +0.200 (+0.100 to +0.300) worse Decision threshold 0.500 0.400 -0.100 Validation" in text
    )
    assert "steelyard compare" not in text
    assert "steelyard compare" in render(*run)


def test_the_choice_of_auto_is_shown(run):
    facts = run[0] | {"method": "kernel", "choice": {"settings": {"method": "kernel", "ratio": 0.5}}}
    assert "auto chose method: kernel ratio: 0.5" in Page(render(facts, run[1])).text


def test_users_text_stays_text():
    frame = table(columns=1).rename(columns={"x0": f"number{MARKUP}", "label": f"target{MARKUP}"})
    frame[f"target{MARKUP}"] += MARKUP
    frame[f"kind{MARKUP}"] = [f"level{MARKUP}", "\x1b[2J"] * 200
    frame.iloc[5, 0] = np.inf
    facts, views = parts(frame, f"target{MARKUP}", set_aside=0.1)
    page = Page(render(facts | {"notes": [f"note{MARKUP}"], "input": "<script>.csv"}, views))
    assert "script" not in page.tags
    assert "\x1b" not in page.text
    assert all(word + MARKUP in page.text for word in ("number", "target", "kind", "level", "rare", "note"))
    assert "Set aside as invalid: 1 of 400 rows" in page.text


def test_a_stopped_run_lists_each_broken_rule():
    found = pd.concat(
        [
            make_failures(None, "age", [""], "must be present"),
            make_failures(np.arange(5000), MARKUP, [MARKUP] * 5000, f"must be {MARKUP}"),
        ]
    )
    page = Page(render_failures("data/loans.csv", failure_section(found)))
    assert page.text.startswith("Steelyard report loans.csv ✗ Validation failed")
    assert "5,001 failures" in page.text
    assert f"{MARKUP} must be {MARKUP} 199 row 1 {MARKUP} row 2" in page.text
    assert page.text.endswith("age must be present 1")
    assert "script" not in page.tags


def test_another_tools_table_is_shown_against_the_original():
    frame, settings = table(), Settings().changed(target="label")
    other = check_external(validate(frame, settings, None), pd.concat([frame, frame[::8]]), settings)
    text = Page(render(external_report(other), views_of(other))).text
    assert "rare 50 100" in text
    assert "Original against balanced rows" in text
    assert "Do the synthetic rows pass for real?" in text
    assert "Scores against" not in text


@pytest.mark.parametrize(
    ("change", "settings", "words"),
    [
        (lambda t: t[["x0", "label"]], {}, "the height is random"),
        (lambda t: t.assign(x0=t["x0"] > 0)[["x0", "label"]], {}, "100.0%"),
        (lambda t: t.assign(x0=t["x0"].where(t["label"] == "common")), {}, "empty: 100.0% real"),
        (lambda t: t.assign(x0=t["x0"].where(t["label"] == "common", 1.5)), {}, "0.0% apart"),
        (lambda t: t.assign(x0=t["x0"] * 1e140, x1=t["x1"] * 1e-140), {}, "e+140"),
        (lambda t: t, {"method": "none"}, "No rows were added"),
        (lambda t: t.assign(x0=1.5, x1=1.5, x2=1.5), {}, "No column varies"),
        (lambda t: t, {"overlap": "after"}, "After oversampling After deletion"),
    ],
    ids=["one column", "one flag", "empty", "constant", "extreme", "nothing added", "all alike", "after"],
)
def test_odd_tables_get_a_page(change, settings, words):
    text = Page(render(*parts(change(table()), **settings))).text
    assert words in text
    assert not {"nan", "nan%", "inf", "None"} & set(text.split())


def test_many_classes_and_long_names_keep_the_page_small():
    frame = table(rows=3000, columns=40).add_prefix("w" * 2000)
    frame["label"] = [f"{'c' * 2000}{min(n // 20, 100)}" for n in range(3000)]
    html = render(*parts(frame.drop(columns="w" * 2000 + "label"), overlap="off", ratio=0.3))
    assert len(html.encode()) < 300_000
    assert "worst 10 of 5,050" in html


def test_the_band_of_a_gauge_is_its_middle_half():
    assert list(map(charts.gauge, (-9, -1, 0, 1, 9))) == ["0.00%", "25.00%", "50.00%", "75.00%", "100.00%"]


def test_the_page_needs_no_array_library():
    code = "import sys, steelyard.reports.page; print({'numpy', 'pandas', 'jinja2'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_notebook_shows_the_verdict_and_the_plots_also_of_a_pickled_result(tmp_path):
    result = pickle.loads(pickle.dumps(steelyard.balance(blobs(), "label")))
    assert "Fidelity check passed" in result._repr_html_().partition("<iframe")[0]
    assert "<svg" in result._repr_html_()
    result.save_report(tmp_path / "report.html")
    assert "<svg" in (tmp_path / "report.html").read_text()


def test_a_change_within_its_interval_is_neither_better_nor_worse():
    scores = {"balanced": {"recall": 0.9, "roc_auc": 0.901}, "unbalanced": {"recall": 0.5, "roc_auc": 0.9}}
    scores["intervals"] = {
        "difference": {"recall": {"low": 0.2, "high": 0.6}, "roc_auc": {"low": -0.01, "high": 0.012}}
    }
    assert [line["verdict"] for line in score_lines(scores)] == ["better", "within chance"]
