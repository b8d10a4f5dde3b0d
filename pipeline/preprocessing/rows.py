"""Rows as arrays of numbers and category codes, dense or sparse."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Codes, Floats, Mask, Positions, is_sparse, stack, take_rows

# Rows as arrays of numbers and category codes.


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
        low = np.fmin.reduce(self.values)
        high = np.fmax.reduce(self.values)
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


# Write column-wise arithmetic once, for dense and for sparse matrices.


class MatrixView:
    """A matrix's stored cells, as `data`. Writing to `data` changes the matrix."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix
        self.sparse = is_sparse(matrix)
        self.data: Floats = matrix.data if self.sparse else matrix

    def by_column(self, values: NDArray[Any]) -> NDArray[Any]:
        """Spread one value per column so that it lines up with `data`."""
        return values.take(self.matrix.indices) if self.sparse else values

    def by_row(self, values: Floats) -> Floats:
        """Spread one value per row so that it lines up with `data`."""
        return np.repeat(values, np.diff(self.matrix.indptr)) if self.sparse else values[:, None]

    def total(self, values: NDArray[Any], times: Floats | None = None) -> Floats:
        """Sum each column of an array shaped like `data`, or of its product with `times`."""
        if self.sparse:
            weights = values if times is None else values * times
            return np.bincount(self.matrix.indices, weights, self.matrix.shape[1]).astype(float)
        if times is None:
            return np.einsum("ij->j", values, dtype=float)  # type: ignore[no-any-return]
        return np.einsum("ij,ij->j", values, times)  # type: ignore[no-any-return]

    def zeros(self) -> Floats:
        """Count the zeros in each column that a sparse matrix does not store."""
        rows, columns = self.matrix.shape
        if not self.sparse:
            return np.zeros(columns)
        return np.asarray(rows - np.bincount(self.matrix.indices, minlength=columns), np.float64)


def one_hot(codes: Codes, levels: NDArray[Any]) -> Mask:
    """An indicator column for each of `levels`. `codes` is one column, or has a column for each level."""
    return np.asarray((codes[:, None] if codes.ndim == 1 else codes) == levels)


def sparse_one_hot(codes: Codes, size: int) -> Any:
    """`one_hot` of the levels 0 to `size` - 1, as a sparse matrix."""
    from scipy.sparse import csr_array

    rows = np.flatnonzero((codes >= 0) & (codes < size)).astype(np.int32)
    return csr_array((np.ones(len(rows)), (rows, codes[rows])), (len(codes), size))


def commonest_one_hot(codes: Codes, most: int, counted: Mask | None = None) -> Mask:
    """`one_hot` of the `most` commonest levels in the `counted` rows, over columns of codes from 0 up."""
    counts = [np.bincount(column) for column in (codes if counted is None else codes[counted]).T]
    column = np.repeat(np.arange(len(counts)), list(map(len, counts)))
    level = np.concatenate([np.arange(len(count)) for count in counts])
    commonest = np.argsort(-np.concatenate(counts), stable=True)[:most]
    return one_hot(codes[:, column[commonest]], level[commonest])
