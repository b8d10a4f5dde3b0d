"""Read the target column as classes, and refuse targets that cannot be classes."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Codes, count_codes
from ..errors import DataError, listing
from .values import plain_value, sort_values

MOST_CLASSES = 500
FEW_CLASSES = 20  # up to this many classes without fractions are never taken for a continuous target


def normalize_label(value: Any) -> Any:
    """Remove a label's outer spaces, so that `fraud ` is `fraud`. An empty label gives None."""
    value = plain_value(value)
    return unicodedata.normalize("NFC", value).strip() or None if isinstance(value, str) else value


def with_normalized_labels(target: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with each class in its `target` column spelled one way, if it has that column."""
    if target not in frame or frame[target].dtype.kind not in "OU":
        return frame
    values, frame = frame[target], frame.copy(deep=False)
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
    fractions = sum(isinstance(name, float) and not name.is_integer() for name in classes)
    if (
        fractions > 5
        or len(classes) > MOST_CLASSES
        or (len(classes) > FEW_CLASSES and (counts <= 2).mean() > 0.25)
    ):
        raise DataError(
            f"{subject} has {len(classes):,} different values ({listing(classes, 3)}), so it looks "
            f"continuous or like an ID. Name the class column, or bin this one into {MOST_CLASSES} or fewer."
        )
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


def labels_among(values: "pd.Series[Any]", classes: list[Any], source: str, known_from: str) -> Codes:
    """Each row's number among known `classes`. A missing label or another class is an error."""
    found, labels, _ = read_labels(values)
    if (labels < 0).any():
        raise DataError(f"In {source}, {values.name!r} is empty in row {labels.argmin() + 1}. Label it.")
    if unknown := [name for name in found if name not in classes]:
        raise DataError(f"{source} has the class {listing(unknown)}, which {known_from} lacks. Remove it.")
    return np.array([classes.index(name) for name in found], np.int32)[labels]
