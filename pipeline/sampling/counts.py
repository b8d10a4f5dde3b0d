"""How many rows each class gains or loses."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil, floor
from typing import Any

import numpy as np

from ..arrays import Positions
from ..errors import DataError, SettingsError, suggestion
from ..settings import Oversample
from ..space.source import Source
from .streams import generator

MOST_ROWS = 2**31 - 1


def find_class(name: object, classes: Sequence[Any], setting: str) -> int:
    """The number of the class that a setting names, as a value or as text."""
    for label, known in enumerate(classes):
        if name == known or str(name) == str(known):
            return label
    raise SettingsError(
        f"{setting} names the class {name!r}, which the table lacks. {suggestion(name, classes)}"
    )


def to_add(counts: Positions, classes: Sequence[Any], oversample: Oversample) -> Positions:
    """Each class grows to the smallest count that is at least `ratio` times the largest, or to `counts`."""
    goals = [int(count) for count in counts]
    if oversample.method == "none":
        return np.zeros_like(counts)
    if oversample.counts is None:
        # A fraction, as 0.7 * 500 is a little over 350 in floating point.
        goal = ceil(Fraction(str(oversample.ratio)) * max(goals))
        goals = [size if label == counts.argmax() else max(size, goal) for label, size in enumerate(goals)]
    for name, goal in (oversample.counts or {}).items():
        label = find_class(name, classes, "counts")
        if goal < counts[label]:
            raise SettingsError(
                f"counts asks for {goal:,} rows of class {name!r}, which already has {counts[label]:,}. "
                "Oversampling only adds rows; use undersample to remove some."
            )
        goals[label] = goal
    if sum(goals) > MOST_ROWS:
        raise SettingsError(
            f"The balanced table would have {sum(goals):,} rows, over the limit of {MOST_ROWS:,} "
            "and more than memory holds. Lower the ratio."
        )
    for name, count, goal in zip(classes, counts, goals, strict=True):
        if count < (1 if oversample.method == "duplicate" else 2) and goal > count:
            raise DataError(
                f"Class {name!r} has {'one training row' if count else 'no training rows'}, and oversampling "
                "needs two. Add rows of it, merge it with another class, remove it, or use method duplicate."
            )
    return np.array(goals - counts)


def thinned(counts: Positions, share: float | None) -> Positions:
    """The class sizes at which the smallest class is at least `share` of every other."""
    if share is None:
        return counts
    return np.minimum(counts, min(floor(int(counts.min()) / Fraction(str(share))), MOST_ROWS))


def undersampled(source: Source, share: float | None, seed: int) -> Positions:
    """The rows to drop, at random."""
    dropped, sizes = [np.empty(0, np.int64)], thinned(source.counts, share)
    for label in map(int, np.flatnonzero(source.counts > sizes)):
        rows = np.flatnonzero(source.labels == label)
        dropped.append(generator(seed, "undersample", label).permutation(rows)[sizes[label] :])
    return np.sort(np.concatenate(dropped))
