"""Smooth a class's many-level categories, as its numbers are smoothed.

If a synthetic row always had its base row's level, a city with one rare row would get twenty, and a model
would learn that city by heart. So a row whose level is thin may borrow another thin level from a real row of
any class. The less the column tells about the class, the more rows do.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..._utils.arrays import Mask, Positions, run_starts
from ...preprocessing.dataset import EncodedDataset
from ...preprocessing.rows import Rows
from ...preprocessing.scaler import Scaler
from ...statistics.levels import rare_levels, shrinkage, thin_levels
from ...statistics.moments import Moments, class_moments
from ...statistics.rules.enforcing import take_from_donors, tied_columns
from ...statistics.rules.kinds import Rule
from .donors import Donors, donors_of


@dataclass(frozen=True)
class ThinColumn:
    """A category column in which one class has thin levels."""

    category: int
    thin: Mask  # for each level, and last for a missing value
    shrinkage: float  # the share of the rows with a thin level that borrow one
    donors: Donors

    def choose(self, rows: Rows, share: float, random: np.random.Generator) -> tuple[Positions, Positions]:
        """Choose the rows that borrow, and for each a donor from its cell.

        `share` scales the shrinkage down.
        """
        donors = self.donors
        weights = donors.counts * self.thin[donors.rows.codes[:, self.category]]
        before = np.append(0, weights.cumsum())
        cell = donors.cells.of(rows)
        start = before[donors.cell.searchsorted(cell, "left")]
        stop = before[donors.cell.searchsorted(cell, "right")]
        chosen = random.random(len(rows)) < share * self.shrinkage
        borrowers = np.flatnonzero(chosen & self.thin[rows.codes[:, self.category]] & (stop > start))
        tickets = random.integers(start[borrowers], stop[borrowers])
        return borrowers, before.searchsorted(tickets, "right") - 1


def thin_columns(dataset: EncodedDataset, label: int) -> list[ThinColumn]:
    """The category columns that are smoothed in one class."""
    if not len(dataset.scaler.levels):
        return []
    own = class_moments(dataset)[label]
    table = dataset.cached("table moments", lambda: Moments.stack(class_moments(dataset)).pooled())
    rare = rare_levels(table)
    thin = thin_levels(own, table)
    columns = []
    for category, (start, size) in enumerate(zip(run_starts(table.levels), table.levels, strict=True)):
        levels = slice(start, start + size)
        if not own.tallies[levels][thin[levels]].any():
            continue
        donors = dataset.cached(("donors", category), partial(donors_of, dataset, category, rare[levels]))
        share = shrinkage(own.tallies[levels][thin[levels]], table.tallies[levels][thin[levels]])
        columns.append(ThinColumn(category, np.append(thin[levels], False), share, donors))
    return columns


@dataclass(frozen=True)
class Borrowing:
    """Lets finished synthetic rows of one class borrow levels."""

    columns: Sequence[ThinColumn]
    rules: Sequence[Rule]
    scaler: Scaler
    share: float  # of each column's shrinkage that is applied

    def __call__(self, rows: Rows, random: np.random.Generator) -> dict[int, Positions]:
        """Change `rows` in place, except where that would break a rule.

        Returns, for each category column that may have changed, the position in the table of each row's
        donor, or -1 if it has none.
        """
        numbers = rows.shape[1]
        lenders: dict[int, Positions] = {}
        for column in self.columns:
            moved = sorted({tied for one in column.donors.moved for tied in tied_columns(self.rules, one)})
            borrowers, chosen = column.choose(rows, self.share, random)
            changed = rows.take(borrowers)
            donors = column.donors.rows.take(chosen)
            taken = take_from_donors(self.rules, changed, donors, moved, self.scaler.low, self.scaler.high)
            rows.values[borrowers] = changed.values
            rows.codes[borrowers] = changed.codes
            for category in (one - numbers for one in moved if one >= numbers):
                positions = lenders.setdefault(category, np.full(len(rows), -1))
                positions[borrowers[taken]] = column.donors.positions[chosen[taken]]
        return lenders
