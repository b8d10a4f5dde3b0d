"""Column roles: what each column is to the distance and to a synthetic row."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ..errors import SettingsError, suggestion
from ..settings import Settings
from .cells import Kind, find_column

if TYPE_CHECKING:
    from ..space.panels import Ranges

Role = Literal["numeric", "integer", "categorical", "id", "carried", "weight", "group", "target"]
NUMBERS: tuple[Role, ...] = ("numeric", "integer")

SAMPLE = 100_000  # first rows, by which text and identifiers are judged
ENOUGH = 20  # values, before their being all different means anything
LONG = 1_000_000  # from here on, a number may be a date, or a telephone or account number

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
_HASHABLE = ("string", "boolean", "bytes", "empty")
_IDENTIFIER = re.compile(
    r"(^|_)(id|uuid|guid)$|^id_|^(key|index|row|row_(no|num|number)|serial)$"
    r"|(user|cust|customer|client|patient|member|account|order|product|item|session|transaction)id$"
)
_NUMBERING = re.compile(r"_(no|nr|num|number|key)$")
_DIALLED = re.compile(r"(^|_)((tele|cell)?phone|tel|mobile|fax|msisdn|ssn|imei|isbn|ean|upc|barcode)_?\d?$")
_CODE = re.compile(r"(^|_)(zip|zipcode|postcode|postalcode|(?<!of_)code)$")
_WHEN = re.compile(r"timestamp|(^|_)(date|datetime|time|ts|dt|dob|epoch|unix|created|updated)(_|$)|_(at|on)$")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?([-/.]\d\d?)?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)|\d\d?[ -][A-Za-z]{3,9}[ -]\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d\d?, \d{4})([T ]\d\d?:\d\d.*)?|\d\d?:\d\d:\d\d(\.\d+)?"
)


def kind_of(values: "pd.Series[Any]") -> Kind | None:
    held = values.cat.categories if isinstance(values.dtype, pd.CategoricalDtype) else values
    return _KINDS.get(infer_dtype(held))


def number_columns(frame: pd.DataFrame) -> list[Any]:
    return [
        name
        for name, dtype in frame.dtypes.items()
        if dtype.kind in "iuf"
        or (not isinstance(dtype, pd.CategoricalDtype) and kind_of(frame[name]) in ("integer", "number"))
    ]


def named_roles(settings: Settings) -> list[tuple[Any, Role]]:
    """The roles that the settings give, under the user's spelling of each column."""
    given = settings.validate
    lists: tuple[Role, ...] = ("numeric", "integer", "categorical", "id", "carried")
    singles: tuple[Role, ...] = ("target", "weight", "group")
    pairs = [(getattr(given, role), role) for role in singles if getattr(given, role) is not None]
    return pairs + [(name, role) for role in lists for name in getattr(given, role)]


def require_column(name: Any, columns: Iterable[Any], purpose: str, source: str) -> Any:
    columns = list(columns)
    found = find_column(name, columns)
    if found is None:
        raise SettingsError(f"{source} has no column {name!r} ({purpose}). {suggestion(name, columns)}")
    return found


def given_roles(settings: Settings, columns: Iterable[Any], source: str) -> dict[Any, Role]:
    """The roles that the settings give, under the table's spelling."""
    roles: dict[Any, Role] = {}
    columns = list(columns)
    for name, role in named_roles(settings):
        column = require_column(name, columns, role, source)
        if roles.setdefault(column, role) != role:
            raise SettingsError(f"Column {column!r} is named as both {roles[column]} and {role}. Choose one.")
    return roles


def infer_roles(
    head: pd.DataFrame, ranges: Mapping[Any, "Ranges"], given: Mapping[Any, Role]
) -> dict[Any, Role]:
    """A role for each column, from the table's first rows and the ranges of its number columns."""
    roles: dict[Any, Role] = {}
    for name, values in head.items():
        role = given.get(name)
        if role is None:
            words = _words(name)
            role = _of_numbers(words, values, ranges[name]) if name in ranges else _of_others(words, values)
            if words in ("sample_weight", "sample_weights") and name in ranges:
                role = _sole("weight", "numeric", given, roles)
            elif words in ("group", "group_id") and ENOUGH <= values.nunique() < len(values):
                role = _sole("group", role, given, roles)
        roles[name] = role
    return roles


def _sole(role: Role, otherwise: Role, *taken: Mapping[Any, Role]) -> Role:
    return otherwise if any(role in roles.values() for roles in taken) else role


def _words(name: Any) -> str:
    """
    >>> _words("CustomerID"), _words("Row No.")
    ('customer_id', 'row_no')
    """
    if not isinstance(name, str):
        return ""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _of_numbers(words: str, values: "pd.Series[Any]", found: "Ranges") -> Role:
    if found.low >= LONG and words and _holds_dates(words, values, found):
        return "carried"
    if not found.whole or found.low != found.low:
        return "numeric"
    if found.low == 0 and found.high == 1:
        return "categorical"
    long = found.low >= LONG and (_DIALLED.search(words) or _NUMBERING.search(words))
    named = long or _IDENTIFIER.search(words) or _CODE.search(words)
    # A column without a name, as an array's are, is never taken for an identifier.
    counts_rows = words and len(values) >= ENOUGH and _numbers_rows(values, found)
    if not (named or counts_rows or _NUMBERING.search(words)):
        return "integer"
    different, present = values.nunique(), values.count()
    if different == present and not _CODE.search(words) and (named or present >= ENOUGH):
        return "id"
    if not named:
        return "integer"
    return "categorical" if different <= max(ENOUGH, present / 2) else "carried"


def _holds_dates(words: str, values: "pd.Series[Any]", found: "Ranges") -> bool:
    """Whether the numbers are dates: YYYYMMDD, or seconds to nanoseconds since 1970 under a time's name."""
    named = bool(_WHEN.search(words))
    if found.whole and found.low >= 1800_01_01 and found.high <= 2200_12_31:
        days = np.unique(values.dropna().to_numpy(np.int64))
        valid = pd.to_datetime(days[:1000].astype(str), format="%Y%m%d", errors="coerce").notna().all()
        return bool(valid) and (named or len(days) > 5)
    return named and any(
        6e8 * unit <= found.low and found.high <= 2.2e9 * unit for unit in (1, 1e3, 1e6, 1e9)
    )


def _numbers_rows(values: "pd.Series[Any]", found: "Ranges") -> bool:
    """Whether the values count up, or nearly fill their range as shuffled row numbers do."""
    steps = np.diff(values.iloc[:ENOUGH].to_numpy(np.float64, na_value=np.nan))
    return bool((steps == 1).sum() >= ENOUGH - 2 or 1 <= (found.high - found.low + 1) / len(values) <= 1.5)


def _of_others(words: str, values: "pd.Series[Any]") -> Role:
    declared = isinstance(values.dtype, pd.CategoricalDtype)
    if declared or values.dtype.kind == "b":
        return "categorical"
    present, held = values.dropna(), infer_dtype(values)
    mixed = held.startswith("mixed") and all(isinstance(cell, str | Real | Enum) for cell in present)
    if held not in _HASHABLE and not mixed:
        return "carried"
    levels = present.unique()
    texts = [str(level) for level in levels[:200]]
    if texts and sum(bool(_DATE.fullmatch(text)) for text in texts) >= 0.9 * len(texts):
        return "carried"
    spaces = sum(text.count(" ") for text in texts) / max(len(texts), 1)
    if len(levels) == len(present) > 1 and (
        _IDENTIFIER.search(words) or (len(levels) > ENOUGH and not spaces)
    ):
        return "id"
    if len(levels) > ENOUGH and len(levels) > len(present) * (0.1 if spaces >= 3 else 0.5 if spaces else 0.9):
        return "carried"
    return "categorical"
