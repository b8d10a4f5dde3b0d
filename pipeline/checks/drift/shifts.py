"""Shifts: changes of a whole distribution, of the label's rates, or of a feature's relation to the label."""

from collections.abc import Iterator, Sequence
from math import log
from typing import Any

import numpy as np

from ..._utils.arrays import Floats, Positions
from ...statistics.column_profile import Buckets
from .evidence import EFFECT, LEAST_SHIFT, Change, ColumnChange, Effects, Share, cohens_h, shown_number
from .faults import USUAL, taken_over

# Shifts: changes of a column's whole distribution, which count only if they are large.

DISTANCE = 0.1  # Kolmogorov-Smirnov or total variation
LEAST_FACTOR = 2.0  # by which values must grow or shrink for that to be worth saying
SURELY_A_UNIT = 8.0  # no population grows this much and keeps its shape


def takeover(column: ColumnChange) -> Iterator[Change]:
    """One value now has most rows, and all others together have lost at least two thirds of their share."""
    values, counts = column.distinct
    value = values[counts.argmax()]
    before, after = column.shares_of(value)
    is_large = 3 * after.rest.value <= before.rest.value and cohens_h(before, after) >= EFFECT
    if is_large and column.differ(before, after, column.effects()):
        yield taken_over(column, value)


def level_shift(column: ColumnChange) -> Iterator[Change]:
    """One level's share moved, or many small levels moved together."""
    old, new = column.level_counts()
    gaps = np.abs(old / old.sum() - new / new.sum())
    effects = column.effects()
    tests = min(len(gaps) - 1, round(1 / LEAST_SHIFT))
    for level in np.argsort(-gaps)[: int((gaps >= LEAST_SHIFT).sum())]:
        before, after = column.shares_of(level)
        if column.has_moved(before, after, effects, tests):
            message = f"{column.shown(level)} is now in {after} of {column.population}, against {before}"
            yield Change("shares", float(gaps[level]), message)
            return

    old_size = old.sum() / effects.old
    new_size = new.sum() / effects.new
    pooled = (old + new) / (old.sum() + new.sum())
    by_chance = np.sqrt(pooled * (1 - pooled) * (1 / old_size + 1 / new_size) * 2 / np.pi).sum() / 2
    if column.distance - by_chance >= max(DISTANCE, column.test.largest_ks(old_size, new_size)):
        message = f"{column.distance:.0%} of {column.population} moved between categories"
        yield Change("shares", column.distance, message)


def number_shift(column: ColumnChange) -> Iterator[Change]:
    """The numbers moved. If most are one value, such as 0, its share and the others are compared apart."""
    effects = column.effects()
    commonest = _commonest(column)
    before, after = column.shares_of(commonest)
    views: list[tuple[float | None, float, float]] = [(None, before.total, after.total)]
    if before.value >= 0.5:
        views.insert(0, (commonest, before.rest.part, after.rest.part))
    for without, old_size, new_size in views:
        if not (old_size and new_size):
            continue
        distance = column.distance if without is None else float(np.abs(column.lead(without)).max())
        if distance >= max(DISTANCE, column.test.largest_ks(old_size / effects.old, new_size / effects.new)):
            subject = "values" if without is None else f"values other than {column.shown(without)}"
            yield Change("shift", distance, f"its {subject} moved: {_where_most(column, without)}")
            return
    if column.has_moved(before, after, effects):
        message = f"{column.shown(commonest)} is now in {after} of {column.population}, against {before}"
        yield Change("shares", abs(after.value - before.value), message)


def _commonest(column: ColumnChange) -> float:
    values, counts = column.old.counted
    return float(values[counts.argmax()])


def _where_most(column: ColumnChange, without: float | None) -> str:
    """Say at which edge the two distributions differ most."""
    lead = column.lead(without)
    lead_up_to = lead[1]
    position = int(np.abs(lead_up_to).argmax())
    edge = column.old.counted[0][position]
    others = column.ordered[column.ordered != without]
    if abs(lead[0, 0]) > abs(lead_up_to[position]):
        return f"{lead[0, 0]:.0%} are now below {shown_number(column.old.counted[0][0])}, which was the least"
    now = (others > edge).mean()
    return f"{now:.0%} are now above {shown_number(edge)}, against {abs(now + lead_up_to[position]):.0%}"


def rescaling(column: ColumnChange) -> Change | None:
    """Describe a column that has changed as rescaled, if its size and its spread grew by one factor."""
    commonest = _commonest(column)
    without = commonest if column.shares_of(commonest)[0].value >= 0.5 and commonest == 0 else None
    others = column.ordered[column.ordered != without]
    factor = _common_factor(column.old.typical(without), others)
    if factor is None:
        return None
    distance = float(np.abs(column.lead(without)).max())
    how = f"{roughly(factor)} times as large" if factor > 1 else f"{roughly(1 / factor)} times smaller"
    if _is_another_unit(column, factor):
        return Change("unit", distance, f"the unit seems to have changed: values are about {how}")
    return Change("shift", distance, f"its values moved: they are about {how}")


def _is_another_unit(column: ColumnChange, factor: float) -> bool:
    """A count that merely grew still goes in steps of one. In another unit, its steps change too."""
    if column.old.role == "integer":
        old_step = np.diff(column.old.counted[0]).min(initial=np.inf)
        new_step = np.diff(column.distinct[0]).min(initial=np.inf)
        if abs(log(new_step / old_step / factor)) < log(1.25):
            return True
        if factor > 1 and new_step <= old_step == 1:
            return False
    return abs(log(factor)) >= log(SURELY_A_UNIT)


@np.errstate(all="ignore")  # the squares of extreme numbers overflow, and then nothing is alike
def _common_factor(old: Floats, new: Floats) -> float | None:
    """The factor between two sorted samples, if each quantile has grown by about the same."""
    if not (len(old) and len(new)):
        return None
    steps = np.linspace(0.05, 0.95, 91)
    old, new = (part[(steps * len(part)).astype(int)] for part in (old, new))
    if not (np.isfinite(new).all() and np.ptp(old) and np.ptp(new)):
        return None
    size = float(np.abs(new).mean() / np.abs(old).mean())
    spread = float(new.std() / old.std())
    has_same_sign = old.mean() * new.mean() > 0 or abs(old.mean()) < old.std() / 2
    has_same_shape = np.abs(new / size - old).mean() < np.abs(old).mean() / 3
    grew_alike = abs(np.log(np.divide(size, spread))) < max(log(1.25), abs(np.log(size)) / 5)
    return (
        size
        if has_same_sign and has_same_shape and grew_alike and abs(log(size)) >= log(LEAST_FACTOR)
        else None
    )


def roughly(factor: float) -> str:
    """A factor to two digits."""
    return f"{float(f'{factor:.2g}'):,.15g}"


# Changes in the label's rates, and in a feature's relation to the label.

CLASS_RATIO = 1.5
FEWEST_CLASS_ROWS = 10  # on each side, for a class's relation to a feature to be judged
ODDS_RATIO = 2.5  # by this factor, a question's odds ratio with the class must change
GAP = 0.15  # and by this much, the difference between the class's share of yes and the other rows'


def class_changes(label: ColumnChange) -> Iterator[Change]:
    """A class is new or gone, or its rate changed."""
    old_counts = label.level_counts()[0]
    tests = len(old_counts) - 1  # the last class follows from the others
    for level in np.argsort(old_counts, stable=True):
        before, after = label.shares_of(level)
        low, high = sorted((before.value, after.value))
        is_lasting = label.design.new_rows > USUAL * label.history.absence_of(level)
        effects = label.effects(over_time=low > 0 or not is_lasting)
        if high < CLASS_RATIO * low or not label.differ(before, after, effects, tests):
            continue
        name = label.shown(level)
        rates = f"{after} of {label.population}, against {before}"
        if not before.part:
            yield Change("new class", 1.0, f"class {name} is new, with {after} of {label.population}")
            continue
        if after.part:
            message = f"the rate of class {name} is {roughly(after.value / before.value)} times what it was"
        else:
            message = f"class {name} is gone"
        yield Change("class rate", 1 - low / high, f"{message}: {rates}")
        if len(old_counts) == 2:
            return


def relation_change(
    column: ColumnChange, label: ColumnChange, old: Positions, new: Positions, classes: Sequence[Any]
) -> Iterator[Change]:
    """A feature tells the classes apart otherwise than it did.

    `old` and `new` count the feature's buckets in each of the `classes`. Each yes-or-no question about the
    feature has an odds ratio with each class, which a shift of the feature or of the class's rate leaves
    alone. Woolf's test says whether it changed.
    """
    buckets = Buckets.of(column.old)
    is_missing = np.arange(old.shape[1]) == 0
    yes = np.column_stack([buckets.questions(), is_missing])
    if buckets.is_number and len(buckets.marks) > 3:  # a class may lie at both ends
        yes = np.column_stack([yes, yes[:, 1] - yes[:, len(buckets.marks) - 2]])
    no = 1 - yes
    no[0] = 0  # a missing cell answers only the question whether it is missing

    # A relation varies between sets of rows no more than both of its sides do.
    effects = Effects(*map(min, column.effects(), label.effects()))
    class_sizes = label.old.counted[1][list(classes)]
    tested = range(1, 2) if len(classes) == 2 else range(len(classes))
    critical = column.test.among(len(tested) * yes.shape[1]).z
    for position in tested:
        is_own = np.arange(len(classes)) == position
        # The reference's classes were sampled apart, so the other rows' shares are weighted by their sizes.
        weights = ~is_own * class_sizes / np.maximum(old.sum(axis=1), 1)
        old_counts = np.array([old[position], weights @ old / max(weights.max(), 1e-12)])
        new_counts = np.array([new[position], new[~is_own].sum(axis=0)])
        tables = np.array([[counts @ yes, counts @ no] for counts in (old_counts, new_counts)])
        sizes = tables.sum(axis=1)  # shape (side, own or other, question)
        shares = tables[:, 0] / np.maximum(sizes, 1)
        gaps = shares[:, 0] - shares[:, 1]
        size = np.abs(gaps[1] - gaps[0])
        if size.max() < GAP:
            continue
        logs = np.log(tables + 0.5)
        log_odds_ratios = logs[:, 0, 0] - logs[:, 1, 0] - logs[:, 0, 1] + logs[:, 1, 1]
        change = np.abs(log_odds_ratios[1] - log_odds_ratios[0])
        variance = np.array(effects) @ (1 / (tables + 0.5)).sum(axis=(1, 2))
        is_changed = (change >= log(ODDS_RATIO)) & (size >= GAP) & (change**2 > critical**2 * variance)
        is_changed &= sizes.min(axis=(0, 1)) >= FEWEST_CLASS_ROWS
        if is_changed.any():
            question = int((size * is_changed).argmax())
            before, after = ([Share(share, 1) for share in side[:, question]] for side in shares)
            message = (
                f"its relation to the label changed: it is {_question(column, buckets, question)} in "
                f"{after[0]} of class {label.shown(classes[position])} and {after[1]} of the other rows, "
                f"against {before[0]} and {before[1]}"
            )
            yield Change("relation", min(float(size[question]), 1.0), message)
            return


def _question(column: ColumnChange, buckets: Buckets, position: int) -> str:
    marks = [column.shown(mark) for mark in buckets.marks]
    if position < len(marks):
        return f"above {marks[position]}" if buckets.is_number else marks[position]
    return "missing" if position == len(marks) else f"between {marks[1]} and {marks[-2]}"
