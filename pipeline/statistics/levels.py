"""Group rows by the levels of one column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Floats, Positions


@dataclass(frozen=True)
class Levels:
    """A grouping of rows. Its summaries reduce the last axis of an array from rows to levels."""

    names: NDArray[Any]  # the distinct values in order, with NaN last
    index: Positions  # each row's level
    sizes: Positions
    _order: Positions

    @staticmethod
    def of(column: NDArray[Any]) -> "Levels":
        """Group rows by their values in a column."""
        names, index, sizes = np.unique(column, return_inverse=True, return_counts=True)
        return Levels(
            names, index, sizes, np.argsort(index.astype(np.min_scalar_type(len(names))), stable=True)
        )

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
        starts = np.cumsum(self.sizes) - self.sizes
        return combine.reduceat(values.take(self._order, axis=-1), starts, axis=-1, dtype=float)
