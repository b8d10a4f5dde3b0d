"""The squared distance between points, which every search path reproduces to the last bit."""

from typing import Any, NamedTuple

import numpy as np

from .._utils import threads
from .._utils.arrays import Floats, Positions, is_sparse
from ..preprocessing.rows import Points

CELLS = 1 << 16  # held at once, within the cache


class Neighbours(NamedTuple):
    """Each query's nearest references, the nearest first. Unfilled places hold -1 and infinity."""

    index: Positions  # type: ignore[assignment]
    squared: Floats


def distances(a: Points, b: Points) -> Floats:
    """Squared distances row by row; `b` may be a single row.

    The numbers' squared differences are added from left to right, and then the count of differing codes.
    So a pair has the same distance to the last bit, whatever rows come with it and however they are stored.
    """
    a, b = same_storage(a, b)
    squared = np.empty(len(a))
    for span in threads.spans(len(a), rows_at_once(a, b)):
        left = a[span]
        right = b if len(b) == 1 else b[span]
        with np.errstate(over="ignore"):
            sums = _sparse_sums if is_sparse(a.numbers) else _dense_sums
            squared[span] = sums(left.numbers, right.numbers)
        if a.codes.shape[1]:
            squared[span] += (left.codes != right.codes).sum(axis=1)
    return squared


def same_storage(a: Points, b: Points) -> tuple[Points, Points]:
    """Make both sets of points sparse if either is."""
    if is_sparse(a.numbers) == is_sparse(b.numbers):
        return a, b
    from scipy.sparse import csr_array

    return Points(csr_array(a.numbers), a.codes), Points(csr_array(b.numbers), b.codes)


def rows_at_once(a: Points, b: Points) -> int:
    """How many pairs of rows to measure in one go."""
    stored = max((side.numbers.size + side.codes.size) // max(len(side), 1) for side in (a, b))
    return max(CELLS // max(stored, 1), 64)


def _dense_sums(a: Floats, b: Floats) -> Floats:
    total = np.zeros(len(a))
    for column in np.square(a - b).T:
        total += column
    return total


def _sparse_sums(a: Any, b: Any) -> Any:
    differences = a - (b if b.shape == a.shape else b[np.zeros(a.shape[0], int)])
    differences.sort_indices()
    # With every entry in one column, a product adds each row's entries in order.
    column = type(differences)(
        (np.square(differences.data), np.zeros_like(differences.indices), differences.indptr), (a.shape[0], 1)
    )
    return column @ np.ones(1)
