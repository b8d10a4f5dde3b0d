"""The search for small or sparse jobs: matrix products find candidates, and `distances` ranks them."""

from typing import Any

import numpy as np

from .._utils import threads
from .._utils.arrays import Floats, Mask, Positions, is_sparse, order_within
from ..preprocessing.rows import Points
from .distance import Neighbours, distances, rows_at_once

PAIRS = 1 << 18  # estimated at once


def search(
    queries: Points, asked: Positions, references: Points, among: Positions, own: Positions, found: Neighbours
) -> None:
    """Fill `found` with the neighbours, among the references at `among`, of the queries at `asked`."""
    k = found.index.shape[1]
    sparse = is_sparse(references.numbers)
    among = _drop_extra_duplicates(references, among, k + 1)
    pool = references[among]
    centre = (
        None if sparse else np.sort(pool.numbers[:: len(pool) // 64 + 1], axis=0)[min(len(pool), 32) // 2]
    )
    numbers, lengths = _centred(pool.numbers, centre)
    columns = (-2 * numbers).T.tocsr() if sparse else -2 * numbers.T
    codes = pool.codes.T.copy()
    if not numbers.shape[1]:  # distances are whole, so adding a fraction breaks their many ties early
        lengths = np.arange(len(among)) / len(among)
    rounding = 16 * (numbers.shape[1] + 8) * np.finfo(np.float64).eps

    @np.errstate(over="ignore", invalid="ignore")
    def candidates(block: Points, itself: Positions) -> Mask:
        """Which references may be neighbours, allowing for the rounding error of the products."""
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
        order = order_within(query, squared)  # ties stay with the earlier reference
        place = np.arange(len(query)) - np.searchsorted(query, query)
        best = order[place < k]
        cells = (rows[query[place < k]], place[place < k])
        found.index[cells] = among[other[best]]
        found.squared[cells] = squared[best]

    threads.each(work, threads.spans(len(asked), max(PAIRS // len(among), 16)), "Finding neighbours")


@np.errstate(over="ignore")
def _centred(numbers: Any, centre: Floats | None) -> tuple[Any, Floats]:
    """Centre rows and return their squared lengths too.

    A row that could overflow gets NaN, and stays a candidate.
    """
    numbers = numbers if centre is None else (numbers - centre).clip(-1e151, 1e151)
    lengths = (numbers * numbers).sum(axis=1)
    return numbers, np.where(lengths < 1e300, lengths, np.nan)


@np.errstate(over="ignore", invalid="ignore")
def _drop_extra_duplicates(points: Points, rows: Positions, copies: int) -> Positions:
    """Keep only the first `copies` of each duplicated row, as later ones lose every tie. Sorts the rest."""
    rows = np.sort(rows)
    draw = np.random.default_rng(0)
    pool = points[rows]
    keys = sum(part @ draw.random(part.shape[1]) for part in (pool.numbers, pool.codes))
    order = np.argsort(keys, kind="stable")
    ranked = np.asarray(keys)[order]
    suspects = np.flatnonzero(ranked[1:] == ranked[:-1])
    a = pool[order[suspects]]
    b = pool[order[suspects + 1]]
    repeats = np.zeros(len(rows), bool)
    repeats[suspects + 1] = (a.numbers != b.numbers).sum(axis=1) + (a.codes != b.codes).sum(axis=1) == 0
    places = np.arange(len(rows))
    earlier = places - np.maximum.accumulate(np.where(repeats, 0, places))
    return rows[np.sort(order[earlier < copies])]
