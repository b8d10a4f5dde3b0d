"""Choose round bounds for a drafted schema, loose enough for rows that the sample did not show."""

import math
from decimal import Decimal

from .column_summary import ColumnSummary

FEWEST_ROWS = 30
LIGHT_TAIL = 3.0  # an extreme within this many standard deviations of the mean
MARGIN = 2.0  # beyond a light tail, as a multiple of the extreme's distance from the mean
WIDEST_MARGIN = 15.0


def loose_bounds(summary: ColumnSummary) -> tuple[Decimal | None, Decimal | None]:
    """The lowest and highest value to allow. Each is None if the sample cannot tell."""
    if summary.moments.count[0] < FEWEST_ROWS:
        return None, None
    mean, deviation = float(summary.moments.mean[0]), math.sqrt(summary.moments.variance)
    low = high = None
    if summary.low < summary.high and 0 < deviation < math.inf:
        low = -_beyond(-summary.low, -mean, deviation)
        high = _beyond(summary.high, mean, deviation)
    if summary.low >= 0 and summary.high > 0:
        low = max(Decimal(0), low or Decimal(0))
    return low, high


def _beyond(extreme: float, mean: float, deviation: float) -> Decimal:
    """A round number above the maximum, which lies further out the heavier the tail is."""
    reach = max(extreme - mean, deviation)
    margin = reach * min(MARGIN * max(1, reach / deviation / LIGHT_TAIL) ** 2, WIDEST_MARGIN)
    step = Decimal(10) ** math.floor(math.log10(2 * margin))
    return math.ceil(Decimal(extreme + margin) / step) * step
