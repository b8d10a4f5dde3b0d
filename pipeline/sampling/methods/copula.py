"""A smoothed bootstrap in normal scores, whose noise follows the table near each base row."""

import numpy as np

from ...arrays import Floats, Mask, Positions
from ...space.cells import is_sparse
from ...space.points import Points
from ...space.search import nearest
from ..drawing import pick
from ..minority import Minority, Recipe
from ..scores import Pool
from .kernel import kernel

NEIGHBOURS = 20
PAIRS = 2  # of neighbours, whose differences add up to one row's noise
SMALL_CLASS = 100  # rows, above which the noise shrinks with the root of the size
LEAST_NOISE = 0.1  # as a share of the neighbours' variance, however large the class
SCORE_WEIGHT = 0.4  # of a normal score in the distance, where a category that differs counts 1
REFERENCES = (1024, 4096)  # rows among which neighbours are sought: for the largest classes, and at most
MOST_PAIRS = 2**24  # of a row and a reference, between those bounds
MOST_LEVELS = 256  # indicators in the regression on the categories: those of the commonest levels
RIDGE = 5.0
MOST_COLUMNS = 256  # for which the class's covariance is taken into account


def copula(minority: Minority) -> Recipe:
    """A new point is its base row's normal scores plus random multiples of differences between neighbours.

    The neighbours come from all classes, which show how the columns vary together better than a small
    class can. What their categories and their class explain is taken out of the differences first.
    """
    if is_sparse(minority.values):
        return kernel(minority)
    pool, size = minority.pool, len(minority)
    scores = np.ascontiguousarray(pool.scores.T)
    most = int(np.clip(MOST_PAIRS // size, *REFERENCES))
    own = _evenly(np.arange(size), most // 2)
    references = np.append(own, _evenly(np.arange(size, len(scores)), most - len(own)))
    points, k = Points(scores * SCORE_WEIGHT, pool.rows.codes), min(NEIGHBOURS, len(references))
    neighbours = nearest(points[:size], points[references], k).index
    residuals = _no_wider_than_class(_residuals(pool, scores, references), neighbours, references < size)
    residuals *= np.sqrt(np.clip(SMALL_CLASS / size, LEAST_NOISE, 1) / (2 * PAIRS))
    origin = np.where(np.isnan(minority.values), np.nan, scores[:size])

    def draw(seeds: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        drawn = pick(origin, seeds)
        for _ in range(PAIRS):
            first = random.integers(k, size=len(seeds))
            second = (first + random.integers(1, k, size=len(seeds))) % k
            step = pick(residuals, neighbours[seeds, first])
            step -= pick(residuals, neighbours[seeds, second])
            step *= random.standard_normal((len(seeds), 1))
            drawn += step
        return drawn, []

    return Recipe(draw, to_values=pool.values_of)


def _evenly(rows: Positions, most: int) -> Positions:
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]


def _residuals(pool: Pool, scores: Floats, rows: Positions) -> Floats:
    """The scores of some rows of the pool, less their ridge regression on the rows' class and categories."""
    codes = np.column_stack([rows < pool.size, pool.rows.codes[rows] + 1])
    counts = [np.bincount(column) for column in codes.T]
    column = np.repeat(np.arange(len(counts)), list(map(len, counts)))
    level = np.concatenate([np.arange(len(count)) for count in counts])
    commonest = np.argsort(-np.concatenate(counts), stable=True)[:MOST_LEVELS]
    indicators = (codes[:, column[commonest]] == level[commonest]).astype(float)
    indicators -= indicators.mean(axis=0)
    gram = indicators.T @ indicators + RIDGE * np.eye(len(commonest))
    return scores[rows] - indicators @ np.linalg.solve(gram, indicators.T @ scores[rows])  # type: ignore[no-any-return]


def _no_wider_than_class(residuals: Floats, neighbours: Positions, own: Mask) -> Floats:
    """Squeeze the directions in which neighbours differ more than the class's own rows do.

    A class with few rows for its columns looks thin in some directions by chance, and is trusted less.
    """
    if residuals.shape[1] > MOST_COLUMNS:
        return residuals
    centred = residuals[own] - residuals[own].mean(axis=0)
    spread, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    noise = (residuals @ axes)[neighbours[:: -(-len(neighbours) // 128)]].var(axis=1).mean(axis=0)
    doubt = (len(spread) / len(centred)) ** 2
    squeeze = np.sqrt(np.minimum(1, doubt + spread.clip(0) / noise.clip(1e-12)))
    return residuals @ ((axes * squeeze) @ axes.T)  # type: ignore[no-any-return]
