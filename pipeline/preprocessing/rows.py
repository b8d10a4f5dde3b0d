"""Rows as arrays of numbers and category codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from .._utils.arrays import Codes, Floats, Mask, Positions, stack, take_rows


@dataclass(frozen=True)
class Rows:
    """Numbers in their own units, with NaN where missing, and category codes, with -1 where missing."""

    values: Floats
    codes: Codes

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the numbers."""
        return self.values.shape

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, positions: Positions) -> "Rows":
        """A copy of the rows at `positions`."""
        return Rows(take_rows(self.values, positions), take_rows(self.codes, positions))

    def column(self, number: int) -> Floats:
        """One column as floats, with NaN where missing. The numbers come first, then the categories."""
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
        """The columns that divide the rows into levels: the categories, then the numbers with two values."""
        return np.append(self.shape[1] + np.arange(self.codes.shape[1]), np.flatnonzero(self.two_valued()))

    @staticmethod
    def join(parts: Sequence["Rows"]) -> "Rows":
        """Join rows, one part below the other."""
        return Rows(stack([part.values for part in parts]), np.concatenate([part.codes for part in parts]))


class EncodedBlock(Protocol):
    """A block of a table that can give copies of its rows as `Rows`."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def take(self, positions: Positions) -> Rows: ...


@dataclass(frozen=True)
class Points:
    """Rows as distances are measured on them: scaled numbers without missing values, and category codes.

    The squared distance between two points is the sum of their numbers' squared differences, plus 1 for each
    code that differs. Either array may have no columns, and `numbers` may be a SciPy CSR array.
    """

    numbers: Floats
    codes: Codes

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: slice | Positions | Mask) -> "Points":
        return Points(self.numbers[rows], self.codes[rows])

    @staticmethod
    def join(parts: Sequence["Points"]) -> "Points":
        """Join points, one part below the other."""
        return Points(stack([part.numbers for part in parts]), np.concatenate([part.codes for part in parts]))
