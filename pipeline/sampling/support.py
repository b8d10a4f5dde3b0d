"""The support vectors of an RBF SVM, found on a working set instead of on every row."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from .. import threads
from ..arrays import Floats, Mask, marked
from ..space.cells import is_sparse
from ..space.points import Points

FIRST_ROWS = 2000  # of the other classes, in the first working set
SLACK = 1e-3  # libsvm's own tolerance


def support_vectors(points: Points, own: Mask, random: np.random.Generator) -> Mask:
    """Which of the `own` rows are support vectors.

    A row outside the margin does not shape the SVM, so others join only when found inside it, the deepest
    first, until none is left or the answer stops changing.
    """
    features = _features(points)
    variance = float((features * features).mean() - features.mean() ** 2)
    gamma = 1 / (features.shape[1] * variance) if variance > 0 else 1.0
    working = own.copy()
    working[random.permutation(np.flatnonzero(~own))[: max(FIRST_ROWS, own.sum())]] = True
    previous = None
    while True:
        rows, rest = np.flatnonzero(working), np.flatnonzero(~working)
        model = SVC(gamma=gamma, tol=SLACK).fit(features[rows], own[rows])
        support = marked(len(own), rows[model.support_])[own]
        if previous is not None and (support == previous).all():
            return support
        scores, previous = _decision(model, features[rest]), support
        inside = np.flatnonzero(scores > SLACK - 1)
        if not len(inside):
            return support
        working[rest[inside[np.argsort(-scores[inside], kind="stable")[: 2 * own.sum() + FIRST_ROWS]]]] = True


def _decision(model: Any, features: Any) -> Floats:
    """`decision_function`, by matrix products and on all threads."""
    weights = (model.dual_coef_.toarray() if is_sparse(model.dual_coef_) else model.dual_coef_)[0]

    def score(span: slice) -> Floats:
        kernel = rbf_kernel(features[span], model.support_vectors_, model.gamma)
        return kernel @ weights + model.intercept_[0]  # type: ignore[no-any-return]

    return np.concatenate([np.empty(0), *threads.each(score, threads.spans(features.shape[0], 256))])


def _features(points: Points) -> Any:
    """A matrix whose Euclidean distances are the points': categories become sparse scaled indicators."""
    if not points.codes.shape[1] and not is_sparse(points.numbers):
        return points.numbers if points.numbers.shape[1] else np.zeros((len(points), 1))
    rows = np.arange(len(points))
    indicators = [sparse.csr_array((np.full(len(rows), 0.5**0.5), (rows, c + 1))) for c in points.codes.T]
    matrix = sparse.hstack([sparse.csr_array(points.numbers), *indicators], format="csr")
    return sparse.csr_array(
        (matrix.data, matrix.indices.astype("i4"), matrix.indptr.astype("i4")), matrix.shape
    )
