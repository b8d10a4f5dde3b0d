"""Restoring: shift and stretch synthetic rows so that their class has its original mean and variance."""

from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..fidelity.moments import Moments, ratio
from ..space.cells import Cells
from ..space.rows import Scale
from .finishing import Finish, Stretch

ROUNDS = 40
PATIENCE = 4  # rounds without gain before the search ends
CLOSE = 1e-4  # error in mean and variance, in units of the class's own, that counts as none
# A few synthetic rows could make up for many deleted ones only by being absurd. So their mean stays within
# this many deviations of the class's, and their variance within these multiples of it.
MOST_SHIFT = 1.0
VARIANCES = (0.1, 4.0)


@dataclass(frozen=True)
class Restorer:
    """Works in standard units, `z = (value - original mean) / original deviation`.

    An aim is two rows, the mean of z and the mean of z squared, with a column for each of the table's.
    """

    original: Moments
    scale: Scale

    @property
    def deviation(self) -> Floats:
        return np.sqrt(ratio(self.original.squares, self.original.count))

    def standard(self, moments: Moments) -> Floats:
        mean = ratio(moments.mean - self.original.mean, self.deviation)
        return np.stack([mean, mean**2 + ratio(ratio(moments.squares, moments.count), self.deviation**2)])

    def aim(self, kept: Moments, synthetic: Floats) -> Floats:
        """What `synthetic` values per column must be like, to make up for the rows that were deleted."""
        ideal = np.array([[0.0], [1.0]])
        mean, square = ideal + (ideal - self.standard(kept)) * ratio(kept.count, synthetic)
        mean = np.clip(mean, -MOST_SHIFT, MOST_SHIFT)
        return np.stack([mean, mean**2 + np.clip(square - mean**2, *VARIANCES)])

    def fit(self, drawn: Floats, dice: Floats, finish: Finish, aim: Floats) -> tuple[Finish, Floats]:
        """The finish that brings the drawn values nearest the aim, and what they then come to.

        Clipped cells cannot follow a stretch. Each round takes them as fixed and solves exactly for the rest.
        """
        pivot = self.scale.origin(drawn) + self.original.mean * self.scale.span
        unit = self.deviation * self.scale.span
        movable = (finish.high > finish.low) & (unit > 0)

        def with_stretch(factor: Floats, shift: Floats) -> Finish:
            # An untouched column is left bit for bit, without the round trip through its pivot.
            around = np.where((factor != 1) | (shift != 0), pivot, 0)
            return replace(finish, stretch=Stretch(around, factor, around + shift * unit))

        factor, shift = np.ones(len(unit)), np.zeros(len(unit))
        best, least, stale = np.stack([factor, shift, factor, shift]), np.full(len(unit), np.inf), 0
        for turn in range(ROUNDS):
            count, got, free = _sums(drawn, dice, with_stretch(factor, shift), pivot, unit)
            error = np.where(movable & (count > 0), np.abs(ratio(got, count) - aim).sum(axis=0), 0)
            stale = 0 if ((error < 0.9 * least) & (least > CLOSE)).any() else stale + 1
            best = np.where(error < least, np.stack([factor, shift, *ratio(got, count)]), best)
            least = np.minimum(error, least)
            if least.max(initial=0) <= CLOSE or stale == PATIENCE:
                break
            mean, square = ratio(free[1:], free[0])
            new_mean, new_square = ratio(free[1:] + aim * count - got, free[0])
            spread = square - mean**2
            step = np.sqrt(ratio(np.maximum(new_square - new_mean**2, 0), spread))
            step = np.where(spread > 1e-12 * (1 + square), np.clip(step, 0.5, 2 if turn else np.inf), 1)
            moving = (error > CLOSE) & (free[0] > 0)
            factor = np.where(moving, factor * step, factor)
            shift = np.where(moving, new_mean + step * (shift - mean), shift)
        return with_stretch(best[0], best[1]), best[2:]


def _sums(
    drawn: Floats, dice: Floats, finish: Finish, pivot: Floats, unit: Floats
) -> tuple[Floats, Floats, Floats]:
    """Per column: the number of values; their sums of z and z squared; and all three for unclipped cells."""
    cells = Cells(finish.stretched(drawn.copy()))
    free = (cells.data >= cells.by_column(finish.low)) & (cells.data <= cells.by_column(finish.high))
    finish.settled(cells.matrix, dice)
    per_unit = ratio(np.ones(len(unit)), unit)
    z, gaps = cells.data, np.isnan(cells.data)
    z -= cells.by_column(pivot)
    z *= cells.by_column(per_unit)
    z[gaps] = 0
    zeros, zero = cells.zeros(), -pivot * per_unit
    got = np.stack([cells.total(z) + zeros * zero, cells.total(z, z) + zeros * zero**2])
    z *= free
    return (
        drawn.shape[0] - cells.total(gaps),
        got,
        np.stack([cells.total(free), cells.total(z), cells.total(z, z)]),
    )
