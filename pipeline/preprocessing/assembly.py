"""Build the balanced DataFrame from arrays, with the input's columns, units and dtypes."""

from collections.abc import Callable, Sequence
from decimal import MAX_PREC, Context, Decimal
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import threads
from .._utils.arrays import Floats, Positions
from ..blocks.column_arrays import ColumnArrays, is_native
from ..io.kinds import kind_of
from .transform import EXACT, Column, Transform

COPY_CELLS = 2**20


class Batch(NamedTuple):
    """Some synthetic rows.

    `make()` returns their numbers, and the base rows that give them all other columns.
    """

    size: int
    make: Callable[[], tuple[Floats, Positions]]


class _Group(NamedTuple):
    """Number columns of one NumPy type, and the matrix that they are written into."""

    columns: list[int] | slice
    names: list[Any]
    real: ColumnArrays
    out: NDArray[Any]


def assemble(
    frame: pd.DataFrame, kept: Positions, batches: Sequence[Batch], transform: Transform
) -> pd.DataFrame:
    """Build a frame of the `kept` rows of `frame`, unchanged, followed by the synthetic rows.

    Number columns are allocated once and filled in place, so that each number is copied only once.
    """
    starts = len(kept) + np.cumsum([0, *(batch.size for batch in batches)])
    by_type: dict[Any, list[int]] = {}
    dtypes = frame.dtypes.to_dict()
    for position, item in enumerate(transform.numbers):
        by_type.setdefault(dtypes[item.name] if is_native(dtypes[item.name]) else None, []).append(position)
    foreign = by_type.pop(None, [])
    groups = [_group(frame, transform, columns, dtype, starts[-1]) for dtype, columns in by_type.items()]
    others = np.empty((starts[-1] - len(kept), len(foreign)), order="F")
    donors = np.concatenate([kept, np.empty(len(others), np.int64)])
    bounds = np.array([item.bounds for item in transform.numbers]).reshape(-1, 2)
    huge = bool((np.abs(bounds[transform.scaler.whole]) >= EXACT).any())

    def copy(span: slice) -> None:
        for group in groups:
            group.real.copy(kept[span], group.out[span])

    def draw(number: int) -> None:
        span = slice(starts[number], starts[number + 1])
        values, donors[span] = batches[number].make()
        if huge:
            values = np.clip(values, bounds[:, 0], bounds[:, 1])
        for group in groups:
            group.out[span] = values[:, group.columns]
        others[span.start - len(kept) : span.stop - len(kept)] = values[:, foreign]

    spans = threads.spans(len(kept), COPY_CELLS // max(len(transform.numbers), 16))
    jobs = [*(partial(copy, span) for span in spans), *(partial(draw, n) for n in range(len(batches)))]
    threads.each(lambda job: job(), jobs, "Drawing")

    rest = frame.drop(columns=[name for group in groups for name in group.names])
    rest = _take(rest, donors)
    for position, values in zip(foreign, others.T, strict=True):
        item = transform.numbers[position]
        real = rest[item.name].iloc[: len(kept)]
        rest[item.name] = pd.concat([real, _cast_like(values, frame[item.name], item)], ignore_index=True)
    for name in transform.named("id") if len(others) else ():
        rest[name] = rest[name].where(rest.index < len(kept))
    parts = [
        pd.DataFrame(group.out, columns=pd.Index(group.names, dtype="object"), copy=False) for group in groups
    ]
    table = pd.concat([*parts, rest], axis=1)
    return table.iloc[:, table.columns.get_indexer(frame.columns)].set_axis(frame.columns, axis=1)


def _take(frame: pd.DataFrame, rows: Positions) -> pd.DataFrame:
    """Do what `frame.take` does, but on all threads and without building an index."""
    columns = [column for _, column in frame.items()]
    taken = threads.each(
        lambda column: pd.Series(column.array.take(rows), dtype=column.dtype, copy=False), columns
    )
    return pd.DataFrame(dict(enumerate(taken)), copy=False).set_axis(frame.columns, axis=1)


def _group(frame: pd.DataFrame, transform: Transform, columns: list[int], dtype: Any, rows: int) -> _Group:
    names = [transform.numbers[position].name for position in columns]
    real = ColumnArrays.of(frame, names)
    out = np.empty((rows, len(names)), dtype, order="C" if real.row_major else "F")
    return _Group(slice(None) if len(columns) == len(transform.numbers) else columns, names, real, out)


def _cast_like(values: Floats, like: "pd.Series[Any]", column: Column) -> "pd.Series[Any]":
    """Convert floats to the nullable, Arrow, decimal or object dtype of the column `like`."""
    present = ~np.isnan(values)
    example = like.dropna().iloc[:1000]
    if pd.api.types.infer_dtype(example) == "decimal":
        step = Decimal(1).scaleb(min(value.as_tuple().exponent for value in example))
        exact = Context(prec=MAX_PREC)
        cells = [exact.quantize(Decimal(repr(v)), step) if v == v else None for v in values.tolist()]
        return pd.Series(cells, dtype=like.dtype)
    if kind_of(example) == "integer":
        if like.dtype == object:  # Python's integers may pass 64 bits
            return pd.Series([int(v) if v == v else None for v in values.tolist()], dtype=object)
        whole = np.where(present, values, 0).astype(np.uint64 if column.bounds[0] >= 0 else np.int64)
        return pd.Series(pd.arrays.IntegerArray(whole, ~present)).astype(like.dtype)
    return pd.Series(values).astype(like.dtype)
