"""The training rows as sampling and the checks see them: arrays with labels, block by block."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar, cast

import numpy as np

from .._utils import memory, threads
from .._utils.arrays import Codes, Mask, Positions, count_codes, is_sparse, mask_of, rows_by_class
from .._utils.random import sample_each_class
from ..blocks.table import Table
from .rows import EncodedBlock, Points, Rows
from .scaler import Scaler

Value = TypeVar("Value")

# Each chunk of synthetic rows has its own generator, so changing these changes the rows.
CHUNK_CELLS = 2**18
MIN_CHUNK_ROWS = 256
MAX_CHUNK_ROWS = 2**15
SPARSE_CHUNK_ROWS = 8192


def chunk_rows(block: EncodedBlock) -> int:
    """How many rows to work on at a time, so that their numbers stay in the CPU's cache."""
    if isinstance(block, Rows) and is_sparse(block.values):
        return SPARSE_CHUNK_ROWS
    return max(MIN_CHUNK_ROWS, min(CHUNK_CELLS // max(block.shape[1], 1), MAX_CHUNK_ROWS))


def block_points(block: EncodedBlock, positions: Positions, scaler: Scaler) -> Points:
    """Scale some rows of a block into points, on all threads."""
    spans = threads.spans(len(positions), chunk_rows(block))
    sample = block.take(positions[:1])
    if len(spans) <= 1 or is_sparse(sample.values):
        return scaler.points(block.take(positions), overwrite=True)
    points = Points(
        np.empty((len(positions), block.shape[1])), np.empty((len(positions), len(scaler.levels)), np.int32)
    )

    def fill(span: slice) -> None:
        part = scaler.points(block.take(positions[span]), overwrite=True)
        points.numbers[span] = part.numbers
        points.codes[span] = part.codes

    threads.each(fill, spans)
    return points


@dataclass(frozen=True, eq=False)
class EncodedDataset:
    """Encoded rows, with their scaler and classes.

    `labels` has a class number for each row of `blocks`, or -1 for a row that takes no part.
    """

    blocks: Table[EncodedBlock]
    scaler: Scaler
    labels: Codes
    classes: Sequence[Any]
    _cache: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def width(self) -> int:
        """The number of measured columns: numbers and categories."""
        return len(self.scaler.low) + len(self.scaler.levels)

    @cached_property
    def counts(self) -> Positions:
        """How many rows each class has."""
        return count_codes(self.labels, len(self.classes))

    def cached(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """`compute()`, which is called once for each key. It holds the moments, the sample and the rules."""
        if key not in self._cache:
            self._cache[key] = compute()
        return cast(Value, self._cache[key])

    def without(self, positions: Positions) -> "EncodedDataset":
        """A copy in which the rows at `positions` take no part. No row changes its position."""
        if not len(positions):
            return self
        labels = self.labels.copy()
        labels[positions] = -1
        return replace(self, labels=labels)

    def extended(self, other: "EncodedDataset") -> "EncodedDataset":
        """This dataset's rows followed by the other's."""
        return replace(self, blocks=self.blocks + other.blocks, labels=np.append(self.labels, other.labels))

    def rows(self, positions: Positions) -> Rows:
        """Read the rows at `positions`, which must ascend, into memory."""
        width = len(self.scaler.low) * 8 + len(self.scaler.levels) * 4
        if self.blocks.is_streamed:
            memory.check_held(len(positions), width)
        wanted = mask_of(len(self.labels), positions)
        parts = self.blocks.map(lambda block, _, mask: block.take(np.flatnonzero(mask)), wanted, only=wanted)
        return Rows.join(list(parts) or [self.blocks.first.take(positions)])

    def points(self, positions: Positions) -> Points:
        """The rows at `positions`, scaled for measuring distances."""
        return self.scaler.points(self.rows(positions), overwrite=True)

    def visit(
        self, work: Callable[[Points, Positions], Value], among: Mask, description: str = ""
    ) -> Iterator[Value]:
        """Yield `work(points, positions)` for each block's rows that are in the mask `among`."""
        scaler = self.scaler

        def visit(block: EncodedBlock, start: int, wanted: Mask) -> Value:
            positions = np.flatnonzero(wanted)
            return work(block_points(block, positions, scaler), positions + start)

        return self.blocks.map(visit, among, only=among, description=description)


# Sample each class's rows by position, so that no engine or partitioning changes the sample.

ROWS = (512, 4096)  # per class: on the widest tables, and at most
CELLS = 2**22  # over all classes, unless that would go below ROWS[0]


@dataclass(frozen=True)
class Sample:
    """Rows in table order, with their positions in the table and their class numbers."""

    positions: Positions
    labels: Codes
    rows: Rows

    def of_class(self, label: int) -> Rows:
        """The sampled rows of one class."""
        return self.rows.take(self._by_class[label])

    @cached_property
    def _by_class(self) -> list[Positions]:
        return rows_by_class(self.labels, self.labels.max() + 1)


def sample_size(dataset: EncodedDataset) -> int:
    """The most rows that a sample has of each class. Wide tables get fewer."""
    first = dataset.blocks.in_memory
    if isinstance(first, Rows) and is_sparse(first.values):
        return ROWS[1]
    return int(np.clip(CELLS // max(dataset.width * len(dataset.classes), 1), *ROWS))


def sample_positions(labels: Codes, most: int) -> Positions:
    """Up to `most` random rows of each class, in ascending order. Rows labelled -1 are left out."""
    random = np.random.default_rng(0)
    return sample_each_class(labels, [most] * (labels.max() + 1), lambda _: random)


def sample_of(dataset: EncodedDataset) -> Sample:
    """The dataset's sample. It is read once, and shared by rule learning, restoring and the check."""

    def read() -> Sample:
        positions = sample_positions(dataset.labels, sample_size(dataset))
        return Sample(positions, dataset.labels[positions], dataset.rows(positions))

    return dataset.cached("sample", read)
