"""Sentinels and wild outliers do not hide their column, and ordinary columns keep plain min-max."""

from typing import get_args

import numpy as np
import pandas as pd
import pytest
from makers import synthetic
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import steelyard
from steelyard.preprocessing.tails import find_bulk
from steelyard.preprocessing.transform import Column
from steelyard.settings.values import Method


def with_sentinel(sentinel, share=0.004, rows=1200):
    """Only `ratio` tells the classes apart."""
    random = np.random.default_rng(0)
    label = (random.random(rows) < 0.1).astype(int)
    ratio = (0.5 + 0.1 * random.standard_normal(rows) + 0.2 * label).round(4)
    ratio[random.random(rows) < share] = sentinel
    return pd.DataFrame({"noise": random.standard_normal(rows), "ratio": ratio, "label": label})


def auc(model, train, test):
    model.fit(train[["noise", "ratio"]], train["label"])
    return roc_auc_score(test["label"], model.predict_proba(test[["noise", "ratio"]])[:, 1])


@pytest.mark.parametrize("sentinel", [99_999_999, -999, 3.4e38])
@pytest.mark.parametrize("model", [RandomForestClassifier(30, random_state=0), LogisticRegression()], ids=str)
def test_models_can_read_a_column_with_sentinels(sentinel, model):
    result = steelyard.balance(with_sentinel(sentinel), "label", test_size=0.4, normalized=True)
    assert result.table["ratio"].between(0, 1).all()
    assert auc(model, result.table, result.test) > 0.83


def test_distances_see_a_column_with_sentinels():
    """The rare rows lie apart in `ratio` alone, so none overlaps unless that column is hidden."""
    table = with_sentinel(99_999_999)
    table["ratio"] += 2 * table["label"]
    table = table[(table["ratio"] < 10) | (table["label"] == 0)]
    assert steelyard.balance(table, "label").report["rows"]["deleted"] == 0


@pytest.mark.parametrize("restore", [True, False])
@pytest.mark.parametrize("method", [name for name in get_args(Method) if name not in ("auto", "none")])
def test_no_synthetic_value_lies_between_a_sentinel_and_the_others(method, restore):
    table = with_sentinel(99_999_999, share=0.1, rows=400)
    made = synthetic(steelyard.balance(table, "label", method=method, restore=restore, enforce=False))[0]
    assert ((made["ratio"] < 2) | (made["ratio"] == 99_999_999)).all()


@pytest.mark.parametrize("seed", range(10))
def test_ordinary_columns_are_min_max_scaled_exactly(seed):
    random = np.random.default_rng(seed)
    rows = 3000
    table = pd.DataFrame(
        {
            "normal": random.normal(50, 3, rows),
            "amount": random.lognormal(3, 1, rows).round(2),
            "count": random.poisson(1.5, rows),
            "mostly_zero": np.where(random.random(rows) < 0.95, 0, random.exponential(100, rows)),
            "two_cities": random.choice([34.0, 40.7], rows) + random.normal(0, 0.05, rows),
        }
    )
    labelled = table.assign(label=random.random(rows) < 0.2)
    result = steelyard.balance(labelled, "label", method="none", overlap="off", normalized=True)
    expected = (table - table.min()) / (table.max() - table.min())
    pd.testing.assert_frame_equal(result.table[table.columns], expected, check_exact=True)


def wild_column(seed):
    random = np.random.default_rng(seed)
    ordinary = random.normal(3, 2, 500).round(3)
    return [
        np.append(ordinary, [99_999_999, -999]),
        np.append(random.integers(1, 6, 500), [9999] * 300),
        np.append(ordinary.clip(0) / 1000, random.integers(100, 999, 200) * 1e7),
        random.lognormal(0, 4, 500).round(6),
    ][seed % 4].astype(float)


@pytest.mark.parametrize("seed", range(12))
def test_scaling_keeps_the_order_can_be_undone_and_ignores_units(seed):
    def column_of(values):
        return Column("x", "numeric", low=values.min(), high=values.max(), bulk=find_bulk(values))

    values = np.unique(wild_column(seed))
    column = Column.from_json(column_of(values).to_json())
    scaled = column.scaled(pd.Series(values))
    assert column.bulk
    assert (scaled[0], scaled[-1]) == (0, 1)
    assert (np.diff(scaled) > 0).all()
    assert np.subtract(*np.quantile(scaled, [0.75, 0.25])) > 0.02
    np.testing.assert_allclose(column.unscaled(pd.Series(scaled)), values, rtol=1e-10, atol=1e-12)
    assert [column.scaled_number(value) for value in values.tolist()] == scaled.tolist()

    other_units = values * 0.37 - 2
    np.testing.assert_allclose(column_of(other_units).scaled(pd.Series(other_units)), scaled, atol=1e-9)
