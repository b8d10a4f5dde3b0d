"""SMOTE based on the normal distribution. Wang, Dai, Shen and Xuan 2021, doi:10.1038/s41598-021-03430-5."""

import numpy as np

from ...arrays import Floats, Positions
from ...fidelity.moments import ratio
from ...space.cells import Cells
from ..drawing import pick
from ..minority import Minority, Recipe


def normal_smote(minority: Minority) -> Recipe:
    """Equation 5, `x + f (c - x)`, with f normal around 1, drawn per feature."""
    values, centre = minority.values, minority.centre
    sigma0 = np.sqrt(ratio(minority.moments.squares, minority.moments.count - 1))
    sigma = minority.settings.sigma * sigma0

    def draw(seeds: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        x = Cells(pick(values, seeds))
        f = 1 + x.by_column(sigma) * random.standard_normal(x.data.shape)
        x.data += f * (x.by_column(centre) - x.data)
        return x.matrix, []

    return Recipe(draw)
