"""Find the precision at which a column of numbers was recorded."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import Floats

MOST_DECIMALS = 10
FIRST_LOOK = 16  # values that are tried first, to rule out most precisions cheaply
ARITHMETIC_ERROR = 0.05  # of the gap between two real values: the square of a rounded number can err so much


class Precision(NamedTuple):
    """Every value is a multiple of `step`, written with `decimals` decimals. A step of 0 means unrounded."""

    step: float = 0.0
    decimals: int = 0
    single: bool = False  # the values were stored as float32, so their last bits are off
    computed: bool = False  # the values carry arithmetic errors, as 0.30000000000000004 does

    def round(self, values: Floats) -> Floats:
        """Round values to this precision."""
        if not self.step:
            return values
        return np.round(np.rint(values / self.step) * self.step, self.decimals) + 0.0


def precision_of(values: Floats) -> Precision:
    """Find the coarsest decimal step of which all values are multiples.

    >>> precision_of(np.array([0.25, 1.5, np.nan, 7.75]))[:2]
    (0.25, 2)
    """
    values = values[~np.isnan(values)]
    largest = np.abs(values).max(initial=0)
    if not 0 < largest < 1e15:
        return Precision()
    single = bool((values.astype(np.float32) == values).all())
    # Past these digits, any float looks rounded.
    usable = min(int((6 if single else 12) - np.log10(largest)), MOST_DECIMALS)
    leeway = largest * (1e-7 if single else 1e-14) * (usable >= 0)
    first = values[:FIRST_LOOK]
    powers = 10.0 ** np.arange(max(usable, 0) + 1)[:, None]
    for decimals in np.flatnonzero(
        np.abs(np.rint(first * powers) / powers - first).max(axis=1) <= leeway
    ).tolist():
        error = np.abs(values.round(decimals) - values).max()
        step = int(np.gcd.reduce(np.rint(values * 10**decimals).astype(np.int64)))
        if error <= leeway and step:
            return Precision(
                step / 10**decimals, decimals, bool(error and single), bool(error and not single)
            )
    return Precision(single=single)


def snap(values: Floats, real: Floats) -> Floats:
    """Replace each value that differs from one of the sorted, distinct `real` ones only by arithmetic error.

    >>> snap(np.array([0.1 + 0.2, 0.35]), np.array([0.3, 0.4])).tolist()
    [0.3, 0.35]
    """
    if len(real) < 2:
        return values
    above = real.searchsorted(values).clip(1, len(real) - 1)
    lower = real[above - 1]
    upper = real[above]
    nearest = np.where(values - lower < upper - values, lower, upper)
    return np.where(np.abs(values - nearest) < ARITHMETIC_ERROR * (upper - lower), nearest, values)
