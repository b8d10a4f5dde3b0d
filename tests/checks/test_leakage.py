"""A column that gives a class away is named, and an honest one is not."""

import numpy as np
import pytest
from makers import blobs

from steelyard.api.balance import start_run
from steelyard.checks.leakage import leak_notes


def named(table):
    run = start_run(table, target="label")
    return [note.split("'")[1] for note in leak_notes(run.dataset, run.transform)]


@pytest.mark.parametrize("share", [0.6, 0.9])
@pytest.mark.parametrize("kind", ["amount or empty", "amount or zero", "reason", "flag"])
@pytest.mark.parametrize("sizes", [(2000, 200), (1600, 300, 200)])
def test_a_column_that_marks_most_of_one_class(share, kind, sizes):
    table = blobs(0, sizes, apart=0.5)
    random = np.random.default_rng(0)
    marked = (table["label"] == f"c{len(sizes) - 1}") & (random.random(len(table)) < share)
    amounts = random.lognormal(4, 1, len(table)).round(2)
    table["after"] = {
        "amount or empty": np.where(marked, amounts, np.nan),
        "amount or zero": np.where(marked, amounts, 0),
        "reason": np.where(marked, random.choice(list("abcdefghijklmnopqrst"), len(table)), "none"),
        "flag": marked,
    }[kind]
    assert named(table) == ["after"]


def test_a_number_that_sets_one_class_of_three_apart():
    table = blobs(0, (600, 200, 100), apart=0.3)
    table["x1"] += 1000 * (table["label"] == "c1")
    assert named(table) == ["x1"]


@pytest.mark.parametrize("seed", range(5))
def test_strong_features_and_many_levels_are_not_named(seed):
    table = blobs(seed, (900, 60, 12), apart=2)
    random = np.random.default_rng(seed)
    table["score"] = table["x0"].round()
    table["city"] = [f"c{number}" for number in random.integers(300, size=len(table))]
    assert named(table) == []
