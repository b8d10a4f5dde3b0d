"""The kinds of value that a column can hold, and the record of how a table is read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

# The kinds of value that a column can hold.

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


# How a table is read: what the user said about it, and what was inferred from it.

RECORDED = ("encoding", "header", "separator", "decimal_marks", "units")


@dataclass
class Reading:
    """The encoding, header, separator, decimal marks and units of a table.

    Reading the training table fills in what the user did not give, and a release stores the result. New rows
    are then read with `strict` set. Nothing is inferred from their file, so no row's values depend on the
    rows beside it.
    """

    encoding: str | None = None  # None: UTF-8. A byte-order mark overrides either
    header: bool = True
    separator: str | None = None
    decimal_marks: dict[str, str] = field(default_factory=dict)  # by column
    units: dict[str, str] = field(default_factory=dict)  # by column, around "{}" for the number: "$ {}"
    strict: bool = False
    layouts: tuple[tuple[str, ...], ...] = ()  # the columns that a file without a header may have
    notes: list[str] = field(default_factory=list)  # for the user, on what was skipped or converted
    delta_version: int | None = None  # that was read, if the table is a Delta table

    def to_json(self) -> dict[str, Any]:
        """The fields that a release stores."""
        return {name: getattr(self, name) for name in RECORDED}

    @staticmethod
    def from_json(record: Mapping[str, Any]) -> "Reading":
        """The inverse of `to_json`."""
        return Reading(**record)

    def decimal_mark(self, column: object, separator: str) -> str | None:
        """A column's recorded decimal mark, or None if the separator shows another program's file."""
        alike = not separator or not self.separator or separator == self.separator
        return self.decimal_marks.get(str(column)) if alike else None

    def reads_points(self, column: object, separator: str) -> bool:
        """Whether 1.234 can be read as a fraction in this column without looking at other cells."""
        mark = self.decimal_mark(column, separator)
        if not self.strict or mark:
            return mark != ","
        return separator != ";" and self.decimal_marks.get(str(column)) != ","
