"""Measurements that stand beside the verdict and do not decide it. They come from samples of the rows."""

import numpy as np

from ..arrays import Codes, Floats, Mask
from ..space.cells import is_sparse
from ..space.rows import Rows
from ..space.source import Source
from .moments import ratio

MOST_COLUMNS = 200  # whose correlations are compared


def neighbourhood(real: Source, synthetic: Rows, labels: Codes) -> tuple[Mask, Mask]:
    """Which synthetic rows are copies of a real row, and which lie nearest to one of another class."""
    found = real.nearest(real.scale.points(synthetic), 1)
    return found.squared[:, 0] == 0, real.labels[found.index[:, 0]] != labels


def correlation_drift(real: Source, before: Rows, after: Rows) -> float | None:
    """The mean absolute change in the correlations between number columns; None with fewer than two."""
    if before.shape[1] < 2 or is_sparse(before.values):
        return None
    first, second = (
        _correlations(real.scale.scaled(rows.values)[:, :MOST_COLUMNS]) for rows in (before, after)
    )
    return float(np.abs(first - second)[np.triu_indices(len(first), 1)].mean())


def _correlations(values: Floats) -> Floats:
    centred = np.nan_to_num(values - ratio(np.nansum(values, axis=0), (values == values).sum(axis=0)))
    norms = np.sqrt((centred**2).sum(axis=0))
    unit = ratio(centred, np.where(norms > 1e-12, norms, 0))
    return unit.T @ unit
