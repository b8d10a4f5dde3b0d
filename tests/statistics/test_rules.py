"""Rules are found where they hold, kept in synthetic rows, and not invented."""

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest
from makers import blobs, synthetic, with_rules

import steelyard
from steelyard.preprocessing.precision import Precision, precision_of
from steelyard.sampling.methods import METHODS


def formulas(result):
    return {item["rule"] for item in result.report["rules"]}


def assert_keeps_rules(rows):
    assert (rows["years_here"] <= rows["years"]).all()
    assert (rows["net"] == (rows["price"] * rows["quantity"]).round(2)).all()
    assert (rows["total"] == (rows["net"] + rows["shipping"]).round(2)).all()
    assert ((rows["bmi"] - rows["weight"] / rows["height"] ** 2).abs() <= 0.05 + 1e-9).all()
    assert ((rows["fee"] == 0) == (rows["plan"] == "none")).all()
    assert (
        rows.filter(like="hot_").round(9).map({1.555555556: 1, -0.666666667: 0}.get).sum(axis=1) == 1
    ).all()


def test_every_kind_is_found_and_named():
    assert formulas(steelyard.balance(with_rules(), "label")) >= {
        "years_here <= years",
        "net = price * quantity",
        "total = net + shipping",
        "bmi = weight / height^2",
        "fee = 0 where plan is 'none'",
        "exactly one of 'hot_a', 'hot_b', 'hot_c' is set",
    }


@pytest.mark.parametrize(("seed", "method"), list(enumerate(sorted(METHODS.keys() - {"duplicate"}))))
def test_rules_hold_while_their_columns_vary(seed, method):
    table = with_rules(seed)
    new, base = synthetic(steelyard.balance(table, "label", method=method, seed=seed))
    assert_keeps_rules(new)
    for name in ("price", "shipping", "total", "weight", "bmi"):
        assert (new[name].to_numpy() != table[name].to_numpy()[base]).mean() > 0.6
        assert new[name].between(table[name].min(), table[name].max()).all()


def test_learning_can_be_turned_off():
    result = steelyard.balance(with_rules(), "label", learn_rules=False)
    new = synthetic(result)[0]
    assert result.report["rules"] == []
    assert ((new["total"] - new["net"] - new["shipping"]).abs() > 0.01).mean() > 0.5


def test_the_plain_method_is_left_alone_and_then_fails_by_the_rules():
    report = steelyard.balance(with_rules(), "label", method="smote", restore=False, enforce=False).report
    assert any("break the rule net = price * quantity" in problem for problem in report["problems"])


EQUATIONS = {
    "c = a + b": lambda t: t.a + t.b,
    "c = a - b": lambda t: t.a - t.b,
    "c = a + b + d + e": lambda t: t.a + t.b + t.d + t.e,
    "c = 1.8 * a + 32": lambda t: (1.8 * t.a + 32).round(1),
    "c = 0.17 * a": lambda t: (0.17 * t.a).round(2),
    "c = a * b": lambda t: t.a * t.b,
    "c = a / b": lambda t: (t.a / t.b).round(3),
    "c = 100 * a / b": lambda t: (100 * t.a / t.b).round(1),
    "c = a * b * d": lambda t: (t.a * t.b * t.d).round(),
}


@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("formula", EQUATIONS)
def test_equations_hold_to_the_recorded_precision(formula, dtype, gaps):
    random, table = np.random.default_rng(1), blobs(1, (400, 60), columns=2)
    for name in "abde":
        table[name] = pd.Series(random.uniform(5, 60, len(table)).round(2)).mask(
            random.random(len(table)) < gaps
        )
    table["c"] = EQUATIONS[formula](table)
    result = steelyard.balance(table.astype(dict.fromkeys("abcde", dtype)), "label")
    new = synthetic(result)[0].drop(columns="label").astype(float)
    assert formula in formulas(result)
    expected = EQUATIONS[formula](new.round(2))
    rounding = precision_of(table["c"].to_numpy()).step * ("+" not in formula or "*" in formula)
    assert (new["c"] - expected).abs().max() <= rounding * 1.01 + (1e-3 if dtype == "float32" else 1e-9)
    assert new["c"].nunique() > 1.5 * table.query("label == 'c1'")["c"].nunique()


def test_shares_that_add_up_and_a_count_of_flags():
    random, table = np.random.default_rng(0), blobs(0, (400, 60))
    parts = random.multinomial(100, [0.2, 0.3, 0.5], len(table))
    flags = random.integers(2, size=(len(table), 4))
    table[["p", "q", "r"]], table[["f", "g", "h", "i"]], table["services"] = parts, flags, flags.sum(axis=1)
    new = synthetic(steelyard.balance(table, "label"))[0]
    assert (new[["p", "q", "r"]].sum(axis=1) == 100).all()
    assert (new[["f", "g", "h", "i"]].sum(axis=1) == new["services"]).all()


def test_a_ratio_with_zeros_on_both_sides():
    random, table = np.random.default_rng(0), blobs(0, (500, 80))
    table["visits"] = random.poisson(3, len(table))
    table["spent"] = (random.uniform(1, 90, len(table)) * table["visits"]).round(2)
    table["average"] = (table["spent"] / table["visits"]).round(2).fillna(0)
    new = synthetic(steelyard.balance(table, "label"))[0].query("visits > 0")
    assert ((new["average"] - new["spent"] / new["visits"]).abs() < 0.0051).all()


def test_a_total_that_is_nearly_a_product_stays_as_near():
    random, table = np.random.default_rng(0), blobs(0, (900, 200))
    months, price = random.geometric(0.08, len(table)), random.uniform(20, 110, len(table)).round(2)
    drift = np.where(months > 1, random.normal(1, 0.04, len(table)), 1)
    result = steelyard.balance(
        table.assign(months=months, price=price, total=(months * price * drift).round(2)), "label"
    )
    new, base = synthetic(result)
    assert any(formula.startswith("total = months * price, within") for formula in formulas(result))
    assert (new["total"] / new["months"] / new["price"]).to_numpy() == pytest.approx(drift[base], abs=1e-3)
    assert (new["price"] != price[base]).mean() > 0.7


def test_a_rule_of_one_class_holds_in_that_class_alone():
    random, table = np.random.default_rng(0), blobs(0, (500, 80, 80))
    table[["amount", "balance"]] = random.lognormal(5, 1, (len(table), 2)).round(2)
    table["amount"] = table["amount"].mask(table["label"] == "c1", table["balance"])
    result = steelyard.balance(table, "label")
    new = synthetic(result)[0]
    assert (new["amount"] == new["balance"]).groupby(new["label"]).mean().round(1).tolist() == [1, 0]
    assert [rule["class"] for rule in result.report["rules"]] == ["c1"]


@pytest.mark.parametrize("seed", range(12))
def test_unrelated_columns_have_no_rules(seed):
    random = np.random.default_rng(seed)
    table = blobs(seed, (int(random.integers(30, 400)), int(random.integers(8, 30))), columns=12)
    n = len(table)
    for number in range(6):
        table[f"rare{number}"] = random.poisson(0.03, n) * random.integers(1, 9, n)
        table[f"count{number}"] = random.poisson(2, n)
        table[f"kind{number}"] = random.choice(list("abcdef"), n)
    assert formulas(steelyard.balance(table, "label", enforce=False)) == set()


def test_rules_are_found_far_into_a_wide_table():
    table = blobs(0, (400, 40), columns=700)
    table["total"] = table["x698"] + table["x699"]
    new = synthetic(steelyard.balance(table, "label", overlap="off"))[0]
    assert np.allclose(new["total"], new["x698"] + new["x699"], rtol=0, atol=1e-9)


@pytest.mark.parametrize("settings", [{}, {"learn_rules": False}, {"restore": False, "method": "smote"}])
@pytest.mark.parametrize("formula", [lambda t: t["a"] + t["b"], lambda t: (t["a"] * t["b"] + t["a"]) % 7])
def test_equalities_in_a_schema_hold_and_other_columns_still_vary(formula, settings):
    random = np.random.default_rng(0)
    table = blobs().assign(a=random.integers(500, size=150), b=random.integers(500, size=150), c=formula)
    schema = pa.DataFrameSchema(checks=pa.Check(lambda t: t["c"] == formula(t)))
    new, base = synthetic(steelyard.balance(table, "label", schema=schema, enforce=False, **settings))
    assert (new["c"] == formula(new)).all()
    assert (new["x0"].to_numpy() != table["x0"].to_numpy()[base]).mean() > 0.8


@pytest.mark.parametrize(
    ("values", "precision"),
    [
        ([1.1, 2.35, 100.0], Precision(0.05, 2)),
        ([1000, 25_000, -3000], Precision(1000, 0)),
        (np.float32([0.1, 17.33]), Precision(0.01, 2, single=True)),
        ([0.1 + 0.2, 0.7], Precision(0.1, 1, computed=True)),
        ([np.pi, 1.0], Precision()),
        ([0.0, np.nan], Precision()),
    ],
)
def test_precision(values, precision):
    assert precision_of(np.array(values, float)) == precision
