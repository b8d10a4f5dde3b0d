"""Restoring: give each column of the synthetic rows the shape that it has in the real rows of their class.

The method's draw decides only the order of the rows in each column. The values are the base rows' own,
lightly smoothed, and are handed out in that order within each stratum (rank matching). So a column keeps
its steps, its common values and its outliers at their real shares, whatever the method did to it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Codes, Floats, Mask, Positions
from ..rules.enforcing import enforce
from ..rules.kinds import Rule
from ..space.rows import Rows, Scale
from .drawing import pick

INDEX_BITS = 15  # a chunk has at most 2**15 rows
STRATUM_SHIFT = np.uint64(32 + INDEX_BITS)


@dataclass(frozen=True)
class Restorer:
    """Restores chunks of one class's dense rows. Arrays marked T have a row for each column."""

    base: Rows
    origin: Floats  # the base rows in the units of the draw
    middle: Floats  # of each column of the draw
    unit: Floats
    radius: Floats | None  # the longest step from each base row; None for a method that stays near itself
    step: float  # the share of each step that is taken
    fixed: Mask  # cells that synthetic rows copy from their base row
    strata: NDArray[np.uint64]  # T: each base row's stratum, shifted by STRATUM_SHIFT
    ranks: Codes  # T: the rank of each smoothed value by stratum, then value; turn after turn of base rows
    ordered: Floats  # T: the smoothed values in that order
    bounds: tuple[Floats, Floats] | None  # of each cell; None if rank matching cannot leave them
    rules: Sequence[Rule]

    def __call__(self, drawn: Floats, seeds: Positions, start: int, random: np.random.Generator) -> Floats:
        """`seeds` are the base rows of the chunk, whose first row is the class's synthetic row `start`."""
        size = len(self.base)
        turn = np.arange(start, start + len(seeds)) // size % (self.ranks.shape[1] // size)
        ranks = np.sort(self.ranks.take(turn * size + seeds, axis=1), axis=1)
        order, values = self._order(self._shortened(drawn, seeds), seeds), np.empty(ranks.shape)
        for out, rows, ordered, picked in zip(values, order, self.ordered, ranks, strict=True):
            out[rows] = ordered.take(picked)
        return self.constrain(values.T, seeds)

    def constrain(self, values: Floats, seeds: Positions) -> Floats:
        """Make the rows keep the learned rules and the ranges that their categories allow, in place."""
        if self.bounds:
            base = self.base.take(seeds)
            enforce(self.rules, Rows(values, base.codes), base.values, *(pick(b, seeds) for b in self.bounds))
        return values

    def _shortened(self, drawn: Floats, seeds: Positions) -> Floats:
        """The draw, with no step so long that it would leave the base row's neighbourhood."""
        if self.radius is None and self.step == 1:
            return drawn
        origin = pick(self.origin, seeds)
        steps = np.where(self.fixed[seeds], 0, drawn - origin)
        if self.radius is not None:
            length = np.sqrt(((steps / self.unit) ** 2).sum(axis=1))
            steps *= np.minimum(1, self.radius[seeds] / np.maximum(length, 1e-300))[:, None]
        return (origin + self.step * steps - self.middle) / self.unit

    def _order(self, drawn: Floats, seeds: Positions) -> Positions:
        """Per column, the rows by stratum, then drawn value, then position.

        The three are packed into one integer, whose sort is fast and has no ties for a CPU to settle.
        """
        bits = np.ascontiguousarray(drawn.T, np.float32).view(np.int32)
        bits ^= (bits >> 31) | np.int32(-(2**31))  # floats then sort as unsigned integers do
        keys = np.left_shift(bits.view(np.uint32), INDEX_BITS, dtype=np.uint64)
        keys |= self.strata.take(seeds, axis=1)
        keys |= np.arange(len(seeds), dtype=np.uint64)
        keys.sort(axis=1)
        keys &= 2**INDEX_BITS - 1
        return keys.view(np.int64)


@dataclass(frozen=True)
class SparseRestorer:
    """Rank matching on stored cells. A row has its base row's zeros, and values are not smoothed."""

    base: Any

    def centred(self, uses: Positions, scale: Scale) -> "SparseRestorer":
        """Fractions are scaled, within their range, towards the mean that even `uses` of the rows give."""
        base = self.base.copy()
        wanted, found = base.mean(axis=0), uses @ base / uses.sum()
        factor = np.divide(wanted, found, out=np.ones_like(found), where=~scale.whole & (wanted * found > 0))
        base.data = (base.data * factor[base.indices]).clip(scale.low[base.indices], scale.high[base.indices])
        return SparseRestorer(base)

    def __call__(self, drawn: Any, seeds: Positions, start: int, random: np.random.Generator) -> Floats:
        values = self.base[seeds]
        if values.nnz:
            rows = np.repeat(np.arange(len(seeds)), np.diff(values.indptr))
            order = np.lexsort((drawn[rows, values.indices], values.indices))
            values.data[order] = values.data[np.lexsort((values.data, values.indices))]
        return values  # type: ignore[no-any-return]

    def constrain(self, values: Floats, seeds: Positions) -> Floats:
        return values
