"""Find levels of a category that fix a number, such as a plan under which a fee is always 0."""

from collections.abc import Collection

import numpy as np

from ..._utils.arrays import Positions
from ...preprocessing.rows import Rows
from ..levels import Levels
from .evidence import MAX_EXCEPTIONS, is_convincing
from .kinds import FixedValue

MIN_ROWS = 8  # of a level
# Among many shops or customers, a few always have one value without that being a rule. So the fixing levels
# of a category with more than this many must cover a large share of the rows.
FEW_LEVELS = 12
MIN_COVERAGE = 0.5


def find_fixed_values(
    rows: Rows, columns: Positions, conditions: Positions, explained: Collection[frozenset[int]]
) -> list[FixedValue]:
    """Return a rule for each pair of a condition column and a number column that some of its levels fix.

    The `explained` pairs are left out.
    """
    if not len(conditions):
        return []
    values = np.ascontiguousarray(rows.values[:, columns].T)
    repeating = (np.diff(np.sort(values, axis=1)) == 0).sum(axis=1) >= MIN_ROWS - 1
    values = values[repeating]
    columns = columns[repeating]
    present = ~np.isnan(values)
    complete = present.all()
    positions = np.where(present[:1] if complete else present, np.arange(len(rows)), len(rows) - 1)
    found = []
    for by in conditions.tolist() if len(columns) else ():
        levels = Levels.of_column(rows, by)
        # A level's first value stands for it, as few are exceptions.
        firsts = np.take_along_axis(values, levels.low(positions).astype(np.int64), axis=1)
        matches = levels.total(values == firsts.take(levels.index, axis=1))
        counts = levels.sizes * np.ones_like(matches) if complete else levels.total(present)
        fixed = (matches >= MIN_ROWS) & (matches >= (1 - MAX_EXCEPTIONS) * counts) & ~np.isnan(levels.names)
        candidates = len(rows.values.T) * len(conditions) * len(levels.names)
        for slot in np.flatnonzero(fixed.any(axis=1)):
            if frozenset((by, int(columns[slot]))) in explained:
                continue
            ordered = np.sort(values[slot, present[slot]])
            alike = ordered.searchsorted(firsts[slot], "right") - ordered.searchsorted(firsts[slot])
            chances = 1 - alike / len(ordered)
            sizes = counts[slot].astype(np.int64)
            exceptions = sizes - matches[slot].astype(np.int64)
            which = [
                level
                for level in np.flatnonzero(fixed[slot])
                if is_convincing(sizes[level] - 1, exceptions[level], chances[level], candidates**2)
            ]
            common = len(levels.names) <= FEW_LEVELS or sizes[which].sum() >= MIN_COVERAGE * len(ordered)
            if which and common:
                found.append(FixedValue(by, int(columns[slot]), levels.names[which], firsts[slot, which]))
    return _without_repeats(found, rows)


def _without_repeats(rules: list[FixedValue], rows: Rows) -> list[FixedValue]:
    """Drop the rules that fix a column only in rows in which a wider rule does."""
    covered = {rule: rule.covered(rows) for rule in rules}
    fixed = {rule.column: np.zeros(len(rows), bool) for rule in rules}
    kept = set()
    for rule in sorted(rules, key=lambda rule: -covered[rule].sum()):
        if (covered[rule] & ~fixed[rule.column]).any():
            kept.add(rule)
            fixed[rule.column] |= covered[rule]
    return [rule for rule in rules if rule in kept]
