"""The split step: hold out the test rows before anything is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Codes, Mask, count_codes
from .._utils.locations import as_location
from ..blocks.frames import Frames, filter_table, read_column
from ..errors import DataError, SettingsError, listing
from ..io.kinds import Reading, kind_of
from ..io.names import find_column
from ..io.open_table import Input, name_of, open_table
from ..preprocessing.relations import Relations
from ..settings import Settings
from ..validation.entities import label_follows
from ..validation.identity import MISSING, cell_hashes, row_hashes
from ..validation.labels import distinct_values, labels_among, sort_values, with_normalized_labels
from ..validation.roles import NUMBERS, require_column
from ..validation.schemas.schema import Schema
from ..validation.table_checks import find_failures, raise_if_invalid
from ..validation.times import Timeline, read_timeline
from ..validation.validated import Validated


@dataclass(frozen=True)
class Split:
    """The rows that are not trained on.

    Test rows are some of the input's, or a table that the user supplied.
    """

    held_out: Mask  # the input's rows that are test rows
    validation: Mask  # those that are validation rows
    in_gap: Mask  # and those that are left out, as they are too close before either
    supplied: Frames | None = None  # a test table of the user's own
    test_counts: Sequence[int] = ()  # per class; empty without test rows
    on_both_sides: int = 0  # test rows whose features equal a training row's
    shared_groups: int = 0  # groups with rows on both sides, which only a split by time allows
    former_test_rows: int = 0  # training rows that were test rows of the reference release
    period: Sequence[str] | None = None  # the times of the first and the last test row, in a split by time
    notes: Sequence[str] = ()

    @staticmethod
    def nothing(data: Validated) -> "Split":
        """The split that leaves every row for training."""
        none = np.zeros(len(data.labels), bool)
        return Split(none, none, none)

    @property
    def taken(self) -> Mask:
        """The input's rows that the split keeps from training."""
        return self.held_out | self.validation | self.in_gap

    def training_labels(self, data: Validated) -> Codes:
        """The class number of each training row, and -1 for every other row."""
        return data.without(self.taken).labels

    def test(self, data: Validated) -> Frames:
        """The test rows as a table."""
        return self.supplied or filter_table(data.table, self.held_out)


def holds_rows_out(settings: Settings) -> bool:
    """Whether the settings ask for any test or validation rows."""
    asked = settings.split
    return bool(asked.test_size or asked.validation_size or asked.test_table) or asked.test_from is not None


def split(data: Validated, settings: Settings, schema: Schema | None, test: Input | None = None) -> Split:
    """Choose the test and validation rows.

    `test` takes the place of the test table that the settings name.
    """
    asked = settings.split
    if test is None and asked.test_table:
        test = as_location(asked.test_table)
    if test is None and not holds_rows_out(settings):
        if asked.time is not None and not asked.label_delay:
            raise SettingsError("A split by time needs test_size, the share of rows to hold out.")
        return Split.nothing(data)
    relations = Relations(data)
    made = Split.nothing(data)
    if test is not None:
        made = _with_test_table(relations, settings, schema, test)
    elif asked.test_from is not None:
        made = _with_test_from(relations, asked.test_from)
    elif asked.test_size:
        if asked.test_size + asked.validation_size >= 1:
            raise SettingsError("test_size and validation_size leave no training rows. Lower one of them.")
        rows, in_gap = _hold_out(relations, made, asked.test_size, settings, "test")
        made = replace(made, held_out=rows, in_gap=in_gap)
    if asked.validation_size:
        made = with_validation_rows(relations, made, settings)
    return _described(relations, made)


def with_validation_rows(relations: Relations, made: Split, settings: Settings) -> Split:
    """Add validation rows to a split. By time, they are the latest of the rows that it has left."""
    rows, in_gap = _hold_out(relations, made, settings.split.validation_size, settings, "validation")
    return replace(made, validation=rows, in_gap=made.in_gap | in_gap)


def _hold_out(
    relations: Relations, made: Split, share: float, settings: Settings, purpose: str
) -> tuple[Mask, Mask]:
    """Choose `share` of a table's rows as "test" or "validation" rows, and the rows in the gap before them.

    The two come from opposite ends of the order of the keys, so that neither depends on the other's size.
    """
    data = relations.data
    rest = data.without(made.taken)
    splitter = replace(relations.splitter(), labels=rest.labels)
    share_of_rest = share * (data.counts.sum() / rest.counts.sum())
    if splitter.times is None:
        row_key = [require_column(name, data.roles, "row_key", data.name) for name in settings.split.row_key]
        keys = relations.keys(settings.seed, row_key)
        held = splitter.holdout(share_of_rest, keys if purpose == "test" else ~keys)
        in_gap = np.zeros_like(held)
    else:
        held = splitter.latest(share_of_rest)
        in_gap = splitter.gap_before(splitter.times[held].min(initial=np.inf))
    remedy = f"Change {purpose}_size{', or supply a test_table' if purpose == 'test' else ''}."
    _check_sides(relations, held, rest.without(held | in_gap), purpose, remedy)
    return held, in_gap


def _check_sides(relations: Relations, held: Mask, training: Validated, purpose: str, remedy: str) -> None:
    """Raise DataError if nothing is held out, or a class has no training rows."""
    if held.any() and training.counts.all():
        return
    data = relations.data
    if data.time is not None:
        how = f"by time, with a gap of {data.gap}," if data.gap else "by time"
    else:
        how = "by class" if relations.groups is None and not relations.entities else "by group"
    lost = listing(name for name, count in zip(data.classes, training.counts, strict=True) if not count)
    problem = f"no training rows of class {lost}" if lost else f"no {purpose} rows"
    raise DataError(f"Splitting {data.name} {how} leaves {problem}. {remedy}")


def _with_test_from(relations: Relations, when: str | float) -> Split:
    data = relations.data
    timeline = relations.timeline
    assert timeline is not None
    start = timeline.moment(when, "test_from")
    held = (data.labels >= 0) & (timeline.values >= start)
    in_gap = relations.splitter().gap_before(start)
    first, last = _period(timeline, data.labels >= 0)
    remedy = f"test_from is {when}, and the rows with final labels run from {first} to {last}."
    _check_sides(relations, held, data.without(held | in_gap), "test", remedy)
    return replace(Split.nothing(data), held_out=held, in_gap=in_gap)


def _with_test_table(relations: Relations, settings: Settings, schema: Schema | None, test: Input) -> Split:
    """Take the user's own test rows. They must all be later than the input's, or else share no group."""
    data = relations.data
    if settings.split.test_from is not None or settings.split.label_delay:
        raise SettingsError(
            "test_from and label_delay choose among the input's rows, so they do not go with a test_table. "
            "Put all rows in one table, or leave those settings out."
        )
    supplied, labels = read_like(test, data, schema, list(data.roles))
    shared = _shared_groups(supplied, data)
    counts = count_codes(labels, len(data.classes)).tolist()
    made = replace(Split.nothing(data), supplied=supplied, test_counts=counts, shared_groups=len(shared))
    if data.time is None:
        if shared:
            raise DataError(
                f"The test table and {data.name} share the groups {listing(sort_values(shared), 3)} of "
                f"{data.named('group')[0]!r}. Keep each group on one side, or name a time column by which "
                "the test rows are later."
            )
        return made

    # Both tables' times are read as one column, so that they are read in one format.
    both = pd.concat([read_column(table, data.time) for table in (data.table, supplied)], ignore_index=True)
    is_test = np.arange(len(both)) >= len(data.labels)
    needed = np.append(data.labels >= 0, is_test[is_test])
    timeline = read_timeline(both, needed, "the test table and the input")
    start = timeline.values[is_test].min()
    if np.nanmax(timeline.values[~is_test]) >= start:
        raise DataError(
            f"By {data.time!r}, the test table is not all later than {data.name}. Remove the rows that "
            "overlap in time, or name no time column."
        )
    in_gap = replace(relations.splitter(), times=timeline.values[~is_test]).gap_before(start)
    _check_sides(relations, is_test, data.without(in_gap), "test", "Shorten the gap.")
    return replace(made, in_gap=in_gap, period=_period(timeline, is_test))


def _period(timeline: Timeline, rows: Mask) -> tuple[str, str]:
    """The first and the last time of some rows, as text."""
    times = timeline.values[rows]
    return timeline.text(times.min()), timeline.text(times.max())


def _described(relations: Relations, made: Split) -> Split:
    """Fill in what the report says of a split."""
    data = relations.data
    training = made.training_labels(data) >= 0
    made = replace(made, notes=_notes(relations, made, training))
    if made.supplied is not None:
        tested = row_hashes(made.supplied, relations.compared)
    elif made.held_out.any():
        tested = relations.fingerprints[made.held_out]
        made = replace(made, test_counts=count_codes(data.labels[made.held_out], len(data.classes)).tolist())
        if relations.groups is not None:
            shared = np.intersect1d(relations.groups[made.held_out], relations.groups[training])
            made = replace(made, shared_groups=len(shared))
        if relations.timeline is not None:
            made = replace(made, period=_period(relations.timeline, made.held_out))
    else:
        return made
    return replace(made, on_both_sides=int(pd.Series(tested).isin(relations.fingerprints[training]).sum()))


def _notes(relations: Relations, made: Split, training: Mask) -> list[str]:
    data = relations.data
    notes = relations.notes if made.supplied is None else _shared_entity_notes(relations, made.supplied)
    if made.in_gap.any():
        notes.append(
            f"{made.in_gap.sum():,} rows just before the held-out rows are left out (gap: {data.gap})."
        )
    if data.time is None or not made.held_out.any():
        return notes
    for name in [*data.named("group"), *relations.entities]:
        owners = relations.numbered_entity(name)
        seen = np.isin(owners[made.held_out], owners[training]).mean()
        if seen and label_follows(read_column(data.table, name), data.labels):
            notes.append(
                f"A split by time does not keep the rows of {name!r} together: {seen:.0%} of the test rows "
                "share it with training rows. As its rows mostly have one label, the scores are too good for "
                "new ones. To test on those, name no time column."
            )
    return notes


def _shared_entity_notes(relations: Relations, test: Frames) -> list[str]:
    """The user's own test rows are not moved, so an entity that they share with the input is only named."""
    notes = []
    for name in relations.entities:
        own = cell_hashes(read_column(relations.data.table, name))
        seen = np.isin(cell_hashes(read_column(test, name)), own[own != MISSING]).mean()
        if seen:
            notes.append(
                f"{seen:.0%} of the test table's rows share {name!r} with training rows. If that is one "
                "subject, such as a patient, the scores are too good for new ones."
            )
    return notes


def noting_former_test_rows(made: Split, data: Validated, former: Mask | None) -> Split:
    """Count the training rows that were test rows of the reference release, which `former` marks."""
    moved = 0 if former is None else int((former & (made.training_labels(data) >= 0)).sum())
    if former is None or not moved:
        return made
    note = (
        f"{moved:,} of the reference's {former.sum():,} test rows in this table are training rows now. Do "
        "not score a new model on the reference's test rows: compare both models on this release's."
    )
    return replace(made, former_test_rows=moved, notes=[*made.notes, note])


def read_like(other: Input, data: Validated, schema: Schema | None, names: list[Any]) -> tuple[Frames, Codes]:
    """Read some columns of a second table as `data` was read, and return them with their labels.

    Every row must be valid.
    """
    source = name_of(other, "the test table")
    target = data.target
    like = data.table.first.iloc[:1000]
    kinds = {str(name): "number" if data.roles[name] in NUMBERS else kind_of(like[name]) for name in names}
    known = {name: kind for name, kind in kinds.items() if kind}
    reading = Reading(data.reading.encoding, data.reading.header)
    table, unread = open_table(other, reading, known, [str(target)], engine=data.table.engine)
    found = table.first.columns
    if absent := [name for name in names if find_column(name, found) is None]:
        raise DataError(f"{source} lacks the column {listing(absent)}, which {data.name} has.")
    table = table.view(partial(_aligned, {find_column(name, found): name for name in names}, target))
    raise_if_invalid(find_failures(table, unread, schema)[0], source, "Fix these rows.")
    return table, labels_among(read_column(table, target), data.classes, source, data.name)


def _shared_groups(test: Frames, data: Validated) -> set[Any]:
    """The groups that have rows both in a test table and in the input."""
    for name in data.named("group"):
        tested = distinct_values(read_column(test, name))
        return (tested & distinct_values(read_column(data.table, name))) - {None}
    return set()


def _aligned(names: dict[Any, Any], target: Any, frame: pd.DataFrame) -> pd.DataFrame:
    return with_normalized_labels(
        target, frame[[name for name in names if name in frame]].rename(columns=names)
    )
