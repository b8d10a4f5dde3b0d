"""Sort rows into the order of a k-d tree's leaves, so that nearby rows are adjacent."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..._utils import threads
from ..._utils.arrays import Codes, Floats, Positions
from ...preprocessing.rows import Points
from .jit import entry, inner
from .vectors import TILE

SUBTREE = 1 << 13  # rows that one task orders to the end, within its cache
SAMPLE = 32


class TreeOrder(NamedTuple):
    """Rows in the order of the leaves, with the columns that the tree splits on."""

    rows: Positions
    columns: Positions  # the column that parts each tile from the one before it

    @staticmethod
    def given(rows: Positions) -> "TreeOrder":
        """Keep rows in the order that they have."""
        return TreeOrder(rows, np.zeros(len(rows) // TILE + 1, np.int64))


def arrange(points: Points, rows: Positions) -> TreeOrder:
    """Sort the points at `rows` into k-d tree order."""
    order = TreeOrder.given(rows.copy())
    keys = np.empty(len(rows))

    def split(size: int, smallest: int, span: slice) -> None:
        _split(points.numbers, points.codes, order, keys, span.start, span.stop, size, smallest)

    size = 1 << (len(rows) - 1).bit_length()
    while size > SUBTREE:
        threads.each(partial(split, size, size // 2), threads.spans(len(rows), max(size, 8 * SUBTREE)))
        size //= 2
    threads.each(partial(split, size, TILE), threads.spans(len(rows), size))
    return order


@entry
def _split(
    numbers: Floats,
    codes: Codes,
    order: TreeOrder,
    keys: Floats,
    first: int,
    last: int,
    size: int,
    smallest: int,
) -> None:
    """Halve each run of `size` rows by its widest column, repeatedly, down to runs of `smallest`."""
    rows = order.rows
    width = numbers.shape[1]
    while size > smallest:
        for start in range(first, last - size // 2, size):
            middle = start + size // 2
            stop = min(start + size, last)
            column = order.columns[middle // TILE] = _widest(numbers, codes, rows, start, stop)
            for at in range(start, stop):
                keys[at] = numbers[rows[at], column] if column < width else codes[rows[at], column - width]
            _select(keys, rows, start, middle, stop)
        size //= 2


@inner
def _widest(numbers: Floats, codes: Codes, rows: Positions, start: int, stop: int) -> int:
    """Estimate which column adds most to the distances between these rows."""
    width = numbers.shape[1]
    half = (stop - start) // 2
    widest = 0
    record = -1.0
    for column in range(width + codes.shape[1]):
        total = 0.0
        for at in range(start, start + half, max(half // SAMPLE, 4)):
            a = np.uint64(rows[at])
            b = np.uint64(rows[at + half])
            if column < width:
                total += abs(numbers[a, column] - numbers[b, column])
            else:
                total += codes[a, column - width] != codes[b, column - width]
        if total > record:
            widest = column
            record = total
    return widest


@inner
def _select(keys: Floats, rows: Positions, start: int, middle: int, stop: int) -> None:
    """Quickselect by (key, row), so that of equal rows the earlier ones go left."""
    state = 1
    while start < middle < stop:
        state = state * 48271 % 2147483647
        chosen = start + state % (stop - start)
        last = stop - 1
        pivot = keys[chosen]
        pivot_row = rows[chosen]
        keys[chosen] = keys[last]
        rows[chosen] = rows[last]
        edge = np.uint64(start)
        for at in range(np.uint64(start), np.uint64(last)):
            key = keys[at]
            row = rows[at]
            keys[at] = keys[edge]
            rows[at] = rows[edge]
            keys[edge] = key
            rows[edge] = row
            edge += np.uint64((key < pivot) | ((key == pivot) & (row < pivot_row)))
        keys[last] = keys[edge]
        rows[last] = rows[edge]
        keys[edge] = pivot
        rows[edge] = pivot_row
        if np.int64(edge) < middle:
            start = int(np.int64(edge)) + 1
        else:
            stop = int(np.int64(edge))
