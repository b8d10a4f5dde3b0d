"""Divide rows by a column into few enough segments to score each: `evaluate --by`."""

from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Positions
from ..blocks.frames import as_floats
from ..validation.times import dates_of
from ..validation.values import plain_value, sort_values

MOST_SEGMENTS = 30
BANDS = 5  # of equal size, for a quantity
EMPTY = "(empty)"


def segments_of(values: "pd.Series[Any]", categorical: bool) -> dict[str, Positions]:
    """The positions of each segment's rows, by its name.

    Each value is a segment, unless there are too many. Dates then go by month, numbers by fifths, and the
    rarest categories together.
    """
    values = values.reset_index(drop=True)
    present = values.dropna()
    if present.nunique() > MOST_SEGMENTS:
        dates = None if categorical else dates_of(present)
        if dates is not None:
            has_zone = isinstance(present.dtype, pd.DatetimeTZDtype)  # its months are then those of that zone
            present = _periods(present.dt.tz_localize(None) if has_zone else dates)
        elif present.dtype.kind in "iuf" and not categorical:
            return _bands(present) | _empty(values)
    rows = {
        plain_value(value): found.to_numpy()
        for value, found in present.groupby(present, observed=True).groups.items()
    }
    largest = sorted(rows, key=lambda value: -len(rows[value]))
    segments = {str(value): rows[value] for value in sort_values(set(largest[:MOST_SEGMENTS]))}
    if others := largest[MOST_SEGMENTS:]:
        segments[f"({len(others):,} others)"] = np.sort(np.concatenate([rows[value] for value in others]))
    return segments | _empty(values)


def _empty(values: "pd.Series[Any]") -> dict[str, Positions]:
    return {EMPTY: np.flatnonzero(values.isna())} if values.hasnans else {}


def _periods(dates: "pd.Series[Any]") -> "pd.Series[Any]":
    """Name each date's month. Within a single month it is the week, and over many months the year."""
    months = dates.dt.to_period("M")
    if months.nunique() == 1:
        return pd.Series("week of " + dates.dt.to_period("W").dt.start_time.astype(str))
    if months.nunique() > MOST_SEGMENTS:
        return pd.Series(dates.dt.year.astype(str))
    return pd.Series(months.astype(str))


def _bands(values: "pd.Series[Any]") -> dict[str, Positions]:
    numbers = as_floats(values)
    band = np.searchsorted(np.quantile(numbers, np.arange(1, BANDS) / BANDS, method="lower"), numbers)
    bands = {}
    for number in np.unique(band):
        own = numbers[band == number]
        name = f"{own.min():.10g}" if own.min() == own.max() else f"{own.min():.10g} to {own.max():.10g}"
        bands[name] = values.index[band == number].to_numpy()
    return bands
