"""Drift: the profile against brute force, each kind of finding, and quiet on unchanged tables."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, ks_2samp

import steelyard
from steelyard.blocks.table import Table
from steelyard.checks.drift.evidence import Share, Significance
from steelyard.settings import Settings
from steelyard.statistics.history import intraclass_correlation
from steelyard.statistics.profile import Profile
from steelyard.steps.drift import table_as_reference
from steelyard.steps.profiling import profile_with_rules


def loans(rows=3000, seed=0):
    random = np.random.default_rng(seed)
    net, tax = random.lognormal(4, 1, rows).round(2), random.uniform(1, 20, rows).round(2)
    return pd.DataFrame(
        {
            "loan_id": np.arange(rows) + seed * rows,
            "hours": random.poisson(40, rows),
            "net": net,
            "tax": tax,
            "total": (net + tax).round(2),
            "refund": np.where(random.random(rows) < 0.95, 0, random.lognormal(3, 0.5, rows).round(2)),
            "region": random.choice(["north", "south", "east"], rows, p=[0.5, 0.3, 0.2]),
            "label": np.where(random.random(rows) < 0.08, "bad", "good"),
        }
    )


def some(share, rows=3000):
    return np.random.default_rng(9).random(rows) < share


FAULTS = {
    "unit": ("hours", lambda t: t["hours"] / 24, "the unit seems to have changed: values are about 24"),
    "rare unit": ("refund", lambda t: t["refund"] * 100, "the unit seems to have changed"),
    "shift": ("hours", lambda t: t["hours"] + 5, "its values moved"),
    "missing": ("net", lambda t: t["net"].mask(some(1 / 3)), "33% of its values are now missing"),
    "all missing": ("region", lambda t: None, "100% of its values are now missing"),
    "constant": ("region", lambda t: "east", "one value took over: 'east' is in 100%"),
    "all zero": ("refund", lambda t: 0.0, "one value took over: 0 is in 100%"),
    "new": ("region", lambda t: t["region"].mask(some(0.1), "west"), "a category is new"),
    "shares": ("region", lambda t: t["region"].mask(some(0.2), "east"), "'east' is now in 3"),
    "rate": ("label", lambda t: t["label"].mask(some(0.17), "bad"), "the rate of class 'bad' is 2."),
    "new class": ("label", lambda t: t["label"].mask(some(0.01), "odd"), "class 'odd' is new"),
    "text": ("hours", lambda t: t["hours"].astype(str).mask(some(0.5), "many"), "are now missing"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_in_its_column_alone(fault):
    column, change, words = FAULTS[fault]
    found = steelyard.diff(loans(), loans(seed=1).assign(**{column: change}), "label")
    assert found.drifted == [column]
    assert words in repr(found)


def test_a_rule_breaks_while_every_distribution_stays():
    new = loans(seed=1)
    found = steelyard.diff(loans(), new.assign(total=new["total"].to_numpy()[::-1]), "label")
    assert set(found.drifted) == {"net", "tax", "total"}
    assert {item["kind"] for item in found.report["findings"]} == {"rule"}


def test_a_rule_is_blamed_on_the_column_that_moved():
    assert steelyard.diff(loans(), loans(seed=1).assign(tax=lambda t: t["tax"] * 100)).drifted == ["tax"]


def test_absent_and_added_columns_and_no_labels():
    new = loans(seed=1).drop(columns=["label", "hours", "loan_id"]).assign(extra=1)
    found = steelyard.diff(loans(), new.rename(columns={"net": "NET"}), "label")
    assert (found.drifted, found.report["added"]) == (["hours"], ["extra"])
    with pytest.raises(steelyard.DataError, match="No feature of the reference is in"):
        steelyard.diff(loans(), pd.DataFrame({"other": [1, 2]}))


def test_small_batches_raise_few_alarms():
    old = loans()
    assert sum(bool(steelyard.diff(old, loans(50, seed), "label").drifted) for seed in range(1, 41)) <= 2


def test_a_slight_change_in_many_rows_is_no_drift():
    old, new = loans(300_000), loans(300_000, 1)
    new["hours"] += some(0.3, len(new))
    assert ks_2samp(old["hours"], new["hours"]).pvalue < 1e-20
    assert steelyard.diff(old, new, "label").drifted == []


def test_the_file_format_changes_nothing(tmp_path):
    table = loans().assign(rate=np.random.default_rng(0).choice([0.1, 0.2, 0.7], 3000), flag=some(0.5))
    table.astype({"rate": "float32"}).to_parquet(tmp_path / "old.parquet")
    table.to_csv(tmp_path / "new.csv", index=False)
    found = steelyard.diff(tmp_path / "old.parquet", tmp_path / "new.csv", "label")
    assert max(item["distance"] for item in found.report["columns"]) == 0


@pytest.mark.parametrize("seed", range(8))
def test_the_distance_is_near_the_exact_one(seed):
    random = np.random.default_rng(seed)
    draws = random.lognormal(0, 2, 20_000), random.poisson(2, 20_000), random.normal(size=20_000).clip(0)
    old = pd.DataFrame({"x": draws[seed % 3]})
    new = old * random.uniform(0.5, 2) + random.integers(2) + 0.001
    distance = steelyard.diff(old, new.sample(frac=1, random_state=0)[:15_000]).report["columns"][0][
        "distance"
    ]
    assert distance == pytest.approx(ks_2samp(old["x"], new["x"]).statistic, abs=0.02)


def test_shares_are_tested_as_scipy_does():
    random = np.random.default_rng(0)
    for _ in range(200):
        (a, b), (n, m) = random.integers(1, 40, 2).tolist(), random.integers(50, 400, 2).tolist()
        p = chi2_contingency([[a, n - a], [b, m - b]], lambda_="log-likelihood").pvalue
        assert Significance(0.01).shares_differ(Share(a, n), Share(b, m)) == (p < 0.01)


@pytest.mark.parametrize("correlation", [0, 0.05, 0.5, 0.9])
def test_the_intraclass_correlation_is_that_of_a_beta_binomial(correlation):
    random = np.random.default_rng(0)
    sizes = random.integers(1, 30, 3000)
    weight = 1 / max(correlation, 1e-9) - 1
    yes = random.binomial(sizes, random.beta(0.3 * weight, 0.7 * weight, len(sizes)))
    assert intraclass_correlation(yes[:, None], sizes) == pytest.approx(correlation, rel=0.1)


def test_blocks_add_up_and_the_profile_survives_json():
    table = loans(20_000).assign(net=lambda t: t["net"].mask(some(0.1, 20_000)))
    whole = table_as_reference(table, Settings().changed(target="label")).layout
    blocks = Table.of(table[:777]) + Table.of(table[777:])
    from_blocks = profile_with_rules(blocks, whole.transform, np.ones(len(table), bool))
    assert from_blocks.to_json() == whole.profile.to_json()
    net = whole.profile.columns["net"]
    assert net.missing == table["net"].isna().sum()
    assert net.counts[1::2] == [(table["net"] == edge).sum() for edge in net.values]
    again = Profile.from_json(json.loads(json.dumps(whole.profile.to_json())))
    rows = whole.transform.encode(table.assign(tax=table["tax"] + some(0.5, 20_000))).take(np.arange(500))
    assert again.to_json() == whole.profile.to_json()
    assert again.histories == dict(whole.profile.histories)
    assert any(rule.broken(rows).any() for rule in again.rules)
    for one, other in zip(again.rules, whole.profile.rules, strict=True):
        assert (one.broken(rows) == other.broken(rows)).all()


def test_users_text_stays_text_on_the_page(tmp_path):
    new = loans(seed=1).assign(region=lambda t: t["region"].mask(some(0.3), "<script>"))
    steelyard.diff(loans(), new, "label").save_report(tmp_path / "drift.html")
    page = (tmp_path / "drift.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
