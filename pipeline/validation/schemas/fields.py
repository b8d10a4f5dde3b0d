"""Take from a pandera schema what it asks of each column, and leave out what would change the table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandera import dtypes
from pandera.engines.pandas_engine import Engine
from pandera.pandas import Check, Column, DataFrameModel, DataFrameSchema

from ...errors import error_context, suggestion
from ...io.kinds import Kind
from ...io.names import find_column
from .checks import BOUNDS, LISTS, SchemaCheck, builtin_name, make_check
from .schema import Schema

# What a schema asks of one column, or of every column whose name matches a pattern.

_NUMPY_KINDS: dict[str, Kind] = {"i": "integer", "u": "integer", "f": "number", "b": "boolean", "M": "date"}
_NUMPY_KINDS["U"] = "text"


@dataclass(frozen=True)
class ColumnSpec:
    """One column's type, checks and flags."""

    name: str
    kind: Kind | None
    dtype: Any  # pandera's DataType, or None
    rules: tuple[SchemaCheck, ...]
    nullable: bool
    required: bool
    regex: bool

    def matches(self, columns: pd.Index) -> list[Any]:
        """The table's columns that this entry applies to."""
        if self.regex:
            return [column for column in columns if re.match(self.name, str(column))]
        found = self.name if self.name in columns else find_column(self.name, columns)
        return [] if found is None else [found]

    def has_its_type(self, values: pd.Series) -> bool:
        """Whether values have a declared type that is not a `Kind`, such as a duration."""
        if self.kind or self.dtype is None or self.categorical or str(self.dtype) == "object":
            return True
        return bool(np.all(self.dtype.check(Engine.dtype(values.dtype), values)))

    @property
    def categorical(self) -> bool:
        """Whether the declared type is categorical."""
        return isinstance(self.dtype, dtypes.Category)

    @property
    def ranks(self) -> pd.Index | None:
        """The categories of an ordered categorical type, from the lowest up."""
        return self.dtype.type.categories if self.categorical and self.dtype.ordered else None

    @property
    def listed(self) -> bool:
        """Whether the column is restricted to a list of values."""
        return not self.regex and (self.categorical or any(rule.builtin in LISTS for rule in self.rules))

    @property
    def interpolation_safe(self) -> bool:
        """Whether any value between two valid ones, or any copied one, is valid too."""
        copied = self.listed or self.kind in ("text", "boolean", "date")
        return all(rule.builtin in BOUNDS or (copied and rule.builtin) for rule in self.rules)


def make_column_spec(name: str, column: Column) -> ColumnSpec:
    """Convert a pandera Column. Raises any type of error if its checks do not suit its type."""
    if column.regex:
        re.compile(name)
        if column.unique:
            raise ValueError("unique needs the column's own name, not a pattern")
    stored = getattr(column.dtype, "type", None)
    checks = list(column.checks)
    if isinstance(stored, pd.CategoricalDtype):
        if stored.categories is not None:
            checks.append(Check.isin(stored.categories.tolist()))
        kind = _kind_of_levels(checks)
    else:
        kind = _kind(column.dtype)
        checks += _width(stored, kind)
    rules = tuple(make_check(check, number, kind, stored) for number, check in enumerate(checks, 1))
    return ColumnSpec(name, kind, column.dtype, rules, column.nullable, column.required, column.regex)


def _kind(dtype: Any) -> Kind | None:
    if isinstance(dtype, dtypes.String):
        return "text"
    if isinstance(dtype, dtypes.Decimal):
        return "number"
    if isinstance(dtype, dtypes.Date):
        return "date"
    return _NUMPY_KINDS.get(getattr(getattr(dtype, "type", None), "kind", ""))


def _kind_of_levels(checks: Sequence[Check]) -> Kind | None:
    """The kind of the values that a categorical column lists."""
    for check in checks:
        if builtin_name(check) == "isin":
            levels = pd.Index(list((check.statistics or {})["allowed_values"]))
            return "text" if levels.inferred_type == "string" else _NUMPY_KINDS.get(levels.dtype.kind)
    return None


def _width(stored: Any, kind: Kind | None) -> list[Check]:
    """Turn a narrow declared type, such as int8, into a check of the values.

    Any width of dtype is accepted.
    """
    dtype = getattr(stored, "numpy_dtype", stored)
    words = f"must fit in {dtype}"
    if kind == "integer" and dtype != np.int64:
        return [Check.in_range(np.iinfo(dtype).min, np.iinfo(dtype).max, error=words)]
    if kind == "number" and dtype in (np.float16, np.float32):
        largest = float(np.finfo(dtype).max)
        return [Check.in_range(-largest, largest, error=words)]
    return []


# Take from a pandera schema the parts that check a table, and leave out those that would change it.


def convert(source: Any, name: str) -> Schema:
    """Turn a DataFrameSchema or DataFrameModel into a `Schema`."""
    if isinstance(source, type) and issubclass(source, DataFrameModel):
        source = source.to_schema()
    if not isinstance(source, DataFrameSchema):
        raise ValueError(
            f"expected a DataFrameSchema or DataFrameModel of pandera.pandas, not {source!r:.60}"
        )
    if not source.columns and not source.checks:
        raise ValueError("it has no columns, so any table would pass. List them under `columns`.")
    fields = []
    for key, column in source.columns.items():
        with error_context(f"column {key!r}"):
            fields.append(make_column_spec(str(key), column))
    # The table's own dtype and built-in checks hold for each column: the empty pattern matches them all.
    everywhere = [check for check in source.checks if builtin_name(check)]
    if everywhere or source.dtype is not None:
        fields.append(
            make_column_spec("", Column(source.dtype, everywhere, nullable=True, required=False, regex=True))
        )
    across = [check for check in source.checks if not builtin_name(check)]
    checks = tuple(make_check(check, number) for number, check in enumerate(across, 1))
    # `strict: filter` counts as strict, as a column that was meant to be dropped must not reach training.
    return Schema(name, tuple(fields), checks, _unique(source), bool(source.strict), source.ordered)


def _unique(source: DataFrameSchema) -> list[tuple[str, ...]]:
    sets: list[tuple[str, ...]] = [(str(key),) for key, column in source.columns.items() if column.unique]
    joint: list[Any] = list(source.unique or [])
    if joint and not isinstance(joint[0], list | tuple):
        joint = [joint]
    sets += [tuple(map(str, names)) for names in joint]
    declared = [str(key) for key in source.columns]
    for name in (name for names in sets for name in names):
        if find_column(name, declared) is None:
            raise ValueError(f"unique: {name!r} is not among the columns. {suggestion(name, declared)}")
    return list(dict.fromkeys(sets))
