"""Profile a table: count all of its rows, and learn its order, groups, past and rules from a sample."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Floats, Mask, Positions, mask_of
from .._utils.random import sample_each_class
from ..blocks.frames import Frames, collect, filter_rows, read_column
from ..blocks.table import Table
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.relations import MANY_IDS
from ..preprocessing.transform import Transform
from ..statistics.clocks import Timing, counts_time, find_timing, rises
from ..statistics.column_profile import Buckets, ColumnProfile, class_numbers, profile_columns
from ..statistics.history import History, group_numbers, group_size, learn_history
from ..statistics.profile import MOST_CLASSES, Grouping, Profile
from ..statistics.rules.evidence import MAX_EXCEPTIONS
from ..statistics.rules.kinds import Rule
from ..statistics.rules.learning import learn_table_rules
from ..validation.entities import find_entities
from ..validation.numberings import WholeNumbers
from ..validation.roles import NUMBERS, Role

SAMPLED_ROWS = 2**14  # in which a value of 0.1% of the rows still shows
RULE_ROWS = 2**10  # on which rules are proposed; one that so many rows do not show is no gate
CLASS_ROWS = 2**11  # of each class are sampled as well, as a rare one would hardly show


def sample_mask(among: Mask, most: int = SAMPLED_ROWS) -> Mask:
    """Some of the masked rows, chosen by position so that no partitioning changes them."""
    positions = np.flatnonzero(among)
    if len(positions) <= most:
        return among
    return mask_of(len(among), np.random.default_rng(0).choice(positions, most, replace=False))


def profile_with_rules(
    table: Frames,
    transform: Transform,
    among: Mask,
    learn_rules: bool = True,
    time: Any = None,
    entities: Sequence[Any] | None = None,
    places: Positions | None = None,
) -> Profile:
    """Profile the masked rows, in those of the transform's columns that the table has.

    `time` is the column that orders the rows, if it is known. `entities` link rows as a group does, and are
    found from the rows if None. `places` has each row's position in its file, if the table has another order.
    """
    roles = {item.name: item.role for item in transform.columns if item.name in table.first}
    target = next((name for name, role in roles.items() if role == "target"), None)
    at_random = sample_mask(among)
    picked = at_random if target is None else at_random | _of_each_class(table, target, among)
    enriched = collect(table, picked)
    is_random = at_random[picked]
    if places is not None:
        as_in_file = np.argsort(places[picked])
        enriched = enriched.take(as_in_file)
        is_random = is_random[as_in_file]
    sample = filter_rows(enriched, is_random)

    columns = profile_columns(table, roles, among, sample)
    rows = int(among.sum())
    enriched_cells = {name: column.encode(enriched[name])[0] for name, column in columns.items()}
    cells = {name: own[is_random] for name, own in enriched_cells.items()}
    if entities is None:
        entities = _entities(
            table, among, {name: role for name, role in roles.items() if name != time}, target
        )
    grouping = _grouping(sample, transform, entities, rows)
    grouping, timing, order = _timing(sample, columns, cells, grouping, time)
    features = [name for name in transform.features if name in columns and name not in grouping.names]
    groups = group_numbers(sample[grouping.columns[0]])[order] if grouping.columns else None

    def history_of(name: Any) -> History:
        return learn_history(columns[name], cells[name][order], groups, timing.in_order)

    rules = _rules(sample, transform, rows) if learn_rules else []
    profile = Profile(rows, columns, rules, timing, grouping, _OnDemand(list(columns), history_of))
    if target is None:
        return profile
    classes = np.argsort(-columns[target].counted[1], stable=True)[:MOST_CLASSES].tolist()
    sets = class_numbers(enriched_cells[target], classes)
    by_class = {name: _by_class(columns[name], enriched_cells[name], sets, len(classes)) for name in features}
    return replace(profile, classes=classes, by_class=by_class)


class _OnDemand(Mapping[Any, History]):
    """Histories that are learned when first read. A comparison reads only those of suspect columns."""

    def __init__(self, names: list[Any], learn: Callable[[Any], History]) -> None:
        self._learned: dict[Any, History | None] = dict.fromkeys(names)
        self._learn = learn

    def __getitem__(self, name: Any) -> History:
        history = self._learned[name] or self._learn(name)
        self._learned[name] = history
        return history

    def __iter__(self) -> Iterator[Any]:
        return iter(self._learned)

    def __len__(self) -> int:
        return len(self._learned)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def _of_each_class(table: Frames, target: Any, among: Mask) -> Mask:
    if among.sum() <= SAMPLED_ROWS:
        return among
    labels = np.where(among, pd.factorize(read_column(table, target))[0], -1).astype(np.int32)
    classes = labels.max() + 1
    sizes = [CLASS_ROWS * MOST_CLASSES // max(classes, MOST_CLASSES)] * classes
    return mask_of(len(among), sample_each_class(labels, sizes, np.random.default_rng))


def _by_class(column: ColumnProfile, cells: Floats, sets: Positions, classes: int) -> list[list[int]]:
    counts: list[list[int]] = Buckets.of(column).count(cells, sets, classes + 1)[:classes].tolist()
    return counts


def _grouping(sample: pd.DataFrame, transform: Transform, entities: Sequence[Any], rows: int) -> Grouping:
    """The group, the entities, and the IDs that repeat."""
    ids = [name for name in transform.named("id") if name in sample and sample[name].nunique() >= MANY_IDS]
    sizes = {}
    for name in dict.fromkeys([*transform.named("group"), *entities, *ids]):
        if name in sample:
            sampled = group_size(group_numbers(sample[name]))
            size = 1 + (sampled - 1) * rows / len(sample)
            if size > 1:
                sizes[name] = round(size, 3)
    columns = sorted(sizes, key=lambda name: -sizes[name])
    numbers = transform.named(*NUMBERS)
    names = [
        name for name in columns if not (name in numbers and WholeNumbers.of(sample[name]).look_measured)
    ]
    return Grouping(columns, names, max(sizes.values(), default=1.0))


def _timing(
    sample: pd.DataFrame,
    columns: Mapping[Any, ColumnProfile],
    cells: Mapping[Any, Floats],
    grouping: Grouping,
    time: Any,
) -> tuple[Grouping, Timing, Positions]:
    """Find the timing, without the names of groups. Rows of one day are alike too, but a day is no name."""

    def without(names: list[Any]) -> tuple[Timing, Positions]:
        compared = {name: own for name, own in cells.items() if columns[name].values and name not in names}
        return find_timing(sample, columns, compared, time)

    timing, order = without(grouping.names)
    has_time = timing.date is not None or bool(timing.clocks)
    counters = [
        name
        for name in grouping.names
        if columns[name].is_number and (counts_time(name) or (has_time and rises(cells[name][order])))
    ]
    if not counters:
        return grouping, timing, order
    names = [name for name in grouping.names if name not in counters]
    return replace(grouping, names=names), *without(names)


def _entities(table: Frames, among: Mask, roles: Mapping[Any, Role], target: Any) -> list[Any]:
    """Find entities in the first rows, as a random sample has few rows of each."""
    head = collect(table, among & (np.cumsum(among, dtype=np.int32) <= SAMPLED_ROWS))
    has_labels = target is not None and head[target].notna().any()
    labels = pd.factorize(head[target])[0].astype(np.int32) if has_labels else None
    return find_entities(head, roles, labels)


def _rules(sample: pd.DataFrame, transform: Transform, rows: int) -> list[Rule]:
    """Learn the sample's rules, and estimate how many rows of the table break each."""
    if not transform.measured:
        return []
    few = filter_rows(sample, sample_mask(np.ones(len(sample), bool), RULE_ROWS))
    block = transform.encode(few)
    # A release's transform lacks the levels that only held-out rows have, so no rule can name them.
    has_new_level = (block.take(np.arange(len(few))).codes >= transform.scaler.levels).any(axis=1)
    if has_new_level.all():
        return []
    labels = np.where(has_new_level, np.int32(-1), np.int32(0))
    dataset = EncodedDataset(Table.of(block), transform.scaler, labels, [None])
    rules = learn_table_rules(dataset)
    if not rules:
        return []
    encoded = transform.encode(sample).take(np.arange(len(sample)))
    broken = [float(rule.broken(encoded).mean()) for rule in rules]
    return [
        replace(rule, exceptions=round(share * rows))
        for rule, share in zip(rules, broken, strict=True)
        if share <= MAX_EXCEPTIONS
    ]
