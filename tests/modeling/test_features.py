import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from steelyard import DataError
from steelyard.modeling.features import Features
from steelyard.preprocessing.transform import Column, Transform


def test_numbers_are_scaled_and_filled_and_categories_are_indicators():
    transform = Transform(
        (
            Column("x", "numeric", low=10, high=20),
            Column("flag", "categorical", levels=[False, True]),
            Column("c", "categorical", levels=["a", "b"], missing=True),
            *(Column(role, role) for role in ("id", "carried", "group", "weight", "target")),
        )
    )
    features = Features.fit(
        pd.DataFrame({"x": [10, 12, 20], "flag": [False, True, True], "c": ["a", "a", "b"]}),
        transform,
        scaled=False,
    )
    rows = pd.DataFrame(
        {"x": [30, None, 15], "flag": [True, False, True], "c": ["b", None, "new"], "weight": 2}
    )
    expected = [[2, 1, 0, 1], [0.2, 0, 0, 0], [0.5, 1, 1, 0]]
    assert features.matrix(rows, "indicators").tolist() == expected
    assert features.examples(rows, np.zeros(3, np.int32), "indicators").weights.tolist() == [2, 2, 2]
    scaled = Features(transform, True, features.medians, features.typical_codes)
    assert scaled.matrix(transform.normalized(rows), "indicators").tolist() == expected
    with pytest.raises(DataError, match="lack 'c'"):
        features.matrix(rows.drop(columns="c"), "indicators")


def test_thousands_of_levels_take_one_cell_a_row():
    features = Features(Transform((Column("c", "categorical", levels=list(range(5000))),)), False, [])
    rows = pd.DataFrame({"c": [4999, 7, -5]})
    assert features.matrix(rows, "codes").tolist() == [[4999], [7], [5000]]
    matrix = features.matrix(rows, "indicators")
    assert sparse.issparse(matrix)
    assert np.argwhere(matrix.toarray()).tolist() == [[0, 5000], [1, 8]]
