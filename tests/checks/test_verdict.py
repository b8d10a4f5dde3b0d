import definitions
import numpy as np
import pandas as pd
import pytest
from makers import blobs, with_rules
from scipy import sparse
from scipy.stats import ks_2samp

import steelyard
from steelyard.preprocessing.rows import Rows
from steelyard.reports.report import external_report
from steelyard.settings import Settings
from steelyard.statistics.distances import column_distances
from steelyard.steps.check import check_external
from steelyard.steps.validate import validate


def judged(original, balanced, **settings):
    chosen = Settings().changed(target="label", **settings)
    return check_external(validate(original, chosen, None), balanced, chosen).fidelity


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("overlap", ["before", "after"])
def test_figures_equal_their_definition(seed, overlap):
    random = np.random.default_rng(seed)
    table = blobs(seed, (200, 50, 20), apart=0.4)
    table["x1"] = table["x1"].mask(random.random(len(table)) < 0.2)
    table["kind"] = pd.Series(random.choice(list("abcd"), len(table))).mask(random.random(len(table)) < 0.1)
    table["flag"] = random.integers(2, size=len(table))
    result = steelyard.balance(table, "label", overlap=overlap, restore=False, enforce=False, neighbours=2)
    last = result.report["fidelity"][-1]
    for key, rows in (("original", table), ("now", result.table)):
        distances, variances = definitions.fidelity(rows, table)
        assert {tuple(f["classes"]): f[key] for f in last["distances"]} == pytest.approx(distances)
        assert {f["class"]: f[key] for f in last["variances"]} == pytest.approx(variances)


def changed(table, change):
    own, features = table["label"] == "c1", table.columns.drop("label")
    table = table.copy()
    table.loc[own, features] = change(table.loc[own, features], table.loc[~own, features].mean())
    return table


@pytest.mark.parametrize(("factor", "passes"), [(0.89, False), (0.91, True), (1.09, True), (1.11, False)])
def test_variance_passes_within_ten_percent(factor, passes):
    table = blobs()
    other = changed(table, lambda rows, _: rows.mean() + (rows - rows.mean()) * factor**0.5)
    assert judged(table, other).verdict.passed == passes
    assert judged(table, other, variance_tolerance=0.2).verdict.passed


@pytest.mark.parametrize(("step", "passes"), [(-0.051, False), (-0.049, True), (0.049, True), (0.051, False)])
def test_distance_passes_within_five_percent(step, passes):
    table = blobs()
    assert judged(table, changed(table, lambda r, c: r + step * (r.mean() - c))).verdict.passed == passes


@pytest.mark.parametrize(("share", "passes"), [(0.009, True), (0.011, False)])
def test_coinciding_centres_are_held_to_the_pooled_spread(share, passes):
    table = changed(blobs(columns=1), lambda rows, centre: rows - rows.mean() + centre)
    assert (
        judged(table, changed(table, lambda r, _: r + share * table["x0"].std(ddof=0))).verdict.passed
        == passes
    )


def test_exact_copies_of_nine_rows_pass():
    table = blobs(sizes=(900, 9))
    assert judged(table, pd.concat([table, *[table[table["label"] == "c1"]] * 99])).verdict.used < 1e-9


def test_another_tools_fractions_and_invented_categories_are_measured():
    table = blobs().assign(flag=[0, 1] * 75, kind=["a", "b", "c"] * 50)
    other = pd.concat([table, table[table["label"] == "c1"].assign(flag=0.5, kind="z")])
    assert not judged(table, other).verdict.passed


def test_failure_names_the_class_the_change_and_what_to_try(snapshot):
    with pytest.raises(steelyard.FidelityError) as failure:
        steelyard.balance(blobs(), "label", method="normal-smote", restore=False, overlap="off")
    snapshot("fidelity-failure", str(failure.value))


def with_rare_rows(table, **columns):
    """The table plus nine copies of each rare row, in which some columns are replaced."""
    rare = pd.concat([table[table["label"] == "c1"]] * 9, ignore_index=True)
    return pd.concat([table, rare.assign(**columns)], ignore_index=True)


def test_a_column_with_the_right_moments_and_the_wrong_shape_fails_by_name():
    table = blobs(sizes=(1000, 100))
    mean, deviation = table.query("label == 'c1'")["x1"].agg(["mean", "std"])
    other = with_rare_rows(table, x1=mean + deviation * np.resize([1, -1], 900))
    fidelity = judged(table, other)
    assert all(figure.passed for figure in fidelity.verdict.distances + fidelity.verdict.variances)
    assert len(fidelity.problems) == 1
    assert fidelity.problems[0].startswith("class 'c1': the distribution of 'x1' moved")
    assert judged(table, other, distribution_tolerance=0.5).verdict.passed


def test_invented_codes_fail_although_they_lie_between_the_real_ones():
    table = blobs(sizes=(1000, 100)).assign(ward=np.resize(np.arange(10, 210, 10), 1100))
    other = with_rare_rows(table, ward=lambda rows: rows["ward"] + 1)
    assert ["'ward'" in problem for problem in judged(table, other).problems] == [True]


def test_the_tolerance_allows_for_a_small_class():
    allowed = [
        judged(table, table).distributions[1].allowed
        for table in (blobs(sizes=(500, n)) for n in (400, 100, 16))
    ]
    assert allowed == pytest.approx([0.1, 0.1, 0.25])


@pytest.mark.parametrize("seed", range(6))
def test_distribution_distances_equal_their_definition(seed):
    random = np.random.default_rng(seed)

    def rows(n):
        values = random.poisson(random.uniform(0.3, 3, 4), (n, 4)) * random.choice([-1.0, 1, 1], (n, 4))
        return Rows(values, random.integers(-1, 3, (n, 2)).astype(np.int32))

    before, after, times = rows(50), rows(80), random.integers(1, 4, 80)
    repeated = after.take(np.repeat(np.arange(80), times))
    numbers = ks_2samp(before.values, repeated.values, method="asymp").statistic
    categories = [
        max(abs((a == level).mean() - (b == level).mean()) for level in range(-1, 3))
        for a, b in zip(before.codes.T, repeated.codes.T, strict=True)
    ]
    assert column_distances(before, after, times * 1.0) == pytest.approx([*numbers, *categories], abs=1e-8)
    before.values[::5, 0] = repeated.values[::3, 0] = np.nan
    filled = (np.nan_to_num(part.values[:, 0], nan=99) for part in (before, repeated))
    assert column_distances(before, repeated)[0] == pytest.approx(ks_2samp(*filled, method="asymp").statistic)
    stored = (Rows(sparse.csr_array(part.values[:, 1:]), part.codes[:, :0]) for part in (before, repeated))
    assert column_distances(*stored) == pytest.approx(numbers[1:], abs=1e-8)


def test_one_wrong_total_fails_by_the_rule_unless_the_tolerance_allows_it():
    table = with_rules()
    other = with_rare_rows(table)
    assert judged(table, other).verdict.passed
    other.loc[len(other) - 1, "total"] += 0.01
    assert judged(table, other).problems == [
        "class 'c1': 0.1% of its rows break the rule total = net + shipping"
    ]
    assert judged(table, other, rule_tolerance=0.01).verdict.passed
    assert judged(table, other, learn_rules=False).verdict.passed


def test_fractions_in_a_one_hot_group_break_its_rule():
    table = blobs().join(pd.get_dummies(pd.Series(list("abc") * 50), dtype=int))
    other = with_rare_rows(table, a=1 / 3, b=1 / 3, c=1 / 3)
    assert any("exactly one of 'a', 'b', 'c'" in problem for problem in judged(table, other).problems)


def test_reports_say_how_well_a_model_tells_synthetic_rows_from_real_ones():
    table, settings = with_rules(0, (3000, 400)), Settings().changed(target="label")
    ours = steelyard.balance(table, "label")
    plain = steelyard.balance(table, "label", method="normal-smote", restore=False, enforce=False)
    for result, (low, high) in ((ours, (0.4, 0.62)), (plain, (0.95, 1))):
        other = external_report(check_external(validate(table, settings, None), result.table, settings))
        for report in (result.report, other):
            assert report["classes"][0]["detection_auc"] is None
            assert low <= report["classes"][1]["detection_auc"] <= high
