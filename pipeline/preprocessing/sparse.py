"""The transform of a SciPy sparse matrix, which is scaled and encoded without being made dense."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._utils import threads
from .._utils.arrays import Mask, mask_of, stack
from ..validation.roles import Role
from ..validation.validated import Validated
from .assembly import Batch
from .rows import EncodedBlock, MatrixView, Rows
from .scaler import Scaler
from .transform import Column, Transform


class SparseTransform(Transform):
    """Every column is a number, constant ones included, so that no column has to be cut from the matrix."""

    def __init__(self, roles: Mapping[Any, Role], scaler: Scaler) -> None:
        self._roles = roles
        self.scaler = scaler

    @staticmethod
    def fit(data: Validated, among: Mask) -> "SparseTransform":
        """Find each column's range in the masked rows, and whether it holds whole numbers or a 0/1 flag."""
        values = _as_float64(data.table.first if among.all() else data.table.first[among])
        columns = values.indices.astype(np.intp)
        width = values.shape[1]
        has_zeros = MatrixView(values).zeros() > 0
        low = np.where(has_zeros, 0, np.inf)
        high = np.where(has_zeros, 0, -np.inf)
        np.minimum.at(low, columns, values.data)
        np.maximum.at(high, columns, values.data)
        whole = ~mask_of(width, columns[np.floor(values.data) < values.data])
        flags = whole & (low == 0) & (high == 1)
        no_codes = np.empty(0, np.int64)
        scaler = Scaler(low, high, np.full(len(low), np.nan), whole, flags, no_codes, np.empty(0, bool))
        return SparseTransform(data.roles, scaler)

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        """Made on first use, as there can be millions, and only a report needs them."""
        return tuple(map(Column, self._roles, self._roles.values()))

    @cached_property
    def numbers(self) -> list[Column]:
        return list(self.columns[:-1])

    def encode(self, frame: Any) -> EncodedBlock:
        return Rows(_as_float64(frame), np.empty((frame.shape[0], 0), np.int32))


def _as_float64(matrix: Any) -> Any:
    values = matrix.astype(np.float64, copy=not matrix.has_canonical_format)
    values.sum_duplicates()
    return values


def assemble_sparse(matrix: Any, batches: Sequence[Batch]) -> Any:
    """The synthetic rows as a sparse matrix of the same dtype as `matrix`."""
    rows = stack(threads.each(lambda batch: batch.make().values, batches) or [matrix[:0]]).astype(
        matrix.dtype
    )
    rows.eliminate_zeros()
    return rows
