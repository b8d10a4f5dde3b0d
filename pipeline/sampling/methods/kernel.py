"""A smoothed bootstrap that keeps the covariance. Silverman 1986, Density Estimation, 6.4.1."""

import numpy as np

from ...arrays import Floats, Positions
from ...fidelity.moments import ratio
from ...space.cells import Cells, is_sparse
from ..drawing import pick
from ..minority import Minority, Recipe


def kernel(minority: Minority) -> Recipe:
    """`c + sqrt(1 - h^2) (x - c) + h e`, with e normal with the class's covariance."""
    values, centre, h = minority.values, minority.centre, minority.settings.bandwidth
    moments, span = minority.moments, minority.source.scale.span
    shrink = np.sqrt(1 - h * h)
    if is_sparse(values):  # only stored cells move, so each gets noise of its own
        factor = h * span * np.sqrt(ratio(moments.squares, moments.count))
    else:
        centred = np.nan_to_num((values - centre) / span) / np.sqrt(np.maximum(moments.count, 1))
        factor = h * span * np.linalg.qr(centred, mode="r")  # R'R is the covariance

    def draw(seeds: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        x = Cells(pick(values, seeds))
        x.data -= x.by_column(centre)
        x.data *= shrink
        if x.sparse:
            x.data += x.by_column(factor) * random.standard_normal(x.data.shape)
        else:
            x.data += random.standard_normal((len(seeds), len(factor))) @ factor
        x.data += x.by_column(centre)
        return x.matrix, []

    return Recipe(draw)
