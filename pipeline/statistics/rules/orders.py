"""Find pairs of columns of which one never exceeds the other."""

import numpy as np

from ..._utils.arrays import Mask, Positions
from ...preprocessing.rows import Rows
from .evidence import required_evidence
from .kinds import Inequality

FIRST_LOOK = 32  # rows that are tried first, to rule out most pairs cheaply


def never_above(rows: Rows, columns: Positions) -> Mask:
    """A matrix whose cell (a, b) says that column a never exceeds column b."""
    values = np.ascontiguousarray(rows.values[:, columns].T)
    few = values[:, :: max(len(rows) // FIRST_LOOK, 1)]
    holds = np.asarray(~(few[:, None] > few).any(axis=2))
    np.fill_diagonal(holds, False)
    overlap = np.fmax.reduce(values, axis=1)[:, None] >= np.fmin.reduce(values, axis=1)
    for a in np.flatnonzero((holds & overlap).any(axis=1)):
        others = np.flatnonzero(holds[a] & overlap[a])
        holds[a, others] = ~(values[a] > values[others]).any(axis=1)
    return holds


def find_orders(rows: Rows, columns: Positions, candidates: Mask) -> list[Inequality]:
    """Keep the `candidates` that are no accident, and do not follow from two others."""
    values = np.ascontiguousarray(rows.values[:, columns].T)
    overlap = np.fmax.reduce(values, axis=1)[:, None] > np.fmin.reduce(values, axis=1)
    found, least = candidates & ~candidates.T & overlap, required_evidence(len(columns) ** 2)
    if not found.any():
        return []
    present, ordered = ~np.isnan(values), np.sort(values, axis=1)
    counts, both = present.sum(axis=1), present.astype(float) @ present.T
    for a, b in zip(*np.nonzero(found), strict=True):
        # The share of all pairs of a value of a and a value of b that are out of order.
        chance = np.searchsorted(ordered[b], ordered[a, : counts[a]]).mean() / (counts[b] + 1)
        found[a, b] = -both[a, b] * np.log1p(-chance) >= least
    strict = np.zeros_like(found)
    for a in np.flatnonzero(found.any(axis=1)):
        strict[a, found[a]] = ~(values[a] == values[found[a]]).any(axis=1)
    # a <= b <= c implies a <= c only if b is never missing.
    through = (found & present.all(axis=1)).astype(float)
    implied = np.where(strict, (through * strict) @ found + through @ strict, through @ found) > 0
    return [
        Inequality(int(columns[a]), int(columns[b]), bool(strict[a, b]))
        for a, b in zip(*np.nonzero(found & ~implied), strict=True)
    ]
