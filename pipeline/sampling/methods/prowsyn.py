"""ProWSyn. Barua, Islam and Murase 2013, doi:10.1007/978-3-642-37456-2_27."""

import numpy as np

from ..._utils.arrays import Floats, Mask, Positions, mask_of, take_rows
from ...neighbors.search import nearest
from ...preprocessing.rows import Points
from ..minority import Minority, SamplingPlan, has_missing, interpolate

L = 5  # proximity levels
THETA = 1.0


def proximity_levels(minority: Minority) -> Positions:
    """Number each row's level.

    Level 0 has the k nearest rows of every other-class row, level 1 the next, and so on.
    """
    levels = np.full(len(minority), L - 1)
    rest = np.arange(len(minority))
    for level in range(L - 1):
        reached = _reached(minority, minority.points[rest])
        levels[rest[reached]] = level
        rest = rest[~reached]
        if not len(rest):
            break
    return levels


def _reached(minority: Minority, candidates: Points) -> Mask:
    k = minority.settings.k
    if len(candidates) <= k:
        return np.ones(len(candidates), bool)

    def reach(others: Points, positions: Positions) -> Mask:
        return mask_of(len(candidates), nearest(others, candidates, k).index.ravel())

    return np.asarray(np.any(list(minority.dataset.visit(reach, minority.others)), axis=0))


def prowsyn(minority: Minority) -> SamplingPlan:
    """Base rows weigh `exp(-theta level)`.

    A new point lies between its base row and another row of that level.
    """
    values = minority.values
    missing = has_missing(minority.values)
    levels = proximity_levels(minority)
    order = np.argsort(levels, kind="stable")
    sizes = np.bincount(levels)
    start = (np.cumsum(sizes) - sizes)[levels]
    size = sizes[levels]
    rank = np.argsort(order) - start

    def draw(base_rows: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        which, u = random.random((2, len(base_rows)))
        step = 1 + (which * (size[base_rows] - 1)).astype(np.int64)
        partners = order[start[base_rows] + (rank[base_rows] + step) % size[base_rows]]
        return interpolate(take_rows(values, base_rows), take_rows(values, partners), u, missing), [partners]

    return SamplingPlan(draw, np.exp(-THETA * levels))
