"""Judge the columns that must move with time: they may move on, but not jump, stop or go back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..._utils.arrays import Floats, Mask
from ...statistics.clocks import CYCLES, PERIOD_STEP, YEARS, Clock, Timing, clock_numbers, date_parts
from .evidence import Change, ColumnChange, Share

NEAR = 0.25  # the distance within which new rows are spread over a sorted column as the reference's are
STANDSTILL = 3  # a clock has stopped if it shows one value this many times as long as it ever did
FAR_DAYS = 3650  # a date this far outside the reference's range is a placeholder, such as 1970-01-01
BEYOND = 0.02  # of the rows; if more lie past the reference's end, they do not cover the same time

# Where the judged rows come from: a table of their own; one that also has the reference's rows; or they are
# the reference's own rows as they are now, either nearly all of them or a part.
Origin = Literal["separate", "appended", "revised", "remainder"]


@dataclass(frozen=True)
class NewTime:
    """Where the new rows lie in the time of the reference.

    `days` are their dates, if the reference was ordered by a date that they have.
    """

    timing: Timing
    columns: Mapping[Any, ColumnChange]
    days: Floats | None
    origin: Origin

    @cached_property
    def spans_reference(self) -> bool | None:
        """Whether they cover the same time as the reference, as a random half does. None if nothing says."""
        if self.origin in ("revised", "remainder"):
            return self.origin == "revised"
        if self.days is not None:
            first, middle, last = self.timing.days
            early, late = np.nanquantile(self.days, [BEYOND, 1 - BEYOND])
            earlier_half = (self.days < middle).mean() + (self.days == middle).mean() / 2
            is_as_long = late <= last and late - early >= (1 - NEAR) * (last - first)
            return bool(is_as_long and abs(earlier_half - 0.5) < NEAR)
        names = [name for name in (*self.timing.sorted_by, *self.timing.clocks) if name in self.columns]
        markers = [self.columns[name] for name in names]
        if any(marker.distance >= NEAR for marker in markers):
            return False
        for name, clock in self.timing.clocks.items():
            if name in self.columns and (_numbers(self.columns[name]) > clock.high).mean() > BEYOND:
                return False
        varied = [marker for marker in markers if marker.old.counted[1].max() <= marker.old.present / 2]
        return True if varied else None

    @cached_property
    def elapsed(self) -> float | None:
        """The time from the reference's end to the new rows' end, as a share of the reference's length."""
        if self.days is None:
            return None
        first, _, last = self.timing.days
        return float(np.nanquantile(self.days, 0.99) - last) / max(last - first, 1.0)

    @property
    def may_be_earlier(self) -> bool:
        """Whether a clock that shows an earlier time can be right."""
        return self.origin == "remainder" or (self.elapsed is not None and self.elapsed < 0)

    @cached_property
    def parts(self) -> dict[str, Floats]:
        """The parts of their dates."""
        return {} if self.days is None else date_parts(self.days)

    @cached_property
    def skipped_ahead(self) -> bool:
        """Whether a date or a counter shows that they do not follow right on the reference."""
        if self.days is not None:
            return bool(np.nanmin(self.days) > self.timing.days[-1] + 7)
        counters = {name: clock for name, clock in self.timing.clocks.items() if clock.cycle is None}
        for name, clock in counters.items():
            if name in self.columns:
                start = np.fmin.reduce(_numbers(self.columns[name]))
                is_year = YEARS[0] <= clock.low <= clock.high <= min(clock.low + 50, YEARS[1])
                step = 1 if clock.step >= PERIOD_STEP else clock.step
                if start > clock.high + (0 if is_year else 3 * step):
                    return True
        return False


def _numbers(column: ColumnChange) -> Floats:
    return clock_numbers(column.cells, column.levels)


def date_faults(column: ColumnChange, written: "pd.Series[Any]", time: NewTime) -> Iterator[Change]:
    """Some cells are no longer dates, or are years away from those of the reference and of the other rows."""
    days = np.full(len(written), np.nan) if time.days is None else time.days
    faults = {"are no dates like the others": np.isnan(days) & ~np.isnan(column.cells)}
    if time.days is not None:
        first, _, last = time.timing.days
        latest = max(last, float(np.nanmedian(days)))
        faults["are years from the others"] = (days < first - FAR_DAYS) | (days > latest + FAR_DAYS)
    for how, affected in faults.items():
        share = Share(affected.sum(), len(column.ordered))
        if column.is_fault(Share(0, column.old.present), share, affected):
            example = str(written.array[affected.argmax()])
            yield Change("impossible", share.value, f"{share} of its values {how}, such as {example!r}")


def date_mismatch(column: ColumnChange, clock: Clock, time: NewTime) -> Iterator[Change]:
    """A column that was a part of the date no longer is."""
    numbers = _numbers(column)
    wrong = [np.abs(numbers - time.parts[part] - offset) > 0 for part, offset in clock.parts.items()]
    yield from _broken(
        column, min(wrong, key=np.count_nonzero), f"do not fit the date in {time.timing.date!r}"
    )


def clock_breaks(column: ColumnChange, clock: Clock, time: NewTime) -> Iterator[Change]:
    """A clock shows what it cannot, has gone back, or has stopped."""
    numbers = _numbers(column)
    shown = np.unique(numbers[~np.isnan(numbers)])
    breaks = _cycle_breaks if clock.cycle else _counter_breaks
    if found := list(breaks(column, clock, time, numbers, shown)):
        yield found[0]
    elif (
        len(shown) == 1 and clock.low < clock.high and column.design.new_rows > STANDSTILL * clock.standstill
    ):
        yield Change("clock", 1.0, f"it has stopped at {column.shown(column.ordered[0])}")


def _cycle_breaks(
    column: ColumnChange, clock: Clock, time: NewTime, numbers: Floats, shown: Floats
) -> Iterator[Change]:
    assert clock.cycle is not None
    cycle = CYCLES[clock.cycle]
    is_whole_year = clock.high - clock.low >= cycle.highest - 1
    lowest = clock.low if is_whole_year else min(clock.low, 1 if cycle.slow else 0)
    impossible = (numbers < lowest) | (numbers > cycle.highest) | (numbers > np.floor(numbers))
    yield from _broken(column, impossible, f"are no {clock.cycle}")

    starts_again = clock.last >= cycle.highest * 0.9 and shown[0] <= lowest + cycle.highest * 0.1
    is_explained = time.may_be_earlier or time.skipped_ahead or starts_again
    if cycle.slow and shown[-1] < clock.last and not is_explained:
        yield _went_back(column, numbers)


def _counter_breaks(
    column: ColumnChange, clock: Clock, time: NewTime, numbers: Floats, shown: Floats
) -> Iterator[Change]:
    span = clock.high - clock.low
    # The new rows may begin some time after the reference, but from there they run on at its pace.
    reach = span * max(1, 2 * (time.elapsed or 0)) + 2 * clock.step
    pace = span * min(2 * column.design.share, 1) + 2 * clock.step
    ahead = np.concatenate([[clock.high], shown[shown > clock.high]])
    jumps = np.flatnonzero(np.diff(ahead) > np.where(np.arange(1, len(ahead)) == 1, reach, pace))
    if len(jumps):
        yield from _broken(column, numbers > ahead[jumps[0]], "jump far ahead")
    if time.may_be_earlier:
        yield from _broken(column, numbers < clock.low - reach, "jump far back")
    elif shown[-1] < clock.recent:
        yield _went_back(column, numbers)
    else:  # rows that arrive late are from the end of the reference, with no hole before the others
        has_hole = (
            clock.middle < clock.recent and not ((shown >= clock.middle) & (shown < clock.recent)).any()
        )
        yield from _broken(column, numbers < (clock.middle if has_hole else clock.low), "jump far back")


def _broken(column: ColumnChange, affected: Mask, how: str) -> Iterator[Change]:
    share = Share(affected.sum(), len(column.ordered))
    if column.is_fault(Share(0, column.old.present), share, affected):
        example = column.shown(column.cells[affected][0])
        yield Change("clock", share.value, f"{share} of its values {how}, such as {example}")


def _went_back(column: ColumnChange, numbers: Floats) -> Change:
    latest = column.shown(column.cells[np.nanargmax(numbers)])
    return Change("clock", 1.0, f"it went back in time: its latest value is now {latest}")


def counts_on(column: ColumnChange) -> bool:
    """Whether whole numbers take up where the reference's ended, as a counter does in a shuffled table."""
    old = column.old
    if old.role != "integer" or len(old.values) < 10:
        return False
    low = old.edge_at(0)
    high = old.edge_at(np.inf)
    span = high - low
    first, last = column.ordered[[0, -1]]
    adjoins = high - span / 50 <= first <= high + span / 10 + 1
    return bool(adjoins and high < last <= first + 1.5 * span * column.design.share + 1)
