"""Group rows by the levels of one column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Codes, Floats, Positions, run_starts
from ..preprocessing.rows import Rows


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
        sizes, narrow = np.bincount(index), index.astype(np.min_scalar_type(len(names)))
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
