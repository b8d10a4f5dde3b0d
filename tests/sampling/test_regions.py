"""In a large table, overlap is sought within regions. Here the sizes are lowered, so that a small one is."""

import numpy as np
import pandas as pd
import pytest
from makers import blobs

import steelyard
from steelyard.sampling.cleaning import regions

CLEANING = {"method": "none", "restore": False, "enforce": False, "max_deleted": 1}


@pytest.fixture(autouse=True)
def small_regions(monkeypatch):
    monkeypatch.setattr(regions, "MAX_EXACT_ROWS", 5000)
    monkeypatch.setattr(regions, "RARE_ROWS_PER_REGION", 100)


def deleted(result):
    return set(result.lineage.query("status == 'deleted'")["source_row"])


@pytest.mark.parametrize("rule", ["xie", "tomek", "enn", "ncr"])
def test_regions_delete_nearly_the_rows_of_the_exact_search(rule):
    table = blobs(sizes=(19_000, 1000), apart=0.8).sort_values(["label", "x0"], ignore_index=True)
    bounded = steelyard.balance(table, "label", rule=rule, **CLEANING)
    exact = steelyard.balance(table, "label", rule=rule, exact=True, **CLEANING)
    assert (bounded.report["search"], exact.report["search"]) == ("regions", "exact")
    assert any("within 10 regions" in note for note in bounded.report["notes"])
    assert len(deleted(bounded)) == pytest.approx(len(deleted(exact)), rel=0.1, abs=5)
    assert len(deleted(bounded) & deleted(exact)) > 2 / 3 * len(deleted(exact))


def test_small_tight_groups_of_rare_rows_stay_whole():
    random = np.random.default_rng(0)
    rings = random.normal(size=(100, 4)).repeat(10, axis=0) + random.normal(0, 1e-3, (1000, 4))
    table = pd.DataFrame(np.vstack([random.normal(size=(19_000, 4)), rings]))
    result = steelyard.balance(table.assign(label=table.index >= 19_000), "label", **CLEANING)
    assert result.report["search"] == "regions"
    assert result.report["classes"][1]["deleted"] <= 5


def test_the_result_does_not_depend_on_threads():
    table = blobs(sizes=(19_000, 1000), apart=0.8)
    one, two = (steelyard.balance(table, "label", threads=threads).table for threads in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_a_table_under_the_limit_or_with_few_rare_rows_is_searched_exactly():
    for sizes in ((4000, 1000), (19_000, 300)):
        assert steelyard.balance(blobs(sizes=sizes), "label", **CLEANING).report["search"] == "exact"
    assert steelyard.balance(blobs(), "label", overlap="off").report["search"] is None
