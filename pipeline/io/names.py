"""Match the column names that users give with those that a table has."""

import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import TypeVar

from ..errors import DataError, listing

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


def fold_name(name: Hashable) -> str:
    """A name in lower case and without outer spaces, for comparing."""
    return unicodedata.normalize("NFC", str(name)).strip().casefold()


def find_column(name: Hashable, columns: Iterable[Key]) -> Key | None:
    """The column with this name, or else the only one that differs from it by case or outer spaces.

    >>> find_column("label", ["age", "Label"])
    'Label'
    """
    names = list(columns)
    if name in names:
        return next(column for column in names if column == name)
    wanted = fold_name(name)
    return _only(name, [column for column in names if fold_name(column) == wanted])


def _only(name: Hashable, alike: list[Key]) -> Key | None:
    if len(alike) > 1:
        raise DataError(f"{name!r} could mean any of the columns {listing(alike)}. Spell it as one of them.")
    return alike[0] if alike else None


def by_column(entries: Mapping[str, Value], columns: Iterable[Hashable]) -> dict[Hashable, Value]:
    """Re-key a mapping by the table's own spelling of each name. It matches as `find_column` does."""
    alike: dict[str, list[Hashable]] = {}
    for column in columns if entries else ():
        alike.setdefault(fold_name(column), []).append(column)
    found: dict[Hashable, Value] = {}
    for name, value in entries.items():
        candidates = alike.get(fold_name(name), [])
        if name in candidates:
            found[name] = value
        elif candidates:
            found.setdefault(_only(name, candidates), value)
    return found


def check_unique_names(names: Iterable[Hashable]) -> None:
    """Raise DataError if two columns have the same name."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(f"More than one column is named {listing(repeated)}. Give each its own name.")
