"""Find the support vectors of an RBF SVM by fitting it on a working set, not on every row."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from .._utils import threads
from .._utils.arrays import Floats, Mask, is_sparse, mask_of
from ..preprocessing.rows import Points, sparse_one_hot

FIRST_ROWS = 2000  # of the other classes, in the first working set
SLACK = 1e-3  # libsvm's own tolerance


def support_vectors(points: Points, own: Mask, random: np.random.Generator) -> Mask:
    """Which of the `own` rows are support vectors.

    A row outside the margin does not shape the SVM. So other rows join the working set only when they are
    found inside it, the deepest first, until none is left or the answer stops changing.
    """
    features = _features(points)
    variance = float((features * features).mean() - features.mean() ** 2)
    gamma = 1 / (features.shape[1] * variance) if variance > 0 else 1.0
    working = own.copy()
    working[random.permutation(np.flatnonzero(~own))[: max(FIRST_ROWS, own.sum())]] = True
    previous = None
    while True:
        rows = np.flatnonzero(working)
        rest = np.flatnonzero(~working)
        model = SVC(gamma=gamma, tol=SLACK).fit(features[rows], own[rows])
        support = mask_of(len(own), rows[model.support_])[own]
        if previous is not None and (support == previous).all():
            return support
        scores = _decision(model, features[rest])
        previous = support
        inside = np.flatnonzero(scores > SLACK - 1)
        if not len(inside):
            return support
        working[rest[inside[np.argsort(-scores[inside], kind="stable")[: 2 * own.sum() + FIRST_ROWS]]]] = True


def _decision(model: Any, features: Any) -> Floats:
    """Compute `decision_function` by matrix products, on all threads."""
    weights = (model.dual_coef_.toarray() if is_sparse(model.dual_coef_) else model.dual_coef_)[0]

    def score(span: slice) -> Floats:
        kernel = rbf_kernel(features[span], model.support_vectors_, model.gamma)
        return kernel @ weights + model.intercept_[0]  # type: ignore[no-any-return]

    return np.concatenate([np.empty(0), *threads.each(score, threads.spans(features.shape[0], 256))])


def _features(points: Points) -> Any:
    """Turn points into a matrix with the same Euclidean distances: categories become scaled indicators."""
    if not points.codes.shape[1] and not is_sparse(points.numbers):
        return points.numbers if points.numbers.shape[1] else np.zeros((len(points), 1))
    indicators = [sparse_one_hot(codes + 1, codes.max() + 2) * 0.5**0.5 for codes in points.codes.T]
    matrix = sparse.hstack([sparse.csr_array(points.numbers), *indicators], format="csr")
    return sparse.csr_array(
        (matrix.data, matrix.indices.astype("i4"), matrix.indptr.astype("i4")), matrix.shape
    )
