"""Sort a column's cells into a few buckets, and ask yes-or-no questions of them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Floats, Positions
from .column_profile import ColumnProfile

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
