"""ProWSyn. Barua, Islam and Murase 2013, doi:10.1007/978-3-642-37456-2_27."""

import numpy as np

from ...arrays import Floats, Mask, Positions, marked
from ...space.points import Points
from ...space.search import nearest
from ..drawing import between, has_gaps, pick
from ..minority import Minority, Recipe

L = 5  # proximity levels
THETA = 1.0


def proximity_levels(minority: Minority) -> Positions:
    """Level 0 is every row among the k nearest of some row of another class; level 1 likewise of the rest."""
    levels, rest = np.full(len(minority), L - 1), np.arange(len(minority))
    for level in range(L - 1):
        reached = _reached(minority, minority.points[rest])
        levels[rest[reached]], rest = level, rest[~reached]
        if not len(rest):
            break
    return levels


def _reached(minority: Minority, candidates: Points) -> Mask:
    k = minority.settings.k
    if len(candidates) <= k:
        return np.ones(len(candidates), bool)

    def reach(others: Points, positions: Positions) -> Mask:
        return marked(len(candidates), nearest(others, candidates, k).index.ravel())

    return np.asarray(np.any(list(minority.source.visit(reach, minority.others)), axis=0))


def prowsyn(minority: Minority) -> Recipe:
    """Seeds weigh `exp(-theta level)`; a new point lies between its seed and another row of that level."""
    values, gaps, levels = minority.values, has_gaps(minority.values), proximity_levels(minority)
    order, sizes = np.argsort(levels, kind="stable"), np.bincount(levels)
    start, size = (np.cumsum(sizes) - sizes)[levels], sizes[levels]
    rank = np.argsort(order) - start

    def draw(seeds: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        which, u = random.random((2, len(seeds)))
        step = 1 + (which * (size[seeds] - 1)).astype(np.int64)
        partners = order[start[seeds] + (rank[seeds] + step) % size[seeds]]
        return between(pick(values, seeds), pick(values, partners), u, gaps), [partners]

    return Recipe(draw, np.exp(-THETA * levels))
