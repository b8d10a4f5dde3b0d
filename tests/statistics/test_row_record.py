"""Recognising the rows of an earlier table."""

import json

import numpy as np
import pandas as pd
import pytest

from steelyard.blocks.table import Table
from steelyard.preprocessing.transform import Column, Transform
from steelyard.statistics.row_record import RowRecord

ROLES = {"id": "id", "a": "numeric", "b": "numeric", "kind": "categorical", "y": "target"}


def orders(rows, seed=0, first=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": first + np.arange(rows),
            "a": random.normal(size=rows).round(6),
            "b": random.normal(size=rows).round(6),
            "kind": random.choice(list("xyz"), rows),
            "y": random.choice([0, 1], rows),
        }
    )


def record(table):
    transform = Transform(tuple(Column(name, ROLES[name]) for name in table))
    return RowRecord.of(Table.of(table), transform)


def counts(old, new):
    """The numbers of new, changed and removed rows."""
    overlap = record(old).overlap(Table.of(new))
    return overlap and ((overlap.source < 0).sum(), overlap.changed.sum(), overlap.removed)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("columns", [list(ROLES), ["a", "b", "kind", "y"]])
def test_new_changed_and_removed_rows_are_told_apart_in_any_order(seed, columns):
    random = np.random.default_rng(seed)
    added, changed, removed = random.integers(0, 100, 3)
    old = orders(500, seed)[columns]
    kept = old.iloc[removed:].copy()
    column = random.choice(["a", "b", "y"])
    kept.loc[kept.index[:changed], column] += 1
    new = pd.concat([kept, orders(added, 99, first=500)[columns]]).sample(frac=1, random_state=seed)
    overlap = record(old).overlap(Table.of(new[:77]) + Table.of(new[77:]))
    is_new = ~(new["a"].isin(kept["a"]))
    assert overlap.source.tolist() == np.where(is_new, -1, new.index).tolist()
    assert (overlap.changed.sum(), overlap.removed) == (changed, removed)


def test_an_id_finds_a_row_whose_values_all_changed():
    old = orders(500)
    new = old.copy()
    new.loc[:9, ["a", "b"]] = 0.5
    assert counts(old, new) == (0, 10, 0)


def test_row_numbers_that_start_again_join_nothing():
    assert counts(orders(500), orders(500, 1)) == (500, 0, 0)


def test_a_column_that_is_recomputed_or_dropped_hides_no_new_row():
    old = orders(500)
    new = pd.concat([old, orders(40, 1, first=500)])
    assert counts(old, new.assign(a=new["a"] + 1)) == (40, 500, 0)
    assert counts(old, new.drop(columns=["a", "y"])) == (40, 0, 0)


def test_rows_that_are_much_alike_are_paired_by_their_order():
    old, added = (orders(rows, rows)[["kind", "y"]] for rows in (500, 40))
    overlap = record(old).overlap(Table.of(pd.concat([added, old])))
    assert np.flatnonzero(overlap.source < 0).tolist() == list(range(40))
    slid = pd.concat([old[70:], added], ignore_index=True)
    slid.loc[100:104, "kind"] = "other"
    assert counts(old, slid) == (40, 5, 70)
    assert counts(old, orders(900, 2)[["kind", "y"]]) is None


def test_a_thinned_record_estimates_how_many_rows_it_shares():
    old = orders(20_000)
    thinned = RowRecord.from_json(json.loads(json.dumps(record(old).thinned(2000).to_json())))
    mixed = pd.concat([old[:5000], orders(5000, 1)]).drop(columns=["id", "y"])
    assert thinned.count_in(Table.of(mixed)) == pytest.approx(5000, rel=0.15)
    assert thinned.count_in(Table.of(orders(5000, 1))) == 0
    assert thinned.count_in(Table.of(old.drop(columns="a"))) is None
