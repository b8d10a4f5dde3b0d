import numpy as np
import pandas as pd
import pytest
from makers import blobs
from pandas.testing import assert_frame_equal

import steelyard
from steelyard.api.balance import start_run


def held_out(table, **settings):
    result = steelyard.balance(table, "label", enforce=False, **{"test_size": 0.25} | settings)
    return table.index.isin(result.lineage.query("status == 'test'")["source_row"]), result


@pytest.mark.parametrize("seed", range(3))
def test_stratified_split_keeps_test_rows_out_of_everything(seed):
    table = blobs(seed, (400, 60, 3), apart=0.3)
    held, result = held_out(table, seed=seed)
    assert table[held]["label"].value_counts().to_dict() == {"c0": 100, "c1": 15, "c2": 1}
    assert_frame_equal(result.test, table[held].reset_index(drop=True))
    alone = steelyard.balance(table[~held], "label", enforce=False, seed=seed)
    assert_frame_equal(result.table, alone.table, check_exact=True)


@pytest.mark.parametrize("seed", range(10))
def test_a_group_never_straddles(seed):
    table = blobs(seed, (900, 100)).assign(patient=np.random.default_rng(seed).integers(120, size=1000))
    held, _ = held_out(table, group="patient", seed=seed)
    assert not set(table["patient"][held]) & set(table["patient"][~held])
    assert pd.Series(held).groupby(table["label"]).mean().between(0.18, 0.32).all()


@pytest.mark.parametrize("form", [None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M"])
def test_time_split_holds_out_the_latest(form):
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(90, size=150), "D")
    held, _ = held_out(blobs().assign(day=days.strftime(form) if form else days), time="day")
    assert days[held].min() > days[~held].max()
    assert 0.22 < held.mean() < 0.28


def test_supplied_test_table_is_aligned_and_its_repeats_counted():
    table = blobs()
    test = pd.concat([blobs(1, (20, 5)), table.iloc[:3]], ignore_index=True)
    held, result = held_out(table, test_table=test.iloc[:, ::-1].rename(columns=str.upper))
    assert not held.any()
    assert_frame_equal(result.test, test)
    assert (result.report["rows"]["test"], result.report["rows"]["on_both_sides"]) == (28, 3)


def test_supplied_test_table_may_share_no_group():
    with pytest.raises(steelyard.DataError, match="share the groups 'a'"):
        held_out(blobs().assign(site="a"), group="site", test_table=blobs(1).assign(site="a"))


def rows_with(result, status):
    return set(result.lineage.query(f"status == {status!r}")["source_row"].tolist())


@pytest.mark.parametrize("shape", ["plain", "ids", "groups", "flags"])
@pytest.mark.parametrize("seed", range(3))
def test_test_rows_stay_test_rows_as_the_table_grows(shape, seed):
    random = np.random.default_rng(seed)
    table = blobs(seed, (3000, 240)).sample(frac=1, random_state=seed, ignore_index=True)
    if shape == "ids":
        table["loan_id"] = [f"L{n}" for n in range(3240)]
    if shape == "groups":
        table["customer_id"] = random.integers(1200, size=3240)
    if shape == "flags":
        table = (table.drop(columns="label") > 0).assign(label=table["label"])
    old, new = (
        steelyard.balance(
            rows, "label", test_size=0.25, validation_size=0.1, method="none", overlap="off", seed=seed
        )
        for rows in (table[:3000], table)
    )
    tested = rows_with(new, "test")
    assert len(tested) == pytest.approx(810, abs=10)
    assert len(tested & (rows_with(old, "real") | rows_with(old, "validation"))) < 0.03 * len(tested)


def test_the_order_of_the_rows_does_not_choose_the_test_rows():
    table = blobs()
    first, second = (
        steelyard.balance(t, "label", test_size=0.25, enforce=False).test for t in (table, table[::-1])
    )
    assert first.equals(second[::-1].reset_index(drop=True))


def test_validation_rows_are_real_and_take_no_part():
    table = blobs(0, (800, 200))
    result = steelyard.balance(table, "label", test_size=0.2, validation_size=0.1)
    held = sorted(rows_with(result, "validation"))
    assert result.validation.equals(table.iloc[held].reset_index(drop=True))
    assert sorted(result.validation["label"].value_counts()) == [20, 80]
    assert result.test.equals(steelyard.balance(table, "label", test_size=0.2).test)
    assert result.table.equals(
        steelyard.balance(table.drop([*held, *rows_with(result, "test")]), "label").table
    )
    with pytest.raises(steelyard.SettingsError, match="leave no training rows"):
        steelyard.balance(table, "label", test_size=0.6, validation_size=0.4)


def saved(table, path):
    if path.suffix == ".parquet":
        table.to_parquet(path)
    else:
        table.to_csv(path, index=False)
    return path


def side_of(table, **settings):
    return start_run(table, target="label", test_size=0.25, **settings).split.held_out


CHANGES = {
    "reordered": lambda table: table.iloc[:, ::-1],
    "float32": lambda table: table.astype(dict.fromkeys(["x0", "x1", "x2"], "float32")),
    "text": lambda table: table.astype(dict.fromkeys(table.filter(like="_id"), "str")),
    "category": lambda table: table.astype(dict.fromkeys(table.filter(like="_id"), "category")),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("first_id", [None, 12_000, 123456789012345678])
def test_test_rows_stay_however_the_table_is_stored(change, first_id, tmp_path):
    table = blobs(0, (800, 200))
    if first_id:
        table = table.assign(loan_id=first_id + np.arange(1000), case_id=np.arange(1000)[::-1] * 3)
    changed = CHANGES[change](table)
    expected = side_of(table)
    for source in (changed, saved(changed, tmp_path / "t.csv"), saved(changed, tmp_path / "t.parquet")):
        np.testing.assert_array_equal(side_of(source), expected)


@pytest.mark.parametrize("name", ["loan_id", "id", "v1"])
def test_one_id_with_a_letter_moves_no_other_row(name, tmp_path):
    table = blobs(0, (800, 200)).assign(**{name: 11_001 + np.arange(1000)})
    grown = pd.concat([table, blobs(1)[:1].assign(**{name: "A12001"})])
    before = side_of(saved(table, tmp_path / "old.csv"))
    after = side_of(saved(grown, tmp_path / "new.csv"))
    assert (before != after[:-1]).sum() <= 1


def test_an_added_column_moves_no_row_that_has_an_id_or_a_row_key():
    table = blobs(0, (800, 200))
    added = table.assign(extra=np.random.default_rng(0).random(1000))
    np.testing.assert_array_equal(side_of(added, row_key=["x2", "x0", "x1"]), side_of(table))
    ids = {"loan_id": np.arange(1000)}
    np.testing.assert_array_equal(side_of(added.assign(**ids)), side_of(table.assign(**ids)))
