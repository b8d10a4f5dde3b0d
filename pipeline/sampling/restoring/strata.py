"""Strata: the groups of a class's rows within which one column's values may be exchanged.

Rows share a stratum if their values lie in the same cluster, and if they have the same level of the category
that best explains the column.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Mask, Positions, is_among, run_lengths
from ...statistics.levels import Levels
from ...statistics.normal_scores import PooledRanks, normal_cdf
from ...statistics.rules.evidence import required_evidence

# An empty stretch separates clusters if it is `factor` times the range of the `steps` values beside it.
GAP_TESTS = ((3, 20), (8, 5))  # steps, factor
MIN_CLUSTER_ROWS = 5  # of a cluster; the values of a smaller one are outliers
OUTLIER_DEVIATIONS = 4.0  # deviations from the class's mean at which a value is an outlier too
# A value with this share of a class stays with its row, as a balance of 0 means more than a low balance.
DOMINANT_AMONG_MANY = 0.2
DOMINANT_AMONG_FEW = 0.8
FEW_VALUES = 10
MIN_EXPLAINED = 0.4  # share of a column's variance that a category must explain to divide it
MOST_CONDITIONS = 128  # category columns that are tried, the first ones


@dataclass(frozen=True)
class Categories:
    """How the categories constrain each number.

    Arrays have a row per number column and a column per class row.
    """

    level: Positions  # of the category that explains the column best, or 0 if none explains much
    low: Floats  # the range that the row's categories leave the number, where that is no accident
    high: Floats

    @staticmethod
    def of(pool: PooledRanks) -> "Categories":
        """Find the category that best explains each number, and the levels that confine it."""
        values = np.ascontiguousarray(pool.rows.values.T)
        own = slice(pool.size)
        scores = pool.scores[:, own] - pool.scores[:, own].mean(axis=1, keepdims=True)
        variance = (scores**2).sum(axis=1) + 1e-9
        best = np.full(len(values), MIN_EXPLAINED)
        level = np.zeros(scores.shape, np.int64)
        low = np.full(scores.shape, -np.inf)
        high = np.full(scores.shape, np.inf)
        conditions = pool.rows.conditions()[:MOST_CONDITIONS]
        present = values == values
        ranked = np.where(present, pool.scores, np.nan)
        incomplete = not present.all()
        for by in conditions:
            levels = Levels.of_column(pool.rows, by)
            counts = levels.total(present) if incomplete else levels.sizes
            least, most = normal_cdf(np.where(counts > 0, [levels.low(ranked), levels.high(ranked)], 0))
            covered = (most - least).clip(1 / len(pool.rows), 1)
            evidence = -(counts - 1) * np.log(covered) - np.log(np.maximum(counts, 1))
            narrow = (evidence >= required_evidence(len(conditions) * covered.size)) & (covered < 0.9)
            if len(columns := np.flatnonzero(narrow.any(axis=1))):
                for bound, edge, tighter in ((low, levels.low, np.fmax), (high, levels.high, np.fmin)):
                    edges = np.where(narrow[columns], edge(values[columns]), np.nan)
                    bound[columns] = tighter(bound[columns], edges[:, levels.index[own]])

            index = levels.index[own]
            large = Levels.of_codes(np.where(np.bincount(index)[index] >= 2 * MIN_CLUSTER_ROWS, index + 1, 0))
            between = (large.total(scores) ** 2 / large.sizes).sum(axis=1) / variance
            explained = between - (len(large.sizes) - 1) / pool.size  # less what chance explains
            level[explained > best] = large.index
            best = np.maximum(best, explained)
        return Categories(level, low, high)


class Observed(NamedTuple):
    """The values that a class has in one column, without the missing ones."""

    values: Floats
    distinct: Floats  # in ascending order
    counts: Positions  # of each of those
    mean: float
    deviation: float

    @staticmethod
    def of(values: Floats) -> "Observed":
        """Summarise the values."""
        mean = values.sum() / len(values)
        return Observed(
            values, *run_lengths(np.sort(values)), mean, (((values - mean) ** 2).sum() / len(values)) ** 0.5
        )


def cluster_edges(distinct: Floats) -> Floats:
    """Find the values that begin a new cluster, among a column's distinct values in ascending order.

    >>> cluster_edges(np.array([1.0, 1.1, 1.2, 1.3, 50.0]))
    array([50.])
    """
    gaps = distinct[1:] - distinct[:-1]
    wide = np.zeros(len(gaps), bool)
    for steps, factor in GAP_TESTS:
        if len(gaps) > steps:
            spans = factor * (distinct[steps:] - distinct[:-steps])
            wide[steps:] |= gaps[steps:] > spans[:-1]
            wide[:-steps] |= gaps[:-steps] > spans[1:]
    return distinct[1:][wide]


def strata_of(
    own: Observed, level: Positions, pool_edges: Floats, flag: bool
) -> tuple[Positions, Mask, Mask]:
    """Return each value's stratum, whether it must stay with its own row, and whether it is an outlier.

    Outliers stay with their rows. So does a column's dominant value, and every value of a two-valued `flag`.
    """
    values = own.values
    distinct = own.distinct
    counts = own.counts
    edges = np.sort(np.concatenate([cluster_edges(distinct), pool_edges]))
    cluster = edges.searchsorted(values, "right")
    least = DOMINANT_AMONG_MANY if len(distinct) > FEW_VALUES else DOMINANT_AMONG_FEW
    common = is_among(values, distinct[counts >= max(least * len(values), 2)])
    outlier = np.bincount(cluster)[cluster] < min(MIN_CLUSTER_ROWS, len(values) / 4)
    outlier |= np.abs(values - own.mean) > OUTLIER_DEVIATIONS * own.deviation
    return cluster * (level.max() + 1) + level, common | outlier | flag, outlier & ~common
