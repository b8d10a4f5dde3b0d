"""Pack the rounded references for scanning, under a binary tree of bounding boxes."""

from typing import NamedTuple

import numpy as np

from ..._utils import threads
from ..._utils.arrays import Codes, Floats, Mask, Positions
from ...preprocessing.rows import Points
from .grid import RADIUS, Grid, Tile, fill
from .jit import Array, entry
from .ordering import TreeOrder
from .vectors import TILE, highest, lowest, wide

BATCH = 4  # references that meet a tile of queries at once
NO_ROW = np.iinfo(np.int64).max  # a position after every row


class Tree(NamedTuple):
    """Node 1 is the root, and node v has children 2v and 2v + 1. The later half of the nodes are leaves."""

    rows: Positions
    columns: Positions
    leaf: int  # rows in a leaf
    words: Array  # batch, word, reference
    far: Mask  # whether a batch has a far row
    low: Floats
    high: Floats
    first: Positions  # a node's earliest row


def build_tree(points: Points, order: TreeOrder, grid: Grid) -> Tree:
    """Round and pack the points in the given order, and compute each node's bounding box."""
    shape = Tile.like(points)
    # Boxes rule out less as columns grow, so wide tables test fewer of them.
    leaf = 64 if len(shape.values) <= 4 else 128 if len(shape.values) <= 12 else 256
    leaves = 1 << ((len(order.rows) - 1) // leaf).bit_length()
    batches = -(-len(order.rows) // TILE) * TILE // BATCH
    low = np.full((2 * leaves, len(shape.values)), np.inf)
    words = np.empty((batches, len(shape.words), BATCH), np.int32)
    tree = Tree(*order, leaf, words, np.zeros(batches, bool), low, -low, np.full(2 * leaves, NO_ROW))

    def pack(span: slice) -> None:
        _pack(points.numbers, points.codes, grid, tree, Tile.like(points), span.start, span.stop)

    threads.each(pack, threads.spans(len(order.rows), 1 << 14))
    while leaves > 1:
        for bound, join in ((tree.low, np.minimum), (tree.high, np.maximum), (tree.first, np.minimum)):
            bound[leaves // 2 : leaves] = join(
                bound[leaves : 2 * leaves : 2], bound[leaves + 1 : 2 * leaves : 2]
            )
        leaves //= 2
    return tree


@entry
def _pack(numbers: Floats, codes: Codes, grid: Grid, tree: Tree, tile: Tile, first: int, last: int) -> None:
    for start in range(first, last, TILE):
        fill(tile, numbers, codes, tree.rows, start, grid, 1.0)
        node = len(tree.first) // 2 + start // tree.leaf
        for column in range(len(tile.values)):
            tree.low[node, column] = min(tree.low[node, column], lowest(wide(tile.values, column)))
            tree.high[node, column] = max(tree.high[node, column], highest(wide(tile.values, column)))
        for batch in range(TILE // BATCH):
            for word in range(len(tile.words)):
                for lane in range(BATCH):
                    tree.words[start // BATCH + batch, word, lane] = tile.words[word, batch * BATCH + lane]
        for lane in range(min(TILE, last - start)):
            tree.first[node] = min(tree.first[node], tree.rows[start + lane])
            if tile.lengths[0, lane] > RADIUS**2:
                tree.far[(start + lane) // BATCH] = True
