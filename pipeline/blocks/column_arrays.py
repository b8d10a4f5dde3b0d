"""View a DataFrame's number columns as arrays without copying them, and find their ranges."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import threads
from .._utils.arrays import Floats, Mask, Positions
from .frames import Frames, as_floats

SCAN_CELLS = 2**18
VECTOR_ROWS = 64  # rows that are reduced as one long vector, which NumPy does faster


@dataclass(frozen=True)
class ColumnArrays:
    """Some number columns: one 2-D array if pandas stores them together, and otherwise one array for each."""

    arrays: list[NDArray[Any]]

    @staticmethod
    def of(frame: pd.DataFrame, names: Sequence[Any]) -> "ColumnArrays":
        """View the named columns of a frame. Only nullable and Arrow columns are copied."""
        if not len(names):
            return ColumnArrays([np.empty((len(frame), 0))])
        positions = column_positions(frame, names)
        if (np.diff(positions) == 1).all():
            adjacent = frame.iloc[:, positions[0] : positions[-1] + 1]
            if _is_one_array(adjacent):
                return ColumnArrays([adjacent.to_numpy()])
        columns = (frame[name] for name in names)
        arrays = (column.to_numpy() if is_native(column.dtype) else as_floats(column) for column in columns)
        return ColumnArrays([array[:, None] for array in arrays])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.arrays[0]), sum(array.shape[1] for array in self.arrays)

    @property
    def row_major(self) -> bool:
        """Whether each row's values are adjacent in memory."""
        return len(self.arrays) == 1 and self.arrays[0].strides[0] > self.arrays[0].strides[1]

    def copy(self, rows: Positions, into: NDArray[Any]) -> None:
        """Copy some rows, in ascending order, into a matrix."""
        if not len(rows):
            return
        run = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] + 1 == len(rows) else None
        if len(self.arrays) == 1 and (run or self.row_major):
            into[:] = self.arrays[0][run or rows]
            return
        columns = [column for array in self.arrays for column in array.T]
        by_column = (
            into if into.strides[0] <= into.strides[1] else np.empty(into.shape, into.dtype, order="F")
        )
        for column, out in zip(columns, by_column.T, strict=True):
            out[:] = column[run or rows]
        if by_column is not into:
            into[:] = by_column

    def take(self, rows: Positions) -> Floats:
        """A float64 copy of some rows, given in ascending order."""
        values = np.empty((len(rows), self.shape[1]))
        self.copy(rows, values)
        return values


def _is_one_array(frame: pd.DataFrame) -> bool:
    """Whether pandas stores a frame as one matrix of numbers, so that `to_numpy` copies nothing."""
    first_column = frame.iloc[:1, 0]
    if not is_native(first_column.dtype):
        return False
    return np.shares_memory(frame.iloc[:1].to_numpy(), first_column.to_numpy())


def is_native(dtype: Any) -> bool:
    """Whether a dtype is one of NumPy's own number types."""
    return isinstance(dtype, np.dtype) and dtype.kind in "fiu"


def column_positions(frame: pd.DataFrame, names: Sequence[Any]) -> Positions:
    """Where the named columns are in a frame."""
    return np.array(list(map(frame.columns.get_loc, names)), np.int64)


class Ranges(NamedTuple):
    """Each column's minimum and maximum (NaN if empty), and whether it has missing values or is whole."""

    low: Floats
    high: Floats
    missing: Mask
    whole: Mask

    def __or__(self, other: "Ranges") -> "Ranges":
        low = np.fmin(self.low, other.low)
        high = np.fmax(self.high, other.high)
        return Ranges(low, high, self.missing | other.missing, self.whole & other.whole)

    def by_name(self, names: Sequence[Any]) -> dict[Any, "Ranges"]:
        """Split the ranges into one for each column."""
        columns = zip(*(array.tolist() for array in self), strict=True)
        return {name: Ranges(*figures) for name, figures in zip(names, columns, strict=True)}


def column_ranges(table: Frames, names: Sequence[Any], among: Mask) -> Ranges:
    """Find the ranges of some number columns, over the masked rows."""

    def of_block(frame: pd.DataFrame, start: int, mask: Mask) -> Ranges:
        arrays = ColumnArrays.of(frame, names)
        if arrays.row_major:
            spans = threads.spans(len(frame), max(SCAN_CELLS // max(len(names), 1), VECTOR_ROWS))
            return reduce(Ranges.__or__, threads.each(lambda s: _ranges(arrays.arrays[0][s], mask[s]), spans))
        groups = [a[:, s] for a in arrays.arrays for s in threads.spans(a.shape[1], 1 + SCAN_CELLS // len(a))]
        parts = threads.each(
            lambda group: _ranges(group, mask), groups or arrays.arrays, cells=len(frame) * len(names)
        )
        return Ranges(*(np.concatenate(lists) for lists in zip(*parts, strict=True)))

    return reduce(
        Ranges.__or__, table.map(of_block, among, columns=names, only=among, description="Surveying")
    )


def _ranges(values: NDArray[Any], mask: Mask) -> Ranges:
    values = values if mask.all() else values.compress(mask, axis=0)
    width = values.shape[1]
    if not values.size:
        return Ranges(
            np.full(width, np.nan), np.full(width, np.nan), np.zeros(width, bool), np.ones(width, bool)
        )
    low = _extreme(np.minimum, values)
    high = _extreme(np.maximum, values)
    missing = np.isnan(low)
    if missing.any():
        low = _extreme(np.fmin, values)
        high = _extreme(np.fmax, values)
    whole = np.ones(width, bool)
    if values.dtype.kind == "f":
        whole = _whole(values[:VECTOR_ROWS])  # most columns show a fraction in their first rows
        whole[whole] = _whole(values[:, whole])
    return Ranges(low, high, missing, whole)


def _whole(values: NDArray[Any]) -> Mask:
    return np.asarray(~(np.floor(values) < values).any(axis=0))


def _extreme(pick: np.ufunc, values: NDArray[Any]) -> Floats:
    body = len(values) // VECTOR_ROWS * VECTOR_ROWS
    if body and values.flags.c_contiguous and values.shape[1] > 1:
        folded = pick.reduce(values[:body].reshape(body // VECTOR_ROWS, -1)).reshape(VECTOR_ROWS, -1)
        values = np.concatenate([folded, values[body:]])
    return pick.reduce(values).astype(np.float64)  # type: ignore[no-any-return]
