"""Min-max scaling."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils.arrays import Floats, Mask, Positions, is_sparse
from .rows import MatrixView, Points, Rows
from .tails import Bulk


def min_max(values: Floats, low: Floats | float, span: Floats | float) -> Floats:
    """`(values - low) / span`, computed in place."""
    values -= low
    values /= span
    return values


@dataclass(frozen=True)
class Scaler:
    """The ranges, medians and category counts of the training rows, for the columns that are not constant."""

    low: Floats
    high: Floats
    median: Floats  # NaN for a column in which no value is missing
    whole: Mask  # integer columns
    flags: Mask  # the 0/1 columns of a sparse table, which are copied from the base row
    levels: Positions  # how many levels each category column has
    binary: Mask  # code columns whose levels are 0 and 1, so that their codes are their values
    bulks: tuple[tuple[int, Bulk], ...] = ()  # the columns that have wild values, each with its bulk

    @cached_property
    def span(self) -> Floats:
        """Each column's compressed maximum minus its minimum, or 1 for a constant column."""
        span = self.compressed(self.high) - self.compressed(self.low)
        return np.where(span > 0, span, 1.0)

    def origin(self, values: Floats) -> Floats:
        """The compressed values that scale to 0. Sparse rows are not shifted, which changes no distance."""
        return np.zeros_like(self.low) if is_sparse(values) else self.compressed(self.low)

    def compressed(self, values: Floats) -> Floats:
        """Numbers in their own units, with the wild ones drawn in. Without any, they are not copied."""
        if not self.bulks:
            return values
        values = values.copy()
        for column, bulk in self.bulks:
            values[..., column] = bulk.compress(values[..., column])
        return values

    def expanded(self, points: Floats, real: Floats) -> Floats:
        """Undo `compressed` for drawn points, in place.

        A cell outside its column's bulk takes the nearest of the `real` rows' values, since a number between
        an ordinary value and a sentinel means nothing.
        """
        for column, bulk in self.bulks:
            cells = points[:, column]
            outside = (cells < bulk.low) | (cells > bulk.high)
            known = np.unique(real[~np.isnan(real[:, column]), column])
            places = bulk.compress(known)
            cells[outside] = known[np.searchsorted((places[:-1] + places[1:]) / 2, cells[outside])]
        return points

    def scaled(self, values: Floats, overwrite: bool = False) -> Floats:
        """Scale numbers to `(x - min) / (max - min)`. With `overwrite`, their memory may be reused."""
        scaled = self.compressed(values if overwrite else values.copy())
        cells = MatrixView(scaled)
        min_max(cells.data, cells.by_column(self.origin(values)), cells.by_column(self.span))
        return scaled

    def points(self, rows: Rows, overwrite: bool = False) -> Points:
        """Scale rows for measuring distances, with each missing number at its column's median."""
        numbers = self.scaled(rows.values, overwrite)
        if not np.isnan(self.median).all():
            np.copyto(numbers, self.scaled(self.median), where=np.isnan(numbers))
        return Points(numbers, rows.codes)
