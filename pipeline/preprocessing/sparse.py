"""The transform of a SciPy sparse matrix, which is scaled and encoded without being made dense."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._utils import threads
from .._utils.arrays import Mask, stack
from ..validation.validated import Validated
from .assembly import Batch
from .matrix_view import MatrixView
from .rows import EncodedBlock, Rows
from .scaler import Scaler
from .transform import Column, Transform


@dataclass(frozen=True)
class SparseTransform(Transform):
    """Every column is a number, constant ones included, so that no column has to be cut from the matrix."""

    fitted: Scaler

    @staticmethod
    def fit(data: Validated, among: Mask) -> "SparseTransform":
        """Find each column's range in the masked rows, and whether it holds whole numbers or a 0/1 flag."""
        values = _as_float64(data.table.first if among.all() else data.table.first[among])
        has_zeros = MatrixView(values).zeros() > 0
        low, high = np.where(has_zeros, 0, np.inf), np.where(has_zeros, 0, -np.inf)
        np.minimum.at(low, values.indices, values.data)
        np.maximum.at(high, values.indices, values.data)
        whole = MatrixView(values).total(np.floor(values.data) < values.data) == 0
        flags, no_codes = whole & (low == 0) & (high == 1), np.empty(0, np.int64)
        scaler = Scaler(low, high, np.full(len(low), np.nan), whole, flags, no_codes, np.empty(0, bool))
        return SparseTransform(tuple(map(Column, data.roles, data.roles.values())), scaler)

    @cached_property
    def numbers(self) -> list[Column]:
        return list(self.columns[:-1])

    @cached_property
    def scaler(self) -> Scaler:
        return self.fitted

    def encode(self, frame: Any) -> EncodedBlock:
        return Rows(_as_float64(frame), np.empty((frame.shape[0], 0), np.int32))


def _as_float64(matrix: Any) -> Any:
    values = matrix.astype(np.float64)
    values.sum_duplicates()
    return values


def assemble_sparse(matrix: Any, batches: Sequence[Batch]) -> Any:
    """The synthetic rows as a sparse matrix of the same dtype as `matrix`."""
    rows = stack([matrix[:0], *threads.each(lambda batch: batch.make()[0], batches)]).astype(matrix.dtype)
    rows.eliminate_zeros()
    return rows
