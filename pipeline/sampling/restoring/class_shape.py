"""Analyse a class's columns once, and build a `Restorer` from that for each attempt."""

from collections.abc import Sequence
from functools import cached_property, partial
from math import ceil

import numpy as np

from ..._utils import threads
from ..._utils.arrays import Codes, Floats, Mask, Positions
from ..._utils.lazy import lazy
from ...checks.distributions import FEW_VALUES, allowed_distance
from ...neighbors.search import nearest
from ...preprocessing.precision import precision_of
from ...preprocessing.rows import Points
from ...settings import CheckSettings
from ...statistics.moments import class_moments
from ...statistics.rules.kinds import Equation, NearProduct, Rule
from ..minority import Minority
from .rank_matching import Restorer, StepLimit
from .smoothing import ColumnShape
from .strata import Categories

# Smoothed values are reused beyond so many rows of a class, or so many cells of all classes.
MAX_SMOOTHED_ROWS = 2**14
MAX_SMOOTHED_CELLS = 2**20
SHORTEST_STEP = 0.25  # unless rules tie the columns, in which case only copies are sure to pass
SHAPE_MARGIN = 0.8  # share of the default distribution tolerance that smoothing may use
NEIGHBOURS = 10  # a step is at most as long as the distance to this many rows of the class
MOST_REFERENCES = 2048  # rows among which they are sought
MAX_CENTRED_ROWS = 2**14  # among more synthetic rows, chance hardly moves a mean
DOMINANT = 0.1  # share of a class's variance from which a single value decides the check


class ClassShape:
    """The strata and fixed cells of a class's number columns."""

    def __init__(self, minority: Minority, rules: Sequence[Rule], fractional: Mask, scored: bool) -> None:
        """`scored` says that the method draws normal scores, and stays near its base rows by itself."""
        self.minority = minority
        self.base = minority.rows
        self.rules = rules
        pool = minority.pool
        self.categories = Categories.of(pool)
        self.bounded = bool(rules or np.isfinite(self.categories.low).any())
        self.scored = scored
        whole = minority.dataset.scaler.whole
        self.columns = threads.each_column(
            lambda n: ColumnShape.of(pool, n, self.categories, whole[n], fractional[n]),
            range(len(whole)),
            len(minority),
        )
        equations = [rule for rule in rules if isinstance(rule, Equation) and rule.derived]
        self.derived = {rule.target for rule in equations}
        self.real_results = {
            rule.target: np.unique(pool.ordered[rule.target, : pool.counts[rule.target]])
            for rule in equations
            if not isinstance(rule, NearProduct)
        }
        self.fixed = np.ones(self.base.shape, bool)
        self.outliers = np.zeros(len(self.base), bool)  # the rows that have an outlier in any column
        self.strata = np.zeros(self.base.shape[::-1], np.uint32)  # shape (n_features, n_rows)
        for column, shape in enumerate(self.columns):
            if shape:
                self.fixed[shape.movable, column] = False
                self.outliers[shape.outliers] = True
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
        self,
        count: int,
        base_order: Positions,
        noise_scale: float,
        shrinks_outliers: bool,
        random: np.random.Generator,
    ) -> Restorer:
        """Build a restorer for `count` synthetic rows. A lower `noise_scale` keeps them nearer real rows."""
        size, width = self.base.shape
        smoothed = self._smoothed(count, noise_scale, random)
        turns = smoothed.shape[1]
        if shrinks_outliers and turns * size > count:
            share = (count % size / size) ** random.uniform(0.3, 1.1)
            for column in np.flatnonzero(self.dominant.any(axis=0)).tolist():
                smoothed[column, -1, self.dominant[:, column]] = self._shrunk(column, share)
        bounds = self._bounds(smoothed) if self.bounded else None
        smoothed = smoothed.reshape(width, turns * size)
        if count <= MAX_CENTRED_ROWS and not shrinks_outliers:
            self._centre(smoothed, count, base_order, random)
        ranks = self._sort(smoothed, turns)

        step = float(np.clip(2 * noise_scale, 0 if self.bounded else SHORTEST_STEP, 1))
        shorten = None if self.scored and step == 1 else partial(self._limit.apply, share=step)
        return Restorer(
            self.base, shorten, self.strata, ranks, smoothed, bounds, self.rules, self.real_results
        )

    def _smoothed(self, count: int, noise_scale: float, random: np.random.Generator) -> Floats:
        """Smooth the values anew for each pass over the rows. Shape (n_features, n_turns, n_rows)."""
        size, width = self.base.shape
        growing_classes = len(self.minority.dataset.classes) - 1
        most_rows = min(MAX_SMOOTHED_ROWS, MAX_SMOOTHED_CELLS // max(width * growing_classes, 1))
        turns = max(min(ceil(count / size), most_rows // size), 1)
        smoothed = np.repeat(self.base.values.T[:, None], turns, axis=1)
        allowed = SHAPE_MARGIN * allowed_distance(size, CheckSettings())

        def smooth(job: tuple[ColumnShape, Floats]) -> None:
            shape, shares = job
            smoothed[shape.column][:, shape.movable] = shape.smoothed(turns, noise_scale, allowed, shares)

        jobs = [(one, random.random(len(one.values) * one.smooths)) for one in self.columns if one]
        threads.each_column(smooth, jobs, turns * size)
        return smoothed

    def _bounds(self, smoothed: Floats) -> tuple[Floats, Floats]:
        """The range that each cell must stay in: that of its stratum, within what its categories allow."""
        low = np.fmin(self.base.values.T, smoothed.min(axis=1))
        high = np.fmax(self.base.values.T, smoothed.max(axis=1))
        for shape in filter(None, self.columns):
            cells = shape.column, shape.movable
            if shape.column in self.derived:  # it follows its inputs across strata
                low[cells] = low[cells].min()
                high[cells] = high[cells].max()
            else:
                low[cells] = shape.strata.low(low[cells])[shape.strata.index]
                high[cells] = shape.strata.high(high[cells])[shape.strata.index]
        return np.fmax(low, self.categories.low).T.copy(), np.fmin(high, self.categories.high).T.copy()

    def _sort(self, smoothed: Floats, turns: int) -> Codes:
        """Sort each column by stratum and then value, in place. Returns the rank that each value had."""
        strata = np.tile(self.strata, turns)
        ranks = np.empty(smoothed.shape, np.int32)

        def sort(column: int) -> None:
            by_value = smoothed[column].argsort()
            order = by_value[strata[column][by_value].argsort(stable=True)]
            ranks[column][order] = np.arange(len(order))
            smoothed[column] = smoothed[column][order]

        threads.each_column(sort, range(len(smoothed)), smoothed.shape[1])
        return ranks

    def _centre(
        self, smoothed: Floats, count: int, base_order: Positions, random: np.random.Generator
    ) -> None:
        """Undo the smoothing of some values, in place, until each column has the class's real mean again.

        Chance moves a mean, as do deletions and a last, partial pass over the base rows. `smoothed` has the
        shape (n_features, n_turns * n_rows).
        """
        minority = self.minority
        scaler = minority.dataset.scaler
        size = len(minority)
        turns = smoothed.shape[1] // size
        rows = np.arange(count)
        slot_of_row = rows // size % turns * size + base_order[rows % len(base_order)]
        slots = random.permutation(np.unique(slot_of_row))
        uses = np.bincount(slot_of_row)[slots, None]

        real_mean = class_moments(minority.training)[minority.label].mean
        kept = np.nan_to_num(scaler.scaled(self.base.values) - real_mean)
        drawn = np.nan_to_num(scaler.scaled(smoothed.T[slots]) - real_mean)
        excess = (kept.sum(axis=0) + (uses * drawn).sum(axis=0)).round(9)
        pull = (uses * (drawn - kept[slots % size]) * np.sign(excess)).clip(0)
        undone = (pull > 0) & ((pull.cumsum(axis=0) - pull / 2).round(9) < np.abs(excess))
        places, columns = np.nonzero(undone)
        smoothed[columns, slots[places]] = self.base.values[slots[places] % size, columns]

    @lazy
    def _limit(self) -> StepLimit:
        return _step_limit(self.minority, self.fixed, self.scored)

    def _shrunk(self, column: int, share: float) -> Floats:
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
    middle = free.mean(axis=0).filled(0) * span
    deviation = free.std(axis=0).filled(0)
    unit = np.where(deviation > 0, deviation, 1) * span
    return StepLimit(values, middle, unit, _radius(np.where(fixed, 0, (values - middle) / unit)), fixed)


def _radius(numbers: Floats) -> Floats:
    """Each row's distance to its k-th nearest different row of the class."""
    references = np.unique(numbers[:: -(-len(numbers) // MOST_REFERENCES)], axis=0)
    k = min(int(np.clip(len(references) // 6, 3, NEIGHBOURS)) + 1, len(references))
    queries, among = (Points(rows, np.empty((len(rows), 0), np.int32)) for rows in (numbers, references))
    return np.sqrt(nearest(queries, among, k).squared[:, -1])
