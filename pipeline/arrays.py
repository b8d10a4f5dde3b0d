"""Names for the array types used throughout, and what is most often made of them."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.int32]
Mask: TypeAlias = NDArray[np.bool_]


def marked(size: int, positions: Positions) -> Mask:
    mask = np.zeros(size, bool)
    mask[positions] = True
    return mask


def tally(codes: Codes, size: int = 0) -> Positions:
    """How often each class or category occurs. -1 stands for none, and is not counted."""
    return np.bincount(codes + 1, minlength=size + 1)[1:]


def runs(ordered: Floats) -> tuple[Floats, Positions]:
    """The distinct values of a sorted array, and how often each occurs."""
    ends = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    return ordered[ends[:-1]], ends[1:] - ends[:-1]
