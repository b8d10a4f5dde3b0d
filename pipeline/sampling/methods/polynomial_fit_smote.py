"""Polynomial-fit SMOTE, star topology. Gazzah and Ben Amara 2008, doi:10.1109/DAS.2008.74."""

import numpy as np

from ...arrays import Floats, Positions
from ...space.cells import Cells
from ..drawing import pick
from ..minority import Minority, Recipe


def polynomial_fit_smote(minority: Minority) -> Recipe:
    """A new point lies on the line from its seed to the class centre."""
    values, centre = minority.values, minority.centre

    def draw(seeds: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        x = Cells(pick(values, seeds))
        x.data += x.by_row(random.random(len(seeds))) * (x.by_column(centre) - x.data)
        return x.matrix, []

    return Recipe(draw)
