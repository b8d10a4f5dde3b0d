"""The compiled search: a tile of queries, one in each vector lane, walks a k-d tree together.

A pair's *cost* is half its squared distance on the grid, minus half the query's squared length. The scan logs
each batch of references whose cost could make it a neighbour. Later, only those that still could are measured
exactly, in float64.
"""

from typing import NamedTuple

import numpy as np

from ..._utils import threads
from ..._utils.arrays import Codes, Floats, Positions
from ...preprocessing.rows import Points
from ..distance import Neighbours
from .grid import RADIUS, Grid, Tile, fill, fit, lanes
from .jit import Array, entry, inner
from .ordering import TreeOrder, arrange
from .tree import BATCH, NO_ROW, Tree, build_tree
from .vectors import (
    GROUP,
    TILE,
    all_narrow,
    all_wide,
    bits,
    least,
    most,
    narrow,
    products,
    put_narrow,
    put_wide,
    root,
    to_floats,
    to_words,
    where,
    wide,
)

MAX_COST = np.iinfo(np.int32).max  # above every cost
LOG = 2048  # batches
PATIENCE = 32  # the log is measured early after this many batches lowered no bound, a sign of ties


class Workspace(NamedTuple):
    """One thread's scratch arrays for its tile of queries."""

    own: Positions
    squared: Floats  # the k best that have been measured
    rows: Positions
    costs: Array  # the lowest costs, each from another batch: k, and one more for the query itself
    cut: Array  # a higher cost cannot be a neighbour's
    limit: Floats  # nor can a higher squared distance
    log_costs: Array  # a logged batch's lowest cost
    log: Positions  # for each of its references a bit per query that it may concern; then the batch
    stack: Positions

    @staticmethod
    def clear(k: int, spare: bool) -> "Workspace":
        """Allocate a workspace. `spare` adds a place for the query itself, if it is among the references."""
        return Workspace(
            own=lanes(1, np.int64),
            squared=lanes(k, np.float64),
            rows=lanes(k, np.int64),
            costs=lanes(k + spare, np.int32),
            cut=lanes(1, np.int32),
            limit=lanes(1, np.float64),
            log_costs=lanes(LOG, np.int32),
            log=np.empty((LOG, BATCH + 1), np.int64),
            stack=np.empty((64, 3), np.int64),
        )


def search(
    queries: Points, asked: Positions, references: Points, among: Positions, own: Positions, found: Neighbours
) -> None:
    """Fill `found` with the neighbours, among the references at `among`, of the queries at `asked`."""
    grid = fit(queries, asked, references, among)
    if _worth_ordering(queries.numbers.shape[1] + queries.codes.shape[1], len(asked), len(among)):
        order = arrange(references, among)
        asked = (order if queries is references and asked is among else arrange(queries, asked)).rows
    else:
        order = TreeOrder.given(among)
    tree = build_tree(references, order, grid)
    spare = bool(own.max() >= 0)

    def work(span: slice) -> None:
        tile = Tile.like(queries)
        workspace = Workspace.clear(found.index.shape[1], spare)
        tables = queries.numbers, queries.codes, references.numbers, references.codes
        _search(*tables, asked[span], own, grid, tree, tile, workspace, found)

    # Tasks long enough to hide their start, and short enough to share out evenly and to interrupt.
    size = min(max(len(asked) // (8 * threads.count()), 10**6 // (len(among) + 250)), 4096)
    threads.each(work, threads.spans(len(asked), (size // TILE + 1) * TILE), "Finding neighbours")


def _worth_ordering(width: int, queries: int, references: int) -> bool:
    """Whether a k-d tree pays. It costs per row and saves per pair, most with few columns."""
    return width > 0 and queries * references > (queries + references) * (2_000 if width <= 8 else 10_000)


@entry
def _search(
    query_numbers: Floats,
    query_codes: Codes,
    numbers: Floats,
    codes: Codes,
    asked: Positions,
    own: Positions,
    grid: Grid,
    tree: Tree,
    tile: Tile,
    workspace: Workspace,
    found: Neighbours,
) -> None:
    for start in range(0, len(asked), TILE):
        fill(tile, query_numbers, query_codes, asked, start, grid, -1.0)
        for lane in range(TILE):
            workspace.own[0, lane] = own[asked[min(start + lane, len(asked) - 1)]]
        for place in range(len(workspace.rows)):
            put_wide(workspace.squared, place, all_wide(np.inf))
            put_wide(workspace.rows, place, all_wide(NO_ROW))
        for place in range(len(workspace.costs)):
            put_wide(workspace.costs, place, all_wide(np.int32(MAX_COST)))
        _walk(numbers, codes, grid, tree, tile, workspace)
        for lane in range(min(TILE, len(asked) - start)):
            for place in range(len(workspace.rows)):
                row = workspace.rows[place, lane]
                found.index[asked[start + lane], place] = -1 if row == NO_ROW else row
                found.squared[asked[start + lane], place] = workspace.squared[place, lane]


@inner
def _walk(numbers: Floats, codes: Codes, grid: Grid, tree: Tree, tile: Tile, workspace: Workspace) -> None:
    """Visit the leaves that may hold a neighbour, the nearer child first."""
    stack = workspace.stack
    depth = 1
    logged = 0
    idle = 0
    stack[0, 0] = 1
    stack[0, 1] = 0
    stack[0, 2] = len(tree.first) // 2 * tree.leaf
    _tighten(grid, tile, workspace)
    while depth:
        depth -= 1
        node = stack[depth, 0]
        start = stack[depth, 1]
        size = stack[depth, 2]
        if start >= len(tree.rows) or not _reaches(tree, node, numbers.shape[1], tile, workspace):
            continue
        if size > tree.leaf:
            half = size // 2
            column = tree.columns[min(start + half, len(tree.rows)) // TILE]
            right = np.int64(tile.values[column, TILE // 2] > tree.high[2 * node, column])
            for side in (1 - right, right):
                stack[depth, 0] = 2 * node + side
                stack[depth, 1] = start + side * half
                stack[depth, 2] = half
                depth += 1
            continue
        added, useful = _scan(tree, start, codes.shape[1], grid.weight, tile, workspace, logged)
        if added:
            logged = logged + added
            idle = idle + added - useful
            _tighten(grid, tile, workspace)
            if idle > PATIENCE or logged + size // BATCH > LOG:
                _measure_logged(numbers, codes, tree, tile, workspace, logged)
                _tighten(grid, tile, workspace)
                logged = idle = 0
    _measure_logged(numbers, codes, tree, tile, workspace, logged)


@inner
def _reaches(tree: Tree, node: int, width: int, tile: Tile, workspace: Workspace) -> bool:
    """Whether a row in the node's bounding box could be a neighbour of any query.

    Floating-point rounding is monotone, so the computed distance to the box never exceeds that to a row in
    it.
    """
    last = len(workspace.rows) - 1
    for lane in range(0, TILE, GROUP):
        total = all_narrow(0.0)
        differing = all_narrow(0.0)
        for column in range(len(tile.values)):
            value = narrow(tile.values, column, lane)
            difference = value - least(most(value, tree.low[node, column]), tree.high[node, column])
            if column < width:
                total = total + difference * difference
            else:
                differing = differing + least(difference * difference, 1.0)
        total = total + differing
        worst = narrow(workspace.squared, last, lane)
        ahead = (total < worst) | ((total == worst) & (narrow(workspace.rows, last, lane) > tree.first[node]))
        if bits(ahead & (total <= narrow(workspace.limit, 0, lane))):
            return True
    return False


@inner
def _scan(
    tree: Tree, start: int, coded: int, weight: int, tile: Tile, workspace: Workspace, logged: int
) -> tuple[int, int]:
    """Compute the costs of a leaf's rows.

    Returns how many batches were logged, and how many lowered a bound.
    """
    words = tree.words
    last = len(tile.words) - 1
    at = logged
    useful = 0
    for batch in range(start // BATCH, (min(start + tree.leaf, len(tree.rows)) + BATCH - 1) // BATCH):
        a = all_wide(words[batch, last, 0])
        b = all_wide(words[batch, last, 1])
        c = all_wide(words[batch, last, 2])
        d = all_wide(words[batch, last, 3])
        for word in range(np.uint64(last - coded)):
            query = wide(tile.words, word)
            a = a + products(query, words[batch, word, 0])
            b = b + products(query, words[batch, word, 1])
            c = c + products(query, words[batch, word, 2])
            d = d + products(query, words[batch, word, 3])
        for word in range(np.uint64(last - coded), np.uint64(last)):
            query = wide(tile.words, word)
            a = where(query != words[batch, word, 0], a + weight, a)
            b = where(query != words[batch, word, 1], b + weight, b)
            c = where(query != words[batch, word, 2], c + weight, c)
            d = where(query != words[batch, word, 3], d + weight, d)
        cost = least(least(a, b), least(c, d))
        cut = wide(workspace.cut, 0)
        if not bits(cost <= cut):
            continue
        put_wide(workspace.log_costs, at, cost)
        workspace.log[at, 0] = bits(a <= cut)
        workspace.log[at, 1] = bits(b <= cut)
        workspace.log[at, 2] = bits(c <= cut)
        workspace.log[at, 3] = bits(d <= cut)
        workspace.log[at, BATCH] = batch
        at += 1
        if not tree.far[batch] and bits(cost < wide(workspace.costs, len(workspace.costs) - 1)):
            useful += 1
            for place in range(len(workspace.costs)):
                held = wide(workspace.costs, place)
                put_wide(workspace.costs, place, least(held, cost))
                cost = most(held, cost)
    return at - logged, useful


@inner
def _tighten(grid: Grid, tile: Tile, workspace: Workspace) -> None:
    """Lower each query's limit on its k-th distance, and its cut on costs, by what has been seen so far."""
    cost = to_floats(wide(workspace.costs, len(workspace.costs) - 1))
    length = wide(tile.lengths, 1)
    reach = (root(most(length + cost * 2.0, 0.0)) + grid.error) * (1 / grid.scale)
    limit = where((cost < MAX_COST) & (wide(tile.lengths, 0) <= RADIUS**2), reach * reach, np.inf)
    limit = least(limit, wide(workspace.squared, len(workspace.squared) - 1))
    put_wide(workspace.limit, 0, limit)
    reach = root(limit) * grid.scale + grid.error
    put_wide(workspace.cut, 0, to_words(least((reach * reach - length) * 0.5 + 1.0, MAX_COST)))


@inner
def _measure_logged(
    numbers: Floats, codes: Codes, tree: Tree, tile: Tile, workspace: Workspace, logged: int
) -> None:
    """Measure exactly the logged references whose cost is still under the cut."""
    for at in range(logged):
        under = bits(wide(workspace.log_costs, at) <= wide(workspace.cut, 0))
        if not under:
            continue
        start = workspace.log[at, BATCH] * BATCH
        for member in range(min(BATCH, len(tree.rows) - start)):
            concerned = under & workspace.log[at, member]
            for lane in range(0, TILE, GROUP):
                if concerned >> lane & (1 << GROUP) - 1:
                    _insert_candidate(numbers, codes, tree.rows[start + member], tile.values, lane, workspace)


@inner
def _insert_candidate(
    numbers: Floats, codes: Codes, row: int, values: Floats, lane: int, workspace: Workspace
) -> None:
    """Measure one reference against a group of queries, and insert it into their sorted neighbours."""
    total = all_narrow(0.0)
    differing = all_narrow(0.0)
    for column in range(numbers.shape[1]):
        difference = narrow(values, column, lane) - numbers[row, column]
        total = total + difference * difference
    for column in range(codes.shape[1]):
        same = narrow(values, numbers.shape[1] + column, lane) == codes[row, column]
        differing = where(same, differing, differing + 1.0)
    total = total + differing
    new = all_narrow(row)

    # Insertion sort from the last place up: each neighbour that is farther moves down one place.
    other = narrow(workspace.own, 0, lane) != row
    for place in range(len(workspace.rows) - 1, -1, -1):
        squared = narrow(workspace.squared, place, lane)
        index = narrow(workspace.rows, place, lane)
        beaten = other & ((total < squared) | ((total == squared) & (new < index)))
        if not bits(beaten):
            break
        if place + 1 < len(workspace.rows):
            put_narrow(
                workspace.squared,
                place + 1,
                lane,
                where(beaten, squared, narrow(workspace.squared, place + 1, lane)),
            )
            put_narrow(
                workspace.rows, place + 1, lane, where(beaten, index, narrow(workspace.rows, place + 1, lane))
            )
        put_narrow(workspace.squared, place, lane, where(beaten, total, squared))
        put_narrow(workspace.rows, place, lane, where(beaten, new, index))
