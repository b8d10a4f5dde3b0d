"""Borderline oversampling with an SVM. Nguyen, Cooper and Kamei 2011, doi:10.1504/IJKESDP.2011.039875."""

import numpy as np

from ..minority import Minority, SamplingPlan, along_line
from .borderline_smote import M

OUT_STEP = 0.5  # how far a safe base row steps away from its neighbour


def svm_smote(minority: Minority) -> SamplingPlan:
    """Base rows are the class's support vectors, except noise.

    Those in danger step inwards, and safe ones outwards.
    """
    from ..support_vectors import support_vectors

    dataset = minority.dataset
    rows = np.flatnonzero(dataset.labels >= 0)
    own = dataset.labels[rows] == minority.label
    support = support_vectors(dataset.points(rows), own, minority.random)
    share = minority.other_class_share(M)
    reach = np.where(share >= 0.5, 1.0, -OUT_STEP)
    return SamplingPlan(along_line(minority, minority.neighbours(), reach), support & (share < 1))
