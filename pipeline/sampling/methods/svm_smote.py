"""Borderline oversampling with an SVM. Nguyen, Cooper and Kamei 2011, doi:10.1504/IJKESDP.2011.039875."""

import numpy as np

from ..drawing import along_line
from ..minority import Minority, Recipe
from .borderline_smote import M

OUT_STEP = 0.5  # how far a safe seed steps away from its neighbour


def svm_smote(minority: Minority) -> Recipe:
    """Seeds are the class's support vectors, bar noise. Those in danger step inwards, safe ones outwards."""
    from ..support import support_vectors

    source = minority.source
    rows = np.flatnonzero(source.labels >= 0)
    own = source.labels[rows] == minority.label
    support = support_vectors(source.points(rows), own, minority.random)
    share = minority.alien_share(M)
    reach = np.where(share >= 0.5, 1.0, -OUT_STEP)
    return Recipe(along_line(minority, minority.neighbours(), reach), support & (share < 1))
