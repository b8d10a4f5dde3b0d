"""Write a schema from Python as YAML, so that a release can hold its types, bounds and lists without code."""

import datetime
import re
from typing import Any

import numpy as np

from ..._utils.yaml import dump_yaml
from ...io.kinds import Kind
from .checks import BOUNDS, SchemaCheck
from .fields import ColumnSpec
from .schema import Schema

# A narrower type, such as int8, is among a column's rules as a range.
DTYPES: dict[Kind | None, str] = {"text": "str", "integer": "int64", "number": "float64", "boolean": "bool"}


def schema_to_yaml(schema: Schema) -> tuple[str | None, list[str]]:
    """Return the YAML text, or None if the schema has no columns, and the rules that YAML cannot hold."""
    left_out = [rule.words for rule in schema.rules]
    columns = {}
    for field in schema.fields:
        checks = []
        for rule in field.rules:
            try:
                checks.append(_check(rule, field))
            except TypeError:
                left_out.append(f"{field.name}: {rule.words}")
        entry = {"dtype": _dtype(field), "nullable": field.nullable, "required": field.required}
        columns[field.name] = entry | {"regex": field.regex, "checks": checks}
    document = {"columns": columns, "unique": [list(key) for key in schema.unique]}
    return dump_yaml(document) if columns else None, left_out


def _dtype(field: ColumnSpec) -> str | None:
    if field.kind != "date":
        return DTYPES.get(field.kind)
    zone = getattr(field.dtype.type, "tz", None)
    return f"datetime64[ns, {zone}]" if zone else "datetime64[ns]"


def _check(rule: SchemaCheck, field: ColumnSpec) -> dict[str, Any]:
    """A check as `from_yaml` reads it. TypeError if it is code, or goes by the order of a category."""
    if rule.builtin is None or (field.ranks is not None and rule.builtin in BOUNDS):
        raise TypeError(rule.words)
    arguments = {name: _plain(value) for name, value in (rule.check.statistics or {}).items()}
    options = {
        "error": rule.words,
        "ignore_na": rule.check.ignore_na,
        "raise_warning": rule.check.raise_warning,
    }
    return {rule.builtin: arguments | {"options": options}}


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, datetime.datetime):
        return value.isoformat()
    if isinstance(value, re.Pattern) and value.flags == re.UNICODE:
        return value.pattern
    value = value.item() if isinstance(value, np.generic) else value
    if value is not None and type(value) not in (str, int, float, bool):
        raise TypeError(value)
    return value
