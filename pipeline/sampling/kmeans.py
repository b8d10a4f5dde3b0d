"""K-means on the exact search. A centre has the mean of each number and the mode of each category."""

import numpy as np

from .._utils.arrays import Mask, Positions, is_sparse
from ..neighbors.search import nearest
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.rows import Points

MAX_ROUNDS = 10
SETTLED_SHARE = 0.03  # the rounds stop once fewer of the rows change their cluster
ROWS_PER_CLUSTER = 64  # of the sample that is clustered
MIN_SAMPLE_ROWS = 1024


def sample_points(dataset: EncodedDataset, among: Mask, most: int, random: np.random.Generator) -> Points:
    """Sample up to `most` of the masked rows by position, so that no partitioning changes the sample."""
    positions = np.flatnonzero(among)
    return dataset.points(np.sort(random.choice(positions, min(len(positions), most), replace=False)))


def cluster_centres(
    dataset: EncodedDataset, among: Mask, clusters: int, random: np.random.Generator
) -> Points:
    """Run Lloyd's algorithm on a sample of the masked rows, until hardly any row changes its cluster."""
    points = sample_points(dataset, among, max(MIN_SAMPLE_ROWS, ROWS_PER_CLUSTER * clusters), random)
    size = len(points)
    centres = points[random.choice(size, min(clusters, size), replace=False)]
    members = np.full(size, -1)
    for _ in range(MAX_ROUNDS):
        previous = members
        members = nearest(points, centres, 1).index[:, 0]
        if (members != previous).mean() < SETTLED_SHARE:
            break
        members = np.unique(members, return_inverse=True)[1]
        centres = _centres(points, members)
    return centres


def _centres(points: Points, members: Positions) -> Points:
    sizes = np.bincount(members)
    if is_sparse(points.numbers):
        from scipy.sparse import csr_array

        numbers = csr_array((1 / sizes[members], (members, np.arange(len(members))))) @ points.numbers
    else:
        ordered = points.numbers[np.argsort(members, kind="stable")]
        numbers = np.add.reduceat(ordered, np.cumsum(sizes) - sizes) / sizes[:, None]
    codes = np.empty((len(sizes), points.codes.shape[1]), np.int32)
    for column, values in enumerate(points.codes.T):
        width = int(values.max()) + 2
        pairs, counts = np.unique(members * width + values + 1, return_counts=True)
        order = np.lexsort((-counts, pairs // width))
        commonest = pairs[order][np.unique(pairs[order] // width, return_index=True)[1]]
        codes[:, column] = commonest % width - 1
    return Points(numbers, codes)
