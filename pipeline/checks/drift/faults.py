"""Faults: changes that no population makes by itself, and that so matter even in 1% of the rows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from math import inf, sqrt
from typing import Any

import numpy as np

from ..._utils.arrays import Floats, Mask
from ...errors import listing
from ...statistics.column_profile import COMMON_VALUES
from ...statistics.history import PERIODS, History
from .evidence import (
    FAULT_RATIO,
    FAULT_SHARE,
    LEAST_SHIFT,
    Change,
    ColumnChange,
    Share,
    is_surge,
    shown_number,
)

# A value is far out if it lies beyond the reference's range by a margin, which is a share of that range. The
# range is also taken without its tails, as the reference may have outliers of its own.
MARGIN_BY_TAIL = {0.0: 0.25, 0.001: 0.25, 0.005: 0.5, 0.02: 1.0}
ABSURD = 10  # times the range; not even a long tail reaches so far beyond it
FEW_VALUES = 20  # a number with no more than these is a set of codes, in which any new value stands out
SPIKE_HEIGHT = 3  # among many numbers, a sentinel is this many times as common as its neighbours
GAP_RATIO = 2  # gaps come from the pipeline and not from the population, so a smaller surge counts
USUAL = 2  # what the reference itself has shown is no fault, up to this many times its size
VANISHED = 0.1  # of a value's share; what is left may be rows from before the fault
MOSTLY_FILLED = 0.25  # a column that lacked fewer of its cells must not go empty, even if it once did


def missing_changes(column: ColumnChange) -> Iterator[Change]:
    """The share of missing cells surged, or moved."""
    before, after = column.missing
    if before.value == after.value:
        return
    outlasts = before.value <= MOSTLY_FILLED or column.design.new_rows > USUAL * column.history.lull
    is_emptied = outlasts and after.rest.value <= VANISHED * before.rest.value
    effects = column.design.effects(column.history.missing, len(column.cells), over_time=not is_emptied)
    surged = is_surge(before, after, GAP_RATIO) and column.differ(before, after, effects)
    if surged or column.has_moved(before, after, effects):
        size = abs(after.value - before.value)
        yield Change("missing", size, f"{after} of its values are now missing, against {before}")


def impossible_values(column: ColumnChange) -> Iterator[Change]:
    """Numbers that are infinite, far from all usual ones, or fractions where all were whole."""
    total = len(column.ordered)
    if np.isinf(column.ordered[[0, -1]]).any():
        share = Share(np.isinf(column.ordered).sum(), total)
        yield Change("impossible", share.value, f"{share} of its values are infinite")
        return
    found = [change for tail in MARGIN_BY_TAIL for change in _far_out(column, tail)]
    if found:
        yield max(found, key=lambda change: round(change.size, 2))
    elif column.old.role == "integer" and (np.trunc(column.ordered) != column.ordered).any():
        fractions = np.abs(column.cells - np.trunc(column.cells)) > 0
        share = Share(fractions.sum(), total)
        if column.is_fault(Share(0, column.old.present), share, fractions):
            example = _example(np.sort(column.cells[fractions]))
            message = f"{share} of its values are fractions, such as {example}, where all were whole"
            yield Change("impossible", share.value, message)


def _far_out(column: ColumnChange, tail: float) -> Iterator[Change]:
    """Values beyond the fences around the reference's range, from which so large a `tail` is cut."""
    old = column.old
    low = old.edge_at(tail * old.present)
    high = old.edge_at((1 - tail) * old.present)
    if low == high and tail:
        return
    margin = MARGIN_BY_TAIL[tail]
    if column.design.is_window:  # a column that wanders may wander on
        margin += sqrt(column.history.values.within(column.design.share)) * max(1, 2 * column.design.share)

    def between(start: float, stop: float, where: str, usual_from: float) -> Iterator[Change]:
        """Judge the values that are over `start` and under `stop`."""
        values = column.ordered[
            column.ordered.searchsorted(start, "right") : column.ordered.searchsorted(stop)
        ]
        after = Share(len(values), len(column.ordered))
        if after.value < FAULT_SHARE:
            return
        before = Share(old.below(stop) - old.up_to(start), old.present)
        affected = (column.cells > start) & (column.cells < stop)
        # One group may be odd by nature, but not negative among amounts, nor whole ranges away.
        middle = values[len(values) // 2]
        is_absurd = middle < 0 <= low or max(low - middle, middle - high) > ABSURD * (high - low) > 0
        judged = replace(column, history=History()) if is_absurd and not tail else column
        if judged.is_fault(before, after, affected, tests=len(MARGIN_BY_TAIL)):
            usual = f"{shown_number(usual_from)} to {shown_number(high)}"
            message = f"{after} of its values are far {where} the usual {usual}, such as {_example(values)}"
            yield Change("impossible", after.value, message)

    reach = margin * (high - low)
    yield from between(high + reach * 0.999, inf, "above", low)  # 6 is far above a scale of 1 to 5
    yield from between(-inf, max(low - reach, 0) if low >= 0 else low - reach, "below", low)

    # An amount in a larger unit is not far from the others by difference, but by ratio.
    zeros = old.up_to(0.0)
    if low >= 0 and zeros < old.present:
        least = old.edge_at(zeros + max(tail * (old.present - zeros), 1))
        yield from between(0, least / (1 + 4 * margin), "below", least)


def _example(ordered: Floats) -> str:
    return shown_number(ordered[len(ordered) // 2])


def sentinels(column: ColumnChange) -> Iterator[Change]:
    """One value that was rare or unknown is now common, as a placeholder or a default is."""
    values, counts = column.distinct
    is_common = (counts >= max(FAULT_SHARE * len(column.ordered), 2)) & np.isfinite(values)
    if is_common.any() and _has_many_numbers(column):
        is_common &= _stand_out(column)
    common = np.flatnonzero(is_common)

    usual_burst = _allowed(column, column.history.burst) / column.design.new_rows
    tests = min(len(values), round(1 / FAULT_SHARE))
    for value in values[common[np.argsort(-counts[common], stable=True)]]:
        before, after = column.shares_of(value)
        if column.old.is_number and value not in column.old.counted[0]:
            before = Share(min(before.part, _most_of_an_uncounted_value(column)), before.total)
        if not is_surge(before, after) or after.value < FAULT_RATIO * before.value:
            continue
        if before.value >= FAULT_SHARE:
            is_unusual = column.differ(before, after, column.effects(), tests)
        else:
            is_unusual = after.value * len(column.ordered) / len(column.cells) > usual_burst
        if is_unusual and column.is_fault(before, after, column.cells == value, tests):
            was = _hardly_any(column, value, before)
            message = f"{column.shown(value)} is now in {after} of {column.population}, against {was}"
            is_new_level = not column.old.is_number and not before.part
            yield Change("new category" if is_new_level else "sentinel", after.value - before.value, message)
            return


def _allowed(column: ColumnChange, most_in_a_period: float) -> float:
    """How much of something is usual in the new rows. Few periods are like the reference's worst one."""
    if not column.design.is_window:
        return 0.0
    return USUAL * most_in_a_period * sqrt(max(column.design.share * PERIODS, 1))


def _hardly_any(column: ColumnChange, value: float, share: Share) -> str:
    is_bound = column.old.is_number and share.part and value not in column.old.counted[0]
    return f"at most {share}" if is_bound else str(share)


def _has_many_numbers(column: ColumnChange) -> bool:
    return column.old.is_number and len(column.old.values) > FEW_VALUES


def _stand_out(column: ColumnChange) -> Mask:
    """Which distinct numbers are far more common than their neighbours, or lie apart beyond the old range."""
    values, counts = column.distinct
    padded = np.concatenate([[0], counts, [0]])
    is_spike = counts >= SPIKE_HEIGHT * np.maximum(padded[:-2], padded[2:])
    gaps = np.concatenate([[np.inf], np.diff(values), [np.inf]])
    is_apart = np.minimum(gaps[:-1], gaps[1:]) > SPIKE_HEIGHT * np.median(gaps)
    is_outside = (values < column.old.edge_at(0)) | (values > column.old.edge_at(np.inf))
    return np.asarray(is_spike | (is_apart & is_outside))


def _most_of_an_uncounted_value(column: ColumnChange) -> float:
    """The commonest numbers are all counted, so any other is at most as common as the last of them."""
    counts = column.old.counted[1]
    if not column.old.counts_common_values:
        return np.inf
    return float(np.sort(counts)[-COMMON_VALUES]) if len(counts) >= COMMON_VALUES else float(counts.min())


def respelled_levels(column: ColumnChange) -> Iterator[Change]:
    """New levels are known ones in another letter case or punctuation, however freely levels come and go."""
    known = len(column.old.values)
    is_new = column.cells >= known
    if np.count_nonzero(is_new) < FAULT_SHARE * len(column.ordered):
        return
    bare = [
        re.sub(r"[\W_]+", "", level.casefold()) if isinstance(level, str) else level
        for level in column.levels
    ]
    old_counts, new_counts = column.level_counts()
    usual_spelling: dict[Any, int] = {}
    for level in np.argsort(-old_counts[:known], stable=True):
        usual_spelling.setdefault(bare[level], level)
    variants = [level for level, text in enumerate(bare) if usual_spelling.get(text, level) != level]
    before = Share(old_counts[variants].sum(), column.old.present)
    respelled = [level for level in variants if level >= known]
    after = Share(new_counts[respelled].sum(), len(column.ordered))
    if respelled and column.is_fault(before, after, np.isin(column.cells, respelled)):
        level = max(respelled, key=new_counts.__getitem__)
        example = f"{column.shown(level)} for {column.shown(usual_spelling[bare[level]])}"
        yield Change(
            "new category", after.value, f"{after} of its values are spelled anew, such as {example}"
        )


def new_levels(column: ColumnChange) -> Iterator[Change]:
    """More rows have levels that the reference lacks than its own rare and arriving levels predict."""
    old_counts, new_counts = column.level_counts()
    known = len(column.old.values)
    found = Share(new_counts[known:].sum(), len(column.ordered))
    if not found.part:
        return
    # Good and Turing: new levels turn up about as often as the reference has levels with a single row.
    expected = max((old_counts == 1).sum() / column.old.present, column.history.singles)
    expected += _allowed(column, column.history.arrivals) / FAULT_RATIO  # which `is_fault` multiplies again
    usual = Share(min(expected, 1) * column.old.present, column.old.present)
    # A level that was renamed is gone as well.
    largest_gone = old_counts[:known][new_counts[:known] == 0].max(initial=0) / column.old.present
    is_renamed = not expected and largest_gone >= found.value / 2
    if column.is_fault(usual, found, column.cells >= known, signs=2 if is_renamed else 1):
        unseen = [
            column.levels[known + position] for position in np.argsort(-new_counts[known:], stable=True)
        ]
        start = "a category is" if len(unseen) == 1 else f"{len(unseen):,} categories are"
        message = f"{start} new, in {found} of {column.population}: {listing(unseen, 3)}"
        yield Change("new category", found.value, message)


def vanished_values(column: ColumnChange) -> Iterator[Change]:
    """The column is stuck at one value, or a value that was always there is gone."""
    values, counts = column.old.counted
    effects = column.effects(over_time=False)

    def is_gone(before: Share, after: Share, absence: float, tests: int = 1) -> bool:
        outlasts = not column.design.is_window or column.design.new_rows > USUAL * absence
        return (
            outlasts
            and after.value <= VANISHED * before.value
            and column.differ(before, after, effects, tests)
        )

    commonest = values[counts.argmax()]
    before, after = column.shares_of(commonest)
    if before.rest.part and is_gone(before.rest, after.rest, column.history.standstill):
        yield taken_over(column, commonest)
        return

    # One number among many is gone whenever the range moves a little.
    least = LEAST_SHIFT if _has_many_numbers(column) else FAULT_SHARE
    by_count = np.argsort(-counts, stable=True)
    common = by_count[counts[by_count] >= least * column.old.present]
    new_shares = column.new_counts(values[common]) / len(column.ordered)
    thin = values[common[new_shares <= VANISHED * counts[common] / column.old.present]]
    gone = [v for v in thin if is_gone(*column.shares_of(v), column.history.absence_of(v), len(common))]
    if gone:
        before, after = column.shares_of(gone[0])
        how = f"is nearly gone, in {after} of {column.population}, against {before}"
        if not after.part:
            how = f"is gone, and was in {before} of {column.population}"
        others = f", as are {len(gone) - 1:,} more values" if len(gone) > 1 else ""
        yield Change("vanished", before.value - after.value, f"{column.shown(gone[0])} {how}{others}")


def taken_over(column: ColumnChange, value: float) -> Change:
    """Say that one value now fills the column."""
    before, after = column.shares_of(value)
    was = _hardly_any(column, value, before)
    message = (
        f"one value took over: {column.shown(value)} is in {after} of {column.population}, against {was}"
    )
    return Change("one value", after.value - before.value, message)
