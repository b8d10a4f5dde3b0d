"""Polynomial-fit SMOTE, star topology. Gazzah and Ben Amara 2008, doi:10.1109/DAS.2008.74."""

import numpy as np

from ..._utils.arrays import Floats, Positions, take_rows
from ...preprocessing.rows import MatrixView
from ..minority import Minority, SamplingPlan


def polynomial_fit_smote(minority: Minority) -> SamplingPlan:
    """A new point lies on the line from its base row to the class centre."""
    values = minority.values
    centre = minority.centre

    def draw(base_rows: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        x = MatrixView(take_rows(values, base_rows))
        x.data += x.by_row(random.random(len(base_rows))) * (x.by_column(centre) - x.data)
        return x.matrix, []

    return SamplingPlan(draw)
