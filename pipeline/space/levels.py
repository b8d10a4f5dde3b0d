"""Rows grouped by the levels of one column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Positions


@dataclass(frozen=True)
class Levels:
    """The summaries take an array whose last axis is the rows, and give one whose last axis is the levels."""

    names: NDArray[Any]  # the distinct values in order, with NaN last
    index: Positions  # each row's level
    sizes: Positions
    _order: Positions

    @staticmethod
    def of(column: NDArray[Any]) -> "Levels":
        names, index, sizes = np.unique(column, return_inverse=True, return_counts=True)
        return Levels(
            names, index, sizes, np.argsort(index.astype(np.min_scalar_type(len(names))), stable=True)
        )

    def low(self, values: Floats) -> Floats:
        return self._reduce(np.fmin, values)

    def high(self, values: Floats) -> Floats:
        return self._reduce(np.fmax, values)

    def total(self, values: NDArray[Any]) -> Floats:
        return self._reduce(np.add, values)

    def _reduce(self, combine: np.ufunc, values: NDArray[Any]) -> Floats:
        starts = np.cumsum(self.sizes) - self.sizes
        return combine.reduceat(values.take(self._order, axis=-1), starts, axis=-1, dtype=float)
