from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

from steelyard.errors import DataError
from steelyard.io.conform import conform
from steelyard.io.names import find_column


def test_find_column():
    assert find_column("label", ["Label", "label"]) == "label"
    assert find_column("label ", ["x", "LABEL"]) == "LABEL"
    assert find_column("3", [2, 3]) == 3
    assert find_column("y", ["x"]) is None
    with pytest.raises(DataError, match="'Label', 'LABEL'"):
        find_column("label", ["Label", "LABEL"])


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        (pd.Series([1, 2], dtype="int8"), "number"),
        (pd.Series([1, 2]), "text"),
        (pd.Series([1.0, np.nan, 1e300]), "integer"),
        (pd.Series([0, 1]), "boolean"),
        (pd.Series([date(2020, 1, 1), None]), "date"),
        (pd.Series([1, 2.5, None], dtype=object), None),
        (pd.Series([1, 2.5, None], dtype=object), "number"),
        (pd.Series([Decimal("1.10")]), "number"),
        (pd.Series(["1", "2", None]), None),
        (pd.Series([" a ", "", "e\u0301", "NA"]), None),
        (pd.Series(["True", "False"]), None),
        (pd.Series(["2", "4", "more"] * 9), None),
        (pd.Series([2, 4, "more"] * 9), None),
        (pd.Series(["1", "?"], dtype="category"), None),
        (pd.Series([1, 2], dtype="category"), "integer"),
        (pd.Series(["1", "?"]), "text"),
        (pd.Series([[1], {"a": 2}, b"\xff", None]), None),
        (pd.Series([[1], None], dtype=pd.ArrowDtype(pa.list_(pa.int8()))), None),
        (pd.Series([None, None]), None),
        (pd.Series([None, None], dtype="str"), None),
        (pd.Series([], dtype="str"), None),
    ],
)
def test_columns_that_fit_are_untouched(column, kind):
    frame = column.to_frame("x")
    conformed, failures = conform(frame, {"x": kind} if kind else {})
    assert conformed is frame
    assert failures.empty


@pytest.mark.parametrize(
    ("cells", "kind", "values", "failed"),
    [
        (["1", "?", " 2"], None, [1, 2], []),
        ([1.234, "NA", 2], None, [1.234, 2], []),
        ([*range(12), "12 kg"], None, list(range(12)), ["12 kg"]),
        (["1", "2"], "integer", [1, 2], []),
        (pd.Categorical(["1", "x"]), "number", [1], ["x"]),
        ([1.0, 1.9, np.nan], "integer", [1], ["1.9"]),
        ([0, 1, 2], "boolean", [False, True], ["2"]),
        ([True, None, "maybe"], "boolean", [True], ["maybe"]),
        ([20200101], "date", [], ["20200101"]),
        ([True], "number", [], ["True"]),
    ],
)
def test_cells_that_do_not_fit(cells, kind, values, failed):
    frame, failures = conform(pd.DataFrame({"X": cells}), {"x": kind} if kind else {})
    assert (frame["X"].dropna().tolist(), list(failures["value"])) == (values, failed)


def test_labels_order_and_the_given_frame_are_kept():
    frame = pd.DataFrame({0: ["1", "x"], ("a", 1): [0.5, 1.5], 2: ["?", "2.5"]}, index=[9, 9])
    before = frame.copy()
    conformed, failures = conform(frame, {"0": "integer"})
    expected = pd.DataFrame({0: pd.array([1, None]), ("a", 1): [0.5, 1.5], 2: [np.nan, 2.5]}, index=[9, 9])
    assert_frame_equal(conformed, expected)
    assert_frame_equal(frame, before)
    assert list(failures["row"]) == [1]


def test_duplicate_names_are_refused():
    with pytest.raises(DataError, match="named 'x'"):
        conform(pd.DataFrame([[1, 2]], columns=["x", "x"]))
