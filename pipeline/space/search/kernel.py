"""The compiled search. A tile of queries, one to a lane, walks the tree together.

A pair's *cost* is half its squared distance on the grid, less half the query's squared length. The scan
logs the batches whose cost could matter. Only those that still could, later, are measured in float64.
"""

from typing import NamedTuple

import numpy as np

from ... import threads
from ...arrays import Codes, Floats, Positions
from ..points import Points
from .compiled import Array, entry, inner
from .exact import Neighbours
from .grid import RADIUS, Grid, Tile, fill, fit, lanes
from .ordering import Order, arrange
from .tree import BATCH, NOBODY, Tree, plant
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

ENDLESS = np.iinfo(np.int32).max  # above every cost
LOG = 2048  # batches
PATIENCE = 32  # logged batches that lower no bound, a sign of ties, before the log is settled early


class Desk(NamedTuple):
    """What one thread knows about its tile of queries."""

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
    def clear(k: int, spare: bool) -> "Desk":
        return Desk(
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
    grid = fit(queries, asked, references, among)
    if _worth_ordering(queries.numbers.shape[1] + queries.codes.shape[1], len(asked), len(among)):
        order = arrange(references, among)
        asked = (order if queries is references and asked is among else arrange(queries, asked)).rows
    else:
        order = Order.given(among)
    tree = plant(references, order, grid)
    spare = bool(own.max() >= 0)

    def work(span: slice) -> None:
        tile, desk = Tile.like(queries), Desk.clear(found.index.shape[1], spare)
        tables = queries.numbers, queries.codes, references.numbers, references.codes
        _search(*tables, asked[span], own, grid, tree, tile, desk, found)

    # Tasks long enough to hide their start, and short enough to share out evenly and to interrupt.
    size = min(max(len(asked) // (8 * threads.count()), 10**6 // (len(among) + 250)), 4096)
    threads.each(work, threads.spans(len(asked), (size // TILE + 1) * TILE), "Finding neighbours")


def _worth_ordering(width: int, queries: int, references: int) -> bool:
    """Ordering costs by the row and saves by the pair, most where columns are few."""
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
    desk: Desk,
    found: Neighbours,
) -> None:
    for start in range(0, len(asked), TILE):
        fill(tile, query_numbers, query_codes, asked, start, grid, -1.0)
        for lane in range(TILE):
            desk.own[0, lane] = own[asked[min(start + lane, len(asked) - 1)]]
        for place in range(len(desk.rows)):
            put_wide(desk.squared, place, all_wide(np.inf))
            put_wide(desk.rows, place, all_wide(NOBODY))
        for place in range(len(desk.costs)):
            put_wide(desk.costs, place, all_wide(np.int32(ENDLESS)))
        _walk(numbers, codes, grid, tree, tile, desk)
        for lane in range(min(TILE, len(asked) - start)):
            for place in range(len(desk.rows)):
                row = desk.rows[place, lane]
                found.index[asked[start + lane], place] = -1 if row == NOBODY else row
                found.squared[asked[start + lane], place] = desk.squared[place, lane]


@inner
def _walk(numbers: Floats, codes: Codes, grid: Grid, tree: Tree, tile: Tile, desk: Desk) -> None:
    """Visit the leaves that may hold a neighbour, the nearer child first."""
    stack, depth, logged, idle = desk.stack, 1, 0, 0
    stack[0, 0], stack[0, 1], stack[0, 2] = 1, 0, len(tree.first) // 2 * tree.leaf
    _tighten(grid, tile, desk)
    while depth:
        depth -= 1
        node, start, size = stack[depth, 0], stack[depth, 1], stack[depth, 2]
        if start >= len(tree.rows) or not _reaches(tree, node, numbers.shape[1], tile, desk):
            continue
        if size > tree.leaf:
            half = size // 2
            column = tree.columns[min(start + half, len(tree.rows)) // TILE]
            right = np.int64(tile.values[column, TILE // 2] > tree.high[2 * node, column])
            for side in (1 - right, right):
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = 2 * node + side, start + side * half, half
                depth += 1
            continue
        added, useful = _scan(tree, start, codes.shape[1], grid.weight, tile, desk, logged)
        if added:
            logged, idle = logged + added, idle + added - useful
            _tighten(grid, tile, desk)
            if idle > PATIENCE or logged + size // BATCH > LOG:
                _settle(numbers, codes, tree, tile, desk, logged)
                _tighten(grid, tile, desk)
                logged = idle = 0
    _settle(numbers, codes, tree, tile, desk, logged)


@inner
def _reaches(tree: Tree, node: int, width: int, tile: Tile, desk: Desk) -> bool:
    """Whether a row in the node's box could be a neighbour.

    Rounding is monotone, so the distance to the box, summed as any other, is never above a row's.
    """
    last = len(desk.rows) - 1
    for lane in range(0, TILE, GROUP):
        total, differing = all_narrow(0.0), all_narrow(0.0)
        for column in range(len(tile.values)):
            value = narrow(tile.values, column, lane)
            gap = value - least(most(value, tree.low[node, column]), tree.high[node, column])
            if column < width:
                total = total + gap * gap
            else:
                differing = differing + least(gap * gap, 1.0)
        total = total + differing
        worst = narrow(desk.squared, last, lane)
        ahead = (total < worst) | ((total == worst) & (narrow(desk.rows, last, lane) > tree.first[node]))
        if bits(ahead & (total <= narrow(desk.limit, 0, lane))):
            return True
    return False


@inner
def _scan(
    tree: Tree, start: int, coded: int, weight: int, tile: Tile, desk: Desk, logged: int
) -> tuple[int, int]:
    """Cost a leaf against the tile. Returns how many batches were logged, and how many lowered a bound."""
    words, last, at, useful = tree.words, len(tile.words) - 1, logged, 0
    for batch in range(start // BATCH, (min(start + tree.leaf, len(tree.rows)) + BATCH - 1) // BATCH):
        a, b = all_wide(words[batch, last, 0]), all_wide(words[batch, last, 1])
        c, d = all_wide(words[batch, last, 2]), all_wide(words[batch, last, 3])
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
        cost, cut = least(least(a, b), least(c, d)), wide(desk.cut, 0)
        if not bits(cost <= cut):
            continue
        put_wide(desk.log_costs, at, cost)
        desk.log[at, 0], desk.log[at, 1] = bits(a <= cut), bits(b <= cut)
        desk.log[at, 2], desk.log[at, 3] = bits(c <= cut), bits(d <= cut)
        desk.log[at, BATCH] = batch
        at += 1
        if not tree.far[batch] and bits(cost < wide(desk.costs, len(desk.costs) - 1)):
            useful += 1
            for place in range(len(desk.costs)):
                held = wide(desk.costs, place)
                put_wide(desk.costs, place, least(held, cost))
                cost = most(held, cost)
    return at - logged, useful


@inner
def _tighten(grid: Grid, tile: Tile, desk: Desk) -> None:
    """Bound the k-th distance by the costs seen and the rows measured, and the cut by that."""
    cost, length = to_floats(wide(desk.costs, len(desk.costs) - 1)), wide(tile.lengths, 1)
    reach = (root(most(length + cost * 2.0, 0.0)) + grid.error) * (1 / grid.scale)
    limit = where((cost < ENDLESS) & (wide(tile.lengths, 0) <= RADIUS**2), reach * reach, np.inf)
    limit = least(limit, wide(desk.squared, len(desk.squared) - 1))
    put_wide(desk.limit, 0, limit)
    reach = root(limit) * grid.scale + grid.error
    put_wide(desk.cut, 0, to_words(least((reach * reach - length) * 0.5 + 1.0, ENDLESS)))


@inner
def _settle(numbers: Floats, codes: Codes, tree: Tree, tile: Tile, desk: Desk, logged: int) -> None:
    """Measure the logged references that are still under the cut."""
    for at in range(logged):
        under = bits(wide(desk.log_costs, at) <= wide(desk.cut, 0))
        if not under:
            continue
        start = desk.log[at, BATCH] * BATCH
        for member in range(min(BATCH, len(tree.rows) - start)):
            concerned = under & desk.log[at, member]
            for lane in range(0, TILE, GROUP):
                if concerned >> lane & (1 << GROUP) - 1:
                    _offer(numbers, codes, tree.rows[start + member], tile.values, lane, desk)


@inner
def _offer(numbers: Floats, codes: Codes, row: int, values: Floats, lane: int, desk: Desk) -> None:
    """Measure a reference against a group of queries, as `distances` does, and insert it where it belongs."""
    total, differing = all_narrow(0.0), all_narrow(0.0)
    for column in range(numbers.shape[1]):
        gap = narrow(values, column, lane) - numbers[row, column]
        total = total + gap * gap
    for column in range(codes.shape[1]):
        same = narrow(values, numbers.shape[1] + column, lane) == codes[row, column]
        differing = where(same, differing, differing + 1.0)
    total, new = total + differing, all_narrow(row)

    # From the last place up: whoever the reference beats moves down one place, and it takes theirs.
    other = narrow(desk.own, 0, lane) != row
    for place in range(len(desk.rows) - 1, -1, -1):
        squared, index = narrow(desk.squared, place, lane), narrow(desk.rows, place, lane)
        beaten = other & ((total < squared) | ((total == squared) & (new < index)))
        if not bits(beaten):
            break
        if place + 1 < len(desk.rows):
            put_narrow(
                desk.squared, place + 1, lane, where(beaten, squared, narrow(desk.squared, place + 1, lane))
            )
            put_narrow(desk.rows, place + 1, lane, where(beaten, index, narrow(desk.rows, place + 1, lane)))
        put_narrow(desk.squared, place, lane, where(beaten, total, squared))
        put_narrow(desk.rows, place, lane, where(beaten, new, index))
