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
    mean = float(summary.moments.mean[0])
    return bounds_beyond(summary.low, summary.high, mean, math.sqrt(summary.moments.variance))


def bounds_beyond(
    lowest: float, highest: float, mean: float, deviation: float
) -> tuple[Decimal | None, Decimal | None]:
    """`loose_bounds` for a column with this range, mean and standard deviation.

    Schemas that were drafted before version 0.4.0 are recognised by these bounds, so they must not change.
    """
    low = high = None
    if lowest < highest and 0 < deviation < math.inf:
        low = -_beyond(-lowest, -mean, deviation)
        high = _beyond(highest, mean, deviation)
    if lowest >= 0 and highest > 0:
        low = max(Decimal(0), low or Decimal(0))
    return low, high


def _beyond(extreme: float, mean: float, deviation: float) -> Decimal:
    """A round number above the maximum, which lies further out the heavier the tail is."""
    reach = max(extreme - mean, deviation)
    margin = reach * min(MARGIN * max(1, reach / deviation / LIGHT_TAIL) ** 2, WIDEST_MARGIN)
    step = Decimal(10) ** math.floor(math.log10(2 * margin))
    return math.ceil(Decimal(extreme + margin) / step) * step
