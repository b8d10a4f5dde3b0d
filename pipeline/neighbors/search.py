"""Find exact nearest neighbours, with NumPy for small jobs and with compiled code for large ones."""

import sys
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from .._utils import progress, threads
from .._utils.arrays import Mask, Positions, is_sparse
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.rows import Points
from . import brute_force
from .distance import Neighbours, same_storage

# The time that the compiled search takes to import and to call, in nanoseconds.
IMPORT_COST = 2e8
CALL_COST = 2e5
ROUND_PAIRS = 2**18  # fewer are not worth a search of their own
SPAN_ROWS = 2**18  # rows screened at a time, which bounds the memory for their lists of neighbours

_spent = 0.0  # nanoseconds of NumPy searches that the compiled one would have done faster


def nearest(queries: Points, references: Points, k: int, own: Positions | None = None) -> Neighbours:
    """Find each query's `k` nearest references. Ties go to the earlier reference.

    `own[i]` is query i's position among the references, so that it is not its own neighbour, or -1.
    """
    asked = np.arange(len(queries))
    among = asked if queries is references else np.arange(len(references))
    return _search(queries, asked, references, among, k, own)


def whole(points: Points) -> Sequence[Positions | slice]:
    """The division of rows into a single region."""
    return [slice(None)]


def nearest_in(
    dataset: EncodedDataset,
    queries: Points,
    k: int,
    own: Positions | None = None,
    divide: Callable[[Points], Sequence[Positions | slice]] = whole,
) -> Neighbours:
    """Find each query's `k` nearest rows of a whole dataset. `own` gives the queries' positions in it.

    `divide(points)` lists the rows of each region. Neighbours are sought only in the query's own.
    """
    own_positions = np.full(len(queries), -1) if own is None else own
    asked_by_region = divide(queries)

    def search(references: Points, positions: Positions) -> Neighbours:
        found = Neighbours(np.full((len(queries), k), -1), np.full((len(queries), k), np.inf))
        by_region = zip(asked_by_region, divide(references), strict=True)
        for asked, among in progress.track(by_region, len(asked_by_region), "Finding neighbours"):
            known = np.append(positions[among], -1)  # the last is what an index of -1 finds
            slot = np.searchsorted(known[:-1], own_positions[asked])
            is_here = (slot < len(known) - 1) & (known[slot] == own_positions[asked])
            near = nearest(queries[asked], references[among], k, np.where(is_here, slot, -1))
            found.index[asked] = known[near.index]
            found.squared[asked] = near.squared
        return found

    return reduce(_merge, dataset.visit(search, dataset.labels >= 0, "Finding neighbours"))


def provably_safe(rows: Points, others: Points, j: int, m: int) -> Mask:
    """Which rows have at least `m` rows of their class strictly nearer than their `j`-th nearest of `others`.

    Rows are compared with ever larger random blocks of their own class, and drop out once they are proven
    safe. That is far cheaper than finding their true neighbours.
    """
    spans = threads.spans(len(rows), max(SPAN_ROWS, 2 * len(others))) or [slice(0)]
    radius = np.concatenate([nearest(rows[span], others, j).squared[:, -1:].copy() for span in spans])
    everyone = np.arange(len(rows))
    closer = np.zeros(len(rows), np.int64)
    shuffled = np.random.default_rng(0).permutation(len(rows))
    asked = np.flatnonzero(radius > 0)
    # Where classes mix evenly, a block of this size holds m rows within the radius.
    start = 0
    size = max(len(others) * m // j, 64, ROUND_PAIRS // max(len(rows), 1))
    while len(asked) and start < len(rows):
        found = _search(rows, asked, rows, np.sort(shuffled[start : start + size]), m, everyone)
        closer[asked] += (found.squared[asked] < radius[asked]).sum(axis=1)
        asked = asked[closer[asked] < m]
        start = start + size
        size = 3 * size
    return closer >= m


def _search(
    queries: Points, asked: Positions, references: Points, among: Positions, k: int, own: Positions | None
) -> Neighbours:
    """Search the references at `among` for the queries at `asked`. Other queries get no neighbours."""
    found = Neighbours(np.full((len(queries), k), -1), np.full((len(queries), k), np.inf))
    if not (len(asked) and len(among) and k):
        return found
    queries, references = same_storage(queries, references)
    own = np.full(len(queries), -1) if own is None else np.array(own, np.int64)
    if is_sparse(queries.numbers) or _is_small(queries, len(asked), len(among), k) or not _can_compile():
        brute_force.search(queries, asked, references, among, own, found)
    else:
        from .compiled import kernel

        kernel.search(queries, asked, references, among, own, found)
    return found


def _can_compile() -> bool:
    """Whether numba is on.

    Under NUMBA_DISABLE_JIT, the compiled search's vector instructions do not exist.
    """
    import numba

    return not numba.config.DISABLE_JIT


def _is_small(points: Points, queries: int, references: int, k: int) -> bool:
    """Whether to use NumPy: for tiny jobs, and until it has cost as much time as importing numba would."""
    global _spent
    numbers = points.numbers.shape[1]
    codes = points.codes.shape[1]
    by_pair = queries * references * (3 + numbers / 40 + codes / 4)
    by_row = (queries * min(k, references) + 2 * references) * (100 + 5 * (numbers + codes))
    if by_pair + by_row < CALL_COST:
        return True
    _spent += by_pair + by_row
    return _spent < IMPORT_COST and f"{__package__}.compiled.kernel" not in sys.modules


def _merge(earlier: Neighbours, later: Neighbours) -> Neighbours:
    """Merge two lists of k nearest into one. The stable sort gives ties to the earlier row."""
    index = np.hstack([earlier.index, later.index])
    squared = np.hstack([earlier.squared, later.squared])
    best = np.argsort(squared, axis=1, kind="stable")[:, : earlier.index.shape[1]]
    return Neighbours(np.take_along_axis(index, best, 1), np.take_along_axis(squared, best, 1))
