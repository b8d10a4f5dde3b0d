"""What a schema asks of one column, or of every column whose name matches a pattern."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandera import dtypes
from pandera.pandas import Check, Column

from ..cells import Kind, find_column
from .rules import BOUNDS, LISTS, Rule, builtin_name, make_rule

_KINDS: dict[str, Kind] = {
    "i": "integer",
    "u": "integer",
    "f": "number",
    "b": "boolean",
    "M": "date",
    "U": "text",
}


@dataclass(frozen=True)
class Field:
    name: str
    kind: Kind | None
    dtype: Any  # pandera's DataType, or None
    rules: tuple[Rule, ...]
    nullable: bool
    required: bool
    regex: bool

    def matches(self, columns: pd.Index) -> list[Any]:
        if self.regex:
            return [column for column in columns if re.match(self.name, str(column))]
        found = self.name if self.name in columns else find_column(self.name, columns)
        return [] if found is None else [found]

    @property
    def categorical(self) -> bool:
        return isinstance(self.dtype, dtypes.Category)

    @property
    def ranks(self) -> pd.Index | None:
        """The categories of an ordered categorical type, least first."""
        return self.dtype.type.categories if self.categorical and self.dtype.ordered else None

    @property
    def listed(self) -> bool:
        return not self.regex and (self.categorical or any(rule.builtin in LISTS for rule in self.rules))

    @property
    def interpolation_safe(self) -> bool:
        copied = self.listed or self.kind in ("text", "boolean", "date")
        return all(rule.builtin in BOUNDS or (copied and rule.builtin) for rule in self.rules)


def make_field(name: str, column: Column) -> Field:
    """Raises, in any manner, when the column's checks do not suit its type."""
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
    rules = tuple(make_rule(check, number, kind, stored) for number, check in enumerate(checks, 1))
    return Field(name, kind, column.dtype, rules, column.nullable, column.required, column.regex)


def _kind(dtype: Any) -> Kind | None:
    if isinstance(dtype, dtypes.String):
        return "text"
    if isinstance(dtype, dtypes.Decimal):
        return "number"
    if isinstance(dtype, dtypes.Date):
        return "date"
    return _KINDS.get(getattr(getattr(dtype, "type", None), "kind", ""))


def _kind_of_levels(checks: Sequence[Check]) -> Kind | None:
    """A category has the kind of the values that it lists."""
    for check in checks:
        if builtin_name(check) == "isin":
            levels = pd.Index(list((check.statistics or {})["allowed_values"]))
            return "text" if levels.inferred_type == "string" else _KINDS.get(levels.dtype.kind)
    return None


def _width(stored: Any, kind: Kind | None) -> list[Check]:
    """Any width of number is accepted, so a narrow declared type is a bound on the values."""
    dtype = getattr(stored, "numpy_dtype", stored)
    words = f"must fit in {dtype}"
    if kind == "integer" and dtype != np.int64:
        return [Check.in_range(np.iinfo(dtype).min, np.iinfo(dtype).max, error=words)]
    if kind == "number" and dtype in (np.float16, np.float32):
        largest = float(np.finfo(dtype).max)
        return [Check.in_range(-largest, largest, error=words)]
    return []
