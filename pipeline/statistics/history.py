"""What a column did within the reference: how alike related rows are, and which values came and went.

Rows of one patient or of one week are alike, and so are less evidence than as many independent rows. The
measure is the intraclass correlation: 0 for independent rows, and 1 if a set of rows counts as one.
"""

from dataclasses import dataclass, field, replace
from math import log
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Floats, Mask, Positions, safe_divide
from ..validation.entities import entity_codes
from .column_profile import Buckets, ColumnProfile

FEWEST_WINDOWS = 8  # the longest window is an eighth of the table; fewer would show no spread
SHORTEST_WINDOW = 4  # rows of the sample
FEWEST_ANSWERS = 10  # of yes and of no, for a correlation to be measured
CORRELATION_Z = 3.0  # a correlation that chance explains within so many deviations counts as 0
PERIODS = 32  # in which bursts and arrivals are counted
BURST_RATIO = 4  # a value bursts if it is this many times as common as it was before
IMPROBABLE = 1e-4  # a burst or an absence that rows in random order would show this seldom is real
FOLLOWED_VALUES = 250  # the commonest values, whose absences are measured
FOLLOWED_SHARE = 0.002  # a rarer value may vanish without being a fault


@dataclass(frozen=True)
class Correlation:
    """The intraclass correlation within groups, and within windows of time.

    `windows[i]` is for windows of 1 / (FEWEST_WINDOWS * 2**i) of the table.
    """

    groups: float = 0.0
    windows: list[float] = field(default_factory=list)

    def within(self, share: float) -> float:
        """The correlation within a window that has this share of the table's rows."""
        if not self.windows:
            return 0.0
        halvings = -np.log2(share * FEWEST_WINDOWS)
        return float(np.interp(halvings, np.arange(len(self.windows)), self.windows))


@dataclass(frozen=True)
class History:
    """A column's past. The default is that of independent rows. Lengths count rows of the whole table.

    Attributes
    ----------
    values, missing
        How alike related rows are in their values, and in lacking one.
    start
        The rows before the column's first value, if it was added late.
    lull
        The longest run of missing cells since then, if that is more than chance.
    burst
        The most rows of one period that had a value which was rare until then.
    arrivals
        The largest share of a period's values that were levels not seen before, beyond chance.
    singles
        The share of the values whose level occurs in one group only.
    absences
        Pairs of a common value and its longest absence, where that is more than chance.
    standstill
        The longest run of the commonest value, if that is more than chance.
    """

    values: Correlation = Correlation()
    missing: Correlation = Correlation()
    start: int = 0
    lull: int = 0
    burst: int = 0
    arrivals: float = 0.0
    singles: float = 0.0
    absences: list[list[float]] = field(default_factory=list)
    standstill: int = 0

    def absence_of(self, value: float) -> float:
        """The longest absence of an encoded value, or 0 if chance explains it."""
        return next((rows for absent, rows in self.absences if absent == value), 0)


def learn_history(column: ColumnProfile, cells: Floats, groups: Positions | None, in_order: bool) -> History:
    """Learn from a sample of a column's encoded `cells`, which are `in_order` of time or in none."""
    buckets = Buckets.of(column)
    windows = _window_counts(buckets, cells) if in_order else []
    by_group = None if groups is None else buckets.count(cells, groups, int(groups.max()) + 1)

    def correlation(answers: Positions, asked: Positions) -> Correlation:
        def of(counts: Positions) -> float:
            return intraclass_correlation(counts @ answers, counts @ asked)

        by_window = list(map(of, windows))
        # Few long windows may not show what many short ones do, and two halves are at least half as alike.
        for position in reversed(range(len(by_window) - 1)):
            by_window[position] = max(by_window[position], by_window[position + 1] / 2)
        return Correlation(0.0 if by_group is None else of(by_group), by_window)

    is_present = np.arange(len(buckets.marks) + 2) > 0
    values = correlation(buckets.questions(), is_present.astype(np.int64))
    present = ~np.isnan(cells)
    singles = 0.0 if groups is None or column.is_number else _singles(cells[present], groups[present])
    scale = (column.present + column.missing) / len(cells)

    start = int(present.argmax()) if in_order and _absence(present) else 0
    if start:  # what is missing before a column was added says nothing of its gaps since
        windows = _window_counts(buckets, cells[start:])
    missing = Correlation()
    if not present.all():
        missing = correlation(~is_present[:, None] * 1, np.ones(len(is_present), np.int64))
    lull = _absence(present[start:]) if in_order else 0
    history = History(values, missing, round(start * scale), round(lull * scale), singles=singles)
    if not (in_order and present.any() and column.values):
        return history

    codes, distinct = pd.factorize(cells[present])
    counts = np.bincount(codes)
    common = np.argsort(-counts, stable=True)[:FOLLOWED_VALUES]
    followed = common[counts[common] > max(FOLLOWED_SHARE * len(codes), 1)]
    absences = {float(distinct[code]): _absence(codes == code) for code in followed}
    return replace(
        history,
        burst=round(_burst(codes) * scale),
        arrivals=0.0 if column.is_number else _arrivals(codes),
        absences=[[value, round(rows * scale)] for value, rows in absences.items() if rows],
        standstill=round(_absence(codes != common[0]) * scale),
    )


def intraclass_correlation(yes: Positions, sizes: Positions) -> float:
    """The largest correlation of any question's answers within sets of rows, or 0 if chance explains it.

    `yes` counts the answers, in shape (sets, questions). The estimate is that of a one-way analysis of
    variance, and the test is Pearson's, with Wilson and Hilferty's approximation of chi-square.
    """
    yes = yes[sizes > 0]
    sizes = sizes[sizes > 0]
    rows = sizes.sum()
    totals = yes.sum(axis=0)
    measurable = np.minimum(totals, rows - totals) >= FEWEST_ANSWERS
    if not 1 < len(sizes) < rows or not measurable.any():
        return 0.0
    share = totals[measurable] / rows
    deviations = yes[:, measurable] - sizes[:, None] * share
    freedom = len(sizes) - 1
    dispersion = float(((deviations**2 / sizes[:, None]).sum(axis=0) / (share * (1 - share))).max()) / freedom
    variance = 2 / (9 * freedom) * (1 - len(sizes) / rows)
    if dispersion < (1 - variance + CORRELATION_Z * variance**0.5) ** 3:
        return 0.0
    usual_size = (rows - (sizes**2).sum() / rows) / freedom
    return round(float(np.clip((dispersion - 1) / max(usual_size - 1, 1e-9), 0, 1)), 6)


def group_numbers(column: "pd.Series[Any]") -> Positions:
    """Number the groups that a column names. A row without a group is one of its own."""
    try:
        numbers = entity_codes(column)
    except (TypeError, NotImplementedError):  # lists, which name no one
        return np.arange(len(column))
    alone = numbers < 0
    numbers[alone] = numbers.max(initial=-1) + 1 + np.arange(alone.sum())
    return numbers


def group_size(groups: Positions) -> float:
    """The mean size of a row's group, in which large groups count for more."""
    return float((np.bincount(groups) ** 2).sum() / len(groups)) if len(groups) else 1.0


def _window_counts(buckets: Buckets, cells: Floats) -> list[Positions]:
    """The buckets' counts in the longest windows, in their halves, and so on."""
    if len(cells) < FEWEST_WINDOWS * SHORTEST_WINDOW:
        return []
    windows = FEWEST_WINDOWS * 2 ** int(np.log2(len(cells) / FEWEST_WINDOWS / SHORTEST_WINDOW))
    counts = [buckets.count(cells, np.arange(len(cells)) * windows // len(cells), windows)]
    while len(counts[0]) > FEWEST_WINDOWS:
        counts.insert(0, counts[0][0::2] + counts[0][1::2])
    return counts


def _absence(occurs: Mask) -> int:
    """The longest stretch without an occurrence, or 0 if rows in random order would have one as long."""
    positions = np.flatnonzero(occurs)
    longest = int(np.diff(positions, prepend=-1, append=len(occurs)).max()) - 1
    if not len(positions):
        return 0
    log_chance = log(len(positions) + 1) + len(positions) * log(1 - longest / len(occurs))
    return longest if log_chance < log(IMPROBABLE) else 0


def _by_period(codes: Positions) -> tuple[Positions, Positions, Positions]:
    """For each value in each period that has it: the period, its count there, and its count before."""
    keys, counts = np.unique(
        codes * PERIODS + np.arange(len(codes)) * PERIODS // len(codes), return_counts=True
    )
    values, periods = np.divmod(keys, PERIODS)
    running = counts.cumsum() - counts
    return periods, counts, running - running[values.searchsorted(values)]


def _burst(codes: Positions) -> int:
    periods, counts, before = _by_period(codes)
    expected = safe_divide(before + 1, periods)
    # Chernoff's bound on the tail of a Poisson count.
    log_chance = counts - expected - counts * np.log(np.maximum(safe_divide(counts, expected), 1))
    bursts = (periods >= PERIODS // 4) & (counts >= BURST_RATIO * expected) & (log_chance < log(IMPROBABLE))
    return int(counts[bursts].max(initial=0))


def _arrivals(codes: Positions) -> float:
    periods, counts, before = _by_period(codes)
    arrived = np.bincount(periods, counts * (before == 0), PERIODS)
    # Good and Turing: by chance, a row has a new level as often as the earlier rows have one of their own.
    singles = np.bincount(periods, ((before == 0) & (counts == 1)) * 1 - (before == 1), PERIODS).cumsum()
    later = np.arange(PERIODS // 4, PERIODS)
    expected = singles[later - 1] / later
    excess = arrived[later] - expected
    beyond_chance = excess > CORRELATION_Z * np.sqrt(expected + 1)
    return round(float(excess[beyond_chance].max(initial=0)) * PERIODS / len(codes), 6)


def _singles(levels: Floats, groups: Positions) -> float:
    if not len(levels):
        return 0.0
    groups_of_level = pd.Series(groups).groupby(levels).transform("nunique")
    return round(float((groups_of_level == 1).mean()), 6)
