"""Choose the order in which a class's rows serve as base rows."""

import numpy as np

from .._utils.arrays import Floats, Mask, Positions


def base_row_order(
    weights: Floats | Mask | None, size: int, count: int, random: np.random.Generator
) -> Positions:
    """Return an order such that synthetic row j has the base row `order[j % len(order)]`.

    Without weights, the rows take turns. With weights, each gets its exact share of `count`, by the largest
    remainder method.
    """
    order = random.permutation(size)
    if weights is None or weights.dtype == bool:
        return order if weights is None else order[weights[order] > 0]
    shares = weights[order] / weights.sum() * count
    uses = np.floor(shares).astype(np.int64)
    uses[np.argsort(uses - shares, kind="stable")[: count - uses.sum()]] += 1
    return random.permutation(np.repeat(order, uses))
