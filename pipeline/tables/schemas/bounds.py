"""Round bounds, loose enough for the rows that a sample has not shown."""

import math
from decimal import Decimal

from .summary import Summary

FEWEST_ROWS = 30
LIGHT_TAIL = 3.0  # an extreme within this many standard deviations of the mean
MARGIN = 2.0  # beyond a light tail, as a multiple of the extreme's distance from the mean
WIDEST_MARGIN = 15.0


def loose_bounds(summary: Summary) -> tuple[Decimal | None, Decimal | None]:
    """The least and the greatest value to allow; None where the sample cannot say."""
    if summary.numbers < FEWEST_ROWS:
        return None, None
    deviation = math.sqrt(summary.squares / summary.numbers)
    low = high = None
    if summary.low < summary.high and 0 < deviation < math.inf:
        low = -_beyond(-summary.low, -summary.mean, deviation)
        high = _beyond(summary.high, summary.mean, deviation)
    if summary.low >= 0 and summary.high > 0:
        low = max(Decimal(0), low or Decimal(0))
    return low, high


def _beyond(extreme: float, mean: float, deviation: float) -> Decimal:
    """A round number above the greatest value: the heavier the tail, the further."""
    reach = max(extreme - mean, deviation)
    margin = reach * min(MARGIN * max(1, reach / deviation / LIGHT_TAIL) ** 2, WIDEST_MARGIN)
    step = Decimal(10) ** math.floor(math.log10(2 * margin))
    return math.ceil(Decimal(extreme + margin) / step) * step
