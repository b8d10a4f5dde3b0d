"""Smooth one column of a class: replace each real value by nearby values that the column could hold.

This is a kernel density estimate in normal scores, within each stratum. Without it, a tree learns the few
exact values that the class happens to have. With too much of it, the column loses its distribution.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._utils.arrays import Floats, Mask, Positions, is_among, run_lengths
from ...preprocessing.precision import Precision, precision_of
from ...statistics.distances import ks_distance
from ...statistics.levels import Levels
from ...statistics.normal_scores import PooledRanks, normal_quantile
from .strata import OUTLIER_DEVIATIONS, Categories, Observed, cluster_edges, strata_of

BANDWIDTH = 0.5  # in deviations, for a class of 100 rows
BANDWIDTH_DECAY = 0.4  # the bandwidth shrinks with this power of the rows
MAX_BANDWIDTH = 0.8
FREQUENT = ((0.1, 4), (0.03, 20))  # shares and counts from which a value keeps its exact share
SPIKE_FACTOR = 10  # so does a value that is this much commoner than its neighbour
SPIKE_SHARE = 0.005  # if it has this share of the rows
HARD_EDGE = 2.5  # a class ends sharply if smoothing would put more rows than this beyond its last value
MAX_MEAN_SHIFT = 0.05  # by smoothing, in the column's deviations
MAX_VARIANCE_CHANGE = 0.15  # by smoothing, as a share of the column's variance
MOSTLY_DISTINCT = 0.9  # if this share of a column's values occur once, values between them are possible
GOLDEN = (5**0.5 - 1) / 2  # steps of this size cover the unit interval evenly, however many there are


@dataclass(frozen=True)
class ColumnShape:
    """One column of one class. The arrays cover the `movable` rows, whose values may change."""

    pool: PooledRanks
    column: int
    outliers: Positions  # rows
    movable: Positions
    strata: Levels
    values: Floats
    low: Floats  # how far each value may be smoothed
    high: Floats
    frequent: Floats  # values that smoothing neither takes from a row nor gives to one
    smoothing: Mask  # the rows that have other values
    precision: Precision | None  # of values between the real ones; None if only the real ones are possible
    dithered: bool  # whether some whole values get fractions, because the user asked for them
    observed: Observed

    @staticmethod
    def of(
        pool: PooledRanks, column: int, categories: Categories, whole: bool, fractional: bool
    ) -> "ColumnShape | None":
        """Analyse a column. Returns None if none of its values may change.

        `whole` says that the column has the integer role, and `fractional` that the user named it as numeric.
        """
        values = pool.rows.values[: pool.size, column]
        present = np.flatnonzero(values == values)
        if len(present) < 2:
            return None
        observed = Observed.of(values[present])
        distinct, counts = run_lengths(pool.ordered[column, : pool.counts[column]])
        edges = cluster_edges(distinct)
        stratum, fixed, outlier = strata_of(
            observed, categories.level[column, present], edges, len(distinct) <= 2
        )
        if fixed.all():
            return None
        movable = present[~fixed]
        values = observed.values[~fixed]
        frequent = np.append(
            observed.distinct[_are_frequent(observed.counts, FREQUENT)],
            distinct[_are_frequent(counts, FREQUENT[:1]) | _are_spikes(counts)],
        )
        continuous = not whole and np.count_nonzero(counts == 1) / len(counts) >= MOSTLY_DISTINCT
        precision = precision_of(distinct) if continuous else None

        strata = Levels.of(stratum[~fixed])
        low, high = _reach(strata.low(values), strata.high(values), observed, distinct, edges)
        low = np.maximum(low[strata.index], categories.low[column, movable])
        high = np.minimum(high[strata.index], categories.high[column, movable])
        precision = precision if precision and _fills_its_steps(distinct, precision) else None
        rows = (present[outlier], movable)
        dithered = fractional and not (distinct % 1).any()
        return ColumnShape(
            pool,
            column,
            *rows,
            strata,
            values,
            low,
            high,
            frequent,
            ~is_among(values, frequent),
            precision,
            dithered,
            observed,
        )

    @property
    def smooths(self) -> bool:
        """Whether smoothing could change any value."""
        return bool(self.dithered or self.smoothing.any())

    def smoothed(self, turns: int, noise_scale: float, allowed: float, shares: Floats) -> Floats:
        """Return a smoothed version of each value for each of several `turns`, one row per turn.

        The bandwidth is halved until the column keeps its mean and variance, and its distribution is within
        the Kolmogorov-Smirnov distance `allowed`. A `noise_scale` below 1 narrows it from the start. If the
        column `smooths`, `shares` has a random number from 0 to 1 for each value.
        """
        if self.smooths:
            shares = shares + GOLDEN * np.arange(turns)[:, None]
            noise = normal_quantile(shares - np.floor(shares))
            widest = (
                min(BANDWIDTH * (len(self.observed.values) / 100) ** -BANDWIDTH_DECAY, MAX_BANDWIDTH)
                * noise_scale
            )
            for bandwidth in (widest, widest / 2, widest / 4) if noise_scale else ():
                values = self._moved(noise, bandwidth)
                if self._is_faithful(values, noise_scale, allowed):
                    return values
        return np.tile(self.values, (turns, 1))

    def _moved(self, noise: Floats, bandwidth: float) -> Floats:
        """Add noise to the scores, after shrinking them towards their stratum's mean to keep the variance."""
        strata = self.strata
        scores = self.pool.scores[self.column, self.movable]
        mean = (strata.total(scores) / strata.sizes)[strata.index]
        deviation = np.sqrt(strata.total((scores - mean) ** 2) / strata.sizes)[strata.index]
        scores = mean + np.sqrt(1 - bandwidth**2) * (scores - mean) + bandwidth * deviation * noise
        values = self.pool.values_at(self.column, scores, between=bool(self.precision))
        values = self.precision.round(values) if self.precision else values
        valid = (
            self.smoothing & (values >= self.low) & (values <= self.high) & ~is_among(values, self.frequent)
        )
        least = strata.low(self.values)[strata.index]
        most = strata.high(self.values)[strata.index]
        for beyond in (values < least, values > most):
            if np.count_nonzero(beyond) > HARD_EDGE * len(values):
                valid &= ~(beyond & (strata.total(beyond.mean(axis=0)) > HARD_EDGE)[strata.index])
        values = np.where(valid, values, self.values)
        if self.dithered:
            values += np.where(np.abs(noise) < bandwidth, noise / (2 * bandwidth), 0)
            return values.clip(*self.observed.distinct[[0, -1]])
        return values

    def _is_faithful(self, values: Floats, noise_scale: float, allowed: float) -> bool:
        share = len(self.values) / len(self.observed.values)
        unit = self.observed.deviation or 1
        before, after = ((cells - self.observed.mean) / unit for cells in (self.values, values.ravel()))
        shift = after.sum() / len(after) - before.sum() / len(before)
        change = after @ after / len(after) - before @ before / len(before)
        if (
            share * abs(shift) > MAX_MEAN_SHIFT * noise_scale
            or share * abs(change) > MAX_VARIANCE_CHANGE * noise_scale
        ):
            return False
        return share * float(ks_distance(before, after)) <= allowed


def _reach(
    least: Floats, most: Floats, observed: Observed, distinct: Floats, edges: Floats
) -> tuple[Floats, Floats]:
    """How far smoothing may go below and above strata with these ranges.

    `observed` has the class's values, and `distinct` those of all classes, whose clusters begin at `edges`.
    """
    cluster = edges.searchsorted(least, "right")
    tiny = sys.float_info.min
    starts = np.concatenate([distinct[:1], edges])
    ends = np.concatenate([distinct[distinct.searchsorted(edges) - 1], distinct[-1:]])
    mean = observed.mean
    far = OUTLIER_DEVIATIONS * observed.deviation
    low = np.maximum(starts[cluster], np.maximum(2 * least - most, mean - far))
    high = np.minimum(ends[cluster], np.minimum(2 * most - least, mean + far))
    # Smoothing does not cross zero, or go past an end at which the class's values pile up.
    low = np.where(least >= 0, np.maximum(low, np.minimum(least, tiny)), low)
    high = np.where(most <= 0, np.minimum(high, np.maximum(most, -tiny)), high)
    if observed.counts[0] > HARD_EDGE:
        low = np.maximum(low, observed.distinct[0])
    if observed.counts[-1] > HARD_EDGE:
        high = np.minimum(high, observed.distinct[-1])
    return low, high


def _are_frequent(counts: Positions, thresholds: Sequence[tuple[float, int]]) -> Mask:
    return counts >= min(max(share * int(counts.sum()), least) for share, least in thresholds)


def _are_spikes(counts: Positions) -> Mask:
    """Which values are far commoner than the value next to them, as a default or a round amount is."""
    padded = np.concatenate([counts[:1], counts, counts[-1:]])
    beside = np.minimum(padded[2:], padded[:-2])
    return np.asarray(counts >= np.maximum(SPIKE_FACTOR * beside, SPIKE_SHARE * counts.sum()))


def _fills_its_steps(distinct: Floats, precision: Precision) -> bool:
    """Whether any multiple of the step could occur. That is not so for codes, or prices that end in .99."""
    if not precision.step:
        return True
    endings = np.rint(distinct / precision.step) % 10
    return precision.step < 1 and bool(np.bincount(endings.astype(np.int64)).max() < 0.4 * len(distinct))
