"""The search for small jobs and sparse tables: float64 products propose, and `distances` decides."""

from typing import Any

import numpy as np

from ... import threads
from ...arrays import Floats, Mask, Positions
from ..cells import is_sparse
from ..points import Points
from .exact import Neighbours, distances, rows_at_once

PAIRS = 1 << 18  # estimated at once


def search(
    queries: Points, asked: Positions, references: Points, among: Positions, own: Positions, found: Neighbours
) -> None:
    k, sparse = found.index.shape[1], is_sparse(references.numbers)
    among = _without_surplus(references, among, k + 1)
    pool = references[among]
    centre = (
        None if sparse else np.sort(pool.numbers[:: len(pool) // 64 + 1], axis=0)[min(len(pool), 32) // 2]
    )
    numbers, lengths = _centred(pool.numbers, centre)
    columns, codes = (-2 * numbers).T.tocsr() if sparse else -2 * numbers.T, pool.codes.T.copy()
    if not numbers.shape[1]:  # whole distances, so a fraction can settle the many ties in advance
        lengths = np.arange(len(among)) / len(among)
    rounding = 16 * (numbers.shape[1] + 8) * np.finfo(np.float64).eps

    @np.errstate(over="ignore", invalid="ignore")
    def candidates(block: Points, itself: Positions) -> Mask:
        """An estimate's error is a few roundings of the query's squared length and of the distance itself."""
        rows, length = _centred(block.numbers, centre)
        estimates = (rows @ columns).toarray() if sparse else rows @ columns
        estimates += lengths
        if len(codes):
            differing = np.zeros(estimates.shape, np.min_scalar_type(len(codes)))
            for ours, theirs in zip(block.codes.T, codes, strict=True):
                differing += (ours[:, None] != theirs).view(np.uint8)
            estimates += differing
        places = np.searchsorted(among, itself).clip(max=len(among) - 1)
        selves = np.flatnonzero(among[places] == itself)
        estimates[selves, places[selves]] = np.inf
        place = min(k, len(among)) - 1
        kth = np.partition(estimates, place, axis=1)[:, place] if place else np.fmin.reduce(estimates, axis=1)
        near: Mask = ~(estimates > (kth + rounding * (length + abs(kth + length)) + 1e-300)[:, None])
        near[selves, places[selves]] = False
        return near

    def work(span: slice) -> None:
        rows = asked[span]
        block = queries[rows]
        query, other = np.divmod(np.flatnonzero(candidates(block, own[rows])), len(among))
        squared = np.empty(len(query))
        for part in threads.spans(len(query), rows_at_once(block, pool)):
            squared[part] = distances(block[query[part]], pool[other[part]])
        order = np.lexsort((squared, query))  # stable, so ties stay with the earlier reference
        place = np.arange(len(query)) - np.searchsorted(query, query)
        best, cells = order[place < k], (rows[query[place < k]], place[place < k])
        found.index[cells], found.squared[cells] = among[other[best]], squared[best]

    threads.each(work, threads.spans(len(asked), max(PAIRS // len(among), 16)), "Finding neighbours")


@np.errstate(over="ignore")
def _centred(numbers: Any, centre: Floats | None) -> tuple[Any, Floats]:
    """Rows and their squared lengths. A row that could overflow gets NaN, which keeps it a candidate."""
    numbers = numbers if centre is None else (numbers - centre).clip(-1e151, 1e151)
    lengths = (numbers * numbers).sum(axis=1)
    return numbers, np.where(lengths < 1e300, lengths, np.nan)


@np.errstate(over="ignore", invalid="ignore")
def _without_surplus(points: Points, rows: Positions, copies: int) -> Positions:
    """Drop the copies of a row after the first `copies`, which lose every tie. Returns the rest, sorted."""
    rows, draw = np.sort(rows), np.random.default_rng(0)
    pool = points[rows]
    keys = sum(part @ draw.random(part.shape[1]) for part in (pool.numbers, pool.codes))
    order = np.argsort(keys, kind="stable")
    ranked = np.asarray(keys)[order]
    suspects = np.flatnonzero(ranked[1:] == ranked[:-1])
    a, b = pool[order[suspects]], pool[order[suspects + 1]]
    repeats = np.zeros(len(rows), bool)
    repeats[suspects + 1] = (a.numbers != b.numbers).sum(axis=1) + (a.codes != b.codes).sum(axis=1) == 0
    places = np.arange(len(rows))
    earlier = places - np.maximum.accumulate(np.where(repeats, 0, places))
    return rows[np.sort(order[earlier < copies])]
