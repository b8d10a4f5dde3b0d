"""The kinds of value that a column can hold."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

# A "code" is text, unless its cells are numbers or flags and no two spellings mean the same one.
Kind = Literal["text", "integer", "number", "boolean", "date", "code"]


TEXT = pd.StringDtype("pyarrow", na_value=np.nan)  # what pandas 3 calls `str`, and pandas 2 takes for objects
INFERENCE_ROWS = 100_000  # the first rows of a table, from which kinds and roles are inferred


_KINDS: dict[str, Kind] = {
    "integer": "integer",
    "floating": "number",
    "mixed-integer-float": "number",
    "decimal": "number",
    "boolean": "boolean",
    "string": "text",
    "datetime64": "date",
    "datetime": "date",
    "date": "date",
}
DTYPE_KINDS: dict[Kind, str] = {"integer": "iu", "number": "iuf", "boolean": "b", "date": "M"}  # dtype.kind


def kind_of(values: "pd.Series[Any]") -> Kind | None:
    """The kind of a column's values, or None if they are mixed or of another type."""
    held = values.cat.categories if isinstance(values.dtype, pd.CategoricalDtype) else values
    return _KINDS.get(infer_dtype(held))


def kinds_of(frame: pd.DataFrame, rows: int | None = None) -> list[Kind | None]:
    """The kind of each column, in its first `rows`. NumPy's number types need no look at the values."""
    native: dict[str, Kind] = {"i": "integer", "u": "integer", "f": "number"}
    return [
        (isinstance(dtype, np.dtype) and native.get(dtype.kind)) or kind_of(frame.iloc[:rows, position])
        for position, dtype in enumerate(frame.dtypes.tolist())
    ]


def number_columns(frame: pd.DataFrame) -> list[Any]:
    """The names of the columns that hold numbers, in any dtype but a categorical one."""
    return [
        name
        for name, dtype in zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)
        if dtype.kind in "iuf"
        or (not isinstance(dtype, pd.CategoricalDtype) and kind_of(frame[name]) in ("integer", "number"))
    ]
