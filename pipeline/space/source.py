"""The training rows as sampling and fidelity see them: labelled arrays, block by block."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, TypeVar

import numpy as np

from .. import memory, threads
from ..arrays import Codes, Mask, Positions, marked, tally
from ..blocks.table import Table
from .cells import is_sparse
from .points import Points
from .rows import Encoded, Rows, Scale
from .search import Neighbours, nearest

Value = TypeVar("Value")


def span_rows(block: Encoded) -> int:
    """Rows worked on at a time, so that their numbers stay in the cache."""
    if isinstance(block, Rows) and is_sparse(block.values):
        return 8192
    return max(256, 2**18 // max(block.shape[1], 8))


def block_points(block: Encoded, positions: Positions, scale: Scale) -> Points:
    """The points of some rows of a block."""
    spans = threads.spans(len(positions), span_rows(block))
    sample = block.take(positions[:1])
    if len(spans) <= 1 or is_sparse(sample.values):
        return scale.points(block.take(positions), overwrite=True)
    points = Points(
        np.empty((len(positions), block.shape[1])), np.empty((len(positions), len(scale.levels)), np.int32)
    )

    def fill(span: slice) -> None:
        part = scale.points(block.take(positions[span]), overwrite=True)
        points.numbers[span], points.codes[span] = part.numbers, part.codes

    threads.each(fill, spans)
    return points


@dataclass(frozen=True, eq=False)
class Source:
    """`labels` has a class number for each row of `blocks`, or -1 for a row that takes no part."""

    blocks: Table[Encoded]
    scale: Scale
    labels: Codes
    classes: Sequence[Any]

    @cached_property
    def counts(self) -> Positions:
        return tally(self.labels, len(self.classes))

    def without(self, positions: Positions) -> "Source":
        if not len(positions):
            return self
        labels = self.labels.copy()
        labels[positions] = -1
        return replace(self, labels=labels)

    def extended(self, blocks: Table[Encoded], labels: Codes) -> "Source":
        return replace(self, blocks=self.blocks + blocks, labels=np.concatenate([self.labels, labels]))

    def rows(self, positions: Positions) -> Rows:
        """Bring some rows into memory. `positions` ascend."""
        width = len(self.scale.low) * 8 + len(self.scale.levels) * 4
        if self.blocks.streams:
            memory.hold(len(positions), width)
        wanted = marked(len(self.labels), positions)
        parts = self.blocks.map(lambda block, _, mask: block.take(np.flatnonzero(mask)), wanted, only=wanted)
        return Rows.join(list(parts) or [self.blocks.first.take(positions)])

    def points(self, positions: Positions) -> Points:
        return self.scale.points(self.rows(positions), overwrite=True)

    def visit(
        self, work: Callable[[Points, Positions], Value], among: Mask, doing: str = ""
    ) -> Iterator[Value]:
        """Yield `work(points, their positions)` for the rows of each block that are in `among`."""
        scale = self.scale

        def visit(block: Encoded, start: int, wanted: Mask) -> Value:
            positions = np.flatnonzero(wanted)
            return work(block_points(block, positions, scale), positions + start)

        return self.blocks.map(visit, among, only=among, doing=doing)

    def nearest(self, queries: Points, k: int, own: Positions | None = None) -> Neighbours:
        """Each query's k nearest rows of the whole table. `own` gives the queries' own positions in it."""

        def search(references: Points, positions: Positions) -> Neighbours:
            local = None
            if own is not None and len(positions):
                slot = np.minimum(np.searchsorted(positions, own), len(positions) - 1)
                local = np.where(positions[slot] == own, slot, -1)
            found = nearest(queries, references, k, local)
            return Neighbours(np.append(positions, -1)[found.index], found.squared)

        return reduce(_merge, self.visit(search, self.labels >= 0, "Finding neighbours"))


def _merge(earlier: Neighbours, later: Neighbours) -> Neighbours:
    """The best of two top-k lists. The stable sort gives ties to the earlier row."""
    index, squared = np.hstack([earlier.index, later.index]), np.hstack([earlier.squared, later.squared])
    best = np.argsort(squared, axis=1, kind="stable")[:, : earlier.index.shape[1]]
    return Neighbours(np.take_along_axis(index, best, 1), np.take_along_axis(squared, best, 1))
