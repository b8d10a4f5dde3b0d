"""Shifts: changes of a column's whole distribution, which count only if they are large."""

from collections.abc import Iterator
from math import log

import numpy as np

from ..._utils.arrays import Floats
from .evidence import EFFECT, LEAST_SHIFT, Change, Comparison, cohens_h, shown_number
from .faults import taken_over

DISTANCE = 0.1  # Kolmogorov-Smirnov or total variation
LEAST_FACTOR = 2.0  # by which values must grow or shrink for that to be worth saying
SURELY_A_UNIT = 8.0  # no population grows this much and keeps its shape


def takeover(column: Comparison) -> Iterator[Change]:
    """One value now has most rows, and all others together have lost at least two thirds of their share."""
    values, counts = column.distinct
    value = values[counts.argmax()]
    before, after = column.shares_of(value)
    is_large = 3 * after.rest.value <= before.rest.value and cohens_h(before, after) >= EFFECT
    if is_large and column.differ(before, after, column.effects()):
        yield taken_over(column, value)


def level_shift(column: Comparison) -> Iterator[Change]:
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


def number_shift(column: Comparison) -> Iterator[Change]:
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


def _commonest(column: Comparison) -> float:
    values, counts = column.old.counted
    return float(values[counts.argmax()])


def _where_most(column: Comparison, without: float | None) -> str:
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


def rescaling(column: Comparison) -> Change | None:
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


def _is_another_unit(column: Comparison, factor: float) -> bool:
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
