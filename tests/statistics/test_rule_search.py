"""Which rules are learned: those that someone who knows the table would sign, whatever its units."""

import json

import numpy as np
import pandas as pd
import pytest
from makers import synthetic, with_rules

import steelyard
from steelyard.preprocessing.rows import Rows
from steelyard.statistics.rules.enforcing import take_from_donors, tied_columns
from steelyard.statistics.rules.grids import ValueGrid, grid_of
from steelyard.statistics.rules.kinds import Inequality, Sum, Tie
from steelyard.statistics.rules.storage import rule_to_json, rules_from_json


def balanced(columns, **settings):
    """Balance some columns, beside one of noise and a random class of 10%."""
    table = pd.DataFrame(columns)
    random = np.random.default_rng(99)
    table["noise"] = random.normal(size=len(table))
    table["label"] = random.random(len(table)) < 0.1
    return steelyard.balance(table, "label", **settings)


def formulas(result):
    return {item["rule"] for item in result.report["rules"]}


def relations(result):
    """The rules without their numbers, which follow the units."""
    return {(item["kind"], item["class"], frozenset(item["columns"])) for item in result.report["rules"]}


def combinations(rows, names):
    return set(rows[names].itertuples(index=False))


def accidents(random, n):
    sunshine = random.uniform(0, 13, n).round(1)
    years = random.integers(0, 40, n)
    hour = random.integers(5, 23, n)
    students = random.lognormal(7, 1.5, n).round()
    return {
        "sunshine_hours": sunshine,
        "max_temp": (sunshine + 6 + random.gamma(4, 2, n)).round(1),
        "years_employed": years,
        "income": np.where(years == 0, 5, random.lognormal(10 + years / 40, 0.5).round()),
        "time": 100 * hour + random.integers(60, size=n),
        "hour": hour,
        "students": students,
        "teachers": (students / 20 * random.lognormal(0, 0.12, n)).round(1),
    }


@pytest.mark.parametrize("seed", range(3))
def test_accidents_of_magnitude_and_good_fits_are_no_rules(seed):
    result = balanced(accidents(np.random.default_rng(seed), 2000))
    new = synthetic(result)[0]
    assert formulas(result) == {"time fixes hour"}
    assert (new["time"] // 100 == new["hour"]).all()


DURATIONS = {
    "whole days": lambda random, n: random.integers(0, 30, n),
    "often none": lambda random, n: random.poisson(1, n) * random.integers(1, 50, n),
    "exponential": lambda random, n: random.exponential(20, n),
    "lognormal": lambda random, n: random.lognormal(2, 1, n).round(2),
}


@pytest.mark.parametrize("duration", DURATIONS)
def test_a_start_comes_before_its_end_in_any_unit(duration):
    random = np.random.default_rng(0)
    start = random.integers(0, 1000, 1000)
    end = start + DURATIONS[duration](random, 1000)
    assert formulas(balanced({"start": start, "end": end})) <= {"start <= end", "start < end"}

    result = balanced({"start": start / 7, "end": end * 24 + 500})
    new = synthetic(result)[0]
    assert relations(result) == {("order", None, frozenset(["start", "end"]))}
    assert (new["start"] * 7 > (new["end"] - 500) / 24 + 1).sum() == 0


def test_an_order_that_cannot_be_told_from_an_accident_is_kept_but_not_claimed():
    random = np.random.default_rng(0)
    limit = random.lognormal(8, 1, 1500).round()
    result = balanced({"limit": limit, "used": (limit * random.beta(2, 1.5, 1500)).round(2)})
    new = synthetic(result)[0]
    assert formulas(result) == set()
    assert (new["used"] <= new["limit"]).all()


def merchants(random, n):
    merchant = random.integers(120, size=n)
    codes = random.choice([4829, 5411, 5812, 5912, 7995], 120)
    return {"merchant": random.integers(10**8, 10**9, 120)[merchant], "sector": codes[merchant]}


def indicators(random, n):
    months = random.normal([93, -40, 5100], [0.6, 5, 70], (26, 3)).round(2)
    return dict(zip(["prices", "confidence", "employed"], months[random.integers(26, size=n)].T, strict=True))


def routes(random, n):
    origin = random.integers(8, size=n)
    destination = random.integers(20, size=n)
    return {
        "origin": np.array(list("ABCDEFGH"))[origin],
        "destination": [f"to {number}" for number in destination],
        "distance": 50 * random.integers(2, 40, (8, 20))[origin, destination],
    }


def cities(random, n):
    city = random.integers(300, size=n)
    return {
        "city": [f"city {number}" for number in city],
        "state": [f"state {number % 20}" for number in city],
        "population": random.integers(1000, 10**6, 300)[city],
    }


@pytest.mark.parametrize("method", [{}, {"method": "random-smote"}])
@pytest.mark.parametrize("maker", [merchants, indicators, routes, cities])
def test_columns_that_fix_one_another_move_together(maker, method):
    table = pd.DataFrame(maker(np.random.default_rng(0), 2000))
    result = balanced(table, **method)
    names = list(table)
    assert relations(result) == {("tie", None, frozenset(names))}
    assert combinations(synthetic(result)[0], names) <= combinations(table, names)


def test_a_number_moves_within_its_band():
    income = np.random.default_rng(0).lognormal(10, 0.6, 1500).round(2)
    edges = [15_000, 25_000, 40_000]
    result = balanced({"income": income, "bracket": np.digitize(income, edges) * 10})
    new, base = synthetic(result)
    assert formulas(result) == {"income fixes bracket"}
    assert (np.digitize(new["income"], edges) * 10 == new["bracket"]).all()
    assert (new["income"] != income[base]).mean() > 0.8


def test_copied_rows_and_rows_sorted_by_time_tie_nothing():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(600, 4)).round(2)).add_prefix("x")
    table["kind"] = random.choice(list("abc"), 600)
    table["season"] = np.repeat(["spring", "summer"], 300)
    table["label"] = random.random(600) < 0.1
    assert formulas(steelyard.balance(table.loc[table.index.repeat(3)], "label")) == set()


@pytest.mark.parametrize(("rows", "exceptions"), [(28_000, 6), (2000, 12)])
def test_rules_with_a_few_exceptions_are_broken_as_seldom_as_in_the_real_rows(rows, exceptions):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.lognormal(4, 1, (rows, 2)).round(2), columns=["net", "shipping"])
    table["total"] = (table["net"] + table["shipping"]).round(2)
    table["years"] = random.integers(0, 30, rows)
    table["years_here"] = random.integers(0, table["years"] + 1)
    table["label"] = np.arange(rows) % 6 == 0
    table.loc[: exceptions - 1, "total"] *= random.uniform(1.1, 9, exceptions).round() + 1
    table.loc[100 : 100 + exceptions - 1, "years_here"] = table["years"] + 3

    result = steelyard.balance(table, "label", overlap="off")
    found = {item["rule"]: item["exceptions"] for item in result.report["rules"]}
    assert found == {"total = net + shipping": exceptions, "years_here <= years": exceptions}
    for check in ("abs(total - net - shipping) > 0.001", "years_here > years"):
        real = table[table["label"]].eval(check).mean()
        assert synthetic(result)[0].eval(check).mean() == pytest.approx(real, rel=0.3)


def test_a_rule_that_a_whole_rare_class_breaks_does_not_make_its_rows_copies():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.uniform(5, 90, (4000, 2)).round(2), columns=["net", "shipping"])
    table["label"] = np.arange(4000) < 30
    table["total"] = (table["net"] + table["shipping"] - table["label"] * table["net"] * 1.1).round(2)
    result = steelyard.balance(table, "label", overlap="off")
    new, base = synthetic(result)
    assert "total = net + shipping" not in formulas(result)
    assert (new["shipping"].to_numpy() != table["shipping"].to_numpy()[base]).mean() > 0.5


def test_the_check_fails_new_violations_of_a_rule_that_has_exceptions():
    table = with_rules(0, (2000, 200))
    table.loc[:3, "price"] += 50
    report = steelyard.balance(table, "label", method="smote", restore=False, enforce=False).report
    (rule,) = [item for item in report["rules"] if item["rule"] == "net = price * quantity"]
    assert (rule["exceptions"], rule["passed"]) == (4, False)
    assert steelyard.balance(table, "label", method="duplicate").report["passed"]


def test_many_exceptions_disprove_a_rule():
    random = np.random.default_rng(0)
    net, shipping = random.uniform(5, 90, (2, 2000)).round(2)
    discount = np.where(random.random(2000) < 0.05, random.uniform(1, 9, 2000), 0)
    result = balanced({"net": net, "shipping": shipping, "total": (net + shipping - discount).round(2)})
    assert not [item for item in result.report["rules"] if item["kind"] == "sum"]


def table_of_every_kind(seed):
    random = np.random.default_rng(seed)
    table = with_rules(seed, (900, 120))
    n = len(table)
    minutes = random.normal(180, 50, n).round(1)
    visits = random.integers(1, 40, n)
    spent = random.uniform(10, 900, n).round(2)
    return table.assign(
        minutes=minutes,
        charge=(0.17 * minutes).round(2),
        visits=visits,
        spent=spent,
        average=(spent / visits).round(2),
        **merchants(random, n),
        **{name: values for name, values in accidents(random, n).items() if name not in ("time", "hour")},
    )


@pytest.mark.parametrize("seed", range(4))
def test_scaling_and_shifting_columns_changes_neither_the_rules_nor_the_verdict(seed):
    random = np.random.default_rng(seed)
    table = table_of_every_kind(seed)
    numbers = table.select_dtypes("number")
    expected = relations(steelyard.balance(table, "label"))
    assert {kind for kind, _, _ in expected} == {"sum", "product", "order", "tie", "fixed value", "one-hot"}
    factors = 10 ** random.uniform(-4, 4, numbers.shape[1])
    shifts = random.normal(0, 100, numbers.shape[1]) * numbers.std()
    for changed in ((numbers - numbers.mean()) / numbers.std(), (numbers + shifts) * factors):
        result = steelyard.balance(table.assign(**changed), "label")
        assert relations(result) == expected
        assert result.report["passed"]


def test_scaling_keeps_a_product_of_three_factors():
    length, width, height = np.random.default_rng(0).uniform(5, 60, (3, 500)).round(1)
    volume = (length * width * height).round()
    result = balanced(
        {"length": length / 2.54, "width": width * 10, "height": height, "volume": volume / 3785}
    )
    assert relations(result) == {("product", None, frozenset(["length", "width", "height", "volume"]))}


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("seed", range(20))
def test_the_grid_of_a_scaled_column(seed, dtype):
    random = np.random.default_rng(seed)
    steps = random.integers(0, 10 ** random.integers(1, 7 if dtype is np.float64 else 4), 300)
    step = 10 ** random.uniform(-5, 5)
    values = ((steps - steps.mean()) * step).astype(dtype).astype(float)
    assert grid_of(values).step == pytest.approx(step, rel=1e-5)
    assert grid_of(random.normal(size=300).astype(dtype).astype(float)).step == 0


def test_a_row_takes_tied_cells_from_a_donor_unless_a_rule_would_break():
    product, price, extra, total, budget = 4, 0, 1, 2, 3
    entries = np.array([[0.0], [1.0]])
    rules = [
        Tie((product,), (price,), entries, entries, np.array([[10.0], [30.0]])),
        Sum(total, (price, extra), (1, 1), 0, ValueGrid(), 0, 0, (0, 0), derived=True),
        Inequality(total, budget, strict=False),
    ]
    rows = Rows(np.array([[10.0, 1, 11, 99], [10.0, 2, 12, 20]]), np.zeros((2, 1), np.int32))
    donors = Rows(np.array([[30.0, 5, 35, 50]] * 2), np.ones((2, 1), np.int32))
    taken = take_from_donors(rules, rows, donors, tied_columns(rules, product), np.zeros(4), np.full(4, 99.0))
    assert taken.tolist() == [True, False]
    assert rows.values.tolist() == [[30, 1, 31, 99], [10, 2, 12, 20]]
    assert rows.codes.tolist() == [[1], [0]]


def test_rules_of_earlier_versions_open_and_those_of_later_ones_are_skipped():
    order = {"kind": "order", "label": None, "lesser": 0, "greater": 1, "strict": False}
    product = {"kind": "product", "label": None, "target": 2, "inputs": [0, 1], "weights": [1.0, 1.0]}
    product |= {"constant": 1.0, "precision": [0.01, 2, False, False], "absolute": 0.005, "relative": 1e-12}
    product |= {"slack": [0.0, 0.0], "derived": True}
    rules = rules_from_json([order, {"kind": "spline"}, order | {"only_where": 3}, product])
    rows = Rows(np.array([[2.0, 3, 6], [3, 2, 6], [2, 3, 7]]), np.empty((3, 0), np.int32))
    assert [rule.broken(rows).tolist() for rule in rules] == [[False, True, False], [False, False, True]]


def test_a_stored_tie_breaks_only_where_a_known_key_has_another_value():
    keys = np.array([[1.0, 1], [1, 2], [2, 1]])
    tie = Tie((0, 1), (2,), keys, keys, np.array([[10.0], [20], [np.nan]]))
    (stored,) = rules_from_json(json.loads(json.dumps([rule_to_json(tie)], allow_nan=False)))
    cells = [[1, 1, 10], [1, 2, 10], [2, 1, 5], [2, 2, 10], [1, np.nan, 7], [1, 1, np.nan]]
    rows = Rows(np.array(cells), np.empty((6, 0), np.int32))
    assert np.flatnonzero(stored.broken(rows)).tolist() == [1]
