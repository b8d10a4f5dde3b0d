"""Split: hold out the test rows before anything is fitted."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arrays import Codes, Mask, tally
from ..blocks.frames import Frames, column, hashes, masked
from ..errors import DataError, SettingsError, listing
from ..sampling.streams import generator
from ..settings import Settings
from ..tables.cells import find_column
from ..tables.files.reading import Reading
from ..tables.labels import read_labels, tidied
from ..tables.opening import Input, name_of, open_table
from ..tables.roles import NUMBERS, kind_of
from ..tables.times import time_order
from ..tables.values import distinct, in_order
from .relations import Relations
from .validate import Validated, examine, refuse

if TYPE_CHECKING:
    from ..tables.schemas.schema import Schema


@dataclass(frozen=True)
class Split:
    held_out: Mask  # over the input's rows
    supplied: Frames | None = None  # a test table of the user's own
    test_counts: tuple[int, ...] = ()  # per class; empty without test rows
    on_both_sides: int = 0  # test rows whose features equal a training row's
    shared_groups: int = 0  # groups with rows on both sides, which only a split by time allows

    def training_labels(self, data: Validated) -> Codes:
        return np.where(self.held_out, np.int32(-1), data.labels) if self.test_counts else data.labels

    def test(self, data: Validated) -> Frames:
        return self.supplied or masked(data.table, self.held_out)


def split(data: Validated, settings: Settings, schema: "Schema | None", test: Input | None = None) -> Split:
    """`test` stands in for the test table that the settings name."""
    test = Path(settings.split.test_table) if test is None and settings.split.test_table else test
    nothing, relations = np.zeros(len(data.labels), bool), Relations(data)
    if test is not None:
        supplied, test_labels = read_alike(test, data, schema, list(data.roles))
        made = Split(nothing, supplied, shared_groups=_shared_groups(supplied, data))
    elif settings.split.test_size:
        made = _held_out(relations, settings)
        test_labels = data.labels[made.held_out]
    elif settings.split.time is not None:
        raise SettingsError("A split by time needs test_size, the share of rows to hold out.")
    else:
        return Split(nothing)
    made = replace(made, test_counts=tuple(np.bincount(test_labels, minlength=len(data.classes)).tolist()))
    own, training = relations.fingerprints, made.training_labels(data) >= 0
    tested = own[made.held_out] if made.supplied is None else hashes(made.supplied, relations.compared)
    return replace(made, on_both_sides=int(pd.Series(tested).isin(own[training]).sum()))


def _held_out(relations: Relations, settings: Settings) -> Split:
    data, groups = relations.data, relations.groups
    held = relations.splitter().holdout(settings.split.test_size, generator(settings.seed, "split"))
    how = "by time" if data.time is not None else "by class" if groups is None else "by group"
    left = tally(data.labels[~held], len(data.classes))
    if not held.any() or not left.all():
        lost = listing(name for name, count in zip(data.classes, left, strict=True) if not count)
        problem = f"no training rows of class {lost}" if lost else "no test rows"
        raise DataError(
            f"Splitting {data.name} {how} leaves {problem}. Change test_size, or supply a test_table."
        )
    if groups is None:
        return Split(held)
    return Split(held, shared_groups=len(np.intersect1d(groups[held], groups[~held & (data.labels >= 0)])))


def read_alike(
    other: Input, data: Validated, schema: "Schema | None", names: list[Any]
) -> tuple[Frames, Codes]:
    """Some columns of a second table, read as `data` was, and its labels. No row of it may be invalid."""
    source, target, like = (
        name_of(other, "the test table"),
        data.named("target")[0],
        data.table.first.iloc[:1000],
    )
    kinds = {str(name): "number" if data.roles[name] in NUMBERS else kind_of(like[name]) for name in names}
    known = {name: kind for name, kind in kinds.items() if kind}
    reading = Reading(data.reading.encoding, data.reading.header)
    table, unread = open_table(other, reading, known, [str(target)], engine=data.table.engine)
    found = table.first.columns
    if absent := [name for name in names if find_column(name, found) is None]:
        raise DataError(f"{source} lacks the column {listing(absent)}, which {data.name} has.")
    table = table.view(partial(_aligned, {find_column(name, found): name for name in names}, target))
    refuse(examine(table, unread, schema)[0], source, "Mend these rows.")
    classes, labels, _ = read_labels(column(table, target))
    if (labels < 0).any():
        raise DataError(f"In {source}, {target!r} is empty in row {labels.argmin() + 1}. Label it.")
    if strange := [name for name in classes if name not in data.classes]:
        raise DataError(f"{source} has the class {listing(strange)}, which {data.name} lacks. Remove it.")
    return table, np.array([data.classes.index(name) for name in classes], np.int32)[labels]


def _shared_groups(test: Frames, data: Validated) -> int:
    """A test table may share groups with the training rows only if all of it is later."""
    shared = set()
    for name in data.named("group"):
        shared = (distinct(column(test, name)) & distinct(column(data.table, name))) - {None}
    if data.time is not None:
        training = column(data.table, data.time, data.labels >= 0)
        both = pd.concat([training, column(test, data.time)], ignore_index=True)
        ranks = time_order(both, np.ones(len(both), bool), "the test table and the input")
        if ranks[: len(training)].max() >= ranks[len(training) :].min():
            raise DataError(
                f"By {data.time!r}, the test table is not all later than {data.name}. Remove the rows that "
                "overlap in time, or name no time column."
            )
    elif shared:
        raise DataError(
            f"The test table and {data.name} share the groups {listing(in_order(shared), 3)} of "
            f"{data.named('group')[0]!r}. Keep each group on one side, or name a time column by which the "
            "test rows are later."
        )
    return len(shared)


def _aligned(names: dict[Any, Any], target: Any, frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame[[name for name in names if name in frame]].rename(columns=names)
    if target in frame and kind_of(frame[target]) == "text":
        frame[target] = tidied(frame[target])
    return frame
