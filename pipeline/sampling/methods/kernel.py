"""A smoothed bootstrap that keeps the covariance. Silverman 1986, Density Estimation, 6.4.1."""

import numpy as np

from ..._utils.arrays import Floats, Positions, is_sparse, safe_divide, take_rows
from ...preprocessing.rows import MatrixView
from ..minority import Minority, SamplingPlan


def kernel(minority: Minority) -> SamplingPlan:
    """Draw `c + sqrt(1 - h^2) (x - c) + h e`: c is the class centre, e normal with its covariance."""
    values = minority.values
    centre = minority.centre
    h = minority.settings.bandwidth
    moments = minority.moments
    span = minority.dataset.scaler.span
    shrink = np.sqrt(1 - h * h)
    if is_sparse(values):  # only stored cells move, so each gets noise of its own
        factor = h * span * np.sqrt(safe_divide(moments.squares, moments.count))
    else:
        centred = np.nan_to_num((values - centre) / span) / np.sqrt(np.maximum(moments.count, 1))
        factor = h * span * np.linalg.qr(centred, mode="r")  # R'R is the covariance

    def draw(base_rows: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        x = MatrixView(take_rows(values, base_rows))
        x.data -= x.by_column(centre)
        x.data *= shrink
        if x.sparse:
            x.data += x.by_column(factor) * random.standard_normal(x.data.shape)
        else:
            x.data += random.standard_normal((len(base_rows), len(factor))) @ factor
        x.data += x.by_column(centre)
        return x.matrix, []

    return SamplingPlan(draw)
