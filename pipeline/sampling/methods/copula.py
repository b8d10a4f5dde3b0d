"""A smoothed bootstrap in normal scores, whose noise follows the table near each base row."""

import numpy as np
from numpy.typing import NDArray

from ..._utils import threads
from ..._utils.arrays import Floats, Mask, Positions, is_sparse, take_rows
from ...neighbors.search import nearest
from ...preprocessing.rows import Points, commonest_one_hot
from ...statistics.normal_scores import PooledRanks
from ..minority import Minority, SamplingPlan
from .kernel import kernel

NEIGHBOURS = 20
PAIRS = 2  # of neighbours, whose differences add up to one row's noise
SMALL_CLASS = 100  # in a class with more rows, the noise shrinks with the root of its size
LEAST_NOISE = 0.1  # as a share of the neighbours' variance, however large the class
SCORE_WEIGHT = 0.4  # of a normal score in the distance, where a category that differs counts 1
REFERENCES = (1024, 4096)  # rows among which neighbours are sought: for the largest classes, and at most
MOST_PAIRS = 2**24  # within those bounds, the references are limited by this many distances
QUERIES = 2**15  # at a time, as their distances take more memory than the rows do
MOST_LEVELS = 256  # indicators in the regression on the categories: those of the commonest levels
RIDGE = 5.0
MOST_COLUMNS = 256  # for which the class's covariance is taken into account


def copula(minority: Minority) -> SamplingPlan:
    """A new point is its base row's normal scores plus random multiples of differences between neighbours.

    The neighbours come from all classes, which show how the columns vary together better than a small
    class can. What their categories and their class explain is taken out of the differences first.
    """
    if is_sparse(minority.values):
        return kernel(minority)
    pool = minority.pool
    size = len(minority)
    scores = np.ascontiguousarray(pool.scores.T)
    most = int(np.clip(MOST_PAIRS // size, *REFERENCES))
    own = _evenly(np.arange(size), most // 2)
    references = np.append(own, _evenly(np.arange(size, len(scores)), most - len(own)))
    points = Points(scores * SCORE_WEIGHT, pool.rows.codes)
    k = min(NEIGHBOURS, len(references))
    among = points[references]
    spans = threads.spans(size, QUERIES)
    neighbours = np.concatenate([nearest(points[span], among, k).index.astype(np.int16) for span in spans])
    residuals = _no_wider_than_class(_residuals(pool, scores, references), neighbours, references < size)
    residuals *= np.sqrt(np.clip(SMALL_CLASS / size, LEAST_NOISE, 1) / (2 * PAIRS))
    origin = np.where(np.isnan(minority.values), np.nan, scores[:size])

    def draw(base_rows: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        drawn = take_rows(origin, base_rows)
        for _ in range(PAIRS):
            first = random.integers(k, size=len(base_rows))
            second = (first + random.integers(1, k, size=len(base_rows))) % k
            step = take_rows(residuals, neighbours.take(k * base_rows + first))
            step -= take_rows(residuals, neighbours.take(k * base_rows + second))
            step *= random.standard_normal((len(base_rows), 1))
            drawn += step
        return drawn, []

    return SamplingPlan(draw, to_values=pool.values_of)


def _evenly(rows: Positions, most: int) -> Positions:
    """Up to `most` of the rows, evenly spaced."""
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]


def _residuals(pool: PooledRanks, scores: Floats, rows: Positions) -> Floats:
    """The scores of some pooled rows, minus their ridge regression on the rows' class and categories."""
    codes = np.column_stack([rows < pool.size, pool.rows.codes[rows] + 1])
    indicators = commonest_one_hot(codes, MOST_LEVELS).astype(float)
    indicators -= indicators.mean(axis=0)
    gram = indicators.T @ indicators + RIDGE * np.eye(indicators.shape[1])
    return scores[rows] - indicators @ np.linalg.solve(gram, indicators.T @ scores[rows])  # type: ignore[no-any-return]


def _no_wider_than_class(residuals: Floats, neighbours: NDArray[np.int16], own: Mask) -> Floats:
    """Shrink the noise in directions where neighbours differ more than the class's own rows do.

    A class with few rows for its columns looks thin in some directions by chance, so it shrinks the noise
    less.
    """
    if residuals.shape[1] > MOST_COLUMNS:
        return residuals
    centred = residuals[own] - residuals[own].mean(axis=0)
    spread, axes = np.linalg.eigh(centred.T @ centred / len(centred))
    noise = (residuals @ axes)[neighbours[:: -(-len(neighbours) // 128)]].var(axis=1).mean(axis=0)
    small_sample_allowance = (len(spread) / len(centred)) ** 2
    shrinkage = np.sqrt(np.minimum(1, small_sample_allowance + spread.clip(0) / noise.clip(1e-12)))
    return residuals @ ((axes * shrinkage) @ axes.T)  # type: ignore[no-any-return]
