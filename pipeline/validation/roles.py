"""Column roles. A role says whether a column is a feature, and what a synthetic row has in it."""

import re
from collections.abc import Callable, Iterable, Mapping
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
from ..io.names import find_column
from ..settings import Settings

Role = Literal["numeric", "integer", "categorical", "id", "carried", "weight", "group", "target"]
NUMBERS: tuple[Role, ...] = ("numeric", "integer")

MIN_DISTINCT = 20  # with fewer values, it means nothing that they are all different
FEW_PERIODS = 50  # up to this many months or times of day are a category
MANY_IDS = 1000  # an ID column that repeats is a group from this many values on, whatever its name
NEARLY_ALL = 0.95  # share of an ID column's values that must differ; a few repeat by mistake
LONG = 1_000_000  # from here on, a number may be a date, or a telephone or account number

_HASHABLE = ("string", "boolean", "bytes", "empty")
# Words for someone who may have several rows, which must stay on one side of a split.
_SUBJECTS = (
    "user|cust|customer|client|patient|member|account|acct|person|subject|participant|employee|emp|student"
    "|passenger|household|subscriber|borrower|applicant|visitor|player|driver|device|session|policy"
)
_RECORDS = (
    "order|product|item|transaction|txn|ticket|invoice|case|claim|loan|booking|record|serial|card|row|ref"
)
_SUBJECT = re.compile(rf"(^|_)({_SUBJECTS})_?(id|no|nr|nbr|num|number|key|uuid)$|^group(_id)?$")
_IDENTIFIER = re.compile(
    r"(^|_)(id|uuid|guid)$|^id_|^(key|index|row|case|serial)$"
    rf"|(^|_)({_SUBJECTS}|{_RECORDS})_?(id|no|nr|nbr|num|number|key)$"
)
_JOINED_ID = re.compile(r"[a-z]{3}id$")
_ID_WORD = re.compile(
    r"(paid|said|acid|valid|lipid|fluid|liquid|solid|humid|grid|hybrid|rapid|oid|bid|vid|mid)$"
)
_NUMBERING = re.compile(r"_(no|nr|nbr|num|number|key)$")
_DIALLED = re.compile(r"(^|_)((tele|cell)?phone|tel|mobile|fax|msisdn|ssn|imei|isbn|ean|upc|barcode)_?\d?$")
_CODE = re.compile(r"(^|_)(zip|zipcode|postcode|postalcode|plz|fips|(?<!of_)code)_?\d?$")
_WHEN = re.compile(r"timestamp|(^|_)(date|datetime|time|ts|dt|dob|epoch|unix|created|updated)(_|$)|_(at|on)$")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)|\d\d?[ -][A-Za-z]{3,9}[ -]\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d\d?, \d{4})([T ]\d\d?:\d\d.*)?"
)
_PERIOD = re.compile(r"\d{4}[-/.]\d\d?|\d\d?[-/.]\d{4}|\d\d?:\d\d:\d\d(\.\d+)?")  # month, season, time of day


def named_roles(settings: Settings) -> list[tuple[Any, Role]]:
    """List the roles that the settings give, with each column spelled as the user did."""
    given = settings.validate
    lists: tuple[Role, ...] = ("numeric", "integer", "categorical", "id", "carried")
    singles: tuple[Role, ...] = ("target", "weight", "group")
    pairs = [(getattr(given, role), role) for role in singles if getattr(given, role) is not None]
    return pairs + [(name, role) for role in lists for name in getattr(given, role)]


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
    head: pd.DataFrame, ranges: Mapping[Any, Ranges], given: Mapping[Any, Role]
) -> dict[Any, Role]:
    """Give every column that has no `given` role one, from the first rows and the ranges."""
    roles: dict[Any, Role] = {}
    for position, name in enumerate(head.columns):
        role, values = given.get(name), partial(_column, head, position)
        if role is None:
            words = _snake_case(name)
            role = (
                _role_of_numbers(words, values, ranges[name])
                if name in ranges
                else _role_of_others(words, values())
            )
            if words in ("sample_weight", "sample_weights") and name in ranges:
                role = "numeric" if "weight" in (*given.values(), *roles.values()) else "weight"
        roles[name] = role
    if "group" not in roles.values():
        open_ = [name for name, role in roles.items() if name not in given and role != "id"]
        named = [name for name in open_ if _may_name_a_group(_snake_case(name))]
        subjects_first = sorted(named, key=lambda name: not _SUBJECT.search(_snake_case(name)))
        group = next((name for name in subjects_first if _is_group(_snake_case(name), head[name])), None)
        roles |= {} if group is None else {group: "group"}
    return roles


def _column(frame: pd.DataFrame, position: int) -> "pd.Series[Any]":
    return frame.iloc[:, position]


def _may_name_a_group(words: str) -> bool:
    return bool(words and (_SUBJECT.search(words) or _is_named_as_id(words)))


def _is_group(words: str, values: "pd.Series[Any]") -> bool:
    """Whether a column identifies something that several rows are about, such as a customer."""
    subject = _SUBJECT.search(words)
    hashable = values.dtype.kind != "O" or infer_dtype(values) in (*_HASHABLE, "categorical", "integer")
    return hashable and (MIN_DISTINCT if subject else MANY_IDS) <= values.nunique() < values.count()


def _is_named_as_id(words: str) -> bool:
    return bool(_IDENTIFIER.search(words) or (_JOINED_ID.search(words) and not _ID_WORD.search(words)))


def _snake_case(name: Any) -> str:
    """Split a column's name into lower-case words, joined by underscores.

    >>> _snake_case("CustomerID"), _snake_case("Row No.")
    ('customer_id', 'row_no')
    """
    if not isinstance(name, str):
        return ""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _role_of_numbers(words: str, column: Callable[[], "pd.Series[Any]"], found: Ranges) -> Role:
    """Most columns are settled by their range, without the cost of taking the `column` out of its frame."""
    if words and (
        _holds_months(column, found) or (found.low >= LONG and _holds_dates(words, column(), found))
    ):
        return "carried"
    if not found.whole or found.low != found.low:
        return "numeric"
    if found.low == 0 and found.high == 1:
        return "categorical"
    if not words:  # a column without a name, as an array's are, is never taken for an identifier
        return "integer"
    if len(values := column()) >= MIN_DISTINCT and _counts_up(values) and not _CODE.search(words):
        return "id"
    long = found.low >= LONG * 100 and _NUMBERING.search(words)
    dialled = found.low >= LONG and _DIALLED.search(words)
    if not (long or dialled or _is_named_as_id(words) or _CODE.search(words)):
        return "integer"
    different, present = values.nunique(), values.count()
    if different >= NEARLY_ALL * present and not _CODE.search(words):
        return "id"
    return "categorical" if different <= max(MIN_DISTINCT, present / 2) else "carried"


def _holds_months(column: Callable[[], "pd.Series[Any]"], found: Ranges) -> bool:
    """Whether the numbers are all months, written as YYYYMM."""
    if not (found.whole and 1900_01 <= found.low < found.high <= 2100_12):
        return False
    return bool((column().dropna().astype(np.int64) % 100).between(1, 12).all())


def _holds_dates(words: str, values: "pd.Series[Any]", found: Ranges) -> bool:
    """Whether the numbers are dates: YYYYMMDD, or seconds to nanoseconds since 1970 under a time's name."""
    named = bool(_WHEN.search(words))
    if found.whole and found.low >= 1800_01_01 and found.high <= 2200_12_31:
        days = np.unique(values.dropna().to_numpy(np.int64))
        valid = pd.to_datetime(days[:1000].astype(str), format="%Y%m%d", errors="coerce").notna().all()
        return bool(valid) and (named or len(days) > 5)
    return named and any(
        6e8 * unit <= found.low and found.high <= 2.2e9 * unit for unit in (1, 1e3, 1e6, 1e9)
    )


def _counts_up(values: "pd.Series[Any]") -> bool:
    """Whether the values are row numbers: they rise by one at first, and hardly ever repeat."""
    steps = np.diff(as_floats(values.iloc[:MIN_DISTINCT]))
    return bool((steps == 1).sum() >= MIN_DISTINCT - 2 and values.nunique() >= NEARLY_ALL * len(values))


def _role_of_others(words: str, values: "pd.Series[Any]") -> Role:
    declared = isinstance(values.dtype, pd.CategoricalDtype)
    if declared or values.dtype.kind == "b":
        return "categorical"
    present, held = values.dropna(), infer_dtype(values)
    mixed = held.startswith("mixed") and all(isinstance(cell, str | Real | Enum) for cell in present)
    if held not in _HASHABLE and not mixed:
        return "carried"
    levels = present.unique()
    texts = [str(level) for level in levels[:200]]
    dates, periods = (sum(bool(form.fullmatch(text)) for text in texts) for form in (_DATE, _PERIOD))
    few = len(levels) <= min(FEW_PERIODS, len(present) / 2)
    if texts and dates + periods * (not few) >= 0.9 * len(texts):
        return "carried"
    spaces = any(" " in text for text in texts)
    if _is_named_as_id(words) and len(levels) >= NEARLY_ALL * len(present) > 1:
        return "id"
    if len(levels) == len(present) > MIN_DISTINCT and not spaces:
        return "id"
    return (
        "carried"
        if len(levels) > max(MIN_DISTINCT, len(present) * (0.5 if spaces else 0.9))
        else "categorical"
    )
