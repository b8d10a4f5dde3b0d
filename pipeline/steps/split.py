"""Split: hold out the test rows before anything is fitted."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..arrays import Codes, Mask, Positions, tally
from ..blocks.frames import Frames, column, hashes, masked
from ..errors import DataError, SettingsError, listing
from ..sampling.streams import generator
from ..settings import Settings
from ..tables import splitting
from ..tables.cells import find_column
from ..tables.labels import read_labels, tidied
from ..tables.opening import Input, name_of, open_table
from ..tables.roles import NUMBERS, kind_of, require_column
from ..tables.values import distinct, in_order
from .validate import Validated, examine, refuse

if TYPE_CHECKING:
    from ..tables.schemas.schema import Schema


@dataclass(frozen=True)
class Split:
    held_out: Mask  # over the input's rows
    supplied: Frames | None = None  # a test table of the user's own
    test_counts: tuple[int, ...] = ()  # per class; empty without test rows
    on_both_sides: int = 0  # test rows whose features equal a training row's

    def training_labels(self, data: Validated) -> Codes:
        return np.where(self.held_out, np.int32(-1), data.labels) if self.test_counts else data.labels

    def test(self, data: Validated) -> Frames:
        return self.supplied or masked(data.table, self.held_out)


def split(data: Validated, settings: Settings, schema: "Schema | None", test: Input | None = None) -> Split:
    """`test` stands in for the test table that the settings name."""
    test = Path(settings.split.test_table) if test is None and settings.split.test_table else test
    nothing = np.zeros(len(data.labels), bool)
    if test is not None:
        supplied, test_labels = read_alike(test, data, schema, list(data.roles))
        _refuse_shared_groups(supplied, data)
        made = Split(nothing, supplied)
    elif settings.split.test_size:
        made = Split(_held_out(data, settings))
        test_labels = data.labels[made.held_out]
    elif settings.split.time is not None:
        raise SettingsError("A split by time needs test_size, the share of rows to hold out.")
    else:
        return Split(nothing)
    made = replace(made, test_counts=tuple(np.bincount(test_labels, minlength=len(data.classes)).tolist()))
    own, training = _fingerprints(data.table, data), made.training_labels(data) >= 0
    tested = own[made.held_out] if made.supplied is None else _fingerprints(made.supplied, data)
    return replace(made, on_both_sides=int(pd.Series(tested).isin(own[training]).sum()))


def groups_of(data: Validated) -> Positions | None:
    names = data.named("group")
    return splitting.group_numbers(column(data.table, names[0])) if names else None


def _held_out(data: Validated, settings: Settings) -> Mask:
    share, groups, random = settings.split.test_size, groups_of(data), generator(settings.seed, "split")
    if settings.split.time is not None:
        name = require_column(settings.split.time, data.roles, "time", data.name)
        times = splitting.time_order(column(data.table, name), data.labels >= 0, data.name)
        held, how = splitting.by_time(data.labels, times, groups, share), "by time"
    elif groups is not None:
        held, how = splitting.by_group(data.labels, groups, share, random), "by group"
    else:
        held, how = splitting.stratified(data.labels, share, random), "by class"
    left = tally(data.labels[~held], len(data.classes))
    if not held.any() or not left.all():
        lost = listing(name for name, count in zip(data.classes, left, strict=True) if not count)
        problem = f"no training rows of class {lost}" if lost else "no test rows"
        raise DataError(
            f"Splitting {data.name} {how} leaves {problem}. Change test_size, or supply a test_table."
        )
    return held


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
    table, unread = open_table(other, known, [str(target)], engine=data.table.engine)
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


def _refuse_shared_groups(test: Frames, data: Validated) -> None:
    for name in data.named("group"):
        if shared := (distinct(column(test, name)) & distinct(column(data.table, name))) - {None}:
            raise DataError(
                f"The test table and {data.name} share the groups {listing(in_order(shared), 3)} of "
                f"{name!r}. Keep each group on one side."
            )


def _aligned(names: dict[Any, Any], target: Any, frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame[[name for name in names if name in frame]].rename(columns=names)
    if target in frame and kind_of(frame[target]) == "text":
        frame[target] = tidied(frame[target])
    return frame


def _fingerprints(table: Frames, data: Validated) -> Positions:
    return hashes(table, data.named(*NUMBERS, "categorical"))
