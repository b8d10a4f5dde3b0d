"""Choose the order in which a class's rows serve as base rows."""

import numpy as np

from .._utils.arrays import Floats, Mask, Positions
from ..preprocessing.rows import commonest_one_hot
from ..statistics.moments import class_moments
from .minority import Minority

MAX_BALANCED_ROWS = 1000  # in a larger class, a random last pass is representative enough
MAX_SWAPS = 20  # each removes about one row's worth of error, and chance leaves the root of the rows
MAX_LEVELS = 64  # the commonest, whose shares are balanced
VARIANCE_WEIGHT = 0.2  # the check lets a variance move about five times as far as a centre


def base_row_order(
    weights: Floats | Mask | None, size: int, count: int, random: np.random.Generator
) -> Positions:
    """Return an order such that synthetic row j has the base row `order[j % len(order)]`.

    Without weights, the rows take turns. With weights, each gets its exact share of `count`, by the largest
    remainder method.
    """
    order = random.permutation(size)
    if weights is None:
        return order
    if weights.dtype == bool:
        return order[weights[order] > 0]
    shares = weights[order] / weights.sum() * count
    uses = np.floor(shares).astype(np.int64)
    uses[np.argsort(uses - shares, kind="stable")[: count - uses.sum()]] += 1
    return random.permutation(np.repeat(order, uses))


def balance_last_pass(order: Positions, count: int, minority: Minority) -> Positions:
    """Reorder rows that take turns, so that those of the last, partial pass represent the class.

    With 130 synthetic rows from 100 real ones, 30 rows are used twice. If chance picks them, an outlier among
    them can move the class further than the check allows. So rows are swapped in while that helps.
    """
    passes, extra = divmod(count, len(order))
    if not extra or len(order) > MAX_BALANCED_ROWS:
        return order
    last = order[:extra].copy()
    others = order[extra:].copy()
    deviations = _deviations(minority)
    lengths = np.square(deviations).sum(axis=1)
    error = (1 + passes) * deviations.sum(axis=0) + deviations[last].sum(axis=0)
    for _ in range(MAX_SWAPS):
        # The changes in the squared error are rounded, so that ties fall alike on every engine.
        by_leaving = (lengths - 2 * deviations @ error).round(9)[last]
        leaving = last[by_leaving.argmin()]
        error = error - deviations[leaving]
        by_joining = (lengths + 2 * deviations @ error).round(9)[others]
        joining = others[by_joining.argmin()]
        if by_leaving.min() + by_joining.min() > -1e-8:
            break
        error = error + deviations[joining]
        last[by_leaving.argmin()] = joining
        others[by_joining.argmin()] = leaving
    return np.append(last, others)


def _deviations(minority: Minority) -> Floats:
    """How each row pulls on the class's real centre and, in the last column, on its variance."""
    real = class_moments(minority.training)[minority.label]
    numbers = minority.dataset.scaler.scaled(minority.rows.values)
    parts = [np.nan_to_num(numbers - real.mean)]
    if minority.rows.codes.size:
        indicators = commonest_one_hot(minority.rows.codes + 1, MAX_LEVELS) / np.sqrt(2)
        parts.append(indicators - indicators.mean(axis=0))
    centred = np.hstack(parts)
    squares = np.square(centred).sum(axis=1)
    variance = real.variances.sum() if len(parts) == 1 else squares.mean()
    pull = VARIANCE_WEIGHT * (squares - variance) / np.sqrt(max(variance, 1e-300))
    return np.column_stack([centred, pull])
