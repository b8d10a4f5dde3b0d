"""Write column-wise arithmetic once, for dense and for sparse matrices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Floats, is_sparse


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
