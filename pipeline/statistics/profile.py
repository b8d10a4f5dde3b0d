"""Summarise a table in a few kilobytes, so that later tables can be compared with it.

Every figure is a count, so the counts of a table's blocks add up to those of the table.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from .._utils import threads
from .._utils.arrays import Floats, Mask, Positions, mask_of
from ..blocks.frames import Frames, as_floats, collect
from ..preprocessing.transform import Transform
from ..validation.roles import NUMBERS, Role
from ..validation.values import plain_value, sort_values
from .rules.kinds import Rule
from .rules.storage import rule_from_json, rule_to_json

SAMPLED_ROWS = 8192  # from which the bins' edges are chosen, and on which rules are checked
QUANTILES = 64
TYPICAL = 2048  # values that stand for a column when two are compared
CHUNK_ROWS = 2**16


@dataclass(frozen=True)
class ColumnProfile:
    """How often a column is missing, and how its other cells are distributed.

    For a category or the target, `values` are the levels and `counts` has one for each. For a number,
    `values` are ascending edges, and `counts` alternate: below the first edge, at it, between it and the
    next, at that one, and so on. Other columns, such as IDs and dates, have no values and a single count.
    """

    role: Role
    missing: int
    values: list[Any]
    counts: list[int]

    @cached_property
    def present(self) -> int:
        """The number of cells that are not missing."""
        return sum(self.counts)

    @cached_property
    def exact_counts(self) -> dict[Any, int]:
        """The counts of the levels, or of the numbers that are edges. Every common number is an edge."""
        if self.role not in NUMBERS:
            return dict(zip(self.values, self.counts, strict=False))
        merged: Counter[float] = Counter()
        for value, count in zip(comparable(np.array(self.values)).tolist(), self.counts[1::2], strict=True):
            merged[value] += count
        return dict(merged)

    def typical(self, without: float | None = None) -> Floats:
        """Evenly spaced quantiles of a number column, optionally leaving out one common value."""
        edges, counts = comparable(np.array(self.values)), np.array(self.counts, float)
        counts[1::2][edges == without] = 0
        if not counts.sum():
            return np.empty(0)
        ranks = (np.arange(TYPICAL) + 0.5) / TYPICAL * counts.sum()
        return np.asarray(np.interp(ranks, counts.cumsum()[:-1], edges.repeat(2)))


@np.errstate(over="ignore")
def comparable(numbers: Floats) -> Floats:
    """Round to single precision, so that a number stays equal to itself whichever format stored it."""
    single = numbers.astype(np.float32)
    return np.where(np.isfinite(single) & (np.abs(single) > 1e-30), single, numbers)


@dataclass(frozen=True)
class Profile:
    """A table's columns, and the rules that hold in all of its rows.

    The rules number their columns as the table's `Transform.measured` does.
    """

    rows: int
    columns: dict[Any, ColumnProfile]
    rules: list[Rule] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        """The profile as profile.json stores it."""
        columns = [
            {"name": name, "role": c.role, "missing": c.missing, "values": c.values, "counts": c.counts}
            for name, c in self.columns.items()
        ]
        return {"rows": self.rows, "columns": columns, "rules": list(map(rule_to_json, self.rules))}

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Profile":
        """The inverse of `to_json`."""
        columns = {
            item["name"]: ColumnProfile(item["role"], item["missing"], item["values"], item["counts"])
            for item in stored["columns"]
        }
        return Profile(stored["rows"], columns, list(map(rule_from_json, stored["rules"])))


def sample_rows(table: Frames, among: Mask) -> pd.DataFrame:
    """Some of the masked rows, chosen by position so that no partitioning changes them."""
    positions = np.flatnonzero(among)
    if len(positions) > SAMPLED_ROWS:
        positions = np.random.default_rng(0).choice(positions, SAMPLED_ROWS, replace=False)
    return collect(table, mask_of(len(among), positions))


def profile_of(table: Frames, transform: Transform, among: Mask, sample: pd.DataFrame) -> Profile:
    """Profile the masked rows, in those of the transform's columns that the table has.

    `sample` is the result of `sample_rows`.
    """
    roles = {item.name: item.role for item in transform.columns if item.name in sample}
    edges = {name: _edges(as_floats(sample[name])) for name, role in roles.items() if role in NUMBERS}
    totals: dict[Any, Any] = {}
    for block in table.map(partial(_count_block, roles, edges), among, only=among, description="Profiling"):
        for name, counts in zip(roles, block, strict=True):
            totals[name] = totals[name] + counts if name in totals else counts
    rows, columns = int(among.sum()), {}
    for name, total in totals.items():
        if isinstance(total, Counter):
            values = sort_values(total)
            counts = [total[level] for level in values]
        else:
            values, counts = edges[name].tolist() if name in edges else [], total.tolist()
        column = ColumnProfile(roles[name], 0, values, counts)
        columns[name] = replace(column, missing=rows - column.present)
    return Profile(rows, columns)


def _edges(values: Floats) -> Floats:
    """Quantiles of the values and of the distinct values.

    The latter resolve a column that is mostly zeros.
    """
    ordered = np.sort(values[np.isfinite(values)]) + 0.0
    if not len(ordered):
        return np.zeros(1)
    steps = np.linspace(0, 1, QUANTILES + 1)
    picked = [part[np.rint(steps * (len(part) - 1)).astype(int)] for part in (ordered, np.unique(ordered))]
    return np.unique(np.concatenate(picked))


def _count_block(
    roles: Mapping[Any, Role], edges: Mapping[Any, Floats], frame: pd.DataFrame, start: int, among: Mask
) -> Sequence[Any]:
    chosen = slice(None) if among.all() else among

    def count(item: tuple[Any, "pd.Series[Any]"]) -> Any:
        name, values = item
        if name in edges:
            return _count_numbers(as_floats(values)[chosen], edges[name])
        if roles[name] not in ("categorical", "target"):
            return np.array([values.notna().to_numpy()[chosen].sum()])
        codes, levels = pd.factorize(values)
        counts, found = np.bincount(codes[chosen] + 1, minlength=len(levels) + 1)[1:], Counter[Any]()
        for level, number in zip(levels.tolist(), counts.tolist(), strict=True):
            found[plain_value(level)] += number
        return +found

    columns = [(name, frame[name]) for name in roles]
    return threads.each(count, columns) if len(frame) > CHUNK_ROWS else list(map(count, columns))


def _count_numbers(values: Floats, edges: Floats) -> Positions:
    """Sorting chunks and finding the edges in them is several times faster than finding each value's bin."""
    ranks = np.zeros(2 * len(edges) + 1, np.int64)
    for span in threads.spans(len(values), CHUNK_ROWS):
        ordered = np.sort(values[span])  # NaN comes last
        ranks[:-1:2] += ordered.searchsorted(edges)
        ranks[1::2] += ordered.searchsorted(edges, "right")
        ranks[-1] += ordered.searchsorted(np.inf, "right")
    return np.diff(ranks, prepend=0)
