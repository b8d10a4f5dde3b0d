"""The split step: hold out the test rows before anything is fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Codes, Mask, count_codes
from ..blocks.frames import Frames, filter_table, read_column, row_hashes
from ..errors import DataError, SettingsError, listing
from ..io.kinds import kind_of
from ..io.names import find_column
from ..io.open_table import Input, name_of, open_table
from ..io.reading import Reading
from ..preprocessing.relations import Relations
from ..settings import Settings
from ..validation.labels import labels_among, with_normalized_labels
from ..validation.roles import NUMBERS
from ..validation.schemas.schema import Schema
from ..validation.table_checks import find_failures, raise_if_invalid
from ..validation.times import time_order
from ..validation.validated import Validated
from ..validation.values import distinct_values, sort_values


@dataclass(frozen=True)
class Split:
    """The rows that are not trained on.

    Test rows are some of the input's, or a table that the user supplied.
    """

    held_out: Mask  # the input's rows that are test rows
    validation: Mask  # and those that are validation rows
    supplied: Frames | None = None  # a test table of the user's own
    test_counts: Sequence[int] = ()  # per class; empty without test rows
    on_both_sides: int = 0  # test rows whose features equal a training row's
    shared_groups: int = 0  # groups with rows on both sides, which only a split by time allows

    def training_labels(self, data: Validated) -> Codes:
        """The class number of each training row, and -1 for every other row."""
        return data.without(self.held_out | self.validation).labels

    def test(self, data: Validated) -> Frames:
        """The test rows as a table."""
        return self.supplied or filter_table(data.table, self.held_out)


def split(data: Validated, settings: Settings, schema: Schema | None, test: Input | None = None) -> Split:
    """Choose the test and validation rows.

    `test` takes the place of the test table that the settings name.
    """
    test = Path(settings.split.test_table) if test is None and settings.split.test_table else test
    sizes, relations = settings.split, Relations(data)
    made = Split(*np.zeros((2, len(data.labels)), bool))
    if test is None and not sizes.test_size and not sizes.validation_size:
        if sizes.time is not None:
            raise SettingsError("A split by time needs test_size, the share of rows to hold out.")
        return made
    if sizes.validation_size + sizes.test_size * (test is None) >= 1:
        raise SettingsError("test_size and validation_size leave no training rows. Lower one of them.")
    if test is not None:
        supplied, test_labels = read_like(test, data, schema, list(data.roles))
        made = replace(made, supplied=supplied, shared_groups=_shared_groups(supplied, data))
    elif sizes.test_size:
        made = replace(
            made, held_out=hold_out(relations, made.held_out, sizes.test_size, settings.seed, "test")
        )
        test_labels = data.labels[made.held_out]
    if sizes.validation_size:
        rows = hold_out(relations, made.held_out, sizes.validation_size, settings.seed, "validation")
        made = replace(made, validation=rows)
    if test is None and not sizes.test_size:
        return made
    own, groups, training = relations.fingerprints, relations.groups, made.training_labels(data) >= 0
    if made.supplied is None and groups is not None:
        made = replace(made, shared_groups=len(np.intersect1d(groups[made.held_out], groups[training])))
    tested = own[made.held_out] if made.supplied is None else row_hashes(made.supplied, relations.compared)
    counts = count_codes(test_labels, len(data.classes)).tolist()
    return replace(made, test_counts=counts, on_both_sides=int(pd.Series(tested).isin(own[training]).sum()))


def hold_out(relations: Relations, taken: Mask, share: float, seed: int, purpose: str) -> Mask:
    """Choose `share` of a table's rows as "test" or "validation" rows, among those that are not `taken`.

    The two come from opposite ends of the order of the keys, so that neither depends on the other's size.
    """
    data, rest, keys = relations.data, relations.data.without(taken), relations.keys(seed)
    splitter = replace(relations.splitter(), labels=rest.labels)
    held = splitter.holdout(
        share * (data.counts.sum() / rest.counts.sum()), keys if purpose == "test" else ~keys
    )
    left = rest.without(held).counts
    if not held.any() or not left.all():
        how = "by time" if data.time is not None else "by class" if relations.groups is None else "by group"
        lost = listing(name for name, count in zip(data.classes, left, strict=True) if not count)
        problem = f"no training rows of class {lost}" if lost else f"no {purpose} rows"
        remedy = ", or supply a test_table" if purpose == "test" else ""
        raise DataError(f"Splitting {data.name} {how} leaves {problem}. Change {purpose}_size{remedy}.")
    return held


def read_like(other: Input, data: Validated, schema: Schema | None, names: list[Any]) -> tuple[Frames, Codes]:
    """Read some columns of a second table as `data` was read, and return them with their labels.

    Every row must be valid.
    """
    source, target, like = name_of(other, "the test table"), data.target, data.table.first.iloc[:1000]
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


def _shared_groups(test: Frames, data: Validated) -> int:
    """Count the groups that a test table shares with the input, which it may only if all of it is later."""
    shared = set()
    for name in data.named("group"):
        shared = (
            distinct_values(read_column(test, name)) & distinct_values(read_column(data.table, name))
        ) - {None}
    if data.time is not None:
        training = read_column(data.table, data.time, data.labels >= 0)
        both = pd.concat([training, read_column(test, data.time)], ignore_index=True)
        ranks = time_order(both, np.ones(len(both), bool), "the test table and the input")
        if ranks[: len(training)].max() >= ranks[len(training) :].min():
            raise DataError(
                f"By {data.time!r}, the test table is not all later than {data.name}. Remove the rows that "
                "overlap in time, or name no time column."
            )
    elif shared:
        raise DataError(
            f"The test table and {data.name} share the groups {listing(sort_values(shared), 3)} of "
            f"{data.named('group')[0]!r}. Keep each group on one side, or name a time column by which the "
            "test rows are later."
        )
    return len(shared)


def _aligned(names: dict[Any, Any], target: Any, frame: pd.DataFrame) -> pd.DataFrame:
    return with_normalized_labels(
        target, frame[[name for name in names if name in frame]].rename(columns=names)
    )
