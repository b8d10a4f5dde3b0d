import definitions
import numpy as np
import pandas as pd
import pytest
from makers import blobs

import steelyard
from steelyard.settings import Settings
from steelyard.steps.check_other import check_other
from steelyard.steps.validate import validate


def judged(original, balanced, **settings):
    chosen = Settings().changed(target="label", **settings)
    return check_other(validate(original, chosen, None), balanced, chosen).fidelity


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
