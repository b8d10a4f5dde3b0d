import numpy as np
import pandas as pd
import pytest
from makers import blobs
from pandas.testing import assert_frame_equal

import steelyard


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
