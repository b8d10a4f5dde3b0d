"""The order in which a class's rows serve as seeds. Synthetic row j grows from `order[j % len(order)]`."""

import numpy as np

from ..arrays import Floats, Mask, Positions


def seed_order(
    weights: Floats | Mask | None, size: int, count: int, random: np.random.Generator
) -> Positions:
    """Unweighted seeds take turns. Weighted ones get their exact share, by largest remainder."""
    order = random.permutation(size)
    if weights is None or weights.dtype == bool:
        return order if weights is None else order[weights[order] > 0]
    shares = weights[order] / weights.sum() * count
    uses = np.floor(shares).astype(np.int64)
    uses[np.argsort(uses - shares, kind="stable")[: count - uses.sum()]] += 1
    return random.permutation(np.repeat(order, uses))
