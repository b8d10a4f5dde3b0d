"""Run one pandera check, and describe it in plain words.

Checks are run one by one, not through a schema's `validate`. That method coerces the table, obeys environment
variables that turn validation off, and formats every one of a million failures into a message.
"""

import datetime
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandera.pandas import Check

from ..._utils.arrays import Positions
from ...errors import listing
from ...io.kinds import TEXT, Kind

BOUNDS = {"greater_than", "greater_than_or_equal_to", "less_than", "less_than_or_equal_to", "in_range"}
LISTS = {"isin", "equal_to"}
WORDS = {
    "equal_to": "equal to {value}",
    "not_equal_to": "other than {value}",
    "greater_than": "more than {min_value}",
    "greater_than_or_equal_to": "at least {min_value}",
    "less_than": "less than {max_value}",
    "less_than_or_equal_to": "at most {max_value}",
    "in_range": "from {min_value} to {max_value}",
    "isin": "one of {allowed_values}",
    "notin": "none of {forbidden_values}",
    "str_matches": "must match {pattern}",
    "str_contains": "must contain {pattern}",
    "str_startswith": "must start with {string}",
    "str_endswith": "must end with {string}",
    "str_length": "{min_value} to {max_value} characters long",
}
_LISTS_OF_VALUES = {"allowed_values", "forbidden_values"}
_VALUES = {"value", "min_value", "max_value", *_LISTS_OF_VALUES}
_NUMBERS = ((Real, Decimal), "a number", 0)
_VALUE_TYPES: dict[Kind, tuple[Any, str, Any]] = {  # the types of a kind's values, its name, and an example
    "text": (str, "text: put it in quotes", "a"),
    "integer": _NUMBERS,
    "number": _NUMBERS,
    "boolean": ((Real, np.bool_), "true or false", True),
    "date": ((str, datetime.date, np.datetime64), "a date", pd.Timestamp(0)),
}


@dataclass(frozen=True)
class SchemaCheck:
    """A pandera check, with the words that messages use for it."""

    check: Check
    words: str
    builtin: str | None = None  # pandera's name for the check; None for the user's own

    def broken(self, table: pd.DataFrame, column: str | None = None) -> Positions | None:
        """The positions of the rows that fail, or None if the table fails as a whole.

        It must be indexed from 0.
        """
        if column is None or self.check.groupby is not None:
            return self._broken(table, column)
        rows = self._broken(table[column])
        if self.builtin in LISTS and rows is not None and len(rows):
            return self._broken(_as_written(table[column].take(rows)))
        return rows

    def aggregates(self, table: pd.DataFrame, column: str | None) -> bool:
        """Whether the check's result for a row depends on the other rows.

        It does if it gives one result for many rows, or another result when rows are repeated or checked
        alone. A comparison with a mean or a quantile shows itself on a single row, or on the extreme ones.
        """
        if self.check.element_wise:
            return False
        checked = table if column is None else table[column]
        if self.check.groupby is not None or np.ndim(self._output(checked, None)[1]) == 0:
            return True
        whole = self.broken(table, column)
        everyone = np.arange(len(table))
        numbers = pd.DataFrame(checked).select_dtypes("number").dropna(axis=1, how="all").iloc[:, :4]
        extremes = np.unique([0, *numbers.idxmin(), *numbers.idxmax()])
        among_copies = (np.append(np.zeros(99, int), row) for row in extremes)
        parts = [np.tile(everyone, 2), *extremes[:, None], *among_copies]
        for rows in parts:
            part = self.broken(table.take(rows).reset_index(drop=True), column)
            expected = None if whole is None else np.flatnonzero(np.isin(rows, whole))
            if expected is None or part is None or not np.array_equal(part, expected):
                return True
        return False

    def _output(self, table: pd.DataFrame | pd.Series, column: str | None) -> tuple[Any, Any]:
        """What the check was given, and what it returned.

        Built-in checks are simply called. The user's own run on pandera's backend, which stops before the
        step that rejects NumPy arrays and builds a dict for every failing row.
        """
        if self.builtin:
            result = self.check(table, column)
            return result.checked_object, result.check_output
        backend: Any = self.check.get_backend(table)(self.check)
        checked = backend.preprocess(table.copy(deep=False), column)
        return checked, backend.apply(checked)

    def _broken(self, table: pd.DataFrame | pd.Series, column: str | None = None) -> Positions | None:
        checked, passed = self._output(table, column)
        if isinstance(passed, bool | np.bool_):
            return np.empty(0, np.int64) if passed else None
        if isinstance(passed, np.ndarray | list):
            passed = pd.DataFrame(passed, index=checked.index)
        if isinstance(passed, pd.DataFrame):
            missing = pd.DataFrame(table).isna().reindex_like(passed).eq(True) & self.check.ignore_na
            passed = (passed.astype("boolean") | missing).fillna(False).all(axis="columns")
        if not isinstance(passed, pd.Series):
            raise TypeError(f"it must return true or false, not {type(passed).__name__}")
        if passed.dtype != bool:
            passed = passed.astype("boolean").fillna(False).astype(bool)
        failed = passed.index[~passed.to_numpy()]
        if failed.empty:
            return np.empty(0, np.int64)
        # A verdict for each group, as from groupby or value_counts, has a named index.
        by_row = failed.name is None and failed.dtype.kind == "i" and failed.isin(table.index).all()
        return failed.to_numpy(np.int64) if by_row else None


def _as_written(values: pd.Series) -> pd.Series:
    """Values as a schema's list would spell them: text without outer spaces, and float32's 0.1 as 0.1."""
    if str(values.dtype).lower() == "float32":
        return values.astype(TEXT).astype(np.float64)
    return values.str.strip() if isinstance(values.dtype, pd.StringDtype) else values


def builtin_name(check: Check) -> str | None:
    """pandera's name for a built-in check, or None for a check in the user's own code."""
    name = check.registry_name
    return name if not check.native and (name in WORDS or name == "unique_values_eq") else None


def make_check(check: Check, number: int, kind: Kind | None = None, dtype: Any = None) -> SchemaCheck:
    """Wrap a column's `number`th check. Raises if its arguments do not suit the column's kind."""
    name = builtin_name(check)
    if name is None:
        called = check.name if check.name != "<lambda>" else None
        return SchemaCheck(check, check.error or check.title or called or f"custom check {number}")
    arguments = dict(check.statistics or {})
    if name == "unique_values_eq":  # a block of rows, or the synthetic ones, need not hold every value
        name = "isin"
        arguments = {"allowed_values": arguments["values"]}
    if name != "str_length":
        for key in _VALUES.intersection(arguments):
            given = arguments[key]
            if key not in _LISTS_OF_VALUES:
                arguments[key] = _value(given, kind, dtype)
            elif isinstance(given, str) or not isinstance(given, Iterable):
                raise ValueError(f"{name} needs a list, such as [{given}]")
            else:
                values = sorted(given, key=str) if isinstance(given, set | frozenset) else given
                arguments[key] = [_value(value, kind, dtype) for value in values if not pd.isna(value)]
    rebuilt = getattr(Check, name)(**arguments, ignore_na=check.ignore_na, raise_warning=check.raise_warning)
    own_words = check.error and not check.error.startswith(f"{check.registry_name}(")
    rule = SchemaCheck(rebuilt, str(check.error) if own_words else _words(name, arguments), name)
    if kind is not None:
        if name.startswith("str_") and kind != "text":
            raise ValueError(f"{name} is for text, and the column's type is {kind}")
        rule.broken(pd.DataFrame({"trial": [_value(_VALUE_TYPES[kind][2], kind, dtype)]}), "trial")
    return rule


def _value(value: Any, kind: Kind | None, dtype: Any) -> Any:
    """Convert a check's argument to the type that the column's values can be compared with."""
    value = value.value if isinstance(value, Enum) else value
    if kind is None:
        return pd.Timedelta(value) if getattr(dtype, "kind", None) == "m" else value
    types, name, _ = _VALUE_TYPES[kind]
    if not isinstance(value, types) or (isinstance(value, bool) and kind != "boolean"):
        raise ValueError(f"{_shown(value)} is not {name}")
    if kind == "date":
        moment = pd.Timestamp(value)
        return moment if moment.tz else moment.tz_localize(getattr(dtype, "tz", None))
    return float(value) if isinstance(value, Decimal) else value


def _words(name: str, arguments: dict[str, Any]) -> str:
    shown = {key: _shown(value) for key, value in arguments.items() if value is not None}
    if name == "in_range" and not (arguments["include_min"] and arguments["include_max"]):
        low = "at least" if arguments["include_min"] else "more than"
        high = "at most" if arguments["include_max"] else "less than"
        return f"{low} {shown['min_value']} and {high} {shown['max_value']}"
    if name == "str_length" and len(shown) == 1:
        [(key, length)] = shown.items()
        limit = {"min_value": "at least", "max_value": "at most", "exact_value": "exactly"}[key]
        return f"{limit} {length} characters long"
    return WORDS[name].format(**shown)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return listing(item.item() if isinstance(item, np.generic) else item for item in value)
    value = getattr(value, "pattern", value)
    return repr(value) if isinstance(value, str) else str(value).removesuffix(" 00:00:00")
