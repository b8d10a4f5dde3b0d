import numpy as np
import pandas as pd
import pytest

from steelyard.blocks.column_arrays import ColumnArrays


@pytest.mark.parametrize("seed", range(30))
def test_any_columns_of_any_block_layout_have_pandas_values(seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(
        np.asarray(random.integers(99, size=(20, 6)), float, order="CF"[seed % 2]), copy=False
    )
    for number, dtype in enumerate(random.choice(["f8", "f4", "i2", "Int64", "float64[pyarrow]"], seed % 5)):
        frame.insert(
            int(random.integers(7)), f"x{number}", pd.Series(random.integers(99, size=20), dtype=dtype)
        )
    frame = [frame, frame.copy(), frame.iloc[::-2], frame.iloc[:, ::-1], frame.iloc[:, ::2]][seed // 6]
    rows, columns = np.sort(random.choice(len(frame), 6, replace=False)), frame.columns.tolist()
    for names in (columns, columns[:2], columns[1:3], columns[::-1], columns[::2], []):
        wanted = frame[names].to_numpy(float)[rows]
        assert np.array_equal(ColumnArrays.of(frame, names).take(rows), wanted)


def test_a_matrix_is_not_copied():
    matrix = np.zeros((9, 4))
    (view,) = ColumnArrays.of(pd.DataFrame(matrix, copy=False).assign(y=1).iloc[:, :4], [1, 2, 3]).arrays
    assert view.shape == (9, 3)
    assert np.shares_memory(view, matrix) or pd.__version__ < "3"
