"""AKN-Random-SMOTE. Xie, Liang, Dong, Tan and Zhang 2019, 4.2, doi:10.1155/2019/3526539."""

import numpy as np

from ...arrays import marked
from ...space.search import nearest
from ..drawing import in_triangle
from ..kmeans import cluster_centres
from ..minority import Minority, Recipe

MOST_CLUSTERS = 256


def akn_random_smote(minority: Minority) -> Recipe:
    """Seeds are the boundary decision samples: the alien k neighbours of the majority's cluster centres."""
    source, k = minority.source, min(minority.settings.k, len(minority))
    sizes = np.where(np.arange(len(source.counts)) == minority.label, -1, source.counts)
    # The paper tunes the cluster count per table. Without one, the centres can reach each row about once.
    clusters = minority.settings.clusters or int(np.clip(len(minority) // k, 8, MOST_CLUSTERS))
    centres = cluster_centres(source, source.labels == sizes.argmax(), clusters, minority.random)
    boundary = nearest(centres, minority.points, k).index
    return Recipe(in_triangle(minority), marked(len(minority), boundary.ravel()))
