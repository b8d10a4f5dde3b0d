"""Fetch rows and columns from a table whose blocks are DataFrames."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ..arrays import Mask, Positions
from .table import Columns, Part, Table

Frames: TypeAlias = Table[pd.DataFrame]


def where(frame: pd.DataFrame, mask: Mask) -> pd.DataFrame:
    """The masked rows, without a copy when that is all of them."""
    return frame if mask.all() else frame.take(np.flatnonzero(mask))


def join(frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames, ignore_index=True)


def collect(table: Frames, mask: Mask | None = None, columns: Columns = None) -> pd.DataFrame:
    """Bring the masked rows of some columns into memory."""

    def pick(frame: pd.DataFrame, start: int, wanted: Mask) -> pd.DataFrame:
        return where(frame if columns is None else frame[list(columns)], wanted)

    mask = np.ones(len(table), bool) if mask is None else mask
    parts = list(table.map(pick, mask, columns=columns, only=mask))
    return join(parts or [pick(table.first.iloc[:1], 0, np.zeros(1, bool))])


def column(table: Frames, name: Any, mask: Mask | None = None) -> "pd.Series[Any]":
    if table.held is not None and mask is None:
        return table.held[name]  # type: ignore[no-any-return]
    return collect(table, mask, [name]).iloc[:, 0]


def masked(table: Frames, mask: Mask) -> Frames:
    """The masked rows, as a table that is read when it is used."""
    parts, start = [], 0
    for part in table.parts:
        own, start = mask[start : start + part.size], start + part.size
        if own.all():
            parts.append(part)
        elif own.any():
            parts.append(Part(int(own.sum()), partial(_read_masked, part, own)))
    return Table(tuple(parts), table.engine) if parts else Table.of(table.first.iloc[:0])


def _read_masked(part: Part, mask: Mask, columns: Columns) -> Iterator[pd.DataFrame]:
    for frame in part.read(columns):
        own, mask = mask[: len(frame)], mask[len(frame) :]
        yield where(frame, own).reset_index(drop=True)


def hashes(table: Frames, names: Sequence[Any]) -> Positions:
    """A 64-bit hash of each row's values in these columns. Equal numbers of different types hash alike."""

    def digest(frame: pd.DataFrame, start: int) -> Positions:
        total = np.zeros(len(frame), np.uint64)
        for name in names:
            values = frame[name]
            if values.dtype.kind in "iufb":
                values = pd.Series(values.to_numpy(np.float64, na_value=np.nan) + 0.0)
            total *= np.uint64(1_000_003)
            total += pd.util.hash_pandas_object(values, index=False).to_numpy()
        return total.view(np.int64)

    return np.concatenate(list(table.map(digest, columns=names)))
