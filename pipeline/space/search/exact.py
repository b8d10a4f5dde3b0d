"""The distance that every answer is stated in, and the ranking of candidates by it."""

from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Positions
from ..points import Points


class Neighbours(NamedTuple):
    """Each query's nearest references, nearest first. Places left over hold -1 and infinity."""

    index: Positions  # type: ignore[assignment]
    squared: Floats


def distances(a: Points, b: Points) -> Floats:
    """Squared distances row by row; `b` may be a single row."""
    total = np.zeros(len(a))
    for column in range(a.numbers.shape[1]):
        total += np.square(a.numbers[:, column] - b.numbers[:, column])
    total += (a.codes != b.codes).sum(axis=1)
    return total
