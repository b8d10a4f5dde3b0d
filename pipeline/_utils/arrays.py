"""Names for the array types that are used throughout, and small functions on them."""

import sys
from collections.abc import Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.int32]
Mask: TypeAlias = NDArray[np.bool_]
Number = TypeVar("Number", bound=np.generic)

COUNTED = 2**17  # codes at a time
FEW_CLASSES = 8  # for which a pass over the labels each is faster than sorting them


def mask_of(size: int, positions: Positions) -> Mask:
    """A mask of `size` items that is true at `positions`."""
    mask = np.zeros(size, bool)
    mask[positions] = True
    return mask


def count_codes(codes: Codes, size: int = 0) -> Positions:
    """Count how often each class number or category code occurs. The code -1 means none, and is skipped."""
    if len(codes) > COUNTED:  # bincount would make a 64-bit copy of them all
        size = max(size, codes.max() + 1)
        return np.asarray(
            sum(count_codes(part, size) for part in np.array_split(codes, len(codes) // COUNTED + 1))
        )
    return np.bincount(codes + 1, minlength=size + 1)[1:]


def rows_by_class(labels: Codes, size: int) -> list[Positions]:
    """The positions of each class's rows, in ascending order. Rows labelled -1 are left out."""
    if size <= FEW_CLASSES:
        return [np.flatnonzero(labels == label) for label in range(size)]
    order = np.argsort((labels + 1).astype(np.min_scalar_type(size)), stable=True)
    return np.split(order, np.bincount(labels + 1, minlength=size + 1).cumsum())[1:-1]


def order_within(groups: NDArray[Any], values: Floats) -> Positions:
    """Sort by group, then value, then position, as `np.lexsort((values, groups))` does without NaN.

    It is several times faster, as NumPy has vector instructions for plain sorts but not for stable ones.
    """
    order = np.argsort(values)
    low = 2**32 - 1
    ranks = np.zeros(len(order), np.int64)
    ordered = values[order]
    np.cumsum(ordered[1:] != ordered[:-1], out=ranks[1:])
    order = np.sort(ranks << 32 | order) & low
    return np.asarray(order[np.sort(groups[order].astype(np.int64) << 32 | np.arange(len(order))) & low])


def run_lengths(ordered: Floats) -> tuple[Floats, Positions]:
    """The distinct values of a sorted array, and how often each occurs."""
    ends = np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]).nonzero()[0]
    return ordered[ends[:-1]], ends[1:] - ends[:-1]


def run_starts(lengths: Positions) -> Positions:
    """Where each run begins, if runs of these lengths are laid end to end."""
    return np.asarray(lengths.cumsum() - lengths)


def is_among(values: Floats, few: Floats) -> Mask:
    """`np.isin`, without its fixed cost when there is nothing to look for."""
    return np.isin(values, few) if len(few) else np.zeros(values.shape, bool)


def is_sparse(X: Any) -> bool:
    """Whether X is a SciPy sparse matrix. It does not import SciPy to find out."""
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(X))


def stack(matrices: Sequence[Any]) -> Any:
    """Join dense or sparse matrices, one below the other."""
    if len(matrices) == 1:
        return matrices[0]
    if is_sparse(matrices[0]):
        from scipy.sparse import vstack

        return vstack(matrices, format="csr")
    return np.concatenate(matrices)


def take_rows(values: NDArray[Number], rows: Positions) -> NDArray[Number]:
    """A copy of some rows of a dense or sparse matrix."""
    if isinstance(values, np.ndarray) and values.flags.c_contiguous:  # `take` would first copy any other
        return values.take(rows, axis=0)
    return values[rows]


def safe_divide(top: NDArray[Any], bottom: NDArray[Any]) -> Floats:
    """`top / bottom`, and 0 where the bottom is not positive."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0))
