"""Exact neighbour search."""

import numpy as np

from ...arrays import Mask, Positions
from ..points import Points
from .exact import Neighbours, distances

__all__ = ["Neighbours", "distances", "nearest", "sheltered"]


def nearest(queries: Points, references: Points, k: int, own: Positions | None = None) -> Neighbours:
    found = Neighbours(np.full((len(queries), k), -1), np.full((len(queries), k), np.inf))
    for row in range(len(queries)):
        squared = distances(references, queries[row : row + 1])
        order = np.argsort(squared, kind="stable")[: k + 1]
        order = order[order != (-1 if own is None else own[row])][:k]
        found.index[row, : len(order)] = order
        found.squared[row, : len(order)] = squared[order]
    return found


def sheltered(rows: Points, aliens: Points, j: int, m: int) -> Mask:
    friends = nearest(rows, rows, m, np.arange(len(rows)))
    return friends.squared[:, -1] < nearest(rows, aliens, j).squared[:, -1]
