"""Work out how many rows each class gains or loses."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from math import ceil, floor
from typing import Any

import numpy as np

from .._utils.arrays import Positions
from ..errors import DataError, SettingsError, suggestion
from ..settings import OversampleSettings, Settings

MOST_ROWS = 2**31 - 1


def find_class(name: object, classes: Sequence[Any], setting: str) -> int:
    """The number of the class that a setting names, by its value or as text."""
    for label, known in enumerate(classes):
        if name == known or str(name) == str(known):
            return label
    raise SettingsError(
        f"{setting} names the class {name!r}, which the table lacks. {suggestion(name, classes)}"
    )


def rows_to_add(counts: Positions, classes: Sequence[Any], oversample: OversampleSettings) -> Positions:
    """How many rows each class needs to reach `ratio` times the largest class, or its size in `counts`."""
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


def undersampled_counts(counts: Positions, share: float | None) -> Positions:
    """The class sizes at which the smallest class is at least `share` of every other."""
    if share is None:
        return counts
    return np.minimum(counts, min(floor(int(counts.min()) / Fraction(str(share))), MOST_ROWS))


def scale_counts(settings: Settings, classes: Sequence[Any], whole: Positions, part: Positions) -> Settings:
    """Adapt the settings to a `part` of the `whole` rows: `counts` shrink, and keep their proportions."""
    if settings.oversample.counts is None:
        return settings
    counts = {}
    for name, count in settings.oversample.counts.items():
        present = int(part[find_class(name, classes, "counts")])
        counts[name] = max(ceil(count * int(part.max()) / int(whole.max())), present)
    return replace(settings, oversample=replace(settings.oversample, counts=counts))
