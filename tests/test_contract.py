"""What every method promises, on seeded random tables with every kind of column."""

from math import ceil
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from makers import blobs, mixed
from pandas.testing import assert_frame_equal

import steelyard
from steelyard.sampling.methods import METHODS
from steelyard.settings import Settings
from steelyard.settings.values import Method
from steelyard.steps.draft_schema import draft_for
from steelyard.steps.validate import validate

MOVING = ["x0", "x1", "single", "coarse", "gappy", "tiny", "huge", "visits", "whole"]


def test_every_named_method_exists():
    assert set(get_args(Method)) == {*METHODS, "auto", "none"}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("method", [*METHODS, "none"])
def test_mixed_tables(method, seed, tmp_path):
    table, ratio = mixed(seed), [1, 0.7, 0.5, 1.25][seed]
    untouched, schema = table.copy(), tmp_path / "schema.yaml"
    schema.write_text(draft_for(validate(table, Settings().changed(target="label"), None)))
    settings = {"ratio": ratio, "restore": seed != 2, "enforce": False, "neighbours": 2, "seed": seed}
    result = steelyard.balance(table, "label", method=method, schema=schema, **settings)
    out, lines = result.table, result.lineage
    assert_frame_equal(table, untouched)

    # Real rows come first, unchanged, with their types. Only the ID's type changes, to hold gaps.
    table = table.astype({"customer_id": "Int64"})
    kept = lines.query("status == 'real'")["source_row"].to_numpy(int)
    assert (np.diff(kept) > 0).all()
    assert_frame_equal(out.iloc[: len(kept)], table.iloc[kept].reset_index(drop=True), check_exact=True)
    assert sorted(lines["source_row"].dropna()) == list(range(len(table)))
    assert lines["output_row"].iloc[: len(out)].tolist() == list(range(len(out)))

    left = table["label"].iloc[kept].value_counts()
    goal = 0 if method == "none" else ceil(round(ratio * left.max(), 9))
    expected = {name: n if name == left.idxmax() else max(n, goal) for name, n in left.items()}
    assert out["label"].value_counts().to_dict() == expected

    new, parents = out.iloc[len(kept) :].reset_index(drop=True), lines.query("status == 'synthetic'")
    seeds = table.iloc[parents["parent_1"]].reset_index(drop=True)
    assert set(parents[["parent_1", "parent_2", "parent_3"]].stack().dropna()) <= set(kept)
    assert_frame_equal(*(t.drop(columns=[*MOVING, "customer_id"]) for t in (new, seeds)), check_exact=True)
    assert_frame_equal(new[MOVING].isna(), seeds[MOVING].isna())
    assert new["customer_id"].isna().all()
    assert (new["whole"] % 1 == 0).all()
    for name in MOVING:
        assert new[name].dropna().between(table[name].min(), table[name].max()).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "table",
    [
        pytest.param(blobs(sizes=(30, 2)), id="two rows"),
        pytest.param(blobs(sizes=(3, 2)), id="five rows in all"),
        pytest.param(blobs(sizes=(30, 4), columns=60), id="wide"),
        pytest.param(blobs(columns=1), id="one column"),
        pytest.param(blobs().assign(x0=1.0, x1=2.0, x2=np.nan), id="all constant"),
        pytest.param(blobs()[["label"]].assign(a=["p", "q", "r"] * 50), id="categories only"),
        pytest.param(blobs().assign(x0=lambda t: t["x0"].where(t["label"] == "c0")), id="empty in class"),
        pytest.param(
            pd.concat([blobs().query("label == 'c0'"), *[blobs().query("label == 'c1'")[:1]] * 9]), id="alike"
        ),
    ],
)
def test_degenerate_tables(method, table):
    result = steelyard.balance(table, "label", method=method, enforce=False)
    assert result.table["label"].value_counts().nunique() == 1
    assert result.table.notna().any().equals(table.notna().any())
    assert result.report["rows"]["output"] == len(result.table)


@pytest.mark.parametrize("seed", range(40))
def test_defaults_pass_the_check(seed):
    assert steelyard.balance(mixed(seed), "label", seed=seed).report["passed"]


@pytest.mark.parametrize("method", sorted(METHODS.keys() - {"svm-smote"}))
def test_threads_change_nothing(method):
    table = blobs(0, (9000, 200), columns=40, apart=0.2)
    one, three = (steelyard.balance(table, "label", method=method, enforce=False, threads=n) for n in (1, 3))
    assert_frame_equal(one.table, three.table, check_exact=True)
    assert one.report == three.report


def test_the_seed_decides():
    first, again, other = (steelyard.balance(blobs(), "label", seed=seed).table for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("layout", ["C", "F", "separate"])
def test_memory_layout_changes_nothing(layout):
    table = blobs(0, (500, 40), columns=5)
    values = table.drop(columns="label")
    if layout == "separate":
        other = pd.concat([column.copy() for _, column in values.items()], axis=1)
    else:
        other = pd.DataFrame(np.array(values, order=layout), columns=values.columns, copy=False)
    results = (
        steelyard.balance(t, "label", test_size=0.2) for t in (table, other.assign(label=table["label"]))
    )
    assert_frame_equal(*(result.table for result in results), check_exact=True)
