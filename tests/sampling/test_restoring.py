import numpy as np
import pytest
from makers import blobs

import steelyard


def moments(table):
    rows = table[table["label"] == "c1"].drop(columns="label").astype(float)
    return rows.mean(), rows.std(ddof=0)


def assert_restored(table, result, tolerance):
    (mean, deviation), (new_mean, new_deviation) = moments(table), moments(result.table)
    assert ((new_mean - mean).abs() < tolerance * deviation).all()
    assert ((new_deviation / deviation - 1).abs() < tolerance).all()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", ["smote", "random-smote", "akn-random-smote", "normal-smote", "kernel"])
def test_each_column_gets_back_the_moments_of_the_rows_as_they_came(method, seed):
    random = np.random.default_rng(seed)
    table = blobs(seed, (600, 70), apart=0.5)
    table["skewed"] = random.lognormal(size=len(table))
    table["mostly_zero"] = random.exponential(size=len(table)) * (random.random(len(table)) < 0.45)
    table["gappy"] = np.where(random.random(len(table)) < 0.4, np.nan, random.normal(size=len(table)))
    result = steelyard.balance(table, "label", method=method, neighbours=2, seed=seed)
    assert result.report["classes"][1]["deleted"]
    assert_restored(table, result, 1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_integer_columns_are_restored_after_rounding(seed):
    table = blobs(seed, (900, 80))
    table["count"] = np.random.default_rng(seed).poisson(1.5, len(table))
    assert_restored(table, steelyard.balance(table, "label"), 0.01)


def test_many_rows_are_restored_from_merged_moments():
    table = blobs(0, (60_000, 300), columns=40)
    table["x0"] = np.exp(table["x0"])
    assert_restored(table, steelyard.balance(table, "label", overlap="off"), 2e-3)


def test_a_column_that_is_constant_in_the_class_stays_so():
    table = blobs(0)
    table.loc[table["label"] == "c1", "x1"] = 0.1
    for method in ("kernel", "normal-smote", "random-smote"):
        assert set(steelyard.balance(table, "label", method=method).table.query("label == 'c1'")["x1"]) == {
            0.1
        }


def test_fewer_rows_are_deleted_where_restoring_cannot_make_up_for_them():
    table = blobs(0, (300, 280), columns=2, apart=1)
    settings = {"method": "duplicate", "rule": "enn", "max_deleted": 1, "enforce": False}
    all_of_them = steelyard.balance(table, "label", restore=False, **settings).report
    fewer = steelyard.balance(table, "label", **settings).report
    assert (all_of_them["verdict"], fewer["verdict"]) == ("fail", "pass")
    assert 0 < fewer["rows"]["deleted"] < all_of_them["rows"]["deleted"]
    assert any("more would fail the check" in note for note in fewer["notes"])


def test_rounding_has_no_bias():
    table = blobs(0, (20_000, 50))
    table["stars"] = np.random.default_rng(0).integers(1, 4, len(table))
    result = steelyard.balance(
        table, "label", method="random-smote", restore=False, enforce=False, overlap="off"
    )
    assert moments(result.table)[0]["stars"] == pytest.approx(moments(table)[0]["stars"], abs=0.015)


@pytest.mark.parametrize("seed", range(4))
def test_a_coarse_column_keeps_its_marks_and_its_moments(seed):
    random = np.random.default_rng(seed)
    table = blobs(seed, (3000, 100))
    table["dose"] = random.choice([0, 0.5, 0.83, 2.5, np.nan], len(table), p=[0.7, 0.1, 0.05, 0.05, 0.1])
    table["rounded"] = random.normal(size=len(table)).round(1)
    restored, plain = (steelyard.balance(table, "label", restore=r, enforce=False) for r in (True, False))
    for name in ("dose", "rounded"):
        assert restored.table[name].isin(table[name]).all()
        assert not plain.table[name].isin(table[name]).all()
    assert restored.table["x0"].nunique() > 0.95 * len(restored.table)
    assert_restored(table, restored, 0.02)


def test_whole_numbers_named_as_numeric_get_fractions():
    table = blobs().assign(stars=[1, 2, 3] * 50)
    assert (steelyard.balance(table, "label", numeric="stars").table["stars"] % 1).any()
