"""Min-max scaling."""

from dataclasses import dataclass

import numpy as np

from .._utils.arrays import Floats, Mask, Positions, is_sparse
from .matrix_view import MatrixView
from .rows import Points, Rows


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

    @property
    def span(self) -> Floats:
        """Each column's maximum minus its minimum, or 1 for a constant column."""
        return np.where(self.high > self.low, self.high - self.low, 1.0)

    def origin(self, values: Floats) -> Floats:
        """The values that scale to 0. Sparse rows are not shifted, which changes no distance."""
        return np.zeros_like(self.low) if is_sparse(values) else self.low

    def scaled(self, values: Floats, overwrite: bool = False) -> Floats:
        """Scale numbers to `(x - min) / (max - min)`, in place if `overwrite` is set."""
        scaled = values if overwrite else values.copy()
        cells = MatrixView(scaled)
        min_max(cells.data, cells.by_column(self.origin(values)), cells.by_column(self.span))
        return scaled

    def points(self, rows: Rows, overwrite: bool = False) -> Points:
        """Scale rows for measuring distances, with each missing number at its column's median."""
        numbers = self.scaled(rows.values, overwrite)
        if not np.isnan(self.median).all():
            np.copyto(numbers, self.scaled(self.median), where=np.isnan(numbers))
        return Points(numbers, rows.codes)
