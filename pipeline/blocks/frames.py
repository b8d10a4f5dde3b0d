"""Read rows and columns from a table whose blocks are DataFrames."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from .._utils.arrays import Floats, Mask
from .table import Columns, Partition, Table

Frames: TypeAlias = Table[pd.DataFrame]


def filter_rows(frame: pd.DataFrame, mask: Mask) -> pd.DataFrame:
    """The masked rows of a frame. They are not copied if the mask keeps all of them."""
    return frame if mask.all() else frame.take(np.flatnonzero(mask))


def concat_frames(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Join frames one below the other, under a new index."""
    return pd.concat(frames, ignore_index=True)


def side_by_side(parts: Sequence[Any]) -> pd.DataFrame:
    """Join frames and series that have one index, without copying them. The columns are numbered."""
    sharing: dict[str, Any] = {"copy": False} if pd.__version__ < "3" else {}  # pandas 3 always shares
    return pd.DataFrame(pd.concat(parts, axis=1, ignore_index=True, **sharing))


def collect(table: Frames, mask: Mask | None = None, columns: Columns = None) -> pd.DataFrame:
    """Read the masked rows of some columns into one DataFrame."""

    def pick(frame: pd.DataFrame, start: int, wanted: Mask) -> pd.DataFrame:
        return filter_rows(frame if columns is None else frame[list(columns)], wanted)

    mask = np.ones(len(table), bool) if mask is None else mask
    parts = list(table.map(pick, mask, columns=columns, only=mask))
    return concat_frames(parts or [pick(table.first.iloc[:1], 0, np.zeros(1, bool))])


def read_column(table: Frames, name: Any, mask: Mask | None = None) -> "pd.Series[Any]":
    """Read the masked rows of one column."""
    if table.in_memory is not None and mask is None:
        return table.in_memory[name]  # type: ignore[no-any-return]
    return collect(table, mask, [name]).iloc[:, 0]


def filter_table(table: Frames, mask: Mask) -> Frames:
    """The masked rows as a lazy table, which reads nothing until it is used."""
    parts = []
    start = 0
    for part in table.parts:
        own = mask[start : start + part.size]
        start = start + part.size
        if own.all():
            parts.append(part)
        elif own.any():
            parts.append(Partition(int(own.sum()), partial(_read_masked, part, own)))
    return Table(tuple(parts), table.engine) if parts else Table.of(table.first.iloc[:0])


def _read_masked(part: Partition, mask: Mask, columns: Columns) -> Iterator[pd.DataFrame]:
    for frame in part.read(columns):
        own = mask[: len(frame)]
        mask = mask[len(frame) :]
        yield filter_rows(frame, own).reset_index(drop=True)


def as_floats(values: "pd.Series[Any]") -> Floats:
    """A number column as float64, with NaN for missing values."""
    return values.to_numpy(np.float64, na_value=np.nan)


def to_memory(table: Frames) -> pd.DataFrame:
    """The whole table as one DataFrame, which shares the data of a table that is in memory already."""
    return collect(table) if table.in_memory is None else table.in_memory.copy(deep=False)
