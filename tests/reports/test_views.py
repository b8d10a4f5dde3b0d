import json

import numpy as np
import pandas as pd
import pytest

import steelyard
from steelyard.preprocessing.dataset import EncodedDataset
from steelyard.preprocessing.rows import Rows
from steelyard.reports import histograms, views
from steelyard.reports.views import GRID, views_of
from steelyard.settings import Settings
from steelyard.statistics.distances import column_distances
from steelyard.steps.check import check_external
from steelyard.steps.validate import validate


def table(rows=600, columns=4, rare=0.2, apart=1.5):
    values = np.random.default_rng(0).normal(size=(rows, columns))
    label = np.arange(rows) < rows * rare
    values[:, -1] += apart * label
    return pd.DataFrame(values).add_prefix("x").assign(label=np.where(label, "rare", "common"))


def balanced(frame, **settings):
    return steelyard.balance(frame, "label", **{"enforce": False, "overlap": "off"} | settings)


def viewed(frame, **settings):
    return views_of(balanced(frame, **settings)._run)


def compared(original, other):
    settings = Settings().changed(target="label")
    return views_of(check_external(validate(original, settings, None), other, settings))


def separation(points):
    """The chance that a row of the class lies right of a row of another."""
    return (np.array(points["real"])[:, None, 0] > np.array(points["others"])[:, 0]).mean()


@pytest.mark.parametrize("levels", [2, 10, 1000])
def test_sampling_alone_seldom_goes_beyond_chance(levels):
    random = np.random.default_rng(0)
    real, new = (Rows(random.random((500, 200)), random.integers(0, levels, (500, 200))) for _ in range(2))
    apart, chance = column_distances(real, new), histograms.chance_distance(real, new, 10**6, 10**6)
    assert (apart > chance).reshape(2, -1).mean(axis=1).max() < 0.1
    assert np.median(chance / apart[:200]) < 4
    assert not histograms.chance_distance(real, new, 500, 500)


def test_a_thin_tail_is_cut_and_a_compact_range_is_not():
    assert histograms.central_range(np.arange(1000.0)) == (0, 999)
    assert histograms.central_range(np.append(np.arange(1000.0), [1e9, np.nan])) == (0, 990)


def test_views_are_plain_and_repeatable(hypothyroid):
    first, second = (viewed(hypothyroid, overlap="before") for _ in range(2))
    assert first == second == json.loads(json.dumps(first, allow_nan=False))


def test_histograms_are_in_the_columns_own_units():
    frame = table(columns=1).assign(x0=np.random.default_rng(1).uniform(500, 900, 600))
    frame.loc[:11, "x0"] = np.nan
    result = balanced(frame)
    (item,) = views_of(result._run)["columns"]
    parts = {"real": frame["x0"][:120], "new": result.table["x0"][600:]}
    for position, (side, values) in enumerate(parts.items()):
        counts, _ = np.histogram(values.dropna(), len(item[side]), (item["low"], item["high"]))
        assert item[side] == pytest.approx(counts / len(values), abs=1e-4)
        assert item["missing"][position] == pytest.approx(values.isna().mean(), abs=1e-4)
        below = (values <= item["widest"]["value"]).mean()
        assert item["widest"]["shares"][position] == pytest.approx(below, abs=1e-4)


def test_few_whole_values_get_a_bin_each():
    (item,) = viewed(table(columns=1).assign(x0=np.arange(600) % 5 + 3))["columns"]
    assert (item["low"], item["high"], item["real"]) == (3, 7, [0.2] * 5)


def test_the_column_that_another_tool_damaged_comes_first():
    original = table(columns=20)
    added = original[:120].assign(x7=50.0)
    found = compared(original, pd.concat([original, added], ignore_index=True))
    assert [item["distance"] for item in found["columns"]] == [0.5] + [0] * (views.COLUMNS - 1)
    assert (found["columns"][0]["column"], found["columns"][0]["class"]) == ("x7", "rare")
    assert [item["class"] for item in found["maps"]] == ["rare"]


def test_an_invented_category_is_shown_among_many():
    original = table().assign(kind=[f"k{n % 10}" for n in range(600)])
    other = pd.concat([original, original[:120].assign(kind="invented")], ignore_index=True)
    item = compared(original, other)["columns"][0]
    assert (item["levels"][-1], item["real"][-1], item["new"][-1]) == ("invented", 0, 0.5)
    assert len(item["levels"]) + item["more"] == 11


def test_the_map_finds_a_difference_outside_the_widest_spread():
    frame = table(columns=30, apart=4)
    frame.iloc[:, :20] += 5 * np.random.default_rng(1).normal(size=(600, 1))
    assert separation(viewed(frame)["maps"][0]["points"]) > 0.98


def test_the_map_uses_categories():
    frame = table(apart=0).assign(kind=np.where(np.arange(600) < 120, "a", "b"))
    assert separation(viewed(frame)["maps"][0]["points"]) == 1


def test_two_columns_are_their_own_axes():
    frame = table(columns=2).assign(x0=np.linspace(10, 20, 600), x1=np.linspace(5, -5, 600))
    (found,) = viewed(frame)["maps"]
    assert [(a["column"], a["low"], a["high"]) for a in found["axes"]] == [("x0", 10, 20), ("x1", -5, 5)]
    assert all(abs(x + y - GRID) <= 1 for x, y in found["points"]["real"])


@pytest.mark.parametrize("overlap", ["before", "after"])
def test_maps_count_the_rows_that_the_report_counts(hypothyroid, overlap):
    result = balanced(hypothyroid, overlap=overlap, test_size=0.25)
    counts = {item["class"]: item for item in result.report["classes"]}
    maps = views_of(result._run)["maps"]
    assert any(item["points"]["deleted"] or item["points"]["discarded"] for item in maps)
    for item in maps:
        drawn = [item["rows"][group] for group in ("real", "new", "deleted", "discarded")]
        assert drawn == [counts[item["class"]][key] for key in ("train", "synthetic", "deleted", "discarded")]


def test_nothing_added_leaves_a_map_of_the_smallest_class():
    found = viewed(table(), method="none")
    assert found["columns"] == []
    assert [item["class"] for item in found["maps"]] == ["rare"]


@pytest.mark.parametrize(
    "frame",
    [
        lambda: table(rows=50_000),
        lambda: table(columns=1000),
        lambda: table(rows=3000).assign(label=np.minimum(np.arange(3000) // 20, 100)),
    ],
    ids=["long", "wide", "many classes"],
)
def test_one_bounded_fetch_gives_bounded_views(frame, monkeypatch):
    outcome, fetched, fetch = balanced(frame())._run, [], EncodedDataset.rows
    monkeypatch.setattr(
        EncodedDataset, "rows", lambda self, rows: fetched.append(len(rows)) or fetch(self, rows)
    )
    found = views_of(outcome)
    assert len(fetched) == 1
    assert fetched[0] <= 3 * found["most_rows"] * len(found["maps"])
    assert len(json.dumps(found)) < 120_000
