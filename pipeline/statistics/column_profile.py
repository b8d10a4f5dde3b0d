"""Count how each column's cells are distributed, in a few kilobytes.

Every figure is a count, so the counts of a table's blocks add up to those of the table.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import threads
from .._utils.arrays import Floats, Mask, Positions, run_lengths
from ..blocks.frames import Frames, as_floats
from ..validation.labels import plain_value, sort_values
from ..validation.roles import NUMBERS, Role

LEVELS: tuple[Role, ...] = ("categorical", "target")

TAILS = np.array([0.0005, 0.001, 0.002, 0.005])  # faults show in the tails, which so get edges of their own
QUANTILES = np.concatenate([np.linspace(0, 1, 65), TAILS, 1 - TAILS])
COMMON_VALUES = 64  # so many of the commonest numbers are edges, and so are counted exactly
TYPICAL = 2048  # values that stand for a number column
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
    counts_common_values: bool = (
        True  # the commonest numbers are all edges, which in version 0.3.0 they were not
    )

    @cached_property
    def present(self) -> int:
        """The number of cells that are not missing."""
        return sum(self.counts)

    @property
    def is_number(self) -> bool:
        """Whether `values` are edges."""
        return self.role in NUMBERS

    def encode(self, column: "pd.Series[Any]") -> tuple[Floats, list[Any]]:
        """A column's cells as floats, with NaN for the missing ones, and the levels that they stand for.

        A level is given as its position among `values`, followed by those that are new.
        """
        if self.is_number:
            return comparable(as_floats(column)), []
        if self.role not in LEVELS:
            return np.where(column.isna().to_numpy(), np.nan, 0.0), []
        codes, distinct = pd.factorize(column)
        position_of = {level: position for position, level in enumerate(self.values)}
        positions = [position_of.setdefault(plain_value(v), len(position_of)) for v in distinct.tolist()]
        return np.array([*positions, np.nan])[codes], list(position_of)

    @cached_property
    def counted(self) -> tuple[Floats, Positions]:
        """The encoded values whose counts are exact, in ascending order, and those counts."""
        if not self.is_number:
            return np.arange(len(self.values), dtype=float), np.array(self.counts[: len(self.values)])
        edges = run_lengths(self._edges)[0]
        return edges, self.up_to(edges) - self.below(edges)

    def below(self, numbers: Any) -> Any:
        """How many cells are below each number. Between two edges, it is an upper bound."""
        return self._cumulative[2 * self._edges.searchsorted(numbers) + 1]

    def up_to(self, numbers: Any) -> Any:
        """How many cells are at most each number. Between two edges, it is a lower bound."""
        return self._cumulative[2 * self._edges.searchsorted(numbers, "right")]

    def edge_at(self, rank: float) -> float:
        """The first edge up to which there are at least `rank` cells, or else the last."""
        position = int(self._cumulative[2::2].searchsorted(max(rank, 1)))
        return float(self._edges[min(position, len(self._edges) - 1)])

    def typical(self, without: float | None = None) -> Floats:
        """Evenly spaced quantiles of a number column, optionally leaving out one common value."""
        counts = np.array(self.counts, float)
        counts[1::2][self._edges == without] = 0
        if not counts.sum():
            return np.empty(0)
        ranks = (np.arange(TYPICAL) + 0.5) / TYPICAL * counts.sum()
        return np.asarray(np.interp(ranks, counts.cumsum()[:-1], self._edges.repeat(2)))

    @cached_property
    def _edges(self) -> Floats:
        return comparable(np.array(self.values, float))

    @cached_property
    def _cumulative(self) -> Positions:
        return np.cumsum([0, *self.counts])


@np.errstate(over="ignore")
def comparable(numbers: Floats) -> Floats:
    """Round to single precision, so that a number stays equal to itself whichever format stored it."""
    single = numbers.astype(np.float32)
    return np.where(np.isfinite(single) & (np.abs(single) > 1e-30), single, numbers)


def profile_columns(
    table: Frames, roles: Mapping[Any, Role], among: Mask, sample: pd.DataFrame
) -> dict[Any, ColumnProfile]:
    """Count the masked rows. The edges of numbers are chosen from a `sample` of them."""
    edges = {name: _edges(as_floats(sample[name])) for name, role in roles.items() if role in NUMBERS}
    totals: dict[Any, Any] = {}
    for block in table.map(partial(_count_block, roles, edges), among, only=among, description="Profiling"):
        for name, counts in zip(roles, block, strict=True):
            totals[name] = totals[name] + counts if name in totals else counts

    rows = int(among.sum())
    columns = {}
    for name, total in totals.items():
        if isinstance(total, Counter):
            values = sort_values(total)
            counts = [total[level] for level in values]
        else:
            values = edges[name].tolist() if name in edges else []
            counts = total.tolist()
        columns[name] = ColumnProfile(roles[name], rows - sum(counts), values, counts)
    return columns


def _edges(values: Floats) -> Floats:
    """Quantiles of the values, the commonest values, and quantiles of those that are distinct and not 0.

    The last resolve a column that is mostly zeros.
    """
    ordered = np.sort(values[np.isfinite(values)]) + 0.0
    if not len(ordered):
        return np.zeros(1)
    distinct, counts = run_lengths(ordered)
    repeated = np.flatnonzero(counts > 1)
    common = distinct[repeated[np.argsort(-counts[repeated], stable=True)[:COMMON_VALUES]]]
    parts = [part for part in (ordered, distinct[distinct != 0]) if len(part)]
    quantiles = [part[np.rint(QUANTILES * (len(part) - 1)).astype(int)] for part in parts]
    return run_lengths(np.sort(np.concatenate([common, *quantiles])))[0]


def _count_block(
    roles: Mapping[Any, Role], edges: Mapping[Any, Floats], frame: pd.DataFrame, start: int, among: Mask
) -> Sequence[Any]:
    chosen = slice(None) if among.all() else among

    def count(item: tuple[Any, "pd.Series[Any]"]) -> Any:
        name, values = item
        if name in edges:
            return _count_numbers(as_floats(values)[chosen], edges[name])
        if roles[name] not in LEVELS:
            return np.array([values.notna().to_numpy()[chosen].sum()])
        codes, levels = pd.factorize(values)
        counts = np.bincount(codes[chosen] + 1, minlength=len(levels) + 1)[1:]
        found = Counter[Any]()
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


# Sort a column's cells into a few buckets, and ask yes-or-no questions of them.

CUTS = (0.1, 0.25, 0.5, 0.75, 0.9)  # the quantiles that bound a number's buckets
MOST_LEVELS = 6  # the commonest levels have a bucket each, and the others share one


@dataclass(frozen=True)
class Buckets:
    """Buckets of encoded cells. The first has the missing ones, and the last those that fit no other.

    `marks` are the upper bounds of a number's buckets, or the levels that have their own.
    """

    marks: list[float]
    is_number: bool

    @staticmethod
    def of(column: ColumnProfile) -> "Buckets":
        """The buckets of a column. Stored profiles depend on this choice."""
        if column.is_number:
            return Buckets(sorted({column.edge_at(share * column.present) for share in CUTS}), True)
        levels, counts = column.counted
        return Buckets(levels[np.argsort(-counts, stable=True)[:MOST_LEVELS]].tolist(), False)

    def count(self, cells: Floats, sets: Positions, size: int) -> Positions:
        """Count the cells by their set, such as their row's class, and bucket: shape (size, buckets)."""
        width = len(self.marks) + 2
        buckets = np.full(len(cells), width - 1, np.int8)
        for position, mark in enumerate(self.marks):
            if self.is_number:
                buckets -= cells <= mark
            else:
                buckets -= (cells == mark) * np.int8(len(self.marks) - position)
        buckets *= ~np.isnan(cells)
        return np.bincount(sets * width + buckets, minlength=size * width).reshape(size, width)

    def questions(self) -> NDArray[np.int64]:
        """For each mark, which buckets answer yes: those above it, or the level's. Shape (buckets, marks)."""
        buckets = np.arange(len(self.marks) + 2)[:, None]
        own = np.arange(len(self.marks)) + 1
        return np.asarray(buckets > own if self.is_number else buckets == own, np.int64)


def class_numbers(labels: Floats, classes: list[int]) -> Positions:
    """Each encoded label's position among `classes`, or `len(classes)` if it is missing or another."""
    numbers = np.full(len(labels), len(classes))
    for position, label in enumerate(classes):
        numbers[labels == label] = position
    return numbers
