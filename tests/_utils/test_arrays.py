import numpy as np
import pytest

from steelyard._utils import arrays


@pytest.mark.parametrize("size", [1, 3, 8, 9, 255, 300])
def test_rows_and_counts_by_class_are_those_of_a_mask(size, monkeypatch):
    monkeypatch.setattr(arrays, "COUNTED", 100)
    labels = np.random.default_rng(size).integers(-1, max(size - 1, 1), 700).astype(np.int32)
    wanted = [np.flatnonzero(labels == label).tolist() for label in range(size)]
    assert [rows.tolist() for rows in arrays.rows_by_class(labels, size)] == wanted
    assert arrays.count_codes(labels, size).tolist() == list(map(len, wanted))


@pytest.mark.parametrize("size", [0, 1, 2, 50, 5000])
def test_order_within_is_lexsort(size):
    random = np.random.default_rng(size)
    groups = random.integers(70_000, size=9)[random.integers(9, size=size)].astype(np.int32)
    values = random.choice([0.0, -0.0, 1e-300, 1, 1 + 1e-15, -1e150, *random.normal(size=20)], size)
    assert np.array_equal(arrays.order_within(groups, values), np.lexsort((values, groups)))
