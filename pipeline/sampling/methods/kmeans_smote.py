"""K-means SMOTE. Douzas, Bacao and Last 2018, doi:10.1016/j.ins.2018.06.056."""

import numpy as np

from ...neighbors.distance import distances
from ...neighbors.search import nearest
from ...preprocessing.rows import Points
from ..kmeans import cluster_centres, sample_points
from ..minority import Minority, SamplingPlan, along_line

CLUSTERS = 8
OTHER_ROWS = 4096  # rows that estimate how the other classes fill the clusters
PAIRS = 2048  # that estimate the mean distance in a large cluster


def kmeans_smote(minority: Minority) -> SamplingPlan:
    """SMOTE inside the clusters that the class dominates, with more rows for the sparser ones."""
    dataset = minority.dataset
    k = minority.settings.k
    centres = cluster_centres(
        dataset, dataset.labels >= 0, minority.settings.clusters or CLUSTERS, minority.random
    )
    other_rows = sample_points(dataset, minority.others, OTHER_ROWS, minority.random)
    members, theirs = (nearest(points, centres, 1).index[:, 0] for points in (minority.points, other_rows))
    own, others = (np.bincount(found, minlength=len(centres)) for found in (members, theirs))
    others = others * (dataset.counts.sum() - len(minority)) / len(other_rows)
    chosen = (own >= 2) & (own >= others)
    if not chosen.any():
        minority.note("it dominates no cluster, so those where it is commoner than in the table are used")
        chosen = (own >= 2) & (own * dataset.counts.sum() >= (own + others) * len(minority))
    if not chosen.any():
        return SamplingPlan(along_line(minority, minority.neighbours()), np.zeros(len(minority)))
    partners = np.full((len(minority), k), -1)
    sparsity = np.full(len(minority), -np.inf)
    for cluster in np.flatnonzero(chosen):
        rows = np.flatnonzero(members == cluster)
        points = minority.points[rows]
        partners[rows] = np.append(rows, -1)[nearest(points, points, k, np.arange(len(rows))).index]
        distance = _mean_distance(points, minority.random)
        # In logarithms: the cluster's sparsity, mean distance ** features / rows, shared among its rows.
        sparsity[rows] = dataset.width * np.log(distance + 1e-300) - 2 * np.log(len(rows))
    return SamplingPlan(along_line(minority, partners), np.exp(sparsity - sparsity.max()))


def _mean_distance(points: Points, random: np.random.Generator) -> float:
    size = len(points)
    if size * (size - 1) // 2 <= PAIRS:
        a, b = np.triu_indices(size, 1)
    else:
        a = random.integers(size, size=PAIRS)
        b = (a + random.integers(1, size, size=PAIRS)) % size
    return float(np.sqrt(distances(points[a], points[b])).mean())
