"""Names for the array types that are used throughout, and small functions on them."""

import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.int32]
Mask: TypeAlias = NDArray[np.bool_]


def mask_of(size: int, positions: Positions) -> Mask:
    """A mask of `size` items that is true at `positions`."""
    mask = np.zeros(size, bool)
    mask[positions] = True
    return mask


def count_codes(codes: Codes, size: int = 0) -> Positions:
    """Count how often each class number or category code occurs. The code -1 means none, and is skipped."""
    return np.bincount(codes + 1, minlength=size + 1)[1:]


def run_lengths(ordered: Floats) -> tuple[Floats, Positions]:
    """The distinct values of a sorted array, and how often each occurs."""
    ends = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    return ordered[ends[:-1]], ends[1:] - ends[:-1]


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


def safe_divide(top: NDArray[Any], bottom: NDArray[Any]) -> Floats:
    """`top / bottom`, and 0 where the bottom is not positive."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0))
