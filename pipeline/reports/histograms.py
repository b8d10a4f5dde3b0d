"""The data for charts that show one column in the real and the synthetic rows."""

from typing import Any

import numpy as np

from .._utils.arrays import Codes, Floats
from ..preprocessing.rows import Rows
from ..preprocessing.transform import Transform

BINS = 24
LEVELS = 6
TAIL = 0.01  # of the values at each end, which may be gathered into the outer bin


def chance_distance(real: Rows, new: Rows, real_total: int, new_total: int) -> float:
    """The distance between two samples of a column that sampling alone seldom exceeds.

    It is the 95% point of Kolmogorov's distribution, which also bounds a category's largest difference.
    """
    return float(1.36 * np.sqrt(1 / len(real) - 1 / real_total + 1 / len(new) - 1 / new_total))


def column_chart(real: Rows, new: Rows, position: int, transform: Transform) -> dict[str, Any]:
    """A histogram for a number column, or bars for a category. `position` is as in `Rows.column`."""
    if position < len(transform.numbers):
        column = transform.numbers[position]
        pair = real.values[:, position], new.values[:, position]
        picture = histogram(*pair, column.role == "integer") | {"widest": _widest(*pair)}
    else:
        position -= len(transform.numbers)
        column = transform.categories[position]
        shares = _shares(real.codes[:, position] + 1, new.codes[:, position] + 1)
        picture = bars(np.array(shares), column.levels or [])
    return {"column": str(column.name), **picture}


def central_range(*samples: Floats) -> tuple[float, float]:
    """The range of the values, leaving out a thin tail if that would take up much of the chart."""
    present = [known for values in samples if len(known := values[~np.isnan(values)])] or [np.zeros(1)]
    quantiles = np.array(
        [np.quantile(values, [0, TAIL, 1 - TAIL, 1], method="nearest") for values in present]
    )
    (least, low) = quantiles[:, :2].min(axis=0)
    (high, most) = quantiles[:, 2:].max(axis=0)
    reach = (high - low) / 3 or np.inf
    return float(least if low - least <= reach else low), float(most if most - high <= reach else high)


def _shares(real: Codes, new: Codes, least: int = 0) -> tuple[Floats, Floats]:
    size = max(int(real.max()) + 1, int(new.max()) + 1, least)
    return np.bincount(real, minlength=size) / len(real), np.bincount(new, minlength=size) / len(new)


def histogram(real: Floats, new: Floats, whole: bool) -> dict[str, Any]:
    """Count both samples in equal bins. For `whole` numbers, every bin spans equally many of them."""
    (low, high) = central_range(real, new)
    both = np.concatenate([real, new])
    if whole or low == high:
        step = np.ceil((high - low + 1) / BINS)
        bins = int((high - low) // step) + 1
        high = low + bins * step - 1
    else:
        step = (high - low) / BINS
        bins = BINS
    slots = np.where(np.isnan(both), bins, np.clip((both - low) / step, 0, bins - 1)).astype(np.int32)
    shares = np.round(_shares(slots[: len(real)], slots[len(real) :], bins + 1), 4)
    return {
        "low": low,
        "high": float(high),
        "beyond": [bool((both < low).any()), bool((both > high).any())],
        "real": shares[0, :-1].tolist(),
        "new": shares[1, :-1].tolist(),
        "missing": shares[:, -1].tolist(),
    }


def _widest(real: Floats, new: Floats) -> dict[str, Any] | None:
    """The value at which the two samples' cumulative shares differ most, which bins can hide."""
    from scipy.stats import ks_2samp

    test = ks_2samp(*(np.where(np.isnan(part), np.inf, part) for part in (real, new)), method="asymp")
    value = float(test.statistic_location)
    shares = [round(float((part <= value).mean()), 4) for part in (real, new)]
    return {"value": value, "shares": shares} if test.statistic > 1e-9 else None


def bars(shares: Floats, levels: list[Any]) -> dict[str, Any]:
    """The shares of the categories that differ most, the commonest first.

    `shares` has a row for each sample, which starts with its missing share. None stands for that in the
    result.
    """
    names = [None, *levels]
    present = np.flatnonzero(shares.any(axis=0))
    ranked = present[np.lexsort((-shares[0, present], -np.abs(shares[0] - shares[1])[present]))]
    shown = sorted(ranked[:LEVELS], key=lambda code: (-shares[0, code], code))
    return {
        "levels": [None if names[code] is None else str(names[code]) for code in shown],
        "real": shares[0, shown].round(4).tolist(),
        "new": shares[1, shown].round(4).tolist(),
        "more": len(present) - len(shown),
    }
