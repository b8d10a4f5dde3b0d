"""What follows every draw: the restoring stretch, clipping to the observed range, and rounding."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Floats, Mask
from ..space.cells import Cells


class Stretch(NamedTuple):
    """`factor (value - pivot) + landing`, per column, in the columns' units."""

    pivot: Floats
    factor: Floats
    landing: Floats


@dataclass(frozen=True)
class Finish:
    low: Floats
    high: Floats
    whole: Mask
    stretch: Stretch | None = None

    def dice(self, values: Floats, random: np.random.Generator) -> Floats:
        """A uniform number for each cell that will be rounded."""
        cells = Cells(values)
        return np.asarray(random.random(cells.data[self._rounded(cells)].shape))

    def stretched(self, values: Floats) -> Floats:
        if self.stretch:
            cells = Cells(values)
            cells.data -= cells.by_column(self.stretch.pivot)
            cells.data *= cells.by_column(self.stretch.factor)
            cells.data += cells.by_column(self.stretch.landing)
        return values

    def settled(self, values: Floats, dice: Floats) -> Floats:
        """Clipped, and rounded without bias: 2.3 becomes 3 three times in ten."""
        cells = Cells(values)
        np.maximum(cells.data, cells.by_column(self.low), out=cells.data)
        np.minimum(cells.data, cells.by_column(self.high), out=cells.data)
        if dice.size:
            exact = cells.data[self._rounded(cells)]
            below = np.floor(exact)
            cells.data[self._rounded(cells)] = below + (dice < exact - below)
        return values

    def __call__(self, values: Floats, dice: Floats) -> Floats:
        """Finish the values in place."""
        return self.settled(self.stretched(values), dice)

    def _rounded(self, cells: Cells) -> Any:
        return cells.by_column(self.whole) if cells.sparse else (slice(None), self.whole)
