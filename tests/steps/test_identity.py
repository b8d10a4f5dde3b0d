"""A row's hash depends on its values alone."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from steelyard.blocks.table import Table
from steelyard.validation.identity import MISSING, cell_hashes, frame_hashes, row_hashes

LONG = 123456789012345678
SAME = {
    "whole": [[0, 7, None], ["0", " 7 ", "NA"], [-0.0, 7.0, np.nan], [Decimal(0), Decimal("7.0"), None]],
    "fractions": [[0.1, 1e-7, 250.37], np.float32([0.1, 1e-7, 250.37]), ["0.10", "1e-07", "250.37"]],
    "long": [[LONG, LONG + 1, 5], [str(LONG), str(LONG + 1), "5"], np.uint64([LONG, LONG + 1, 5])],
    "flags": [[True, False], [1, 0], ["TRUE", "false"]],
    "text": [["café", "A1", None], ["cafe\u0301 ", "A1", ""]],
    "dates": [
        ["2024-01-31", "1970-01-01", None],
        ["2024-01-31T01:00:00+01:00", "1970-01-01 00:00", None],
        [datetime.date(2024, 1, 31), datetime.date(1970, 1, 1), None],
        pd.to_datetime(["2024-01-31", "1970-01-01", None]).as_unit("s"),
    ],
}


@pytest.mark.parametrize("kind", SAME)
def test_a_value_hashes_alike_however_it_is_stored(kind):
    expected = cell_hashes(pd.Series(SAME[kind][0]))
    assert len(set(expected)) == len(expected)
    for cells in SAME[kind]:
        plain = pd.Series(cells)
        in_arrow = pd.Series(pd.arrays.ArrowExtensionArray(pa.array(plain, from_pandas=True)))
        for column in (plain, plain.astype(object), plain.astype("category"), in_arrow):
            np.testing.assert_array_equal(cell_hashes(column), expected, str(column))


def test_a_text_among_numbers_leaves_their_hashes():
    mixed = cell_hashes(pd.Series(["12000", "A12001"]))
    assert mixed[0] == cell_hashes(pd.Series([12000]))[0]
    assert MISSING not in mixed


def test_lists_can_be_hashed():
    hashes = cell_hashes(pd.Series([[1, 2], np.array([1, 2]), [2, 1], None]))
    assert hashes[0] == hashes[1] != hashes[2]


def test_rows_differ_when_values_change_places():
    grid = np.indices((30, 30, 30)).reshape(3, -1).T
    assert len(set(frame_hashes(pd.DataFrame(grid), [0, 1, 2]))) == len(grid)


def test_blocks_and_column_order_do_not_matter():
    frame = pd.DataFrame({"a": np.arange(10), "b": list("xyxyzzxyzx"), "empty": np.nan})
    blocks = Table.of(frame.iloc[:3]) + Table.of(frame.iloc[3:])
    np.testing.assert_array_equal(row_hashes(blocks, ["empty", "b", "a"]), frame_hashes(frame, ["a", "b"]))


def test_the_hashes_are_those_that_releases_have_stored():
    row = pd.DataFrame({"id": [LONG], "n": [0], "rate": [0.1], "day": ["2024-01-31"], "kind": ["web"]})
    assert frame_hashes(row, list(row)).tolist() == [3528796958545359217]


def test_bytes_need_not_be_text():
    assert len(set(cell_hashes(pd.Series([b"\xff\xfe", b"\xff", b"\xff\xfe"])))) == 2
