"""Find the evenly spaced values that a column can take, even after it was scaled or shifted."""

import math
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats
from ...preprocessing.precision import precision_of

DOUBLE_ERROR = 1e-12  # the relative error that arithmetic in float64 may have built up
SINGLE_ERROR = 2.5e-7  # and in float32
GAPS_TRIED = 24  # the smallest gaps between values, whose common divisor is taken for the step
OFF_GRID = 0.01  # of a step: how far floating-point error may move a value


class ValueGrid(NamedTuple):
    """Every value is `origin` plus a multiple of `step`. A step of 0 means that the column is unrounded."""

    step: float = 0.0
    decimals: int | None = None  # with which the values are written; None after a scaler
    single: bool = False  # the values were stored as float32, so their last bits are off
    computed: bool = False  # the values carry arithmetic errors, as 0.30000000000000004 does
    origin: float = 0.0
    noise: float = 0.0  # the floating-point error that a value may have

    def round(self, values: Floats) -> Floats:
        """Move values to the nearest ones that the column can take."""
        if not self.step:
            return values
        rounded = self.origin + np.rint((values - self.origin) / self.step) * self.step
        if self.decimals is not None:
            rounded = rounded.round(self.decimals) + 0.0  # adding 0 turns -0.0 into 0.0
        if self.computed:  # the real values were not cleaned of their last bits, so these are not either
            return np.where(np.abs(rounded - values) <= self.noise, values, rounded)
        return rounded


def grid_of(values: Floats) -> ValueGrid:
    """Find the coarsest grid on which all the values lie.

    >>> grid_of(np.array([0.5, 2.5, np.nan, 6.5])).step
    2.0
    >>> round(grid_of(np.array([1, 3, 8, 9]) / 7 + np.pi).step * 7, 9)
    1.0
    """
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < 2:
        return ValueGrid()
    written = precision_of(distinct)
    outer = len(distinct) // 10  # values at each end, which may be sentinels
    magnitude = max(abs(distinct[outer]), abs(distinct[-1 - outer]))
    noise = float(magnitude) * (SINGLE_ERROR if written.single else DOUBLE_ERROR)
    origin = float(distinct[np.abs(distinct).argmin()])
    gaps = np.diff(distinct)
    if not written.step:
        step = _common_step(gaps[gaps > noise], noise / 2)
        return ValueGrid(step, None, written.single, False, origin, noise)
    multiple = int(np.gcd.reduce(np.rint(gaps / written.step).astype(np.int64)))
    step = round(written.step * multiple, written.decimals)
    return ValueGrid(step, written.decimals, written.single, written.computed, origin, noise)


def _common_step(gaps: Floats, noise: float) -> float:
    """The largest number that divides all the gaps, up to their `noise`; 0 if there is none."""
    if not len(gaps):
        return 0.0
    gaps = np.sort(gaps)
    step = float(gaps[0])
    error = noise  # of the step
    for gap in gaps[:: -(-len(gaps) // GAPS_TRIED)].tolist():
        # Euclid's algorithm, which magnifies the errors as it goes.
        multiple = gap
        multiple_error = noise
        while True:
            remainder = abs(math.remainder(multiple, step))
            remainder_error = multiple_error + error * multiple / step
            if remainder <= remainder_error:
                break
            if remainder_error > remainder / 2:
                return 0.0
            multiple = step
            multiple_error = error
            step = remainder
            error = remainder_error
        if remainder_error > step / 4:  # this gap and the larger ones span too many steps to be counted
            break
        step = gap / round(gap / step)
        error = noise * step / gap
    counts = np.rint(gaps / step)
    if step < noise / OFF_GRID or np.abs(gaps / step - counts).max() > OFF_GRID:
        return 0.0
    return float(gaps.sum() / counts.sum())
