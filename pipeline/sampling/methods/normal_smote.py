"""SMOTE based on the normal distribution. Wang, Dai, Shen and Xuan 2021, doi:10.1038/s41598-021-03430-5."""

import numpy as np

from ..._utils.arrays import Floats, Positions, safe_divide, take_rows
from ...preprocessing.rows import MatrixView
from ..minority import Minority, SamplingPlan


def normal_smote(minority: Minority) -> SamplingPlan:
    """Equation 5: `x + f (c - x)`, with c the class centre, and f normal around 1 for each feature."""
    values = minority.values
    centre = minority.centre
    sigma0 = np.sqrt(safe_divide(minority.moments.squares, minority.moments.count - 1))
    sigma = minority.settings.sigma * sigma0

    def draw(base_rows: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        x = MatrixView(take_rows(values, base_rows))
        f = 1 + x.by_column(sigma) * random.standard_normal(x.data.shape)
        x.data += f * (x.by_column(centre) - x.data)
        return x.matrix, []

    return SamplingPlan(draw)
