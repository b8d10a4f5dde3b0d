"""Read the target column as classes, and refuse targets that cannot be classes."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Codes, Positions, count_codes
from ..errors import DataError, listing
from ..io.parse_columns import FALSE, TRUE


def plain_value(value: Any) -> Any:
    """A value as a Python str, int, float or bool."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def distinct_values(values: "pd.Series[Any]") -> set[Any]:
    """The set of a column's plain values, with None if any is missing."""
    codes, uniques = pd.factorize(values)
    return {*map(plain_value, uniques.tolist()), *([None] if (codes < 0).any() else [])}


def sort_values(values: Iterable[Any]) -> list[Any]:
    """Sort plain values of mixed types: numbers first, then text."""
    return sorted(values, key=lambda value: (isinstance(value, str), value))


MOST_CLASSES = 500
FEW_CLASSES = 20  # up to this many classes without fractions are never taken for a continuous target

# What programs write for a missing value, in lower case. `None` and `unknown` are words that people choose.
NO_LABEL = frozenset({"null", "(null)", "\\n", "na", "n/a", "#n/a", "<na>", "nan", "?"})


def normalize_label(value: Any) -> Any:
    """Remove a label's outer spaces, so that `fraud ` is `fraud`. An empty label gives None."""
    value = plain_value(value)
    return unicodedata.normalize("NFC", value).strip() or None if isinstance(value, str) else value


def with_normalized_labels(target: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with each class in its `target` column spelled one way, if it has that column."""
    if target not in frame or frame[target].dtype.kind not in "OU":
        return frame
    values = frame[target]
    frame = frame.copy(deep=False)
    if any(isinstance(name, str) and name != normalize_label(name) for name in pd.factorize(values)[1]):
        changed = values.astype(object).map(lambda v: normalize_label(v) if isinstance(v, str) else v)
        frame[target] = changed.astype("category" if values.dtype == "category" else values.dtype)
    return frame


def read_labels(values: "pd.Series[Any]") -> tuple[list[Any], Codes, bool]:
    """The sorted classes, each row's class number (-1 if none), and whether any label was tidied."""
    try:
        found, uniques = pd.factorize(values)
    except (TypeError, NotImplementedError):
        raise DataError(f"The target {values.name!r} holds lists. Each row needs one class.") from None
    spellings = uniques.tolist()
    names = list(map(normalize_label, spellings))
    classes = sort_values(set(names) - {None})
    number = {name: label for label, name in enumerate(classes)}
    labels = np.array([*(number.get(name, -1) for name in names), -1], np.int32)[found]
    untidy = any(isinstance(s, str) and s != name for s, name in zip(spellings, names, strict=True))
    return classes, labels, untidy


def missing_label_markers(classes: list[Any]) -> list[Any]:
    """Those of a target's values that stand for no label.

    >>> missing_label_markers(["NULL", "None", "fraud"]), missing_label_markers(["APAC", "EU", "NA"])
    (['NULL'], [])
    """
    markers = [name for name in classes if isinstance(name, str) and name.lower() in NO_LABEL]
    others = [str(name) for name in classes if name not in markers]
    abbreviations = all(
        re.fullmatch("[A-Z]{2,5}", name) and name.lower() not in TRUE + FALSE for name in others
    )
    return [name for name in markers if name != "NA" or not abbreviations]


def drop_empty_classes(classes: list[Any], labels: Codes) -> tuple[list[Any], Codes]:
    """Remove the classes that have no rows, and renumber the labels."""
    left = count_codes(labels, len(classes)) > 0
    if left.all():
        return classes, labels
    renumbered = np.append(np.cumsum(left) - 1, -1).astype(np.int32)
    return [name for name, kept in zip(classes, left, strict=True) if kept], renumbered[labels]


def check_classes(classes: list[Any], labels: Codes, target: Any, source: str) -> None:
    """Raise DataError for one class, a continuous target, or a class with two spellings."""
    subject = f"In {source}, the target {target!r}"
    if len(classes) < 2:
        has = f"only the class {classes[0]!r}" if classes else "no labels"
        raise DataError(f"{subject} has {has}. Balancing needs two or more; check the target's name.")
    counts = count_codes(labels)
    _check_not_continuous(classes, counts, subject)
    spelled: dict[str, list[int]] = {}
    for label, name in enumerate(classes):
        spelling = re.sub(r"^(-?\d+)\.0+$", r"\1", unicodedata.normalize("NFKC", str(name)).casefold())
        spelled.setdefault(spelling, []).append(label)
    for alike in spelled.values():
        if len(alike) > 1:
            rarest = min(alike, key=counts.__getitem__)
            rows = listing((np.flatnonzero(labels == rarest) + 1).tolist(), 3)
            raise DataError(
                f"{subject} has {listing(classes[label] for label in alike)}, which differ only in how they "
                f"are written ({classes[rarest]!r} is in row {rows}). Spell each class one way."
            )


def _check_not_continuous(classes: list[Any], counts: Positions, subject: str) -> None:
    """Refuse a measurement, an ID or free text. Named classes may be many, and some of them small."""
    found = f"{subject} has {len(classes):,} different values ({listing(classes, 3)})"
    many = len(classes) > FEW_CLASSES
    if any(isinstance(name, str) for name in classes):
        if many and counts[counts == 1].sum() > counts.sum() / 4:
            raise DataError(
                f"{found}, many of them once, so it looks like an ID or text. Name the class column."
            )
    elif sum(not float(name).is_integer() for name in classes) > 5 or (many and (counts <= 2).mean() > 0.25):
        raise DataError(
            f"{found}, so it looks continuous or like an ID. Name the class column, or cut this one into a "
            "few ranges. If these are classes, give them names."
        )
    if len(classes) > MOST_CLASSES:
        raise DataError(f"{found}, and the limit is {MOST_CLASSES} classes. Merge the rarest ones.")


def labels_among(values: "pd.Series[Any]", classes: list[Any], source: str, known_from: str) -> Codes:
    """Each row's number among known `classes`. A missing label or another class is an error."""
    found, labels, _ = read_labels(values)
    markers = [name for name in missing_label_markers([*classes, *found]) if name not in classes]
    empty = (labels < 0) | np.isin(labels, [found.index(name) for name in markers])
    if empty.any():
        raise DataError(f"In {source}, {values.name!r} is empty in row {empty.argmax() + 1}. Label it.")
    if unknown := [name for name in found if name not in classes]:
        raise DataError(f"{source} has the class {listing(unknown)}, which {known_from} lacks. Remove it.")
    return np.array([classes.index(name) for name in found], np.int32)[labels]
