"""Put a table's rows in order of time, and find its clocks: the columns that must move with time.

A clock is a counter, which only rises, or a cycle, such as the month. Either may be a part of a date column.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._utils.arrays import Floats, Positions, run_lengths
from ..io.kinds import TEXT, kind_of
from ..io.name_hints import says_other_time, words_of
from ..validation.times import dates_of
from .column_profile import ColumnProfile

SCREENED_ROWS = 1024  # that show which order is that of time, and which columns are clocks
LAG = 64  # rows that lie 1 / LAG of the table apart are compared, so slight disorder does not matter
RISING = 0.95  # of the pairs of such rows that differ
RECENT = 0.9  # the rows after this share of the table are its recent ones
MANY_BATCHES = 8  # a file that is sorted by fewer levels than this, such as regions, is not in order of time
YEARS = (1900, 2100)
PERIOD_STEP = 100  # 2024-03 and 2024Q3 are read as 202403


class Cycle(NamedTuple):
    """A part of the calendar that comes round again. A `slow` one takes a year."""

    highest: int
    slow: bool
    names: str  # a pattern for the end of its column's name


# From the slowest to the fastest. Each may count from 0 or from 1.
CYCLES = {
    "quarter": Cycle(4, True, "quarter|qtr"),
    "month": Cycle(12, True, "month(ofyear)?|mnth|mon"),
    "week": Cycle(53, True, "week(ofyear)?|wk|woy"),
    "day of year": Cycle(366, True, "dayofyear|doy|yday"),
    "day of week": Cycle(7, False, "weekday|dayofweek|dow|wday|day"),
    "day": Cycle(31, False, "day(ofmonth)?|dom|mday"),
    "hour": Cycle(24, False, "hour(ofday)?|hr"),
}
_YEAR_NAME = re.compile(r"(year|yr)$")
_TIME_UNIT = re.compile(r"(^|_)(second|minute|hour|day|week|month|period|step|time)s?(_|$)")
_PERIOD = re.compile(r"((?:19|20)\d\d)[-/ ._]?[qwmh]?(\d\d?)")
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_NAMES = {name: number for number, name in [*enumerate(_MONTHS.split(), 1), *enumerate(_WEEKDAYS.split())]}
_NUMBER_OF_NAME = _NAMES | {name[:3]: number for name, number in _NAMES.items()} | {"sept": 9}


@dataclass(frozen=True)
class Clock:
    """How a clock ran in the reference.

    Attributes
    ----------
    cycle
        A key of `CYCLES`, or None for a counter.
    low, high
        Its range.
    middle, recent, last
        Its values half way, near the end, and at the end.
    step
        The largest gap between its values.
    standstill
        The most rows in a row that had one value.
    parts
        The parts of the date that it equals, each with the number to add to that part.
    """

    cycle: str | None
    low: float
    high: float
    middle: float
    recent: float
    last: float
    step: float
    standstill: int
    parts: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Timing:
    """A table's order of time. The default is that of a table without one.

    Attributes
    ----------
    in_order
        Whether the rows could be put in order.
    date
        The date column that ordered them, if any.
    days
        Its first, middle and last date, in days since 1970.
    clocks
        The clocks, by name.
    sorted_by
        The columns that the order sorts. A table that covers the same time is spread alike in them.
    example
        A date as its text has it, which shows whether the day or the month comes first.
    """

    in_order: bool = False
    date: Any = None
    days: list[float] = field(default_factory=list)
    clocks: dict[Any, Clock] = field(default_factory=dict)
    sorted_by: list[Any] = field(default_factory=list)
    example: str | None = None

    def read_days(self, column: "pd.Series[Any]") -> Floats | None:
        """New rows' dates, with NaN for those that are written unlike the others. None if none is a date."""
        if self.example is None or kind_of(column) != "text":
            return days_of(column)

        def as_the_example(texts: "pd.Series[Any]") -> Floats | None:
            days = days_of(pd.concat([pd.Series([self.example], dtype=TEXT), texts], ignore_index=True))
            return None if days is None else days[1:]

        texts = column.astype(TEXT)
        for read in (as_the_example, days_of):
            if (days := read(texts)) is not None:
                return days
        shapes = texts.str.replace(r"\d+", "0", regex=True).str.replace(r"[A-Za-z]+", "a", regex=True)
        is_usual = (
            (shapes == shapes.mode()[0]).to_numpy() if shapes.notna().any() else shapes.notna().to_numpy()
        )
        return as_the_example(texts.where(is_usual)) if is_usual.any() else None


def clock_numbers(cells: Floats, levels: list[Any]) -> Floats:
    """Encoded cells as a clock shows them. Levels that are no part of a calendar become infinite."""
    if not levels:
        return cells
    numbers = np.array([*map(_calendar_number, levels), np.nan])
    return np.asarray(numbers[np.nan_to_num(cells, nan=-1).astype(np.int64)])


def _calendar_number(level: Any) -> float:
    """Read a level such as `March`, `Tue`, `Q1`, `2024-03` or `7`."""
    text = str(level).strip().lower()
    if not isinstance(level, str):
        return float(level)
    if period := _PERIOD.fullmatch(text):
        return int(period[1]) * PERIOD_STEP + int(period[2])
    if number := re.fullmatch(r"(?:q|w|fy)?(\d+)", text):
        return int(number[1])
    return _NUMBER_OF_NAME.get(text, np.inf)


def days_of(column: "pd.Series[Any]") -> Floats | None:
    """A date column in days since 1970, or None if it does not hold dates."""
    dates = dates_of(column)
    if dates is None:
        return None
    return np.asarray((dates.to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "D"))


def date_parts(days: Floats) -> dict[str, Floats]:
    """The parts of dates that a column may equal. Those ending in `s` count on from 1970."""
    dates = pd.DatetimeIndex(np.rint(days * 86_400e3).astype("datetime64[ms]"))
    names = ("year", "quarter", "month", "day of year", "day of week", "day", "hour")
    parts = {name: getattr(dates, name.replace(" ", "_")).to_numpy(np.float64) for name in names}
    return parts | {
        "day of week from Sunday": (parts["day of week"] + 1) % 7,
        "months": parts["year"] * 12 + parts["month"],
        "year and months": parts["year"] * PERIOD_STEP + parts["month"],
        "days": np.floor(days),
    }


class _Order(NamedTuple):
    positions: Positions
    date: Any = None
    days: Floats | None = None


def find_timing(
    sample: pd.DataFrame, columns: Mapping[Any, ColumnProfile], cells: Mapping[Any, Floats], time: Any = None
) -> tuple[Timing, Positions]:
    """Find the timing of a table from a sample of its rows, and the positions that put those in order.

    `cells` are the encoded features and label that may be clocks. `time` names the column that orders the
    rows. Without it, the order is that of a date column or of the file, whichever makes more columns rise.
    """
    numbers = {}
    for name, own in cells.items():
        column = columns[name]
        is_short = column.is_number or len(column.values) <= SCREENED_ROWS
        if column.role != "target" and column.present and is_short:
            shown = clock_numbers(own, [] if column.is_number else column.values)
            if not np.isinf(shown).any():
                numbers[name] = shown

    def is_cycle(name: Any) -> bool:
        return name in numbers and _named_cycle(name, numbers[name]) is not None

    orders = list(_orders(sample, columns, time))
    rising = [_rising_columns(numbers, order.positions) for order in orders]
    best = max(range(len(orders)), key=lambda position: len(rising[position]))
    order = orders[best]
    counters = rising[best]
    sorted_levels = _sorted_levels(columns, cells, order.positions)
    if order.date is None and time is None and not counters:
        if (by_calendar := _calendar_order(numbers)) is not None:
            order = _Order(by_calendar)
            counters = _rising_columns(numbers, by_calendar)
            sorted_levels = []
        elif any(len(columns[name].values) < MANY_BATCHES for name in sorted_levels if not is_cycle(name)):
            return Timing(), np.arange(len(sample))

    rows = next(iter(columns.values()))
    scale = (rows.present + rows.missing) / len(sample)
    clocks = dict(_clocks(numbers, counters, order, scale))
    days = [] if order.days is None else np.nanquantile(order.days, [0, 0.5, 1]).tolist()
    sorted_by = list(dict.fromkeys([*counters, *sorted_levels]))
    return Timing(True, order.date, days, clocks, sorted_by, _example(sample, order)), order.positions


def _example(sample: pd.DataFrame, order: _Order) -> str | None:
    if order.days is None or kind_of(sample[order.date]) != "text":
        return None
    latest_day = np.nanargmax(date_parts(_screened(order.days))["day"])
    return str(_screened(sample[order.date].array)[latest_day])


def _orders(sample: pd.DataFrame, columns: Mapping[Any, ColumnProfile], time: Any) -> Iterator[_Order]:
    """The orders that may be that of time, the likeliest first."""
    dated = []
    for name, column in columns.items():
        is_filled = column.present > 9 * column.missing
        may_be_time = column.role == "carried" and is_filled and not says_other_time(words_of(name))
        if name == time or (time is None and may_be_time):
            head = sample[name].dropna().iloc[:20]  # which spares reading all of a column of free text
            days = None if days_of(head) is None else days_of(sample[name])
            if days is not None:
                dated.append(_Order(np.argsort(days, stable=True), name, days))
    if time is not None:
        yield from dated or [_Order(np.argsort(sample[time].rank().to_numpy(), stable=True))]
        return

    def likelihood(order: _Order) -> tuple[bool, float]:
        """Files are mostly sorted by their rows' own date, and that of signing up is earlier."""
        assert order.days is not None
        return rises(_screened(order.days)), float(np.nanmedian(order.days))

    yield from sorted(dated, key=likelihood, reverse=True)
    yield _Order(np.arange(len(sample)))
    yield _Order(np.arange(len(sample))[::-1])


def _screened(values: Any) -> Any:
    return values[:: 1 + len(values) // SCREENED_ROWS]


def rises(values: Floats) -> bool:
    """Whether values in order of time rise as a counter does."""
    lag = max(len(values) // LAG, 1)
    up = np.count_nonzero(values[lag:] > values[:-lag])
    down = np.count_nonzero(values[lag:] < values[:-lag])
    return bool(len(values) >= LAG and up >= max(lag, RISING * (up + down)))


def _rising_columns(numbers: Mapping[Any, Floats], order: Positions) -> list[Any]:
    return [name for name, values in numbers.items() if rises(values[_screened(order)])]


def _sorted_levels(
    columns: Mapping[Any, ColumnProfile], cells: Mapping[Any, Floats], order: Positions
) -> list[Any]:
    """The categories, the label among them, in which no level comes back once the next has begun."""
    found = []
    for name, own in cells.items():
        if not columns[name].is_number and 1 < len(columns[name].values) <= len(order) // 3:
            levels = own[order][~np.isnan(own[order])]
            if 0 < np.count_nonzero(np.diff(levels)) < len(columns[name].values):
                found.append(name)
    return found


def counts_time(name: Any) -> bool:
    """Whether a column's name has a unit of time in it."""
    return bool(_TIME_UNIT.search(words_of(name)))


def _name_of(name: Any) -> str:
    """The letters of a name that may be a calendar part's. `birth_year` and `hours_per_week` are not."""
    words = words_of(name)
    if says_other_time(words) or "per" in words.split("_"):
        return ""
    return re.sub(r"[^a-z]|(num|number|no|name)$", "", words)


def _range(values: Floats) -> tuple[float, float]:
    return float(np.fmin.reduce(values)), float(np.fmax.reduce(values))


def _is_whole(values: Floats) -> bool:
    return not (values % 1 > 0).any()


def _is_named_year(name: Any, values: Floats) -> bool:
    if not _YEAR_NAME.search(_name_of(name)):
        return False
    low, high = _range(values)
    return YEARS[0] <= low and high <= YEARS[1] and _is_whole(values)


def _named_cycle(name: Any, values: Floats) -> str | None:
    """The cycle that a column's name and range fit."""
    letters = _name_of(name)
    for key, cycle in CYCLES.items():
        if re.search(rf"({cycle.names})$", letters) and not letters.endswith(("holiday", "workingday")):
            low, high = _range(values)
            if low >= 0 and high <= cycle.highest and _is_whole(values):
                return key
    return None


def _calendar_order(numbers: Mapping[Any, Floats]) -> Positions | None:
    """The order of a shuffled table by its year, month and day. None if it has none, or is not shuffled."""
    keys = [values for name, values in numbers.items() if _is_named_year(name, values)][:1]
    cycles = {_named_cycle(name, values): values for name, values in numbers.items()}
    keys += [cycles[key] for key, cycle in CYCLES.items() if cycle.slow and key in cycles]
    keys += [values for values in numbers.values() if _holds_periods(values)][:1]
    varying = [values for values in keys if np.ptp(_range(values))]
    if not varying or all(map(_lingers, varying)):
        return None
    if "day" in cycles:
        keys.append(cycles["day"])
    return np.lexsort(keys[::-1])


def _holds_periods(values: Floats) -> bool:
    low, high = _range(_screened(values))
    within_years = YEARS[0] * PERIOD_STEP < low and high < YEARS[1] * PERIOD_STEP
    return within_years and _is_whole(values) and not (values % PERIOD_STEP > CYCLES["week"].highest).any()


def _lingers(values: Floats) -> bool:
    """Whether a column changes between neighbouring rows far less often than in random order."""
    shares = run_lengths(np.sort(values))[1] / len(values)
    changes = np.count_nonzero(values[1:] != values[:-1])
    return bool(changes <= len(values) * (1 - (shares**2).sum()) / 2)


def _clocks(
    numbers: Mapping[Any, Floats], counters: list[Any], order: _Order, scale: float
) -> Iterator[tuple[Any, Clock]]:
    parts = {} if order.days is None else date_parts(_screened(order.days))
    for name, values in numbers.items():
        cycle = _named_cycle(name, values)
        is_year = _is_named_year(name, values)
        equal = _equal_parts(_screened(values), parts, "year" if is_year else cycle)
        if not (equal or name in counters or ((cycle or is_year) and _lingers(values[order.positions]))):
            continue
        ordered = values[order.positions]
        clock = clock_of(ordered[~np.isnan(ordered)], scale)
        cycle = cycle or next((key for key in CYCLES if key in equal or f"{key} from Sunday" in equal), None)
        if cycle is None and clock.low in (0, 1):  # a counter that has reached December may start again
            cycle = next((key for key in ("quarter", "month") if clock.high == CYCLES[key].highest), None)
        yield name, replace(clock, cycle=cycle, parts=equal)


def clock_of(ordered: Floats, scale: float) -> Clock:
    """Describe a counter from a sample of its values in order, each of which stands for `scale` rows."""
    distinct = np.unique(ordered)
    least_step = PERIOD_STEP if _holds_periods(distinct) else 1.0 if _is_whole(distinct) else 0.0
    return Clock(
        cycle=None,
        low=float(distinct[0]),
        high=float(distinct[-1]),
        middle=float(ordered[len(ordered) // 2]),
        recent=float(ordered[int(RECENT * len(ordered))]),
        last=float(ordered[-1]),
        step=float(np.diff(distinct).max(initial=least_step)),
        standstill=round(run_lengths(ordered)[1].max() * scale),
    )


def _equal_parts(values: Floats, parts: Mapping[str, Floats], named: str | None) -> dict[str, float]:
    """The parts of the date from which a column differs by one number. One or two values prove nothing."""
    equal = {}
    for key, part in parts.items():
        differences = values - part
        known = ~np.isnan(differences)
        if not known.any() or np.ptp(differences[known]):
            continue
        offset = float(differences[known][0])
        is_plausible = key.endswith("s") or key == "year" or abs(offset) <= 1
        if is_plausible and (len(np.unique(part[known])) > 2 or (key == named and offset == 0)):
            equal[key] = offset
    return equal
