"""The settings as keyword arguments: their documentation, and their way into `Settings`."""

import inspect
import re
import textwrap
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from functools import wraps
from typing import Any, Protocol, TypeVar, cast

import numpy as np
import pandas as pd

from ..errors import SettingsError
from ..io.names import find_column
from ..settings import SECTION_OF, Settings, check_usable, meaning_of, no_such_setting

Function = TypeVar("Function", bound=Callable[..., Any])
COLUMN_SETTINGS = {
    "numeric",
    "integer",
    "categorical",
    "id",
    "carried",
    "weight",
    "group",
    "entity",
    "time",
    "row_key",
}
ColumnName = str | int
ColumnNames = Sequence[ColumnName] | ColumnName
Moment = str | float | date
Span = str | float | timedelta


def documents_settings(public: Function) -> Function:
    """Replace `{settings}` in a docstring by an entry for each parameter that is a setting and has none."""
    text = inspect.cleandoc(public.__doc__ or "")
    entries = []
    for name, parameter in inspect.signature(public).parameters.items():
        if name in SECTION_OF and f"\n{name} :" not in text:
            kind = re.sub(r"\b[a-z_.]+\.|'", "", inspect.formatannotation(parameter.annotation))
            meaning = meaning_of(name).replace("null", "None").replace("false", "False")
            meaning = textwrap.fill(f"{meaning[0].upper()}{meaning[1:]}.", 100)
            entries += [f"{name} : {kind}, default={parameter.default!r}", textwrap.indent(meaning, "    ")]
    public.__doc__ = text.replace("{settings}", "\n".join(entries))
    return public


def checks_keywords(function: Function) -> Function:
    """Answer an unknown keyword with a SettingsError that suggests the right name."""
    known = inspect.signature(function).parameters

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords.keys() - known.keys():
            check_usable([name], function.__qualname__.removesuffix(".__init__") + "()", SECTION_OF)
            raise SettingsError(no_such_setting(name, known))
        return function(*arguments, **keywords)

    return cast(Function, checked)


def settings_from_keywords(keywords: Mapping[str, Any], columns: Sequence[Any] | None = None) -> Settings:
    """Validate keywords as settings. Unlike in params.yaml, nothing is held out or scaled by default.

    With the `columns` of a table in memory, a column may also be given by position or by a mask.
    """
    plain = {name: _plain(value) for name, value in keywords.items()}
    for role in plain.keys() & COLUMN_SETTINGS:
        plain[role] = _by_name(plain[role], columns, role)
    return Settings().standalone().changed(**plain)


def _by_name(given: Any, columns: Sequence[Any] | None, role: str) -> Any:
    """Turn positions and masks into names. A number that is a column's name stays that name."""
    if not isinstance(given, list):
        by_position = columns and type(given) is int and find_column(given, columns) is None
        return columns[given] if columns and by_position and -len(columns) <= given < len(columns) else given
    if not any(type(item) is bool for item in given):
        return [_by_name(item, columns, role) for item in given]
    if columns is None or len(given) != len(columns) or not all(type(item) is bool for item in given):
        needs = (
            "a table in memory" if columns is None else f"True or False for each of {len(columns):,} columns"
        )
        raise SettingsError(f"{role} is given as a mask, which needs {needs}. Or give the columns' names.")
    return [name for name, chosen in zip(columns, given, strict=True) if chosen]


def _plain(value: Any) -> Any:
    """Convert the NumPy types that come from parameter grids and column selections to Python's."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray | pd.Index | pd.Series):
        return [_plain(item) for item in value]
    if isinstance(value, np.datetime64 | np.timedelta64):  # whose `item` may be a bare number
        return pd.Series([value]).iloc[0]
    return value.item() if isinstance(value, np.generic) else value


class Classifier(Protocol):
    """A classifier with scikit-learn's interface."""

    def fit(self, X: Any, y: Any) -> Any: ...


ModelLike = str | Classifier | Callable[[], Classifier]
