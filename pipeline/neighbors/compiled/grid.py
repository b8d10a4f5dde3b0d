"""Round rows to a grid of 16-bit integers, on which dot products are fast and exact.

Rounding changes a distance by at most `Grid.error` steps. A row outside a ball around the bulk of the data is
called *far*. It is moved in to the ball's surface, which can only shorten its distances.
"""

from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Codes, Floats, Positions
from ...preprocessing.rows import Points
from .jit import Array, inner
from .vectors import TILE, all_wide, least, most, put_wide, root, rounded, to_words, wide

RADIUS = 32_000.0  # in steps. 1.5 RADIUS^2 + CODE_ROOM fits an int32.
CODE_ROOM = 5e8
PLACES = np.random.default_rng(0).random(512)  # in the rows, of the sample that the grid is fitted to


class Grid(NamedTuple):
    """Where the grid lies, and how fine it is."""

    centre: Floats
    scale: float  # steps per unit
    weight: int  # half the squared steps that a differing code adds
    error: float


class Tile(NamedTuple):
    """TILE rows laid out for vector instructions, with one row in each lane."""

    values: Floats  # numbers, then codes
    words: Array  # int32: pairs of rounded numbers, codes, and last half the squared length
    lengths: Floats  # squared, in steps: before drawing in, and after rounding

    @staticmethod
    def like(points: Points) -> "Tile":
        """Allocate a tile for points of this width."""
        numbers = points.numbers.shape[1]
        codes = points.codes.shape[1]
        words = lanes((numbers + 1) // 2 + codes + 1, np.int32)
        return Tile(lanes(numbers + codes, np.float64), words, lanes(2, np.float64))


def lanes(rows: int, dtype: type) -> Array:
    """Allocate `rows` vectors of TILE lanes, aligned to a cache line."""
    size = rows * TILE * np.dtype(dtype).itemsize
    room = np.empty(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(rows, TILE)


def fit(queries: Points, asked: Positions, references: Points, among: Positions) -> Grid:
    """Fit a grid around most queries and references. A poor fit costs time, but never exactness."""
    sides = ((queries, asked), (references, among))
    size = min(max((len(asked) + len(among)) // 16, 64), len(PLACES))
    sample = np.concatenate(
        [points.numbers[rows[(PLACES[:size] * len(rows)).astype(int)]] for points, rows in sides]
    )
    centre = np.sort(sample[:: size // 32], axis=0)[32].copy()
    with np.errstate(over="ignore"):
        sample -= centre
        lengths = np.sqrt(np.sort(np.einsum("ij,ij->i", sample, sample)))
    bulk = min(lengths[-1], 4 * lengths[-size // 16]) or lengths[-1] or 1.0
    scale = RADIUS / float(np.clip(2 * bulk, 1e-100, 1e100))
    codes = queries.codes.shape[1]
    weight = 0
    if codes:
        scale = min(scale, (2 * CODE_ROOM / codes) ** 0.5)
        weight = int(scale**2 / 2)
    # Half a step per number on each side; the weight's rounding; 2 for halved lengths and float64's rounding.
    error = len(centre) ** 0.5 + codes**0.5 * abs(scale - (2 * weight) ** 0.5) + 2
    return Grid(centre, scale, weight, error)


@inner
def fill(
    tile: Tile, numbers: Floats, codes: Codes, rows: Positions, start: int, grid: Grid, sign: float
) -> None:
    """Load the tile from `rows[start:]`, repeating the last row if they run out. `sign` mirrors the grid."""
    values, words, lengths = tile
    width = numbers.shape[1]
    pairs = (numbers.shape[1] + 1) // 2
    for lane in range(TILE):
        row = np.uint64(rows[min(start + lane, len(rows) - 1)])
        for column in range(width):
            values[column, lane] = numbers[row, column]
        for column in range(codes.shape[1]):
            values[width + column, lane] = words[pairs + column, lane] = codes[row, column]

    length = all_wide(0.0)
    for column in range(width):
        steps = most(least((wide(values, column) - grid.centre[column]) * grid.scale, 1e9), -1e9)
        length = length + steps * steps
    put_wide(lengths, 0, length)
    shrink = all_wide(sign * RADIUS) / most(root(length), RADIUS)

    length = all_wide(0.0)
    for column in range(width):
        steps = most(least((wide(values, column) - grid.centre[column]) * grid.scale, 1e9), -1e9)
        steps = rounded(steps * shrink)
        length = length + steps * steps
        if column % 2:
            put_wide(words, column // 2, wide(words, column // 2) | to_words(steps) * 0x10000)
        else:
            put_wide(words, column // 2, to_words(steps) & 0xFFFF)
    put_wide(lengths, 1, length)
    put_wide(words, len(words) - 1, to_words(length * 0.5))
