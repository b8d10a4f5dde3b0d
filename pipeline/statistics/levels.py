"""The levels of a category: rows grouped by them, and those that are too thin to show a class's share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Codes, Floats, Mask, Positions, run_starts, safe_divide
from ..preprocessing.rows import Rows
from .moments import Moments

# Group rows by the levels of one column.


@dataclass(frozen=True)
class Levels:
    """A grouping of rows. Its summaries reduce the last axis of an array from rows to levels."""

    names: NDArray[Any]  # the distinct values in order, with NaN last
    index: Positions  # each row's level
    sizes: Positions
    _order: Positions
    _starts: Positions

    @staticmethod
    def of(column: NDArray[Any]) -> "Levels":
        """Group rows by their values in a column."""
        names = np.unique(column)
        return Levels._of_index(names, names.searchsorted(column))

    @staticmethod
    def of_codes(codes: Codes | Positions) -> "Levels":
        """`of` for small whole numbers, in which -1 is missing. It counts them instead of sorting them."""
        seen = np.bincount(codes + 1) > 0
        seen = np.concatenate([seen[1:], seen[:1]])  # missing comes last, which is where -1 points
        names = np.arange(len(seen), dtype=float)
        names[-1] = np.nan
        return Levels._of_index(names[seen], (seen.cumsum() - 1).take(codes))

    @staticmethod
    def of_column(rows: Rows, column: int) -> "Levels":
        """Group rows by one of their columns, numbered as in `Rows.column`."""
        numbers = rows.shape[1]
        return (
            Levels.of(rows.values[:, column])
            if column < numbers
            else Levels.of_codes(rows.codes[:, column - numbers])
        )

    @staticmethod
    def _of_index(names: NDArray[Any], index: Positions) -> "Levels":
        sizes = np.bincount(index)
        narrow = index.astype(np.min_scalar_type(len(names)))
        return Levels(names, index, sizes, narrow.argsort(stable=True), run_starts(sizes))

    def low(self, values: Floats) -> Floats:
        """Each level's minimum, ignoring NaN."""
        return self._reduce(np.fmin, values)

    def high(self, values: Floats) -> Floats:
        """Each level's maximum, ignoring NaN."""
        return self._reduce(np.fmax, values)

    def total(self, values: NDArray[Any]) -> Floats:
        """Each level's sum."""
        return self._reduce(np.add, values)

    def _reduce(self, combine: np.ufunc, values: NDArray[Any]) -> Floats:
        return combine.reduceat(values.take(self._order, axis=-1), self._starts, axis=-1, dtype=float)


# Thin levels: those of a many-level category of which a class has too few rows to show its share.

MIN_ROWS_OF_EVIDENCE = 10  # a class with this many rows of a level keeps its share of that level
MAX_RARE_SHARE = 0.05  # of the table. That a class has few rows of a commoner level is evidence too
MIN_RARE_LEVELS = 8  # a column with fewer has too few for a model to tell rows apart by them
SHRINKAGES = np.linspace(0, 1, 51)  # that are tried


def rare_levels(table: Moments) -> Mask:
    """Which levels are rare ones of a many-level column. They are laid out as `Moments.tallies` are."""
    rare = (table.tallies > 0) & (table.shares < MAX_RARE_SHARE)
    has_many = table.by_category(rare.astype(np.int64)) >= MIN_RARE_LEVELS
    return np.asarray(rare & has_many.repeat(table.levels))


def thin_levels(classes: Moments, table: Moments) -> Mask:
    """Which levels are thin in a class, or in each of several stacked classes."""
    return np.asarray(rare_levels(table) & (classes.tallies < MIN_ROWS_OF_EVIDENCE))


def chance_in_centres(classes: Moments) -> Floats:
    """For each of the stacked classes, the squared error that its thin levels put into its centre."""
    thin = thin_levels(classes, classes.pooled())
    variances = safe_divide(classes.shares**2, classes.tallies) / 2  # of a small share, as an indicator
    return np.asarray((variances * thin).sum(axis=-1))


def shrinkage(in_class: Floats | Positions, in_table: Floats | Positions) -> float:
    """How far a class's shares of a column's levels should move towards the table's, from 0 to 1.

    It is the mixture of the two that best predicts each row of the class from all other rows: near 1 for a
    column that says nothing about the class, and small for one that tells.

    >>> shrinkage(np.array([1, 1, 1, 1]), np.array([9, 9, 9, 9]))
    1.0
    >>> shrinkage(np.array([4, 0, 0, 0]), np.array([9, 9, 9, 9]))
    0.0
    """
    seen = (in_class > 0) & (in_table > 1)  # the other rows say nothing of a level that occurs once
    from_class = (in_class[seen] - 1) / max(in_class.sum() - 1, 1)
    from_table = (in_table[seen] - 1) / (in_table.sum() - 1)
    candidates = SHRINKAGES[::-1, None]  # without evidence the first one wins
    with np.errstate(divide="ignore"):
        log_likelihood = np.log((1 - candidates) * from_class + candidates * from_table) @ in_class[seen]
    return float(candidates[log_likelihood.round(9).argmax(), 0])
