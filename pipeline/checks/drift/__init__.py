"""Judge which columns of new rows have drifted from a reference, and say how.

A change counts only if it is both large and significant. Size alone would raise alarms on 50 rows, and
significance alone on five million. Each column is first screened as if its rows were independent. A suspect
is then judged again with its history, which knows how alike related rows are and what is usual for it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...preprocessing.transform import Transform
from ...statistics.column_profile import Buckets, class_numbers
from ...statistics.history import History, group_numbers, group_size
from ...statistics.profile import Profile
from .evidence import FAULT_SHARE, Change, ColumnChange, Design, Share, Significance, is_surge
from .faults import (
    impossible_values,
    missing_changes,
    new_levels,
    respelled_levels,
    sentinels,
    vanished_values,
)
from .shifts import class_changes, level_shift, number_shift, relation_change, rescaling, takeover
from .timekeeping import NewTime, Origin, clock_breaks, counts_on, date_faults, date_mismatch

FALSE_ALARMS = 0.01  # the chance that any feature of an unchanged table is significant
LABEL_FALSE_ALARMS = 0.005  # the label matters most, so it has a test of its own
TESTS_PER_COLUMN = 3
MIN_ROWS_FOR_DRIFT = 30  # with fewer, only the grossest changes can be told from chance
RULE_ROWS = 2**14  # on which rules are checked
LOOSE_RULE_SHARE = 0.02  # of the rows must break a rule that a sound row could break too
WANDERING = 0.25  # a column whose windows of time are this alike moves with time, and takes its rules along


class DriftFinding(NamedTuple):
    """A column, and one `Change` in it."""

    column: Any
    kind: str
    size: float
    message: str


@dataclass(frozen=True)
class JudgedRows:
    """The rows to judge.

    Attributes
    ----------
    sample
        The rows, or a sample of them, in those of the reference's columns that they have.
    rows
        How many they are.
    unreadable
        By column, the cells of the sample that could not be read, and so are missing.
    were_unreadable
        How many such cells the reference had, by the text of their column's name.
    origin
        How they relate to the reference's rows.
    """

    sample: pd.DataFrame
    rows: int
    unreadable: Mapping[Any, list[str]]
    were_unreadable: Mapping[Any, int]
    origin: Origin


class Judgement(NamedTuple):
    """The findings; the columns that moved only as they do with time; and what was compared."""

    findings: list[DriftFinding]
    moving: list[Any]
    columns: dict[Any, ColumnChange]


def find_drift(old: Profile, batch: JudgedRows, transform: Transform) -> Judgement:
    """Judge each column of the batch. `transform` is that of the reference."""
    columns, time = _compare(old, batch)
    label = next((column for column in columns.values() if column.old.role == "target"), None)
    findings = []
    moving = []
    for name, column in columns.items():
        changes = _unreadable(column, batch.unreadable.get(name, []), batch.were_unreadable.get(str(name), 0))
        if not changes and (suspect := list(_changes(column, name in old.grouping.names))):
            history = old.histories.get(name, History())
            changes = _confirmed(replace(column, history=history), name, old, time)
            if not changes and _moves_with_time(column, name, old) and suspect[0].kind != "missing":
                moving.append(name)
        if not changes and name == old.timing.date:
            changes = list(date_faults(column, batch.sample[name], time))
        if not changes and name in old.timing.clocks and old.timing.clocks[name].parts and time.parts:
            changes = list(date_mismatch(column, old.timing.clocks[name], time))
        findings += [DriftFinding(name, *change) for change in changes]

    changed = {finding.column for finding in findings}
    if label is not None:
        unmoved = columns.keys() - changed - set(moving)
        steady = {name: columns[name] for name in old.by_class if name in unmoved}
        findings += _relation_findings(old, steady, label, transform.target)
    findings += _rule_findings(old, batch.sample, transform, columns, changed)
    return Judgement(findings, [name for name in moving if name not in changed], columns)


def _compare(old: Profile, batch: JudgedRows) -> tuple[dict[Any, ColumnChange], NewTime]:
    """Put each column beside the reference's, and settle how the rows were drawn."""
    sample = batch.sample
    group = next((name for name in old.grouping.columns if name in sample), None)
    groups = None if group is None else group_numbers(sample[group])
    design = Design(old.rows, batch.rows, False, groups, old.grouping.size)
    test = Significance(FALSE_ALARMS).among(TESTS_PER_COLUMN * len(old.columns))
    columns = {}
    for name, column in old.columns.items():
        if name in sample and column.role != "id":
            if not column.present:  # only whether a cell is missing can be compared
                column = replace(column, role="carried", values=[])
            own_test = Significance(LABEL_FALSE_ALARMS) if column.role == "target" else test
            columns[name] = ColumnChange(column, *column.encode(sample[name]), design, own_test)

    date = old.timing.date
    days = old.timing.read_days(sample[date]) if date is not None and date in sample else None
    time = NewTime(old.timing, columns, days, batch.origin)
    if time.spans_reference is None:
        is_window = batch.origin == "appended" or design.share < 0.5
    else:
        is_window = not time.spans_reference
    design = replace(design, is_window=old.timing.in_order and is_window)
    # Groups that a column itself defines would make any one value in it a single piece of evidence.
    designs = {name: replace(design, groups=None) if name == group else design for name in columns}
    return {name: replace(column, design=designs[name]) for name, column in columns.items()}, time


def _changes(column: ColumnChange, names_a_group: bool = False) -> Iterator[Change]:
    """Every way in which a column changed. The values have at most one: that which says the most."""
    yield from missing_changes(column)
    if names_a_group or not (column.old.values and len(column.ordered)):
        return
    if column.old.role == "target":
        yield from class_changes(column)
    elif change := (_number_change if column.old.is_number else _level_change)(column):
        yield change


def _level_change(column: ColumnChange) -> Change | None:
    searches = (respelled_levels, new_levels, takeover, sentinels, vanished_values, level_shift)
    return next((change for search in searches for change in search(column)), None)


def _number_change(column: ColumnChange) -> Change | None:
    if stuck := next(takeover(column), None):
        return stuck
    searches = (sentinels, impossible_values, number_shift, vanished_values)
    changes = [change for search in searches for change in search(column)]
    if not changes:
        return None
    # A shift takes some values far out, and a fault in many rows is a shift too. The larger explains more.
    largest = max(change.size for change in changes)
    return rescaling(column) or next(change for change in changes if change.size >= largest / 2)


def _confirmed(column: ColumnChange, name: Any, old: Profile, time: NewTime) -> list[Change]:
    """The changes of a suspect column that its history does not explain."""
    clock = old.timing.clocks.get(name)
    if time.spans_reference or not len(column.ordered) or not (clock or counts_on(column)):
        return list(_changes(column, name in old.grouping.names))
    changes = list(missing_changes(column))
    if clock and not (clock.parts and time.parts):
        changes += clock_breaks(replace(column, history=History()), clock, time)
    return changes


def _moves_with_time(column: ColumnChange, name: Any, old: Profile) -> bool:
    if name in old.timing.clocks or (len(column.ordered) and counts_on(column)):
        return True
    values = old.histories.get(name, History()).values
    return column.design.is_window and not values.groups and values.within(column.design.share) > 0


def _unreadable(column: ColumnChange, cells: list[str], in_reference: int) -> list[Change]:
    before, after = column.missing
    share = Share(len(cells), len(column.cells))
    usual = Share(in_reference, before.total)
    if not (is_surge(usual, share) and column.test.shares_differ(usual, share)):
        return []
    message = (
        f"{after} of its values are now missing, against {before}: {share} cannot be read as in the "
        f"reference, such as {cells[0]!r}"
    )
    return [Change("missing", share.value, message)]


def _relation_findings(
    old: Profile, features: Mapping[Any, ColumnChange], label: ColumnChange, target: Any
) -> Iterator[DriftFinding]:
    if len(old.classes) < 2:
        return
    sets = class_numbers(label.cells, old.classes)
    for name, column in features.items():
        if not column.old.values:
            continue
        new = Buckets.of(column.old).count(column.cells, sets, len(old.classes) + 1)[:-1]
        counts = np.array(old.by_class[name]), new, old.classes
        if any(relation_change(column, label, *counts)):
            column = replace(column, history=old.histories[name])
            with_history = replace(label, history=old.histories[target])
            yield from (
                DriftFinding(name, *change) for change in relation_change(column, with_history, *counts)
            )


def _rule_findings(
    old: Profile,
    sample: pd.DataFrame,
    transform: Transform,
    columns: Mapping[Any, ColumnChange],
    changed: set[Any],
) -> Iterator[DriftFinding]:
    if not old.rules:
        return
    step = 1 + len(sample) // RULE_ROWS
    whole = sample.iloc[::step].reindex(columns=[item.name for item in transform.measured])
    rows = transform.encode(whole).take(np.arange(len(whole)))
    test = Significance(FALSE_ALARMS / TESTS_PER_COLUMN).among(len(old.rules))
    for rule in old.rules:
        names = [transform.measured[position].name for position in rule.columns]
        broken = rule.broken(rows)
        before = Share(rule.exceptions, old.rows)
        after = Share(int(broken.sum()), len(rows))
        if not is_surge(before, after) or after.value < (FAULT_SHARE if rule.exact else LOOSE_RULE_SHARE):
            continue
        if any(name not in columns or _wanders(columns[name], name, old) for name in names):
            continue
        groups = columns[names[0]].design.groups
        effect = 1.0 if groups is None or rule.exact else group_size(groups[::step][broken])
        if test.shares_differ(before.independent(effect), after.independent(effect)):
            message = f"a rule broke in {after} of rows: {rule.describe(transform.measured)}"
            # A column that changed explains the break, which is then no news about the others.
            blamed = [name for name in names if name in changed] or names
            yield from (DriftFinding(name, "rule", after.value / 2, message) for name in blamed)


def _wanders(column: ColumnChange, name: Any, old: Profile) -> bool:
    if name in old.timing.clocks or name in old.grouping.columns:
        return True
    values = old.histories.get(name, History()).values
    return column.design.is_window and values.within(column.design.share) >= WANDERING
