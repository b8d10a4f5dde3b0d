"""Read pandera's YAML format, refusing the unknown keys that pandera's own reader ignores."""

import inspect
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Any

from pandera.engines.pandas_engine import Engine
from pandera.pandas import Check, Column, DataFrameSchema
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError
from yaml import ScalarNode
from yaml.resolver import Resolver

from ..._utils.yaml import safe_load
from ...errors import error_context, suggestion
from .checks import BOUNDS, WORDS

_NOTES = {"name", "title", "description"}
_SHARED = _NOTES | {
    "dtype",
    "checks",
    "unique",
    "coerce",
    "report_duplicates",
    "drop_invalid_rows",
    "metadata",
}
_TABLE = {
    *_SHARED,
    *("columns", "strict", "ordered", "index", "multiindex", "unique_column_names", "add_missing_columns"),
    *("schema_type", "version", "api", "dataframe_library"),
}
_FLAGS = ("nullable", "unique", "required", "regex")
_COLUMN = {*_SHARED, *_FLAGS, "default"}
_OPTIONS = {*_NOTES, "error", "ignore_na", "raise_warning", "n_failure_cases", "groupby", "groups"}
_CHECKS = {*WORDS, "unique_values_eq", "eq", "ne", "gt", "ge", "lt", "le", "between"}
_BOUNDS = {*BOUNDS, "gt", "ge", "lt", "le", "between", "str_length"}
_DTYPES = ("int64", "float64", "str", "bool", "datetime64[ns]", "category")


class _Numeral(str):
    """A scalar such as 08 or 1e3, which is a number in YAML 1.2 but text in pandera's YAML 1.1."""

    number: float


class _Constructor(SafeConstructor):
    def construct_object(self, node: Any, deep: bool = False) -> Any:
        value = super().construct_object(node, deep)
        is_number = type(value) in (int, float)
        if is_number and Resolver().resolve(ScalarNode, node.value, (True, False)).endswith(":str"):
            numeral = _Numeral(node.value)
            numeral.number = value
            return numeral
        return value


def _settled(value: Any, numbers: bool) -> Any:
    """Turn each `_Numeral` into a number if `numbers` is set or it is a bound, and otherwise into text."""
    if isinstance(value, dict):
        name = value["options"].get("check_name") if isinstance(value.get("options"), dict) else None
        keys = (str(key) if isinstance(key, _Numeral) else key for key in value)
        return {key: _settled(value[key], numbers or key in _BOUNDS or name in _BOUNDS) for key in keys}
    if isinstance(value, list):
        return [_settled(item, numbers) for item in value]
    return (value.number if numbers else str(value)) if isinstance(value, _Numeral) else value


def read_yaml(text: str) -> DataFrameSchema:
    """Read a schema. Each mistake is a ValueError that says where it is."""
    try:
        yaml = YAML(typ="safe", pure=True)
        yaml.Constructor = _Constructor
        document = safe_load(text, yaml)
    except MarkedYAMLError as error:
        raise ValueError(f"line {error.problem_mark.line + 1}: {error.problem}") from error
    if document is None:
        raise ValueError("the file is empty. Draft a schema with `steelyard schema`.")
    table = _mapping(document, _TABLE)
    with error_context("columns"):
        entries = table.get("columns") or {}
        if isinstance(entries, list):  # as pandera writes names that are not text
            entries = {_mapping(entry)["name"]: entry for entry in entries}
        entries = _mapping(entries)
    columns = {}
    for name, entry in entries.items():
        with error_context(f"column {name!r}"):
            columns[_settled(name, False)] = _column(entry)
    with error_context("index"):
        for entry in table.get("index") or []:
            _column(entry)
    unique = _settled(table.get("unique"), False)
    if not isinstance(unique, str | list | None):
        raise ValueError("unique must be a list of columns")
    return DataFrameSchema(
        columns,
        checks=list(_checks(_settled(table.get("checks"), False))),
        dtype=_dtype(table.get("dtype")),
        unique=unique,
        strict=table.get("strict") == "filter" or _flags(table, ["strict"]).get("strict", False),
        ordered=_flags(table, ["ordered"]).get("ordered", False),
    )


def _mapping(entry: Any, keys: Collection[str] | None = None) -> dict[Any, Any]:
    if not isinstance(entry, dict):
        raise ValueError(f"expected lines of `key: value`, found {repr(entry)[:40]}")
    for key in entry:
        if keys is not None and key not in keys:
            raise ValueError(f"unknown key {key!r}. {suggestion(key, sorted(keys))}")
    return entry


def _flags(entry: dict[str, Any], keys: Collection[str]) -> dict[str, Any]:
    flags = {key: entry[key] for key in keys if key in entry}
    for key, value in flags.items():
        if not isinstance(value, bool):
            raise ValueError(f"{key} must be true or false, not {value!r}")
    return flags


def _known_checks() -> set[str]:
    return {*_CHECKS, *Check.REGISTERED_CUSTOM_CHECKS}


def _column(entry: Any) -> Column:
    entry = _mapping({} if entry is None else entry, _COLUMN | _known_checks())
    entry = _settled(
        entry, numbers=str(entry.get("dtype")).lower().startswith(("int", "uint", "float", "decimal"))
    )
    beside = {key: value for key, value in entry.items() if key not in _COLUMN}
    checks = [*_checks(beside), *_checks(entry.get("checks"))]
    return Column(_dtype(entry.get("dtype")), checks, **_flags(entry, _FLAGS))


def _dtype(name: Any) -> Any:
    if name is None:
        return None
    try:
        return Engine.dtype(Decimal if str(name).lower().startswith("decimal") else str(name))
    except (TypeError, ValueError, SyntaxError) as error:
        raise ValueError(f"unknown dtype {name!r}. {suggestion(name, _DTYPES)}") from error


def _checks(entries: Any) -> Iterator[Check]:
    """Build checks from `name: arguments` lines, a list of those, or the list that `to_yaml` writes."""
    for entry in entries if isinstance(entries, list) else [entries or {}]:
        if "options" in _mapping(entry):
            options = dict(_mapping(entry["options"], {*_OPTIONS, "check_name"}))
            entry = {options.pop("check_name", None): {**entry, "options": options}}
        for name, given in _mapping(entry, _known_checks()).items():
            with error_context(name):
                check = _check(name, given)
            yield check


def _check(name: str, given: Any) -> Check:
    make = getattr(Check, name)
    arguments = dict(given) if isinstance(given, dict) else {"value": given}
    arguments |= _mapping(arguments.pop("options", {}), _OPTIONS)
    if name not in _CHECKS:
        return make(**arguments) if isinstance(given, dict) else make(given)  # type: ignore[no-any-return]
    _mapping(arguments, {*inspect.signature(make).parameters, *_OPTIONS, "value"} - {"args", "kwargs"})
    _flags(arguments, ["include_min", "include_max", "ignore_na", "raise_warning"])
    if "value" not in arguments:
        return make(**arguments)  # type: ignore[no-any-return]
    value = arguments.pop("value")
    if value is None:
        raise ValueError("it needs a value")
    pair = name in ("in_range", "between", "str_length") and isinstance(value, list)
    return make(*(value if pair else [value]), **arguments)  # type: ignore[no-any-return]
