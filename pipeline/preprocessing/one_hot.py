"""One-hot encoding of category codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._utils.arrays import Codes, Mask


def one_hot(codes: Codes, levels: NDArray[Any]) -> Mask:
    """An indicator column for each of `levels`. `codes` is one column, or has a column for each level."""
    return np.asarray((codes[:, None] if codes.ndim == 1 else codes) == levels)


def sparse_one_hot(codes: Codes, size: int) -> Any:
    """`one_hot` of the levels 0 to `size` - 1, as a sparse matrix."""
    from scipy.sparse import csr_array

    rows = np.flatnonzero((codes >= 0) & (codes < size)).astype(np.int32)
    return csr_array((np.ones(len(rows)), (rows, codes[rows])), (len(codes), size))


def commonest_one_hot(codes: Codes, most: int, counted: Mask | None = None) -> Mask:
    """`one_hot` of the `most` commonest levels in the `counted` rows, over columns of codes from 0 up."""
    counts = [np.bincount(column) for column in (codes if counted is None else codes[counted]).T]
    column = np.repeat(np.arange(len(counts)), list(map(len, counts)))
    level = np.concatenate([np.arange(len(count)) for count in counts])
    commonest = np.argsort(-np.concatenate(counts), stable=True)[:most]
    return one_hot(codes[:, column[commonest]], level[commonest])
