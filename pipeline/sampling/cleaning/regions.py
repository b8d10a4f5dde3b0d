"""Bound the search for overlap in a large table, by dividing it into regions.

Comparing every row with every row outside the largest class takes time that grows with the square of the
table. So a large table is divided by K-means, and a row's neighbours are sought in its own region only.
Unlike random parts, regions keep the table's density, so a small, tight group of rare rows stays whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._utils.arrays import Positions, rows_by_class
from ..._utils.random import keyed_generator
from ...neighbors.search import nearest, whole
from ...preprocessing.dataset import EncodedDataset
from ...preprocessing.rows import Points
from ..kmeans import cluster_centres

MAX_EXACT_ROWS = 300_000
RARE_ROWS_PER_REGION = 2048  # rows outside the largest class, on average. The time per row grows with it
MIN_REGIONS = 8  # fewer would save too little to be worth the division


@dataclass(frozen=True)
class Search:
    """How a cleaning rule looks for neighbours."""

    k: int
    seed: int
    regions: int = 1  # one region is the exact search


def count_regions(counts: Positions, exact: bool) -> int:
    """Into how many regions a table with these class counts is divided.

    >>> count_regions(np.array([1_900_000, 100_000]), exact=False)
    48
    >>> count_regions(np.array([1_990_000, 10_000]), exact=False)
    1
    """
    regions = int(counts.sum() - counts.max()) // RARE_ROWS_PER_REGION
    return 1 if exact or counts.sum() <= MAX_EXACT_ROWS or regions < MIN_REGIONS else regions


@dataclass(frozen=True)
class Regions:
    """Each row belongs to the region of its nearest centre. Without centres, all are in one."""

    centres: Points | None

    @staticmethod
    def of(dataset: EncodedDataset, search: Search) -> "Regions":
        """Find the centres on a sample."""
        if search.regions == 1:
            return Regions(None)
        random = keyed_generator(search.seed, "regions")
        return Regions(cluster_centres(dataset, dataset.labels >= 0, search.regions, random))

    def members(self, points: Points) -> Sequence[Positions | slice]:
        """The rows of each region."""
        if self.centres is None:
            return whole(points)
        region = nearest(points, self.centres, 1).index[:, 0].astype(np.int32)
        return rows_by_class(region, len(self.centres))
