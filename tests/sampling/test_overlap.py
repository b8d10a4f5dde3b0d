import definitions
import numpy as np
import pytest
from makers import blobs

import steelyard

RAW = {"method": "none", "restore": False, "enforce": False, "max_deleted": 1}


def deleted(result):
    return sorted(result.lineage.query("status == 'deleted'")["source_row"])


def awkward(seed):
    """Ties, duplicates, categories, gaps and an outlier, by turns."""
    random = np.random.default_rng(seed)
    table = blobs(seed, [(200, 40), (150, 60, 12), (90, 80)][seed % 3], columns=1 + seed % 4, apart=0.9)
    if seed % 2:
        table["x0"] = (table["x0"] * 2).round()
    if seed % 5 < 2:
        table["kind"] = random.choice(list("abc"), len(table))
    if seed % 4 == 2:
        table["x1"] = table["x1"].mask(random.random(len(table)) < 0.2)
    if seed % 7 == 0:
        table.loc[3, "x0"] = 40
    return table


@pytest.mark.parametrize("seed", range(24))
@pytest.mark.parametrize("rule", ["xie", "tomek", "enn"])
def test_rule_equals_its_definition(rule, seed):
    table = awkward(seed)
    assert deleted(steelyard.balance(table, "label", rule=rule, **RAW)) == getattr(definitions, rule)(table)


@pytest.mark.parametrize("k", [1, 2, 8])
def test_neighbours_setting(k):
    table = blobs(1, (300, 40), apart=0.5)
    expected = definitions.xie(table, k)
    assert expected
    assert deleted(steelyard.balance(table, "label", neighbours=k, **RAW)) == expected


def test_deletions_are_capped_per_class():
    table = blobs(2, (900, 30), columns=2, apart=0)
    result = steelyard.balance(table, "label", neighbours=1, **RAW | {"max_deleted": 0.1})
    assert len(definitions.xie(table, 1)) > 3
    assert set(deleted(result)) < set(definitions.xie(table, 1))
    assert result.report["classes"][1]["deleted"] == 3
    assert any("cap" in note for note in result.report["notes"])


def test_after_judges_real_and_synthetic_rows_together():
    table, plain = blobs(3, (300, 60), apart=0.3), {"restore": False, "enforce": False, "max_deleted": 1}
    grown = steelyard.balance(table, "label", method="random-smote", overlap="off", **plain).table
    result = steelyard.balance(table, "label", method="random-smote", overlap="after", neighbours=2, **plain)
    expected = definitions.xie(grown, 2)
    assert min(expected) < len(table) <= max(expected)
    assert result.table.equals(grown.drop(expected).reset_index(drop=True))
    assert (result.lineage["status"] == "discarded").sum() == sum(row >= len(table) for row in expected)
    assert any("under the target" in note for note in result.report["notes"])


def test_undersampling_thins_only_the_large_classes():
    result = steelyard.balance(blobs(4, (400, 90, 30)), "label", undersample=0.25, overlap="off", **RAW)
    assert result.table["label"].value_counts().to_dict() == {"c0": 120, "c1": 90, "c2": 30}
    assert set(result.lineage["reason"].dropna()) == {"undersampled at random"}
