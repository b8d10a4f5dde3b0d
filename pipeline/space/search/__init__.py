"""Exact neighbour search. docs/search.md has the design and the error bound."""

import sys

import numpy as np

from ... import threads
from ...arrays import Mask, Positions
from ..cells import is_sparse
from ..points import Points
from . import plain
from .exact import Neighbours, alike, distances

__all__ = ["Neighbours", "distances", "nearest", "sheltered"]

# What starting the compiled search costs, in nanoseconds of the plain one: with its import, and without.
IMPORT_COST = 2e8
CALL_COST = 2e5
SPAN_ROWS = 2**18  # screened at a time, as a narrow table is smaller than its rows' lists of neighbours

_spent = 0.0  # on plain searches that the compiled one would have done faster


def nearest(queries: Points, references: Points, k: int, own: Positions | None = None) -> Neighbours:
    """Each query's `k` nearest references. Ties go to the earlier one.

    `own[i]` is query i's position among the references, where it is no neighbour of itself, or -1.
    """
    asked = np.arange(len(queries))
    among = asked if queries is references else np.arange(len(references))
    return _search(queries, asked, references, among, k, own)


def sheltered(rows: Points, aliens: Points, j: int, m: int) -> Mask:
    """Which rows have at least `m` other rows strictly nearer than their `j`-th nearest alien.

    Rows meet their own class in growing random blocks, and leave as soon as they are cleared.
    """
    spans = threads.spans(len(rows), max(SPAN_ROWS, 2 * len(aliens))) or [slice(0)]
    radius = np.concatenate([nearest(rows[span], aliens, j).squared[:, -1:].copy() for span in spans])
    everyone, friends = np.arange(len(rows)), np.zeros(len(rows), np.int64)
    shuffled = np.random.default_rng(0).permutation(len(rows))
    asked = np.flatnonzero(radius > 0)
    # Where classes mix evenly, a block of this size holds m rows within the radius.
    start, size = 0, max(len(aliens) * m // j, 64)
    while len(asked) and start < len(rows):
        found = _search(rows, asked, rows, np.sort(shuffled[start : start + size]), m, everyone)
        friends[asked] += (found.squared[asked] < radius[asked]).sum(axis=1)
        asked = asked[friends[asked] < m]
        start, size = start + size, 3 * size
    return friends >= m


def _search(
    queries: Points, asked: Positions, references: Points, among: Positions, k: int, own: Positions | None
) -> Neighbours:
    """Answer the queries at `asked` from the references at `among`. Other queries' places stay empty."""
    found = Neighbours(np.full((len(queries), k), -1), np.full((len(queries), k), np.inf))
    if not (len(asked) and len(among) and k):
        return found
    queries, references = alike(queries, references)
    own = np.full(len(queries), -1) if own is None else np.array(own, np.int64)
    if is_sparse(queries.numbers) or _is_small(queries, len(asked), len(among), k) or not _can_compile():
        plain.search(queries, asked, references, among, own, found)
    else:
        from . import kernel

        kernel.search(queries, asked, references, among, own, found)
    return found


def _can_compile() -> bool:
    """Under NUMBA_DISABLE_JIT, the compiled search's vector instructions do not exist."""
    import numba

    return not numba.config.DISABLE_JIT


def _is_small(points: Points, queries: int, references: int, k: int) -> bool:
    """Stay with NumPy until it has cost this process as much as loading the compiled search would."""
    global _spent
    numbers, codes = points.numbers.shape[1], points.codes.shape[1]
    by_pair = queries * references * (3 + numbers / 40 + codes / 4)
    by_row = (queries * min(k, references) + 2 * references) * (100 + 5 * (numbers + codes))
    if by_pair + by_row < CALL_COST:
        return True
    _spent += by_pair + by_row
    return _spent < IMPORT_COST and f"{__name__}.kernel" not in sys.modules
