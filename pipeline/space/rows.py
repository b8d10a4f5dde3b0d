"""Rows as arrays, and the scale that turns them into points."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..arrays import Codes, Floats, Mask, Positions
from .cells import Cells, is_sparse, stack
from .points import Points


@dataclass(frozen=True)
class Rows:
    """Numbers in their own units, with NaN for gaps, and category codes, with -1 for gaps."""

    values: Floats
    codes: Codes

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, positions: Positions) -> "Rows":
        return Rows(self.values[positions], self.codes[positions])

    def column(self, number: int) -> Floats:
        """One column, with NaN where it is missing. The category columns count on from the numbers."""
        if number < self.shape[1]:
            return self.values[:, number]
        codes = self.codes[:, number - self.shape[1]].astype(float)
        codes[codes < 0] = np.nan
        return codes

    def two_valued(self) -> Mask:
        """Which number columns take at most two values, as scaled flags do."""
        low, high = np.fmin.reduce(self.values), np.fmax.reduce(self.values)
        return np.asarray(~((self.values > low) & (self.values < high)).any(axis=0))

    def conditions(self) -> Positions:
        """The columns that divide the rows into levels: the categories, then the two-valued numbers."""
        return np.append(self.shape[1] + np.arange(self.codes.shape[1]), np.flatnonzero(self.two_valued()))

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        return Rows(stack([part.values for part in parts]), np.concatenate([part.codes for part in parts]))


class Encoded(Protocol):
    """A block that can give fresh copies of its rows as arrays."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def take(self, positions: Positions) -> Rows: ...


@dataclass(frozen=True)
class Scale:
    """What was fitted on the training rows, for the columns that vary."""

    low: Floats
    high: Floats
    median: Floats  # NaN for a column without gaps
    whole: Mask  # integer columns
    flags: Mask  # 0/1 columns of a sparse table, which has no codes: copied from the seed
    levels: Positions  # per code column
    binary: Mask  # code columns whose levels are 0 and 1, so that their codes are their values

    @property
    def span(self) -> Floats:
        return np.where(self.high > self.low, self.high - self.low, 1.0)

    def origin(self, values: Floats) -> Floats:
        """What scales to 0. Sparse rows are not shifted, which changes no distance and no variance."""
        return np.zeros_like(self.low) if is_sparse(values) else self.low

    def scaled(self, values: Floats, overwrite: bool = False) -> Floats:
        """Min-max: `(x - min) / (max - min)`."""
        scaled = values if overwrite else values.copy()
        cells = Cells(scaled)
        cells.data -= cells.by_column(self.origin(values))
        cells.data /= cells.by_column(self.span)
        return scaled

    def points(self, rows: Rows, overwrite: bool = False) -> Points:
        """Scaled, with each gap at its column's median."""
        numbers = self.scaled(rows.values, overwrite)
        if not np.isnan(self.median).all():
            np.copyto(numbers, (self.median - self.low) / self.span, where=np.isnan(numbers))
        return Points(numbers, rows.codes)
