"""AKN-Random-SMOTE. Xie, Liang, Dong, Tan and Zhang 2019, 4.2, doi:10.1155/2019/3526539."""

import numpy as np

from ..._utils.arrays import mask_of
from ...neighbors.search import nearest
from ..kmeans import cluster_centres
from ..minority import Minority, SamplingPlan, in_triangle

MOST_CLUSTERS = 256


def akn_random_smote(minority: Minority) -> SamplingPlan:
    """Base rows are the paper's boundary samples: the k nearest each majority cluster centre."""
    dataset = minority.dataset
    k = min(minority.settings.k, len(minority))
    sizes = np.where(np.arange(len(dataset.counts)) == minority.label, -1, dataset.counts)
    # The paper tunes the cluster count per table. Without one, the centres can reach each row about once.
    clusters = minority.settings.clusters or int(np.clip(len(minority) // k, 8, MOST_CLUSTERS))
    centres = cluster_centres(dataset, dataset.labels == sizes.argmax(), clusters, minority.random)
    boundary = nearest(centres, minority.points, k).index
    return SamplingPlan(in_triangle(minority), mask_of(len(minority), boundary.ravel()))
