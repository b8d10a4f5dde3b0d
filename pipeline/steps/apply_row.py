"""Serve one row without building a table.

Only cells whose meaning is beyond doubt are read here: numbers, flags, times, and text that needs no parsing
or is written plainly. Any other row goes through `apply_release` as a table of one row, so that is the only
place that refuses rows.
"""

import re
from collections.abc import Collection, Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import lru_cache
from math import nan
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import DataError
from ..io.names import by_column
from ..preprocessing.transform import EXACT, Column
from ..validation.labels import normalize_label
from ..validation.roles import NUMBERS
from ..validation.schemas.one_value import surely_passes
from ..validation.table_checks import LARGEST
from .alignment import Spelling
from .apply import UNCHECKED_ROLES, ApplyOptions, apply_release
from .layout import TrainingLayout, arrow_type

PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(\.[0-9]+)?")
PLAIN_TIME = re.compile(
    r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?(?:Z|[-+]\d\d:\d\d)?)?", re.ASCII
)


class _NeedsTableError(Exception):
    """A cell must be parsed, or may be invalid."""


class RowReader:
    """Reads a dict as `apply_release` reads a table, before any casting or scaling."""

    def __init__(self, like: TrainingLayout, wanted: Collection[Any]) -> None:
        """It reads the features, the `wanted` columns, and those that the schema has rules for."""
        self._features = set(like.transform.features)
        self._cells: dict[Any, _CellReader] = {}
        for item in like.transform.columns:
            cell = _CellReader(item, like)
            if item.name in self._features or item.name in wanted or cell.fields:
                self._cells[item.name] = cell
        self._names = tuple(self._cells)
        self._has_rules_across_columns = bool(like.loaded_schema and like.loaded_schema.rules)

    def read(self, row: Mapping[Any, Any]) -> dict[Any, Any] | None:
        """The row's plain values in training's order, with None where missing. None if it needs a table."""
        if not isinstance(row, Mapping):
            raise DataError(f"A row is a dict of column names and values, not {type(row).__name__}.")
        keys = _keys_by_name(self._names, tuple(row))
        if self._has_rules_across_columns or not self._features <= keys.keys():
            return None
        try:
            return {name: self._cells[name].read(row[key]) for name, key in keys.items()}
        except _NeedsTableError:
            return None

    def as_table(self, row: Mapping[Any, Any]) -> pd.DataFrame:
        """A table of the one row, in the columns that are read."""
        cells = {name: row[key] for name, key in _keys_by_name(self._names, tuple(row)).items()}
        for name, value in cells.items():
            if not pd.api.types.is_scalar(value):
                raise DataError(f"The row's {name!r} is a {type(value).__name__}. Give it a single value.")
        return pd.DataFrame([cells])


@lru_cache(maxsize=256)
def _keys_by_name(names: tuple[Any, ...], keys: tuple[Any, ...]) -> dict[Any, Any]:
    """A row's key for each of the `names` that it has, in their order."""
    found = {name: key for key, name in by_column({name: name for name in names}, keys).items()}
    return {name: found[name] for name in names if name in found}


class _CellReader:
    def __init__(self, item: Column, like: TrainingLayout) -> None:
        levels = like.known(item)
        schema = None if item.role in UNCHECKED_ROLES else like.loaded_schema
        self.fields = (
            [field for field in schema.fields if field.matches(pd.Index([item.name]))] if schema else []
        )
        self._kind = "number" if item.role in NUMBERS else "text" if item.role == "id" else item.kind
        self._is_category = bool(levels)
        self._spelling = Spelling(levels or [])
        self._reads_points = like.reading.reads_points(item.name, "")

    def read(self, value: Any) -> Any:
        plain = self._plain(value)
        for field in self.fields:
            if not surely_passes(field, plain):
                raise _NeedsTableError
        return plain

    def _plain(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = pd.Timestamp(value) if isinstance(value, np.datetime64) else value.item()
        if value is None or value is pd.NA or value is pd.NaT or (type(value) is float and value != value):
            return None
        if self._kind in ("number", "integer"):
            return self._number(value)
        if self._kind == "text":
            return self._text(value)
        if self._kind == "boolean" and type(value) in (bool, int) and value in (0, 1):
            return bool(value)
        if self._kind == "date" and not self._is_category:
            return _time(value)
        raise _NeedsTableError

    def _number(self, value: Any) -> int | float | None:
        if type(value) is str:
            if not value:
                return None
            written = PLAIN_NUMBER.fullmatch(value)
            if not written or (written[1] and not self._reads_points):
                raise _NeedsTableError
            value = float(value) if written[1] else int(value)
        elif type(value) is Decimal and value.is_finite() and not self._is_category:
            value = float(value)
        if type(value) is int and abs(value) < 2**63:
            return value
        if type(value) is float and abs(value) < LARGEST:
            if self._kind == "number":
                return value
            if value.is_integer() and abs(value) < EXACT:
                return int(value)
        raise _NeedsTableError

    def _text(self, value: Any) -> Any:
        if type(value) is float and not abs(value) < LARGEST:
            raise _NeedsTableError
        if self._is_category and type(value) in (str, int, float, bool):
            return self._spelling.level(value)
        if type(value) is str:
            return normalize_label(value)
        if not self._is_category and pd.api.types.is_scalar(value):
            return value
        raise _NeedsTableError


def _time(value: Any) -> date:
    if isinstance(value, date):
        return value
    if type(value) is not str or not PLAIN_TIME.fullmatch(value):
        raise _NeedsTableError
    try:
        moment = pd.Timestamp(value).as_unit("us")
    except ValueError:
        raise _NeedsTableError from None
    return moment.tz_convert("UTC") if moment.tz else moment


class RowServer:
    """Gives a dict the result that `apply_release` gives a table of that one row."""

    def __init__(self, like: TrainingLayout) -> None:
        self._like = like
        self._reader = RowReader(like, like.dtypes)
        self._scaled = {c.name: c for c in like.transform.columns if like.normalized and c.role in NUMBERS}
        self._types = {name: _value_type(dtype) for name, dtype in like.dtypes.items()}

    def __call__(self, row: Mapping[Any, Any]) -> dict[Any, Any]:
        """Validate and scale one row."""
        plain = self._reader.read(row)
        if plain is None:
            table = apply_release(self._reader.as_table(row), self._like, ApplyOptions()).table
            return first_row(table, missing=nan)
        return {name: self._served(name, value) for name, value in plain.items()}

    def _served(self, name: Any, value: Any) -> Any:
        if value is None:
            return nan
        if name in self._scaled:
            return float(self._scaled[name].scaled_number(float(value)))
        python_type, stored = self._types[name]
        if type(value) is python_type:
            return value
        if isinstance(value, datetime) and _holds_time(stored, value):
            return pd.Timestamp(value)
        try:  # as `TrainingLayout.typed` casts a column
            cells = pd.array([value]) if isinstance(value, datetime) else [value]
            value = pa.array(cells).cast(stored)[0].as_py()
        except (pa.ArrowException, TypeError, OverflowError):
            pass
        return pd.Timestamp(value) if isinstance(value, datetime) else value


def _value_type(dtype: Any) -> tuple[type | None, pa.DataType]:
    """The Python type that a column of this dtype holds unchanged, if there is one, and its Arrow type."""
    stored = arrow_type(dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype)
    if pa.types.is_integer(stored):
        return int, stored
    return {"double": float, "bool": bool, "string": str, "large_string": str}.get(str(stored)), stored


def _holds_time(stored: pa.DataType, moment: datetime) -> bool:
    """Whether a column of this type holds a time as it is: precisely enough, and with no change of zone."""
    precise = (
        pa.types.is_timestamp(stored) and stored.unit in ("us", "ns") and not getattr(moment, "nanosecond", 0)
    )
    return precise and stored.tz is None and moment.tzinfo is None


def first_row(table: pd.DataFrame, missing: Any) -> dict[Any, Any]:
    """A table's first row as plain values."""
    row = table.to_dict("records")[0]
    return {name: missing if pd.isna(value) is True else value for name, value in row.items()}
