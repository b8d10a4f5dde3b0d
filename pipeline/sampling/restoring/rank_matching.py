"""Restore synthetic rows by rank matching.

The method's draw decides only the order of the rows in each column. The values are those of the base rows,
lightly smoothed, and are assigned in that order within each stratum. So a column keeps its steps, common
values and outliers at their real shares, whatever the method did to it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._utils.arrays import Codes, Floats, Mask, Positions, order_within, take_rows
from ...preprocessing.dataset import MAX_CHUNK_ROWS
from ...preprocessing.precision import snap
from ...preprocessing.rows import Rows
from ...preprocessing.scaler import Scaler
from ...statistics.rules.enforcing import enforce
from ...statistics.rules.kinds import Rule
from ..rounding import Postprocessor

INDEX_BITS = (MAX_CHUNK_ROWS - 1).bit_length()  # enough to number the rows of a chunk


class StepLimit(NamedTuple):
    """Shortens the step from a base row to a drawn point, so that the point stays near that row."""

    origin: Floats  # the base rows, in the units of the draw
    middle: Floats  # the centre of each column in those units
    unit: Floats  # and its spread
    radius: Floats | None  # the longest step from each base row; None if the method stays near by itself
    fixed: Mask  # the cells that synthetic rows copy from their base row

    def apply(self, drawn: Floats, base_rows: Positions, share: float) -> Floats:
        """The points after a `share` of each limited step. Only their order within a column has a meaning."""
        origin = take_rows(self.origin, base_rows)
        steps = np.where(self.fixed[base_rows], 0, drawn - origin)
        if self.radius is not None:
            length = np.sqrt(((steps / self.unit) ** 2).sum(axis=1))
            steps *= np.minimum(1, self.radius[base_rows] / np.maximum(length, 1e-300))[:, None]
        return (origin + share * steps - self.middle) / self.unit


@dataclass(frozen=True)
class Restorer(Postprocessor):
    """Restores chunks of one class's dense rows.

    `strata` has the shape (n_features, n_rows). `ranks` and `ordered` have (n_features, n_turns * n_rows),
    with a smoothed value for each of several passes over the base rows.
    """

    base: Rows
    shorten: Callable[[Floats, Positions], Floats] | None
    strata: NDArray[np.unsignedinteger]  # each base row's stratum
    ranks: Codes  # each smoothed value's rank by stratum, then value
    ordered: Floats  # the smoothed values in that order
    bounds: tuple[Floats, Floats] | None  # of each cell; None if rank matching cannot leave them
    rules: Sequence[Rule]
    real_results: Mapping[int, Floats]  # the sorted real values of each column that an exact equation derives

    def __call__(
        self, drawn: Floats, base_rows: Positions, start: int, random: np.random.Generator
    ) -> Floats:
        """Give the drawn rows their base rows' smoothed values, in the order of the draw."""
        size = len(self.base)
        turn = np.arange(start, start + len(base_rows)) // size % (self.ranks.shape[1] // size)
        ranks = np.sort(self.ranks.take(turn * size + base_rows, axis=1), axis=1)
        drawn = self.shorten(drawn, base_rows) if self.shorten else drawn
        order = self._order(drawn, base_rows)
        values = np.empty(ranks.shape)
        for out, rows, ordered, picked in zip(values, order, self.ordered, ranks, strict=True):
            out[rows] = ordered.take(picked)
        return self.constrain(values.T, base_rows)

    def constrain(self, values: Floats, base_rows: Positions) -> Floats:
        """Make the rows keep the learned rules and the ranges that their categories allow, in place."""
        if self.bounds:
            base = self.base.take(base_rows)
            enforce(
                self.rules,
                Rows(values, base.codes),
                base.values,
                *(take_rows(b, base_rows) for b in self.bounds),
            )
            self._drop_arithmetic_errors(Rows(values, base.codes))
        return values

    def _drop_arithmetic_errors(self, rows: Rows) -> None:
        """Make a derived value that all but equals a real one exactly that, in place.

        Otherwise a sum of scaled columns lands 1e-15 from the real value, and a model can tell it by that.
        """
        for column, real in self.real_results.items():
            exact = snap(rows.values[:, column], real)
            changed = np.flatnonzero(np.abs(exact - rows.values[:, column]) > 0)
            trial = rows.take(changed)
            trial.values[:, column] = exact[changed]
            broken = np.any([rule.broken(trial) for rule in self.rules if column in rule.columns], axis=0)
            rows.values[changed[~broken], column] = exact[changed[~broken]]

    def _order(self, drawn: Floats, base_rows: Positions) -> Positions:
        """For each column, sort the rows by stratum, then drawn value, then position.

        The three are packed into one integer, which sorts fast and has no ties that CPUs could break
        differently.
        """
        bits = np.ascontiguousarray(drawn.T, np.float32).view(np.int32)
        bits ^= (bits >> 31) | np.int32(-(2**31))  # floats then sort as unsigned integers do
        keys = np.left_shift(self.strata.take(base_rows, axis=1), 32, dtype=np.uint64)
        keys |= bits.view(np.uint32)
        keys <<= INDEX_BITS
        keys |= np.arange(len(base_rows), dtype=np.uint64)
        keys.sort(axis=1)
        keys &= 2**INDEX_BITS - 1
        return np.asarray(keys.view(np.int64))


@dataclass(frozen=True)
class SparseRestorer(Postprocessor):
    """Rank matching on stored cells. A row keeps its base row's zeros, and values are not smoothed."""

    base: Any

    def centred(self, uses: Positions, scaler: Scaler) -> "SparseRestorer":
        """Rescale fractional columns so that base rows with these `uses` still give the class's mean."""
        base = self.base.copy()
        wanted = base.mean(axis=0)
        found = uses @ base / uses.sum()
        factor = np.divide(wanted, found, out=np.ones_like(found), where=~scaler.whole & (wanted * found > 0))
        base.data = (base.data * factor[base.indices]).clip(
            scaler.low[base.indices], scaler.high[base.indices]
        )
        return SparseRestorer(base)

    def __call__(self, drawn: Any, base_rows: Positions, start: int, random: np.random.Generator) -> Floats:
        values = self.base[base_rows]
        if values.nnz:
            rows = np.repeat(np.arange(len(base_rows)), np.diff(values.indptr))
            order = order_within(values.indices, drawn[rows, values.indices])
            values.data[order] = values.data[order_within(values.indices, values.data)]
        return values  # type: ignore[no-any-return]
