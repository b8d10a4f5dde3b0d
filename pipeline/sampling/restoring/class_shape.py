"""Analyse a class's columns once, and build a `Restorer` from that for each attempt."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from ..._utils import threads
from ..._utils.arrays import Floats, Mask
from ..._utils.lazy import lazy
from ...checks.distributions import FEW_VALUES, allowed_distance
from ...neighbors.search import nearest
from ...preprocessing.precision import precision_of
from ...preprocessing.rows import Points
from ...settings import CheckSettings
from ...statistics.rules.kinds import Equation, Rule
from ..minority import Minority
from .rank_matching import Restorer, StepLimit
from .smoothing import ColumnShape
from .strata import Categories

# Smoothed values are reused beyond so many rows of a class, or so many cells of all classes.
SMOOTHED_ROWS, SMOOTHED_CELLS = 2**14, 2**20
SHAPE_MARGIN = 0.8  # share of the default distribution tolerance that smoothing may use
NEIGHBOURS = 10  # a step is at most as long as the distance to this many rows of the class
MOST_REFERENCES = 2048  # rows among which they are sought
DOMINANT = 0.1  # share of a class's variance from which a single value decides the check


class ClassShape:
    """The strata and fixed cells of a class's number columns. Arrays marked T have a row for each column."""

    def __init__(self, minority: Minority, rules: Sequence[Rule], fractional: Mask, scored: bool) -> None:
        """`scored` says that the method draws normal scores, and stays near its base rows by itself."""
        self.minority, self.base, self.rules, pool = minority, minority.rows, rules, minority.pool
        self.categories = Categories.of(pool)
        self.bounded = bool(rules or np.isfinite(self.categories.low).any())
        self.scored, whole = scored, minority.dataset.scaler.whole
        self.columns = threads.each_column(
            lambda n: ColumnShape.of(pool, n, self.categories, whole[n], fractional[n]),
            range(len(whole)),
            len(minority),
        )
        self.derived = {
            rule.target: np.unique(pool.ordered[rule.target, : pool.counts[rule.target]])
            for rule in rules
            if isinstance(rule, Equation) and rule.derived
        }
        self.fixed = np.ones(self.base.shape, bool)
        self.outliers = np.zeros(len(self.base), bool)  # the rows that have an outlier in any column
        self.strata = np.zeros(self.base.shape[::-1], np.uint32)  # T
        for column, shape in enumerate(self.columns):
            if shape:
                self.fixed[shape.movable, column], self.outliers[shape.outliers] = False, True
                self.strata[column, shape.movable] = shape.strata.index
            if len(fixed := np.flatnonzero(self.fixed[:, column])):  # each such value is a stratum of its own
                values = np.unique(self.base.values[fixed, column], return_inverse=True)[1]
                self.strata[column, fixed] = self.strata[column].max() + 1 + values
        self.strata = self.strata.astype(np.min_scalar_type(self.strata.max(initial=0)))

    @cached_property
    def dominant(self) -> Mask:
        """Which cells are so extreme that each alone makes up much of the class's variance."""
        squares = ((self.minority.values - self.minority.centre) / self.minority.dataset.scaler.span) ** 2
        return np.asarray(squares > DOMINANT * len(self.base) * self.minority.moments.variances.sum())

    def restorer(
        self, count: int, freedom: float, step: float, easing: bool, random: np.random.Generator
    ) -> Restorer:
        """Build a restorer for `count` synthetic rows.

        Lower `freedom` and `step` keep them closer to the real rows.
        """
        size, width = self.base.shape
        most = SMOOTHED_CELLS // max(width * (len(self.minority.dataset.classes) - 1), 1)
        turns = max(min(-(-count // size), min(SMOOTHED_ROWS, most) // size), 1)
        smoothed = np.repeat(self.base.values.T[:, None], turns, axis=1)  # columns, turns, rows
        low, high = self.base.values.T.copy(), self.base.values.T.copy()
        allowed = SHAPE_MARGIN * allowed_distance(size, CheckSettings())

        def smooth(job: tuple[ColumnShape, Floats]) -> None:
            shape, shares = job
            values, strata = shape.smoothed(turns, freedom, allowed, shares), shape.strata
            smoothed[shape.column][:, shape.movable] = values
            least, most = np.minimum(values.min(0), shape.values), np.maximum(values.max(0), shape.values)
            low[shape.column, shape.movable] = strata.low(least)[strata.index]
            high[shape.column, shape.movable] = strata.high(most)[strata.index]

        jobs = [(one, random.random(len(one.values) * one.smooths)) for one in self.columns if one]
        threads.each_column(smooth, jobs, turns * size)
        for target in self.derived:
            if (free := ~self.fixed[:, target]).any():  # a derived value follows its inputs across strata
                low[target, free], high[target, free] = low[target, free].min(), high[target, free].max()
        if easing and turns * size > count:
            share = (count % size / size) ** random.uniform(0.3, 1.1)
            for column in np.flatnonzero(self.dominant.any(axis=0)).tolist():
                smoothed[column, -1, self.dominant[:, column]] = self._eased(column, share)
            low, high = np.fmin(low, smoothed[:, -1]), np.fmax(high, smoothed[:, -1])

        smoothed = smoothed.reshape(width, turns * size)
        strata_of = np.tile(self.strata, turns)
        ranks, counting = np.empty(smoothed.shape, np.int32), np.arange(turns * size)

        def rank(column: int) -> None:
            by_value = smoothed[column].argsort()
            in_order = by_value[strata_of[column][by_value].argsort(stable=True)]
            ranks[column][in_order], smoothed[column] = counting, smoothed[column][in_order]

        threads.each_column(rank, range(width), turns * size)
        low, high = np.fmax(low, self.categories.low), np.fmin(high, self.categories.high)
        bounds = (low.T.copy(), high.T.copy()) if self.bounded else None
        shorten = None if self.scored and step == 1 else partial(self._limit.apply, share=step)
        return Restorer(self.base, shorten, self.strata, ranks, smoothed, bounds, self.rules, self.derived)

    @lazy
    def _limit(self) -> StepLimit:
        return _step_limit(self.minority, self.fixed, self.scored)

    def _eased(self, column: int, share: float) -> Floats:
        """Move a column's dominant values towards the class's mean, to a `share` of their distance from it.

        If the last pass over the base rows is partial, an extreme value is due a fraction of a copy. A whole
        copy and none at all can both fail the check, so the last copy is made less extreme instead.
        """
        pool = self.minority.pool
        points = self.minority.values[self.dominant[:, column]]
        points = self.minority.centre + share * (points - self.minority.centre)
        wanted = self.minority.dataset.scaler.expanded(points, pool.rows.values)[:, column]
        real = np.unique(pool.ordered[column, : pool.counts[column]])
        if len(real) > FEW_VALUES or len(real) > pool.counts[column] / 2:
            return precision_of(real).round(wanted)
        return real[np.abs(wanted[:, None] - real).argmin(axis=1)]  # type: ignore[no-any-return]


def _step_limit(minority: Minority, fixed: Mask, scored: bool) -> StepLimit:
    values = minority.values
    span = minority.dataset.scaler.span
    if scored:
        return StepLimit(
            minority.pool.scores[:, : len(values)].T.copy(), 0 * span, np.ones(len(span)), None, fixed
        )
    free = np.ma.masked_array(values / span, fixed)
    middle, deviation = free.mean(axis=0).filled(0) * span, free.std(axis=0).filled(0)
    unit = np.where(deviation > 0, deviation, 1) * span
    return StepLimit(values, middle, unit, _radius(np.where(fixed, 0, (values - middle) / unit)), fixed)


def _radius(numbers: Floats) -> Floats:
    """Each row's distance to its k-th nearest different row of the class."""
    references = np.unique(numbers[:: -(-len(numbers) // MOST_REFERENCES)], axis=0)
    k = min(int(np.clip(len(references) // 6, 3, NEIGHBOURS)) + 1, len(references))
    queries, among = (Points(rows, np.empty((len(rows), 0), np.int32)) for rows in (numbers, references))
    return np.sqrt(nearest(queries, among, k).squared[:, -1])
