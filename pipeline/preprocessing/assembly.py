"""Build the balanced DataFrame from arrays, with the input's columns, units and dtypes."""

from collections.abc import Callable, Mapping, Sequence
from decimal import MAX_PREC, Context, Decimal
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import threads
from .._utils.arrays import Floats, Positions, mask_of
from ..blocks.column_arrays import ColumnArrays, column_positions, is_native
from ..blocks.frames import side_by_side
from ..io.kinds import kind_of
from .transform import EXACT, Column, Transform

COPY_CELLS = 2**20


class Recipe(NamedTuple):
    """Some synthetic rows: their numbers, and the positions of the real rows that give their other cells."""

    values: Floats
    base_rows: Positions
    lenders: Mapping[int, Positions] = {}  # for a category column, each row's donor; -1 for its base row

    def among(self, held: Positions) -> "Recipe":
        """The same rows for a frame that holds only the table's rows at these ascending positions."""
        lenders = {
            category: np.where(donors < 0, -1, held.searchsorted(donors))
            for category, donors in self.lenders.items()
        }
        return Recipe(self.values, held.searchsorted(self.base_rows), lenders)


class Batch(NamedTuple):
    """Some synthetic rows, which `make()` draws."""

    size: int
    make: Callable[[], Recipe]


class _Group(NamedTuple):
    """Number columns of one NumPy type, and the matrix that they are written into."""

    columns: list[int] | slice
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
    dtypes = frame.dtypes.tolist()
    places = column_positions(frame, [item.name for item in transform.numbers])
    for position, place in enumerate(places.tolist()):
        by_type.setdefault(dtypes[place] if is_native(dtypes[place]) else None, []).append(position)
    foreign = by_type.pop(None, [])
    groups = [_group(frame, transform, columns, dtype, starts[-1]) for dtype, columns in by_type.items()]
    others = np.empty((starts[-1] - len(kept), len(foreign)), order="F")
    sources = np.concatenate([kept, np.empty(len(others), np.int64)])
    loans: list[tuple[Any, Positions, Positions]] = []  # a column, its rows that borrow, and their donors
    scaler = transform.scaler
    huge = (np.maximum(-scaler.low, scaler.high)[scaler.whole] >= EXACT).any()
    bounds = np.array([item.bounds for item in transform.numbers]).T if huge else None

    def copy(span: slice) -> None:
        for group in groups:
            group.real.copy(kept[span], group.out[span])

    def draw(number: int) -> None:
        span = slice(starts[number], starts[number + 1])
        values, sources[span], lenders = batches[number].make()
        for category, donors in lenders.items():
            borrowers = np.flatnonzero(donors >= 0)
            loans.append((transform.categories[category].name, span.start + borrowers, donors[borrowers]))
        if bounds is not None:
            values = np.clip(values, *bounds)
        for group in groups:
            group.out[span] = values[:, group.columns]
        others[span.start - len(kept) : span.stop - len(kept)] = values[:, foreign]

    spans = threads.spans(len(kept), COPY_CELLS // max(len(transform.numbers), 16))
    jobs = [*(partial(copy, span) for span in spans), *(partial(draw, n) for n in range(len(batches)))]
    threads.each(lambda job: job(), jobs, "Drawing", cells=starts[-1] * len(places))

    filled = np.concatenate([places[:0], *(places[group.columns] for group in groups)])
    left = np.flatnonzero(~mask_of(len(dtypes), filled))
    rest = dict(zip(frame.columns[left], _take(frame, left, sources, loans), strict=True))
    for position, values in zip(foreign, others.T, strict=True):
        item = transform.numbers[position]
        real = rest[item.name].iloc[: len(kept)]
        rest[item.name] = pd.concat([real, _cast_like(values, frame[item.name], item)], ignore_index=True)
    for name in transform.named("id") if len(others) else ():
        rest[name] = rest[name].where(rest[name].index < len(kept))
    table = side_by_side([*(pd.DataFrame(group.out, copy=False) for group in groups), *rest.values()])
    order = np.argsort(np.append(filled, left))
    table = table.iloc[:, order] if (order[1:] < order[:-1]).any() else table
    table.columns = frame.columns
    return table


def _take(
    frame: pd.DataFrame, places: Positions, rows: Positions, loans: Sequence[tuple[Any, Positions, Positions]]
) -> list["pd.Series[Any]"]:
    """Take rows from the columns at some places, on all threads and without building an index."""

    def take(name: Any) -> "pd.Series[Any]":
        own = [(borrowers, donors) for column, borrowers, donors in loans if column == name]
        sources = rows.copy() if own else rows
        for borrowers, donors in own:
            sources[borrowers] = donors
        return pd.Series(columns[name].array.take(sources), dtype=columns[name].dtype, copy=False)

    columns = {name: frame[name] for name in frame.columns[places]}
    return threads.each(take, list(columns), cells=len(rows) * len(places))


def _group(frame: pd.DataFrame, transform: Transform, columns: list[int], dtype: Any, rows: int) -> _Group:
    names = [transform.numbers[position].name for position in columns]
    real = ColumnArrays.of(frame, names)
    out = np.empty((rows, len(names)), dtype, order="C" if real.row_major else "F")
    return _Group(slice(None) if len(columns) == len(transform.numbers) else columns, real, out)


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
