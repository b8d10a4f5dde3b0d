"""The target column: its classes, and what cannot be a class."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Codes, tally
from ..errors import DataError, listing
from .values import in_order, plain

MOST_CLASSES = 500
FEW = 20  # classes that are never taken for a continuous target, unless they have fractions


def tidy(value: Any) -> Any:
    """`fraud` and `fraud ` are one class. None for an empty label."""
    value = plain(value)
    return unicodedata.normalize("NFC", value).strip() or None if isinstance(value, str) else value


def tidied(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """The column with each class spelled one way."""
    changed = values.astype(object).map(lambda v: tidy(v) if isinstance(v, str) else v)
    return changed.astype("category" if isinstance(values.dtype, pd.CategoricalDtype) else values.dtype)


def read_labels(values: "pd.Series[Any]") -> tuple[list[Any], Codes, bool]:
    """The classes in order, each row's class number or -1 if it has none, and whether any needed tidying."""
    try:
        found, uniques = pd.factorize(values)
    except (TypeError, NotImplementedError):
        raise DataError(f"The target {values.name!r} holds lists. Each row needs one class.") from None
    spellings = uniques.tolist()
    names = list(map(tidy, spellings))
    classes = in_order(set(names) - {None})
    number = {name: label for label, name in enumerate(classes)}
    labels = np.array([*(number.get(name, -1) for name in names), -1], np.int32)[found]
    return (
        classes,
        labels,
        any(isinstance(s, str) and s != name for s, name in zip(spellings, names, strict=True)),
    )


def present(classes: list[Any], labels: Codes) -> tuple[list[Any], Codes]:
    """Without the classes that have no rows left."""
    left = tally(labels, len(classes)) > 0
    if left.all():
        return classes, labels
    renumbered = np.append(np.cumsum(left) - 1, -1).astype(np.int32)
    return [name for name, kept in zip(classes, left, strict=True) if kept], renumbered[labels]


def refuse_unusable(classes: list[Any], labels: Codes, target: Any, source: str) -> None:
    subject = f"In {source}, the target {target!r}"
    if len(classes) < 2:
        has = f"only the class {classes[0]!r}" if classes else "no labels"
        raise DataError(f"{subject} has {has}. Balancing needs two or more; check the target's name.")
    counts = tally(labels)
    fractions = sum(isinstance(name, float) and not name.is_integer() for name in classes)
    if fractions > 5 or len(classes) > MOST_CLASSES or (len(classes) > FEW and (counts <= 2).mean() > 0.25):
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
