"""Check a single value against a column's rules, in a microsecond instead of pandera's milliseconds.

This can only say that a value passes. Any other value is left to `Schema.check`, which words the failure.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ...io.kinds import Kind

if TYPE_CHECKING:
    from .fields import ColumnSpec

TYPES: dict[Kind | None, tuple[type, ...]] = {
    "text": (str,),
    "integer": (int, float),
    "number": (int, float),
    "boolean": (bool,),
    "date": (datetime,),
    None: (str, int, float),
}


def _in_range(value: Any, min_value: Any, max_value: Any, include_min: bool, include_max: bool) -> Any:
    above = value >= min_value if include_min else value > min_value
    below = value <= max_value if include_max else value < max_value
    return above and below


def _has_length(value: str, min_value: Any = None, max_value: Any = None, exact_value: Any = None) -> bool:
    if exact_value is not None:
        return bool(len(value) == exact_value)
    return (min_value is None or len(value) >= min_value) and (max_value is None or len(value) <= max_value)


# By pandera's names for the checks and their arguments. Python's and Arrow's patterns agree on ASCII text.
CHECKS: dict[str | None, Callable[..., Any]] = {
    "equal_to": lambda cell, value: cell == value,
    "not_equal_to": lambda cell, value: cell != value,
    "greater_than": lambda cell, min_value: cell > min_value,
    "greater_than_or_equal_to": lambda cell, min_value: cell >= min_value,
    "less_than": lambda cell, max_value: cell < max_value,
    "less_than_or_equal_to": lambda cell, max_value: cell <= max_value,
    "in_range": _in_range,
    "isin": lambda cell, allowed_values: cell in allowed_values,
    "notin": lambda cell, forbidden_values: cell not in forbidden_values,
    "str_matches": lambda cell, pattern: cell.isascii() and re.match(pattern, cell),
    "str_contains": lambda cell, pattern: cell.isascii() and re.search(pattern, cell),
    "str_startswith": lambda cell, string: cell.startswith(string),
    "str_endswith": lambda cell, string: cell.endswith(string),
    "str_length": _has_length,
}


def surely_passes(field: ColumnSpec, value: Any) -> bool:
    """Whether a plain value, or None for a missing one, certainly meets all that `field` asks."""
    if value is None:
        return field.nullable and all(rule.builtin and rule.check.ignore_na for rule in field.rules)
    if not _has_type(field, value):
        return False
    try:
        return all(CHECKS[rule.builtin](value, **(rule.check.statistics or {})) for rule in field.rules)
    except (KeyError, TypeError, AttributeError):  # a check of the user's own, or values that do not compare
        return False


def _has_type(field: ColumnSpec, value: Any) -> bool:
    if field.dtype is None and not field.rules:
        return True
    if field.ranks is not None or (field.kind is None and field.dtype is not None):
        return False
    fits = isinstance(value, TYPES[field.kind]) and isinstance(value, bool) == (field.kind == "boolean")
    return fits and (field.kind != "integer" or (value % 1 == 0 and abs(value) < 2**63))
