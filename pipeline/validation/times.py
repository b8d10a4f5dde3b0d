"""Read a time column, so that rows can be put in order and spans of time measured."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from .._utils.arrays import Codes, Floats, Mask, count_codes
from ..blocks.frames import as_floats
from ..errors import DataError, SettingsError
from ..io.kinds import TEXT
from ..settings.values import SECONDS_IN, seconds_of

# In these formats, a space stands for any of - / . and the comma.
DAYS = ("%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d", "%a %d %b", "%a %b %d", "%A %B %d")
YEARLESS = (*DAYS, "%m", "%b", "%B")
DATES = (*map(" ".join, product(YEARLESS, ("%Y", "%y"))), "%Y %m %d", "%Y %m", "%d%b%Y", "%d%b%y")
CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S %f", " %H:%M:%S %z", " %I:%M %p", " %I:%M:%S %p", " %I %p")

# Dates that are written as whole numbers, with the range that each format can have.
NUMBER_FORMATS = {"%Y%m%d": (1800_01_01, 2200_12_31), "%Y%m": (1900_01, 2100_12)}
UNIX_SECONDS = (6e8, 2.2e9)  # from 1989 to 2039
UNIX_TICKS = (1, 1e3, 1e6, 1e9)  # in a second
_NAT = np.iinfo(np.int64).min  # how NumPy stores a missing time


@dataclass(frozen=True)
class Timeline:
    """Each row's time as a number, and what that number measures."""

    name: Any  # of the column
    values: Floats  # NaN for a row whose time is not needed
    ticks: float | None = None  # values in a second; None if the column has plain numbers, such as a counter
    dated: bool = False  # whether the values count from the start of 1970
    own_numbers: bool = False  # whether the values are the column's own numbers
    zone: tzinfo | None = None
    day_or_month_first: bool = False  # both readings give this order, but not the same spans
    written: "pd.Series[Any] | None" = None  # the cells, if `values` tell only their order

    def length(self, span: str | float, setting: str) -> float:
        """Convert a span such as `30d` to the units of `values`. A number must be in those already."""
        self._require_one_reading(setting)
        if isinstance(span, str) and self.ticks is not None:
            return seconds_of(span) * self.ticks
        if not isinstance(span, str) and (self.own_numbers or span == 0):
            return span
        if self.ticks is None:
            raise self._not_dates(setting, span)
        raise SettingsError(
            f"{setting} is {span!r}, but {self.name!r} holds times. Add a unit, as in {span}d."
        )

    def moment(self, when: str | float, setting: str) -> float:
        """Convert a date such as `2025-07-01`, or a number of the column, to the units of `values`."""
        self._require_one_reading(setting)
        if not isinstance(when, str) and self.own_numbers:
            return when
        if not self.dated or self.ticks is None:
            raise self._not_dates(setting, when)
        parsed: pd.Series[Any] | None
        if isinstance(when, str):
            parsed = pd.to_datetime(pd.Series([when]), format="ISO8601", errors="coerce")
        else:
            parsed = dates_from_numbers(np.array([when], float))
        if parsed is None or parsed.hasnans:
            raise SettingsError(f"{setting} is {when!r}, which is no date. Write it as 2025-07-01.")
        if parsed.dt.tz is None:
            parsed = parsed.dt.tz_localize(self.zone, ambiguous=np.ones(1, bool), nonexistent="shift_forward")
        return float(_seconds(parsed)[0]) * self.ticks

    def text(self, value: float) -> str:
        """Write one of the `values` for people."""
        if self.written is not None:
            return str(self.written.iloc[int(np.argmax(self.values == value))])
        if self.ticks is None:
            return f"{value:.15g}"
        if not self.dated:
            return str(pd.Timedelta(seconds=value / self.ticks))
        time = pd.Timestamp(int(value // self.ticks), unit="s", tz="UTC").tz_convert(self.zone)
        return f"{time:%Y-%m-%d %H:%M:%S}".removesuffix(":00").removesuffix(" 00:00")

    def span_text(self, length: float) -> str:
        """Write a length as a setting would, rounded up: the inverse of `length`."""
        if self.ticks is None:
            return f"{length:.6g}"
        seconds = length / self.ticks
        unit = next((unit for unit in ("d", "h", "min") if seconds >= 2 * SECONDS_IN[unit]), "s")
        return f"{np.ceil(seconds / SECONDS_IN[unit]):.0f}{unit}"

    def _require_one_reading(self, setting: str) -> None:
        if self.day_or_month_first:
            raise DataError(
                f"The time column {self.name!r} can be read day first or month first, which matters for "
                f"{setting}. Write its dates as 2024-01-31."
            )

    def _not_dates(self, setting: str, given: str | float) -> SettingsError:
        remedy = "Give a number in its own units." if self.own_numbers else "Name a column of dates as time."
        return SettingsError(f"{setting} is {given!r}, but {self.name!r} does not hold dates. {remedy}")


def read_timeline(values: "pd.Series[Any]", needed: Mask, source: str) -> Timeline:
    """Read the times of the `needed` rows. Text must be ISO dates, or have one format throughout."""
    subject = f"In {source}, the time column {values.name!r}"
    empty = np.flatnonzero(values.isna().to_numpy() & needed)
    if empty.size:
        raise DataError(
            f"{subject} is empty in row {empty[0] + 1} ({len(empty):,} in all). Every row needs a time."
        )
    values = values.where(needed)
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    held = infer_dtype(values)
    if held == "string":
        return _from_text(values, subject)
    if held in ("datetime64", "datetime", "date") or values.dtype.kind == "M":
        zone = values.dt.tz if isinstance(values.dtype, pd.DatetimeTZDtype) else None
        return Timeline(values.name, _seconds(values), ticks=1, dated=True, zone=zone)
    if held in ("timedelta64", "timedelta"):
        return Timeline(values.name, as_floats(pd.to_timedelta(values).dt.total_seconds()), ticks=1)
    if held in ("integer", "floating", "mixed-integer-float", "decimal"):
        return _from_numbers(values.name, as_floats(values))
    return Timeline(values.name, as_floats(values.astype(object).rank(method="dense")), written=values)


def dates_of(values: "pd.Series[Any]") -> "pd.Series[Any] | None":
    """A column as dates in UTC, with NaT for empty cells. None unless the others are dates of one format.

    >>> dates_of(pd.Series([20240131, None])).tolist()
    [Timestamp('2024-01-31 00:00:00'), NaT]
    """
    present = values.notna().to_numpy()
    try:
        timeline = read_timeline(values, present, "") if present.any() else None
    except (ValueError, TypeError, NotImplementedError):  # text that is no date, or cells that have no order
        return None
    if timeline is None or timeline.ticks is None or not timeline.dated:
        return None
    microseconds = pd.array(np.round(timeline.values / timeline.ticks * 1e6), "Int64")
    return pd.Series(microseconds.to_numpy(np.int64, na_value=_NAT).view("datetime64[us]"), values.index)


def unix_ticks(low: float, high: float) -> float | None:
    """How many units make a second, if numbers in this range can be Unix times."""
    first, last = UNIX_SECONDS
    return next((ticks for ticks in UNIX_TICKS if first * ticks <= low and high <= last * ticks), None)


def dates_from_numbers(numbers: Floats) -> "pd.Series[Any] | None":
    """Read numbers such as 20240131 or 202401 as dates, or return None if any of them is none."""
    for form, (low, high) in NUMBER_FORMATS.items():
        if len(numbers) and low <= numbers.min() and numbers.max() <= high and not (numbers % 1).any():
            dates = pd.to_datetime(
                pd.Series(numbers.astype(np.int64).astype(str)), format=form, errors="coerce"
            )
            return None if dates.hasnans else dates
    return None


def _from_numbers(name: Any, numbers: Floats) -> Timeline:
    codes, distinct = pd.factorize(numbers)
    dates = dates_from_numbers(distinct)
    if dates is not None:
        return Timeline(name, np.append(_seconds(dates), np.nan)[codes], ticks=1, dated=True)
    ticks = unix_ticks(distinct.min(), distinct.max()) if len(distinct) else None
    return Timeline(name, numbers, ticks, dated=ticks is not None, own_numbers=True)


def _from_text(values: "pd.Series[Any]", subject: str) -> Timeline:
    codes, spellings = pd.factorize(values)
    readings = _readings(pd.Series(spellings, dtype=TEXT))
    orders = [np.unique(seconds, return_inverse=True)[1] for seconds in readings]
    if not readings or not all(np.array_equal(order, orders[0]) for order in orders):
        problem = "can be read day first or month first" if readings else "does not hold dates in one format"
        raise DataError(f"{subject} {problem} ({spellings[0]!r}). Write them as 2024-01-31.")
    differ = not all(np.array_equal(seconds, readings[0]) for seconds in readings)
    times = np.append(readings[0], np.nan)[codes]
    written = values if differ else None
    return Timeline(values.name, times, ticks=1, dated=True, day_or_month_first=differ, written=written)


def _readings(texts: "pd.Series[Any]") -> list[Floats]:
    """The seconds since 1970 under each date format that fits every text.

    YY-MM-DD is tried only if no other format fits.
    """
    if re.match(r"\d{4}", texts.iloc[0]) and (readings := _read(texts, ["ISO8601"])):
        return readings
    spaced = texts.str.replace(r"[-/.,\s]+", " ", regex=True)
    spaced = spaced.str.replace(r"(?i)(\d) ?([ap]) ?m ?$", r"\1 \2m", regex=True)
    for dates in (DATES, ("%y %m %d",)):
        formats = [date + clock for date, clock in product(dates, CLOCKS)]
        if readings := _read(spaced, [form for form in formats if _fits(spaced.iloc[0], form)]):
            return readings
    return []


def _fits(text: str, form: str) -> bool:
    with suppress(ValueError):
        return bool(datetime.strptime(text, form))
    return False


def _read(texts: "pd.Series[Any]", formats: list[str]) -> list[Floats]:
    dates = (pd.to_datetime(texts, format=form, errors="coerce", utc=True) for form in formats)
    return [_seconds(found) for found in dates if not found.hasnans]


def _seconds(dates: "pd.Series[Any]") -> Floats:
    """Seconds since the start of 1970. Dates without a time zone count as UTC."""
    instants = pd.to_datetime(dates, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.asarray((instants - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


# Labels that arrive late, as chargebacks do: leave out the rows that wait for one, or notice them.

LATE = "Labels may be late"  # how the note begins
TAIL_SHARES = (0.03, 0.05, 0.08, 0.12, 0.17, 0.25, 0.33)  # the ends of a table that are examined
THIN = 0.7  # a tail is thin if it has less than this share of the rare rows that one would expect
BEYOND_CHANCE = 3.3  # deviations; a table with a steady rate is then flagged less than once in 100


def unsettled_rows(timeline: Timeline, delay: str | float, source: str) -> tuple[Mask, str]:
    """Find the rows that are newer than `delay` before the newest one. Also return a note on them."""
    last_settled = np.nanmax(timeline.values) - timeline.length(delay, "label_delay")
    if last_settled < np.nanmin(timeline.values):
        covered = timeline.span_text(np.nanmax(timeline.values) - np.nanmin(timeline.values))
        raise DataError(f"label_delay is {delay}, and {source} covers only {covered}, so no row is left.")
    unsettled = np.asarray(timeline.values > last_settled)
    note = (
        f"The {unsettled.sum():,} rows after {timeline.text(last_settled)} are left out, as their labels "
        f"may still change (label_delay: {delay})."
    )
    return unsettled, note


def late_label_notes(timeline: Timeline, labels: Codes, classes: list[Any]) -> list[str]:
    """A note if the rarest class thins out towards the end of the table, and otherwise none."""
    label = int(count_codes(labels, len(classes)).argmin())
    timed = (labels >= 0) & ~np.isnan(timeline.values)
    order = np.argsort(timeline.values[timed], kind="stable")
    times = timeline.values[timed][order]
    rare = labels[timed][order] == label
    if not len(times):
        return []
    # Rows of one time stay together, as their order in the file means nothing.
    starts = {int(np.searchsorted(times, times[int(len(times) * (1 - share))])) for share in TAIL_SHARES}
    evidence = {start: _thinning(rare, start) for start in sorted(starts) if start >= len(times) / 2}
    if max(evidence.values(), default=0) < BEYOND_CHANCE:
        return []
    start = max(evidence, key=evidence.__getitem__)
    # The thinning begins where the shortfall, summed from the newest row back, stops growing.
    shortfall = np.cumsum(THIN * rare[:start].mean() - rare[::-1][: len(rare) // 2])
    span = timeline.span_text(times[-1] - times[min(start, len(times) - int(shortfall.argmax())) - 1])
    return [
        f"{LATE}: class {classes[label]!r} is {rare[start:].mean():.2%} of the newest "
        f"{len(rare) - start:,} rows, and {rare[:start].mean():.2%} of those before. Scores on such rows "
        f"mislead. If labels take time to arrive, set label_delay to that time: {span} or more."
    ]


def _thinning(rare: Mask, start: int) -> float:
    """By how many deviations the rows from `start` on lack rare ones; 0 if there were such lulls before."""
    size = len(rare) - start
    found = rare[start:].sum()
    earlier = rare[start % size : start].reshape(-1, size).sum(axis=1)  # in stretches as long as the tail
    expected = np.median(earlier)
    if found >= THIN * expected or found >= earlier.min():
        return 0.0
    # The square root of a count has a deviation of one half, and `expected` is uncertain too.
    return float(2 * (np.sqrt(expected) - np.sqrt(found + 0.5)) / np.sqrt(1 + 1 / len(earlier)))
