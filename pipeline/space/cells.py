"""Column-wise arithmetic that reads the same on a dense matrix and on a sparse one's stored cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats


def is_sparse(matrix: Any) -> bool:
    return not isinstance(matrix, np.ndarray)


def stack(matrices: Sequence[Floats]) -> Floats:
    if len(matrices) == 1:
        return matrices[0]
    if is_sparse(matrices[0]):
        from scipy.sparse import vstack

        return vstack(matrices, format="csr")  # type: ignore[no-any-return]
    return np.concatenate(matrices)


class Cells:
    """The cells of a matrix, as `data`; writing to it changes the matrix."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix
        self.sparse = is_sparse(matrix)
        self.data: Floats = matrix.data if self.sparse else matrix

    def by_column(self, values: NDArray[Any]) -> NDArray[Any]:
        """One value per column, shaped to combine with `data`."""
        return values[self.matrix.indices] if self.sparse else values

    def by_row(self, values: Floats) -> Floats:
        return np.repeat(values, np.diff(self.matrix.indptr)) if self.sparse else values[:, None]

    def total(self, values: NDArray[Any], times: Floats | None = None) -> Floats:
        """Column sums of something shaped like `data`, or of a product of two."""
        if self.sparse:
            weights = values if times is None else values * times
            return np.bincount(self.matrix.indices, weights, self.matrix.shape[1]).astype(float)
        if times is None:
            return np.einsum("ij->j", values, dtype=float)  # type: ignore[no-any-return]
        return np.einsum("ij,ij->j", values, times)  # type: ignore[no-any-return]

    def zeros(self) -> Floats:
        """How many cells of each column are zeros that `data` leaves out."""
        rows, columns = self.matrix.shape
        return rows - self.total(np.ones(len(self.data))) if self.sparse else np.zeros(columns)
