"""Find the rows that lie near another class.

Most rows of the largest class can be proven safe within their own block (see `provably_safe`), so only the
rest are searched against the whole table, or in a large table against their region.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._utils import progress
from ..._utils.arrays import Mask, Positions
from ...neighbors.distance import Neighbours
from ...neighbors.search import nearest_in, provably_safe
from ...preprocessing.dataset import EncodedDataset
from ...preprocessing.rows import Points
from .regions import Regions, Search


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


def find_borderline_rows(
    dataset: EncodedDataset, search: Search, needed: int, skip: Sequence[int] = ()
) -> BorderlineRows:
    """Find every row that may have `needed` other-class rows among its k nearest.

    The classes in `skip` are not judged.
    """
    regions = Regions.of(dataset, search)
    largest = int(dataset.counts.argmax())
    held = np.flatnonzero((dataset.labels >= 0) & (dataset.labels != largest))
    others = dataset.points(held)
    others_by_region = [others[rows] for rows in regions.members(others)]

    def screen(points: Points, positions: Positions) -> tuple[Positions, Points]:
        safe = np.zeros(len(points), bool)
        by_region = zip(regions.members(points), others_by_region, strict=True)
        for rows, near in progress.track(by_region, len(others_by_region), "Screening"):
            safe[rows] = provably_safe(points[rows], near, needed, search.k - needed + 1)
        unproven = np.flatnonzero(~safe)
        return positions[unproven], points[unproven]

    judged = np.flatnonzero(~np.isin(dataset.labels[held], skip))
    parts = [(held[judged], others[judged]), *dataset.visit(screen, dataset.labels == largest, "Screening")]
    positions = np.concatenate([part[0] for part in parts])
    order = np.argsort(positions)
    positions = positions[order]
    points = Points.join([part[1] for part in parts])[order]
    found = nearest_in(dataset, points, search.k, positions, regions.members)
    # A region with too few rows leaves some neighbours unfilled, which count against no row.
    other_class = (found.index >= 0) & (dataset.labels[found.index] != dataset.labels[positions, None])
    return BorderlineRows(positions, points, found, other_class)


def smallest_class(dataset: EncodedDataset) -> int:
    """The class that undersampling and condensing measure the others against."""
    return int(dataset.counts.argmin())


def spared_classes(dataset: EncodedDataset) -> list[int]:
    """The classes from which the editing rules delete nothing: the smallest, unless all are of one size."""
    counts = dataset.counts
    return np.flatnonzero((counts == counts.min()) & (counts < counts.max())).tolist()
