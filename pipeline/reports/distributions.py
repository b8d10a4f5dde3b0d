"""One column in two samples of rows: the bars that show it, and how far apart chance puts them."""

from typing import Any

import numpy as np

from ..arrays import Codes, Floats
from ..space.rows import Rows
from ..space.transform import Column, Transform

BINS = 24
LEVELS = 6
TAIL = 0.01  # of the values at each end, which may be gathered into the outer bin


def chance(real: Rows, new: Rows, real_total: int, new_total: int) -> float:
    """The distance in a column that sampling from so many rows seldom gives on its own.

    That is the 95% point of Kolmogorov's distribution, which bounds a category's largest difference too.
    """
    return float(1.36 * np.sqrt(1 / len(real) - 1 / real_total + 1 / len(new) - 1 / new_total))


def drawn(real: Rows, new: Rows, position: int, transform: Transform) -> dict[str, Any]:
    """`position` counts on from the numbers into the categories."""
    if position < len(transform.numbers):
        column = transform.numbers[position]
        picture = _histogram(real.values[:, position], new.values[:, position], column.role == "integer")
    else:
        position -= len(transform.numbers)
        column = transform.categories[position]
        picture = _bars(real.codes[:, position], new.codes[:, position], column)
    return {"column": str(column.name), **picture}


def bulk(*samples: Floats) -> tuple[float, float]:
    """The range of the values, without a thin tail that would take up much of it."""
    present = [known for values in samples if len(known := values[~np.isnan(values)])] or [np.zeros(1)]
    marks = np.array([np.quantile(values, [0, TAIL, 1 - TAIL, 1], method="nearest") for values in present])
    (least, low), (high, most) = marks[:, :2].min(axis=0), marks[:, 2:].max(axis=0)
    reach = (high - low) / 3 or np.inf
    return float(least if low - least <= reach else low), float(most if most - high <= reach else high)


def _shares(real: Codes, new: Codes, least: int = 0) -> tuple[Floats, Floats]:
    size = max(int(real.max()) + 1, int(new.max()) + 1, least)
    return np.bincount(real, minlength=size) / len(real), np.bincount(new, minlength=size) / len(new)


def _histogram(real: Floats, new: Floats, whole: bool) -> dict[str, Any]:
    """Equal bins from `low` to `high`. With `whole` values, each bin spans as many of them as the next."""
    (low, high), both = bulk(real, new), np.concatenate([real, new])
    if whole or low == high:
        step = np.ceil((high - low + 1) / BINS)
        bins = int((high - low) // step) + 1
        high = low + bins * step - 1
    else:
        step, bins = (high - low) / BINS, BINS
    slots = np.where(np.isnan(both), bins, np.clip((both - low) / step, 0, bins - 1)).astype(np.int32)
    shares = np.round(_shares(slots[: len(real)], slots[len(real) :], bins + 1), 4)
    return {
        "low": low,
        "high": float(high),
        "beyond": [bool((both < low).any()), bool((both > high).any())],
        "real": shares[0, :-1].tolist(),
        "new": shares[1, :-1].tolist(),
        "gaps": shares[:, -1].tolist(),
        "widest": _widest(real, new),
    }


def _widest(real: Floats, new: Floats) -> dict[str, Any] | None:
    """The value up to which the shares of the two samples differ most. Bins can hide it."""
    values = np.unique(np.concatenate([real, new]))
    values = values[~np.isnan(values)]
    shares = np.array([np.searchsorted(np.sort(part), values, "right") / len(part) for part in (real, new)])
    apart = np.abs(shares[0] - shares[1]).round(9)
    if not apart.any():
        return None
    return {"value": float(values[apart.argmax()]), "shares": shares[:, apart.argmax()].round(4).tolist()}


def _bars(real: Codes, new: Codes, column: Column) -> dict[str, Any]:
    """The categories whose shares differ most, the commonest first. None stands for a gap."""
    shares, names = np.array(_shares(real + 1, new + 1)), [None, *(column.levels or ())]
    present = np.flatnonzero(shares.any(axis=0))
    ranked = present[np.lexsort((-shares[0, present], -np.abs(shares[0] - shares[1])[present]))]
    shown = sorted(ranked[:LEVELS], key=lambda code: (-shares[0, code], code))
    return {
        "levels": [None if names[code] is None else str(names[code]) for code in shown],
        "real": shares[0, shown].round(4).tolist(),
        "new": shares[1, shown].round(4).tolist(),
        "more": len(present) - len(shown),
    }
