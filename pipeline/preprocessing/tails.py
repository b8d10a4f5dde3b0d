"""Keep sentinels and wild outliers from hiding their column.

Min-max scaling gives a few cells of 99999999 nearly the whole range from 0 to 1. The other values then lie
closer together than a tree can split, and count for nothing in a distance or a linear model. So in such a
column the values outside the *bulk* are first drawn in by a logarithm, which keeps their order.

Every test here is a ratio of differences, so scaling or shifting a column changes nothing.
"""

from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Floats

# A value is wild if an empty stretch this many times the range of the ordinary values lies before it.
# Just over 10, so that round numbers do not sit on the limit, where a change of units could tip them.
GAP = 10.1
# Only so many distinct values can be wild in that way. More of them are a second cluster, as the latitudes
# of two cities are.
MAX_WILD_VALUES = 2
MAX_WILD_SHARE = 0.05
# With or without a gap, a column is wild if its range is this many times that of its densest half. Values
# in that half would be about a float32's precision apart.
MAX_RANGE = 10_100
# The scale of the logarithm, as a share of the bulk's width. It puts 99999999 about half a width outside.
TAIL_SCALE = 0.02


class Bulk(NamedTuple):
    """The range of a column's ordinary values."""

    low: float
    high: float

    def compress(self, values: Any) -> Any:
        """Draw in the values outside the bulk. Those inside stay exactly as they are.

        >>> Bulk(0, 50).compress(np.array([20, 50, 99_999_999])).round(1)
        array([20. , 50. , 68.4])
        """
        return self._beyond(values, np.log1p)

    def expand(self, values: Any) -> Any:
        """The inverse of `compress`, to about 12 digits."""
        return self._beyond(values, np.expm1)

    def _beyond(self, values: Any, curve: np.ufunc) -> Any:
        scale = TAIL_SCALE * (self.high - self.low)
        inside = np.minimum(np.maximum(values, self.low), self.high)
        excess = values - inside
        return inside + np.sign(excess) * scale * curve(np.abs(excess) / scale)


def find_bulk(values: Floats) -> Bulk | None:
    """The bulk of a column that has wild values, and None for an ordinary column.

    Each distinct value counts once, so a sentinel is found however many rows have it.

    >>> find_bulk(np.array([-999.0, -999.0, -999.0, 1.0, 2.0, 4.0]))
    Bulk(low=1.0, high=4.0)
    >>> find_bulk(np.array([1.0, 2.0, 4.0, 30.0]))
    """
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < 3:
        return None
    half = _densest_half(distinct)
    width = half.high - half.low
    wild = len(distinct) - len(_connected(distinct, half))
    has_few_wild = 0 < wild <= max(MAX_WILD_VALUES, MAX_WILD_SHARE * len(distinct))
    if not has_few_wild and distinct[-1] - distinct[0] <= MAX_RANGE * width:
        return None
    near = _within_reach(distinct, half)
    return Bulk(float(near[0]), float(near[-1]))


def _densest_half(distinct: Floats) -> Bulk:
    """The narrowest range that holds most of the sorted values."""
    steps = len(distinct) // 2
    widths = distinct[steps:] - distinct[:-steps]
    first = np.argmax(widths <= widths.min() * (1 + 1e-6))  # the first of equals, whatever the rounding
    return Bulk(distinct[first], distinct[first + steps])


def _within_reach(distinct: Floats, core: Bulk) -> Floats:
    """The sorted values that lie no further from `core` than `GAP` times its width."""
    reach = GAP * (core.high - core.low)
    start, stop = distinct.searchsorted([core.low - reach, core.high + reach])
    return distinct[start:stop]


def _connected(distinct: Floats, core: Bulk) -> Floats:
    """The sorted values that no wide gap parts from `core`."""
    near = _within_reach(distinct, core)
    while (near[0], near[-1]) != core:
        core = Bulk(near[0], near[-1])
        near = _within_reach(distinct, core)
    return near
