"""Column roles. A role says whether a column is a feature, and what a synthetic row has in it."""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from enum import Enum
from functools import partial
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ..blocks.column_arrays import Ranges
from ..blocks.frames import as_floats
from ..errors import SettingsError, suggestion
from ..io import name_hints
from ..io.names import find_column
from ..settings import Settings
from .numberings import MIN_DISTINCT, NEARLY_ALL, role_of_whole_numbers
from .times import NUMBER_FORMATS, dates_from_numbers, unix_ticks

Role = Literal["numeric", "integer", "categorical", "id", "carried", "weight", "group", "target"]
NUMBERS: tuple[Role, ...] = ("numeric", "integer")
# Each role has a setting of its name, which takes several columns or a single one.
LISTED_ROLES: tuple[Role, ...] = ("numeric", "integer", "categorical", "id", "carried")
SINGLE_ROLES: tuple[Role, ...] = ("weight", "group")

FEW_PERIODS = 50  # up to this many months or times of day are a category
MANY_IDS = 1000  # an ID column that repeats is a group from this many values on, whatever its name

_HASHABLE = ("string", "boolean", "bytes", "empty")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)|\d\d?[ -][A-Za-z]{3,9}[ -]\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d\d?, \d{4})([T ]\d\d?:\d\d.*)?"
)
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?"
_PERIOD = re.compile(rf"\d{{4}}[-/.]\d\d?|\d\d?[-/.]\d{{4}}|{_CLOCK}")  # a month, a season or a time of day


def named_roles(settings: Settings) -> list[tuple[Any, Role]]:
    """List the roles that the settings give, with each column spelled as the user did."""
    given = settings.validate
    singles: tuple[Role, ...] = ("target", *SINGLE_ROLES)
    pairs = [(getattr(given, role), role) for role in singles if getattr(given, role) is not None]
    return pairs + [(name, role) for role in LISTED_ROLES for name in getattr(given, role)]


def require_column(name: Any, columns: Iterable[Any], purpose: str, source: str) -> Any:
    """Find a column that the settings name, or raise SettingsError with the nearest name."""
    columns = list(columns)
    found = find_column(name, columns)
    if found is None:
        raise SettingsError(f"{source} has no column {name!r} ({purpose}). {suggestion(name, columns)}")
    return found


def given_roles(settings: Settings, columns: Iterable[Any], source: str) -> dict[Any, Role]:
    """The roles that the settings give, with each column spelled as the table does."""
    roles: dict[Any, Role] = {}
    columns = list(columns)
    for name, role in named_roles(settings):
        column = require_column(name, columns, role, source)
        if roles.setdefault(column, role) != role:
            raise SettingsError(f"Column {column!r} is named as both {roles[column]} and {role}. Choose one.")
    return roles


def infer_roles(
    head: pd.DataFrame, ranges: Mapping[Any, Ranges], given: Mapping[Any, Role], amounts: Container[str] = ()
) -> dict[Any, Role]:
    """Give every column that has no `given` role one, from the first rows and the ranges.

    The `amounts` are the columns that were written with a unit, and so are quantities whatever their names.
    """
    roles: dict[Any, Role] = {}
    for position, name in enumerate(head.columns):
        words = "" if name in amounts else name_hints.words_of(name)
        if name in given:
            roles[name] = given[name]
        elif name not in ranges:
            roles[name] = _role_of_others(words, _column(head, position))
        elif words in ("sample_weight", "sample_weights"):
            roles[name] = "numeric" if "weight" in (*given.values(), *roles.values()) else "weight"
        else:
            roles[name] = _role_of_numbers(words, partial(_column, head, position), ranges[name])
    if "group" not in roles.values():
        # A column whose values look like a quantity stays a feature, whatever its name.
        labelling = [
            name for name in roles if name not in given and roles[name] in ("categorical", "carried")
        ]
        groups = [name for name in labelling if _is_group(name_hints.words_of(name), head[name])]
        if groups:
            roles[min(groups, key=_subjects_first)] = "group"
    return roles


def _column(frame: pd.DataFrame, position: int) -> "pd.Series[Any]":
    return frame.iloc[:, position]


def _subjects_first(name: Any) -> tuple[bool, str]:
    """Order the possible groups so that the order of the table's columns does not matter."""
    words = name_hints.words_of(name)
    return not name_hints.says_group(words), words


def _is_group(words: str, values: "pd.Series[Any]") -> bool:
    """Whether a column identifies something that several rows are about, such as a customer."""
    if name_hints.says_group(words):
        fewest = MIN_DISTINCT
    elif name_hints.says_id(words) or name_hints.ends_in_id(words):
        fewest = MANY_IDS
    else:
        return False
    if values.dtype.kind == "O" and infer_dtype(values) not in (*_HASHABLE, "categorical", "integer"):
        return False
    return fewest <= values.nunique() < values.count()


def _role_of_numbers(words: str, column: Callable[[], "pd.Series[Any]"], found: Ranges) -> Role:
    """Most columns are settled by their range, without the cost of taking the `column` out of its frame."""
    if words and _holds_dates(words, column, found):
        return "carried"
    if not found.whole or np.isnan(found.low):
        return "numeric"
    if found.low == 0 and found.high == 1:
        return "categorical"
    if not words:  # a column without a name, as an array's are, is never taken for an identifier
        return "integer"
    return role_of_whole_numbers(words, column())


def _holds_dates(words: str, column: Callable[[], "pd.Series[Any]"], found: Ranges) -> bool:
    """Whether the numbers are dates: YYYYMM, YYYYMMDD, or a Unix time under a time's name."""
    named = name_hints.says_time(words)
    if found.whole and any(low <= found.low and found.high <= high for low, high in NUMBER_FORMATS.values()):
        distinct = np.unique(as_floats(column().dropna()))
        # A few valid days may be chance. Months are hardly ever valid by chance.
        fewest = 1 if named else 2 if found.high < NUMBER_FORMATS["%Y%m%d"][0] else 6
        return len(distinct) >= fewest and dates_from_numbers(distinct[:1000]) is not None
    return named and unix_ticks(float(found.low), float(found.high)) is not None


def are_dates(cells: Iterable[Any]) -> bool:
    """Whether nearly all of these cells are written as dates, months or times of day."""
    written = [bool(_DATE.fullmatch(str(cell)) or _PERIOD.fullmatch(str(cell))) for cell in cells]
    return bool(written) and sum(written) >= 0.9 * len(written)


def _role_of_others(words: str, values: "pd.Series[Any]") -> Role:
    if values.dtype.kind == "b":
        return "categorical"
    present = values.dropna()
    if isinstance(values.dtype, pd.CategoricalDtype):
        # The dtype is believed, unless it is only how a file stored its IDs.
        differ = present.nunique() >= NEARLY_ALL * len(present) > MIN_DISTINCT
        return _role_of_text(words, present) if differ else "categorical"
    held = infer_dtype(values)
    mixed = held.startswith("mixed") and all(isinstance(cell, str | Real | Enum) for cell in present)
    return _role_of_text(words, present) if held in _HASHABLE or mixed else "carried"


def _role_of_text(words: str, present: "pd.Series[Any]") -> Role:
    levels = present.unique()
    texts = [str(level) for level in levels[:200]]
    few = len(levels) <= min(FEW_PERIODS, len(present) / 2)
    if are_dates(texts) and not (few and any(map(_PERIOD.fullmatch, texts))):
        return "carried"
    spaces = any(" " in text for text in texts)
    named = name_hints.says_id(words) or name_hints.ends_in_id(words)
    if named and len(levels) >= NEARLY_ALL * len(present) > 1:
        return "id"
    if len(levels) == len(present) > MIN_DISTINCT and not spaces:
        return "id"
    most_levels = max(MIN_DISTINCT, len(present) * (0.5 if spaces else 0.9))
    return "carried" if len(levels) > most_levels else "categorical"
