"""Find the rows that lie near another class.

Most rows of the largest class can be proven safe within their own block (see `provably_safe`), so only the
rest are searched against the whole table.
"""

from dataclasses import dataclass

import numpy as np

from ..._utils.arrays import Mask, Positions
from ...neighbors.distance import Neighbours
from ...neighbors.search import nearest_in, provably_safe
from ...preprocessing.dataset import EncodedDataset
from ...preprocessing.rows import Points


@dataclass(frozen=True)
class BorderlineRows:
    """The rows that could not be proven safe, with their nearest neighbours."""

    positions: Positions
    points: Points
    neighbours: Neighbours
    other_class: Mask  # whether each neighbour is of another class

    def ranked(self, chosen: Mask) -> Positions:
        """The positions of the chosen rows, the most closely surrounded first."""
        return self.positions[chosen][np.argsort(self.neighbours.squared[chosen, -1], kind="stable")]


def find_borderline_rows(dataset: EncodedDataset, k: int, needed: int, skip: int = -1) -> BorderlineRows:
    """Find every row that may have `needed` other-class rows among its k nearest, except in class `skip`."""
    largest = int(dataset.counts.argmax())
    held = np.flatnonzero((dataset.labels >= 0) & (dataset.labels != largest))
    others = dataset.points(held)

    def screen(points: Points, positions: Positions) -> tuple[Positions, Points]:
        unproven = np.flatnonzero(~provably_safe(points, others, needed, k - needed + 1))
        return positions[unproven], points[unproven]

    judged = np.flatnonzero(dataset.labels[held] != skip)
    parts = [(held[judged], others[judged]), *dataset.visit(screen, dataset.labels == largest, "Screening")]
    positions = np.concatenate([part[0] for part in parts])
    order = np.argsort(positions)
    positions, points = positions[order], Points.join([part[1] for part in parts])[order]
    found = nearest_in(dataset, points, k, positions)
    return BorderlineRows(
        positions, points, found, dataset.labels[found.index] != dataset.labels[positions, None]
    )


def smallest_class(dataset: EncodedDataset) -> int:
    """The class from which most rules delete nothing."""
    return int(dataset.counts.argmin())
