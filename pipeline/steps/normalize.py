"""The normalize step: fit min-max scaling and category codes on the training rows."""

from ..preprocessing.sparse import SparseTransform
from ..preprocessing.transform import Transform, fit_transform
from ..validation.validated import Validated
from .split import Split


def normalize(data: Validated, split: Split) -> Transform:
    """Fit the transform. Test rows and rows that were set aside have no influence on it."""
    among = split.training_labels(data) >= 0
    if data.is_sparse:
        return SparseTransform.fit(data, among)
    return fit_transform(
        data.table, data.roles, among, data.ranges if among.sum() == data.counts.sum() else {}
    )
